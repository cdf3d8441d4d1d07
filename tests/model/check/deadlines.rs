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
    for (step, rule, expected) in [
        (1, PlaceDeadline, "place kernel=0 block=0 sm=0"),
        (2, StartDeadline, "start kernel=0 block=0 sm=0"),
        (4, IssueDeadline, "issue sm=0 warp=0"),
        (6, ReleaseDeadline, "release sm=0 warps=0x1"),
        (8, RetireDeadline, "retire kernel=0 block=0 sm=0"),
        (9, FinishDeadline, "finish kernel=0"),
    ] {
        for by in [1, 1000] {
            let finding = tight.fails(&delayed(step, by), rule, STEPS[step].0 + 1);
            assert_eq!(finding.expected.unwrap().to_string(), expected);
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

#[test]
fn the_block_is_due_from_when_it_fits_however_hidden_addresses_lie() {
    let log = "0 launch kernel=0 blocks=3 threads=32 shared=4096
        0 launch kernel=1 threads=32 shared=8192; 1 place; 2 place; 3 place
        10 retire block=1; 50 retire block=2; 99 end";
    bench().set(|settings| settings.deadlines.place = 10).fails(log, PlaceDeadline, 63);
}

#[test]
fn what_other_warps_do_puts_off_no_deadline() {
    let start = "0 launch kernel=0 blocks=2 threads=64; 2 start warp=0; 3 start warp=1
        4 start warp=2; 5 start warp=3; 8 arrive warp=0; 8 arrive warp=1; 9 release warps=0x3; 99 end";
    let tight = bench().set(|settings| settings.deadlines = Deadlines::all(10));
    let again = "10 arrive warp=0; 10 arrive warp=1; 15 arrive warp=2; 15 arrive warp=3
        16 release warps=0xc";
    tight.fails(&format!("{start}; {again}"), ReleaseDeadline, 21);
    let ready = format!("{start}; 5 ready warps=0x4");
    tight.fails(&ready, IssueDeadline, 17);
    // But under a warp limit, it may have been their turn until they arrived.
    tight.device(|device| device.warp_limit = 3).fails(&ready, IssueDeadline, 19);
}

#[test]
fn an_event_that_a_log_may_hide_has_no_deadline_until_one_shows() {
    let tight = bench().set(|settings| settings.deadlines = Deadlines::all(10));
    let block = "1 start block=0 warps=1 warp=0; 2 exit warp=0; 99 end";
    tight.twins(block, ["99 end", "0 launch kernel=0 threads=32; 99 end"], RetireDeadline, 13);
    // The finish is taken to have come just in time, so the next kernel is due.
    let stream = "0 launch kernel=0 threads=32 stream=1; 0 launch kernel=1 threads=32 stream=1
        1 place; 2 retire; 99 end";
    tight.fails(stream, PlaceDeadline, 26);
    let starts = "0 launch kernel=0 blocks=2 threads=64; 1 place; 2 retire; 3 place; 99 end";
    let lax = tight.open_ended().waiving(EarlyRetire);
    lax.twins(starts, ["99 end", "4 start warp=0; 99 end"], StartDeadline, 16);
}
