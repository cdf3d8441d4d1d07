//! Progress deadlines.

use warpsched::Rule::*;
use warpsched::check::{Deadlines, Stop};
use warpsched::device::Fit;

use super::bench;

/// Each step comes as late as deadlines of 10 cycles allow.
const STEPS: [(u64, &str); 10] = [
    (0, "launch kernel=0 threads=32"),
    (12, "place"),
    (23, "start warp=0"),
    (30, "ready warps=0x1"),
    (41, "issue warp=0"),
    (42, "arrive warp=0"),
    (52, "release warps=0x1"),
    (53, "exit warp=0"),
    (63, "retire"),
    (74, "finish kernel=0"),
];

fn delayed(from: usize, by: u64) -> String {
    let line =
        |(index, (cycle, step))| format!("{} {step};", cycle + by * u64::from(index >= from));
    STEPS.into_iter().enumerate().map(line).collect()
}

#[test]
fn each_step_has_its_deadline() {
    let tight = bench().set(|settings| settings.deadlines = Deadlines::all(10));
    tight.passes(&delayed(0, 0));
    let rules = [
        PlaceDeadline,
        StartDeadline,
        IssueDeadline,
        ReleaseDeadline,
        RetireDeadline,
        FinishDeadline,
    ];
    for (step, rule) in [1, 2, 4, 6, 8, 9].into_iter().zip(rules) {
        for by in [1, 1000] {
            let finding = tight.fails(&delayed(step, by), rule, STEPS[step].0 + 1);
            assert!(STEPS[step].1.starts_with(&finding.expected.unwrap().event.to_string()));
            tight.clone().waiving(rule).passes(&delayed(step, by));
        }
        bench().passes(&delayed(step, 99_000));
    }
}

#[test]
fn a_silent_design_misses_its_deadline() {
    let mut checker = bench().run("");
    checker.configure(&bench().device, &bench().settings, bench().level).unwrap();
    checker.push(&super::parse(&delayed(0, 0))[0]).unwrap();
    assert_eq!(checker.advance(100_002), Ok(()));
    assert_eq!(checker.advance(100_003), Err(Stop::Broken(PlaceDeadline)));
}

#[test]
fn a_greedy_scheduler_may_starve_a_warp() {
    let issues: String = (3..50).map(|cycle| format!("{cycle} issue warp=0;")).collect();
    let tight = bench().open_ended().set(|settings| settings.deadlines.issue = 5);
    tight.passes(&format!("0 start warp=0; 1 start warp=1; 2 ready warps=0x3; {issues}"));
}

#[test]
fn a_block_is_due_only_if_one_hole_holds_it() {
    let log = "0 launch kernel=0 threads=32 shared=4096; 0 launch kernel=1 threads=32 shared=10240
        1 place kernel=0 base.shared=4096; 99 end";
    let tight = bench().open_ended().set(|settings| settings.deadlines.place = 10);
    tight.twins(log, ["base.shared=4096", "base.shared=0"], PlaceDeadline, 13);
    let hidden = log.replace("base.shared=4096", "");
    tight.fails(&hidden, PlaceDeadline, 13);
    tight.device(|device| device.fit = Fit::Any).passes(&hidden);
}
