//! The `policy` and `exact` levels.

use warpsched::Rule::*;
use warpsched::check::{Checker, Level};
use warpsched::device::{self, Fit};

use super::{Bench, bench, parse, roomy};
use crate::talk::Tables;

fn two_sms() -> Bench {
    bench().at(Level::Policy).open_ended().device(|device| device.sms = 2)
}

#[test]
fn each_part_of_a_placement_is_compared_unless_it_may_be_any() {
    let log = "0 launch kernel=0 blocks=2 threads=32 shared=1024; 0 launch kernel=1 threads=32
        5 place kernel=0 sm=0 base.shared=0; 6 place kernel=0 sm=1 slot=0 base.shared=0";
    let sm = ["sm=1 slot=0 base.shared=0", "sm=0 slot=1 base.shared=1024"];
    let address = ["slot=0 base.shared=0", "slot=0 base.shared=512"];
    let kernel = ["6 place kernel=0", "6 place kernel=1"];
    for (change, rule) in [
        (sm, SmChoice),
        (address, AddressChoice),
        (["slot=0", "slot=2"], SlotChoice),
        (kernel, KernelChoice),
    ] {
        let expected = two_sms().twins(log, change, rule, 6).expected.unwrap();
        assert_eq!(
            (expected.kernel, expected.sm, expected.base.shared),
            (Some(0), Some(1), Some(0))
        );
        two_sms().waiving(rule).passes(&log.replace(change[0], change[1]));
        two_sms().at(Level::Legal).passes(&log.replace(change[0], change[1]));
    }
    let any_sm = two_sms().device(|device| device.placement = device::SmChoice::Any);
    any_sm.passes(&log.replace(sm[0], sm[1]));
    any_sm.twins(log, address, AddressChoice, 6);
    let any_fit = two_sms().device(|device| device.fit = Fit::Any);
    any_fit.passes(&log.replace(address[0], address[1]));
    any_fit.twins(log, sm, SmChoice, 6);
}

#[test]
fn a_choice_may_rest_on_the_state_within_its_window() {
    // Until SM 1's block is freed, SM 0 wins the tie.
    let log = |cycle, sm| {
        format!(
            "0 launch kernel=0 blocks=3 threads=32; 5 place sm=0; 6 place sm=1; 100 retire block=1
            {cycle} place sm={sm}"
        )
    };
    let pipelined = two_sms().device(|d| (d.dispatch_latency, d.free_latency) = (3, 500));
    for (bench, last) in
        [(pipelined.clone(), 602), (pipelined.set(|s| s.decision_window = 20), 622)]
    {
        bench.passes(&log(last, 0));
        bench.fails(&log(last + 1, 0), SmChoice, last + 1);
        bench.passes(&log(101, 1));
        bench.fails(&log(99, 1), SmChoice, 99);
    }
}

#[test]
fn the_design_keeps_time() {
    let log = "0 launch kernel=0 threads=32; 1 place sm=0; 2 retire sm=0; 3 finish kernel=0";
    two_sms().device(|d| (d.launch_latency, d.free_latency) = (2000, 500)).passes(log);
    let next = format!("{log}; 10 launch kernel=1 threads=32; 11 place sm=0");
    let slow = two_sms().device(|device| device.free_latency = 500);
    slow.twins(&next, ["11 place sm=0", "11 place sm=1"], SmChoice, 11);
}

#[test]
fn a_log_without_carve_outs_may_follow_them_or_not() {
    let carved = two_sms().device(|device| device.carveouts = [4096, 16384].into());
    let log = |sm| {
        format!(
            "0 launch kernel=0 threads=32 shared=1024; 0 launch kernel=1 threads=128 shared=8192
            0 launch kernel=2 threads=32 shared=4096; 1 place kernel=0 sm=0 base.shared=0
            2 place kernel=1 sm=1 base.shared=0; 3 place kernel=2 {sm}"
        )
    };
    let (own, plain) = (log("sm=1 base.shared=8192"), log("sm=0 base.shared=1024"));
    carved.passes(&own);
    carved.twins(&plain, ["kernel=0 sm=0", "kernel=0 sm=0 carveout=4096"], SmChoice, 3);
}

#[test]
fn a_scheduler_may_pass_over_a_warp_that_is_new() {
    let log = |cycle| {
        format!(
            "0 start warp=0; 1 start warp=1; 2 ready warps=0x2; 9 ready warps=0x3; {cycle} issue warp=1"
        )
    };
    let bench = bench().at(Level::Policy).open_ended();
    bench.passes(&log(9));
    bench.fails(&log(10), WarpChoice, 10);
    let pipelined = bench.set(|settings| settings.issue_window = 2);
    pipelined.passes(&log(11));
    pipelined.fails(&log(12), WarpChoice, 12);
}

