//! Faults that real designs have had: each as a log that fails, beside a twin that passes.

use warpsched::check::{Deadlines, Level, WarpIds, WarpState};
use warpsched::device::{Charge, SlotChoice, WarpChoice};
use warpsched::{Detail, Rule::*, SmId};

use super::bench;

#[test]
fn a_barrier_opens_before_the_whole_block_has_started() {
    let log = "0 launch kernel=0 threads=128; 0 place kernel=0; 0 start warp=0; 2 arrive warp=0
        5 start warp=1; 10 start warp=2; 15 start warp=3
        16 arrive warp=1; 16 arrive warp=2; 17 arrive warp=3; 19 issue warp=0";
    bench().open_ended().twins(log, ["19 issue", "4 issue"], BarrierWait, 4);
    let released = format!("{log}; 18 release warps=0xf");
    let early = ["18 release warps=0xf", "3 release warps=0x1"];
    bench().open_ended().twins(&released, early, BarrierRelease, 3);
}

#[test]
fn a_block_larger_than_any_sm_is_accepted() {
    let log = "0 launch kernel=0 threads=256; 2 place kernel=0; 9 retire kernel=0";
    let finding = bench().twins(log, ["256", "257"], NeverFits, 0);
    assert_eq!(finding.violation.to_string(), "never-fits: warp_slots: 9 wanted, 8 present");
}

#[test]
fn idle_is_reported_with_a_block_in_transit() {
    let log = "0 launch kernel=0 blocks=3 threads=256; 2 place block=0 sm=0; 3 place block=1 sm=1
        20 retire block=0; 20 retire block=1; 23 place block=2 sm=0; 40 retire block=2
        41 finish kernel=0";
    let finding =
        bench().device(|d| d.sms = 2).twins(log, ["41 finish", "21 finish"], EarlyFinish, 21);
    assert_eq!(finding.violation.detail, Detail::Differs { expected: 3, seen: 2 });
}

#[test]
fn one_barrier_releases_the_warps_of_another() {
    let log = "0 launch kernel=0 blocks=2 threads=64; 1 place block=0; 2 place block=1
        3 start warp=0; 4 start warp=1; 5 start warp=2; 6 start warp=3
        10 arrive warp=0; 11 arrive warp=2; 12 arrive warp=1; 13 release warps=0x3";
    for wrong in ["0x7", "0x5", "0x1"] {
        let finding = bench().open_ended().twins(log, ["0x3", wrong], BarrierRelease, 13);
        assert_eq!(finding.expected.unwrap().warps, Some(0x3));
    }
    let named = "0 launch kernel=0 threads=96; 1 start warp=0; 2 start warp=1; 3 start warp=2
        10 arrive warp=0 barrier=0 count=2; 11 arrive warp=1 barrier=1 count=1; 14 issue warp=1";
    bench().open_ended().twins(named, ["issue warp=1", "issue warp=0"], BarrierWait, 14);
}

#[test]
fn a_legal_pick_of_another_policy() {
    let log = |pick| {
        format!(
            "0 launch kernel=0 threads=96; 1 start warp=0; 2 start warp=1; 3 start warp=2
            4 ready warps=0x2; 5 issue warp=1; 5 ready warps=0x7; 6 issue warp={pick}"
        )
    };
    for (policy, own) in [(WarpChoice::Lrr, 2), (WarpChoice::Gto, 1), (WarpChoice::Lowest, 0)] {
        let legal = bench().open_ended().device(|device| device.warp_policy = policy);
        let strict = legal.clone().at(Level::Policy);
        strict.passes(&log(own));
        for other in (0..3).filter(|&pick| pick != own) {
            legal.passes(&log(other));
            let finding = strict.fails(&log(other), warpsched::Rule::WarpChoice, 6);
            assert_eq!(finding.expected.unwrap().warp, Some(own));
        }
    }
}

#[test]
fn queued_kernels_vanish_when_the_device_drains() {
    let launches: String =
        (1..=4).map(|k| format!("0 launch kernel={k} threads=32 stream=1;")).collect();
    let log = |kernels: &[u32]| {
        let run =
            |k| format!("{k}0 place kernel={k}; {k}5 retire kernel={k}; {k}6 finish kernel={k};");
        launches.clone() + &kernels.iter().map(run).collect::<String>()
    };
    bench().passes(&log(&[1, 2, 3, 4]));
    bench().fails(&log(&[1, 2, 4]), StreamOrder, 40);
    bench().fails(&log(&[1, 2, 3]), Unfinished, 36);
}

#[test]
fn a_warp_counts_as_finished_before_its_exit_issues() {
    let log = "0 launch kernel=0 threads=32; 1 start warp=0; 2 ready warps=0x1; 3 issue warp=0
        4 issue warp=0; 5 issue warp=0; 5 exit warp=0; 6 retire kernel=0; 999 end";
    let bench = bench().set(|settings| settings.deadlines.issue = 50);
    bench.twins(log, ["5 issue warp=0; 5 exit warp=0; 6 retire kernel=0;", ""], IssueDeadline, 55);
    bench.twins(log, ["5 exit", "4 exit"], UnknownWarp, 5);
    bench.twins(log, ["999 end", "7 retire kernel=0"], UnknownBlock, 7);
}

#[test]
fn a_lost_record_is_no_fault_of_the_design() {
    let log = "0 launch seq=38 kernel=0 threads=64; 1 start seq=39 warp=0; 2 start seq=40 warp=1
        3 arrive seq=41 warp=0; 4 arrive seq=42 warp=1; 6 issue seq=43 warp=1";
    let finding = bench().open_ended().twins(log, ["3 arrive seq=41 warp=0", ""], TraceGap, 4);
    assert_eq!(finding.violation.detail, Detail::Differs { expected: 41, seen: 42 });
    bench().open_ended().twins(log, ["seq=42", "seq=41"], TraceGap, 4);

    // The lost record is the last of its cycle, so the fault shows before the gap does.
    let log = "0 launch seq=0 kernel=0 threads=32; 1 start seq=1 warp=0; 5 retire seq=2 kernel=0
        5 exit seq=3 warp=0; 6 end seq=4";
    bench().twins(log, ["5 exit seq=3 warp=0", ""], TraceGap, 6);

    let hang =
        "0 launch kernel=0 threads=64; 1 start warp=0; 2 start warp=1; 4 arrive warp=1; 99 end";
    bench().fails(hang, Unfinished, 99);
    let states: Vec<_> = bench().run(hang).warps(SmId(0)).map(|warp| warp.state).collect();
    assert_eq!(states, [WarpState::NotReady, WarpState::AtBarrier(0)]);
}

#[test]
fn an_empty_block_or_grid_is_accepted() {
    let log = "0 launch kernel=0 blocks=1 threads=1; 1 place; 2 retire";
    bench().twins(log, ["blocks=1", "blocks=0"], EmptyLaunch, 0);
    bench().twins(log, ["threads=1", "threads=0"], EmptyLaunch, 0);
}

#[test]
fn a_block_is_freed_against_the_wrong_kernel() {
    let log = "0 launch kernel=0 threads=64 shared=4096; 0 launch kernel=1 threads=128 shared=8192
        1 place kernel=0 base.shared=0; 2 place kernel=1 base.shared=4096
        9 retire kernel=0; 10 finish kernel=0
        11 launch kernel=2 threads=128 shared=4096; 12 place kernel=2 base.shared=0";
    let bench = bench().open_ended();
    bench.twins(log, ["finish kernel=0", "finish kernel=1"], EarlyFinish, 10);
    bench.twins(log, ["2 threads=128 shared=4096", "2 threads=128 shared=8192"], RangeOverlap, 12);
    bench.twins(log, ["2 threads=128", "2 threads=192"], WarpSlot, 12);
}

#[test]
fn an_overlooked_resource_caps_residency() {
    let with_barriers = |slots| {
        bench().open_ended().set(|settings| settings.deadlines.place = 100).device(|device| {
            (device.warp_slots, device.block_slots) = (40, 16);
            let barriers = &mut device.resources.barriers;
            (barriers.size, barriers.per, barriers.reserved) = (slots, Charge::MultiWarpBlock, 1);
        })
    };
    let log = |placed: u32| {
        let places: String = (1..=placed).map(|cycle| format!("{cycle} place;")).collect();
        format!("0 launch kernel=0 blocks=20 threads=64; {places} 1000 end")
    };
    with_barriers(16).passes(&log(16));
    with_barriers(16).fails(&log(4), PlaceDeadline, 106);
    with_barriers(4).passes(&log(4));
    let finding = with_barriers(4).fails(&log(16), OverCommit, 5);
    assert_eq!(finding.violation.to_string(), "over-commit: barriers: 1 wanted, 0 present");
}

#[test]
fn a_slow_leak_leaves_a_block_waiting() {
    let run = |k| {
        format!(
            "{k}0 launch kernel={k} threads=32; {k}2 place; {k}5 retire; {k}6 finish kernel={k};"
        )
    };
    let log: String = (1..=5000).map(run).collect::<String>() + "900000 end";
    let leaked = ["50002 place; 50005 retire; 50006 finish kernel=5000;", ""];
    bench().twins(&log, leaked, PlaceDeadline, 150_003);
    bench().set(|s| s.deadlines = Deadlines::all(10)).twins(&log, leaked, PlaceDeadline, 50_013);
}

#[test]
fn kernels_share_an_sm_that_they_may_not() {
    let log = "0 launch kernel=0 blocks=2 threads=64; 0 launch kernel=1 blocks=2 threads=64
        1 place kernel=0; 2 place kernel=0; 8 retire kernel=0; 9 retire kernel=0; 10 place kernel=1";
    let exclusive = bench().open_ended().device(|device| device.share_sms = false);
    exclusive.twins(log, ["10 place", "3 place"], SmExclusive, 3);
    bench().open_ended().passes(&log.replace("10 place", "3 place"));
}

#[test]
fn warps_pile_onto_one_scheduler() {
    let log = |slots: [u32; 4]| {
        let run = |(k, warp)| {
            format!(
                "{k}0 launch kernel=0 threads=32; {k}2 start warp={warp}; {k}4 exit warp={warp}; {k}5 retire;"
            )
        };
        (1..).zip(slots).map(run).collect::<String>()
    };
    let choosing = |choice| {
        let bench = bench().device(|device| (device.schedulers, device.warp_slot) = (4, choice));
        bench.set(|settings| settings.warp_ids = WarpIds::Slots)
    };
    let (piled, spread) = (log([0; 4]), log([0, 1, 2, 3]));
    for (choice, own, other) in
        [(SlotChoice::Lowest, &piled, &spread), (SlotChoice::Rotate, &spread, &piled)]
    {
        choosing(choice).passes(other);
        choosing(choice).at(Level::Policy).passes(own);
        choosing(choice).at(Level::Policy).fails(other, warpsched::Rule::SlotChoice, 22);
    }
}

#[test]
fn numbering_may_start_again_with_a_reset() {
    let log = "0 launch seq=0 kernel=0 threads=32; 1 place seq=1; 5 reset seq=0
        6 launch seq=1 kernel=0 threads=32; 7 place seq=2; 8 retire seq=3";
    bench().twins(log, ["reset seq=0", "reset seq=3"], TraceGap, 5);
}