#[test]
fn a_stall_moves_the_pointer_only_if_the_device_says_so() {
    let log = "0 ready warps=0x3; 1 issue warp=0 stalled=1; 2 issue warp=0";
    let bench = bench().at(Level::Policy).device(|d| d.warp_policy = device::WarpChoice::Lrr);
    bench.passes(log);
    bench.device(|device| device.advance_on_stall = true).fails(log, WarpChoice, 2);
}

#[test]
fn exact_names_a_decision_that_is_early_late_or_missing() {
    let log = "0 launch kernel=0 threads=32; 1 place; 2 start warp=0; 4 ready warps=0x1
        5 issue warp=0; 5 exit warp=0; 6 retire; 7 finish kernel=0";
    let exact = bench().at(Level::Exact);
    let late = exact.twins(log, ["2 start", "3 start"], CycleExact, 2);
    assert_eq!((late.seen, late.expected.unwrap().warp), (None, Some(0)));
    assert_eq!(exact.twins(log, ["7 finish", "6 finish"], CycleExact, 6).expected, None);
    exact.twins(log, ["7 finish kernel=0", "99 end"], CycleExact, 7);
    exact.twins(log, ["issue warp=0", "issue warp=0 stalled=1"], CycleExact, 5);
    exact.twins(log, ["start warp=0", "start warp=1"], CycleExact, 2);
    exact.twins(log, ["warps=0x1", "warps=0x2"], NotReady, 5);
    let hidden = exact.set(|settings| settings.hidden.push("finish".parse().unwrap()).unwrap());
    hidden.passes(&log.replace("7 finish kernel=0", "99 end"));
}

#[test]
fn a_block_that_the_policy_would_not_place_is_named_by_why_not() {
    let policy = bench().at(Level::Policy).open_ended();
    let any_sm = policy.clone().device(|device| device.placement = device::SmChoice::Any);
    let log = "0 launch kernel=0 blocks=2 warps=5; 0 launch kernel=1 warps=1
        1 place kernel=0 slot=0 base.shared=512; 2 end";
    any_sm.twins(log, ["2 end", "2 place kernel=1"], KernelChoice, 2);
    any_sm.twins(log, ["slot=0", "slot=1"], SlotChoice, 1);
    assert_eq!(bench().run(&log.replace("slot=0", "slot=1")).lost_track_at(), None);

    // The registers add up, but neither pool has enough.
    let log =
        "0 launch kernel=0 blocks=2 warps=1 registers=3; 0 launch kernel=1 warps=1 registers=2
        1 place; 2 place; 3 place";
    let pooled = policy.device(|d| (d.schedulers, d.resources.registers.size) = (2, 320));
    pooled.twins(log, ["registers=2", "registers=3"], SmChoice, 3);
    let legal = pooled.at(Level::Legal).run(&log.replace("registers=2", "registers=3"));
    assert_eq!((legal.finding(), legal.lost_track_at()), (None, Some(3)));
}

#[test]
fn a_wide_scheduler_goes_on_to_the_warps_that_it_has_not_issued() {
    let start =
        "0 start warp=0; 1 start warp=1; 2 start warp=2; 3 ready warps=0x6; 9 ready warps=0x7";
    let wide = bench().at(Level::Policy).open_ended();
    let wide = wide.set(|settings| (settings.issue_width, settings.issue_window) = (3, 2));
    for cycle in [10, 20] {
        let issues = [0, 0, 1].map(|warp| format!("{cycle} issue warp={warp}")).join(";");
        let log = format!("{start}; {issues}");
        wide.twins(&log, ["issue warp=1", "issue warp=2"], WarpChoice, cycle);
    }
    let any = wide.device(|device| device.warp_policy = device::WarpChoice::Any);
    any.passes(&format!("{start}; 20 issue warp=2"));
}

#[test]
fn exact_follows_a_cycle_in_parts_and_a_clock_that_a_reset_sets_back() {
    let run = parse(
        "0 launch kernel=0 threads=32; 1 place; 2 start warp=0; 4 ready warps=0x1; 5 issue warp=0
        5 exit warp=0; 5 ready warps=0x0; 6 retire; 7 finish kernel=0; 8 reset",
    );
    let mut checker = roomy(Box::<Checker<Tables, 2>>::default);
    checker.configure(&bench().device, &bench().settings, Level::Exact).unwrap();
    assert_eq!(run.iter().chain(&run).try_for_each(|record| checker.push(record)), Ok(()));
    assert_eq!((checker.finish(), checker.checks(CycleExact)), (Ok(()), 10));
}

#[test]
fn the_base_of_a_resource_that_a_block_does_not_use_means_nothing() {
    let log =
        "0 launch kernel=0 threads=32 shared=64 barriers=0; 1 place base.shared=0 base.barriers=3";
    let bench = bench().at(Level::Policy).open_ended();
    let bench =
        bench.device(|d| (d.resources.barriers.size, d.resources.barriers.ranged) = (8, true));
    bench.twins(log, ["barriers=0", "barriers=1"], AddressChoice, 1);
}
