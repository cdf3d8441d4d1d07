//! The safety rules, waivers, and the order within a cycle.

use warpsched::check::{Checker, Field, Kind, Level, Malformed, Settings, Stop, WarpIds};
use warpsched::{Rule, Rule::*};

use super::{bench, parse, roomy};
use crate::talk::{Tables, small};

/// Two blocks of two warps, with every field that a design can show.
const FULL: &str = "0 launch kernel=7 blocks=2 threads=64 registers=16 shared=4096 stream=1
    2 place kernel=7 block=0 sm=0 slot=0 warps=2 base.shared=0 carveout=16384
    3 place kernel=7 block=1 sm=0 slot=1 warps=2 base.shared=4096 carveout=16384
    4 start kernel=7 block=0 warp=0; 5 start kernel=7 block=0 warp=1
    6 start kernel=7 block=1 warp=2; 7 start kernel=7 block=1 warp=3
    8 ready warps=0x7; 9 issue warp=0; 10 arrive warp=0 barrier=0; 11 arrive warp=1 barrier=0
    12 release warps=0x3; 13 issue warp=1; 14 exit warp=0; 15 exit warp=1; 16 exit warp=2
    17 exit warp=3; 18 retire kernel=7 block=0; 19 retire kernel=7 block=1; 20 finish kernel=7
    30 end";

const FAULTS: [([&str; 2], Rule, u64); 24] = [
    (["base.shared=4096", "base.shared=3840"], RangeOverlap, 3),
    (["base.shared=4096", "base.shared=12544"], RangeBounds, 3),
    (["base.shared=4096", "base.shared=4097"], RangeBounds, 3),
    (["4096 carveout=16384", "4096 carveout=8192"], CarveOut, 3),
    (["slot=1", "slot=0"], BlockSlot, 3),
    (["slot=1", "slot=4"], BlockSlot, 3),
    (["slot=1 warps=2", "slot=1 warps=3"], WarpCount, 3),
    (["registers=16", "registers=513"], OverCommit, 3),
    (["30 end", "21 issue warp=0"], UnknownWarp, 21),
    (["30 end", "21 finish kernel=7"], UnknownKernel, 21),
    (["30 end", "21 ready sm=1 warps=0x0"], UnknownSm, 21),
    (["30 end", "19 retire kernel=7 block=0"], UnknownBlock, 19),
    (["30 end", "9 place kernel=7 block=2"], ExtraBlock, 9),
    (["30 end", "1 launch kernel=7 threads=32"], DuplicateKernel, 1),
    (["30 end", "8 start kernel=7 block=1 warp=4"], WarpCount, 8),
    (["30 end", "9 issue warp=1"], IssueWidth, 9),
    (["9 issue warp=0", "9 issue warp=3"], NotReady, 9),
    (["9 issue", "8 issue"], NotReady, 8),
    (["13 issue warp=1", "11 issue warp=0"], BarrierWait, 11),
    (["12 release warps=0x3", "12 release warps=0x7"], BarrierRelease, 12),
    (["30 end", "12 arrive warp=2 barrier=16"], BarrierId, 12),
    (["30 end", "12 arrive warp=2 count=3"], BarrierCount, 12),
    (["17 exit warp=3;", ""], EarlyRetire, 19),
    (["20 finish", "18 finish"], EarlyFinish, 18),
];

#[test]
fn each_fault_is_named_and_can_be_waived() {
    let bench = bench().device(|device| {
        (device.carveouts, device.resources.shared.granule) = ([8192, 16384].into(), 256);
    });
    for (change, rule, cycle) in FAULTS {
        bench.twins(FULL, change, rule, cycle);
        bench.clone().waiving(rule).passes(&FULL.replace(change[0], change[1]));
        bench.clone().waiving(NeverFits).twins(FULL, change, rule, cycle);
    }
}

#[test]
fn the_queues_limits_hold_and_can_be_waived() {
    let log = "0 launch kernel=0 threads=32; 1 launch kernel=1 threads=32 local=8
        2 place kernel=0; 3 place kernel=1; 4 retire kernel=0; 5 retire kernel=1
        6 finish kernel=0; 7 finish kernel=1";
    for (bench, rule, cycle) in [
        (bench().device(|device| device.kernel_slots = 1), TableFull, 1),
        (bench().device(|device| device.max_kernels = 1), KernelLimit, 3),
        (bench().device(|device| device.local_drain = true), LocalDrain, 3),
        (bench().device(|device| device.share_sms = false), SmExclusive, 3),
        (bench().device(|device| device.block_slots = 1), BlockSlot, 3),
        (bench().device(|device| device.warp_slots = 1), WarpSlot, 3),
    ] {
        bench.fails(log, rule, cycle);
        bench.waiving(rule).passes(log);
    }
    bench().twins(log, ["local=8", "after=0"], StreamOrder, 3);
    bench().waiving(StreamOrder).passes(&log.replace("local=8", "after=0"));
}

#[test]
fn each_block_number_is_placed_once() {
    let log = "0 launch kernel=0 blocks=3 threads=32; 1 place block=2; 2 retire; 3 place block=0
        4 retire; 5 place block=1; 6 retire";
    bench().twins(log, ["block=1", "block=2"], DuplicateBlock, 5);
    bench().twins(log, ["block=1", "block=3"], ExtraBlock, 5);
    bench().twins(log, ["5 place block=1; 6 retire", ""], Unfinished, 4);
}

#[test]
fn pools_hold_less_than_their_sum() {
    let log = "0 launch kernel=0 blocks=3 threads=32 registers=3; 1 place; 2 place";
    let pooled = bench().open_ended().device(|device| {
        (device.schedulers, device.resources.registers.size) = (2, 320);
    });
    pooled.twins(log, ["2 place", "2 place; 3 place"], OverCommit, 3);
    let granular = pooled.device(|device| device.resources.registers.granule = 64);
    let finding = granular.fails(&log.replace("2 place", "2 place; 3 place"), OverCommit, 3);
    assert_eq!(finding.violation.to_string(), "over-commit: registers: 128 wanted, 64 present");
}

#[test]
fn a_design_may_use_in_one_cycle_what_the_model_has_in_the_next() {
    let log = "0 launch kernel=0 blocks=2 threads=256 shared=16384; 0 place base.shared=0
        5 place base.shared=0; 5 retire block=0; 9 retire block=1; 9 finish kernel=0";
    bench().twins(log, ["5 retire", "6 retire"], WarpSlot, 5);
    bench().passes(
        "0 launch kernel=0 threads=32; 0 ready warps=0x1; 1 start warp=0; 1 issue warp=0
        2 arrive warp=0; 2 release warps=0x1; 3 arrive warp=0
        4 release warps=0x1; 4 issue warp=0; 4 exit warp=0; 4 retire; 4 finish kernel=0",
    );
}

#[test]
fn a_ready_mask_counts_after_its_latency() {
    let log = |cycle| {
        format!("0 start warp=0; 5 ready warps=0x1; 6 ready warps=0x0; {cycle} issue warp=0")
    };
    for latency in [0, 1, 7] {
        let bench = bench().open_ended().set(|settings| settings.ready_latency = latency);
        let due = 5 + u64::from(latency);
        bench.passes(&log(due));
        bench.fails(&log(due - 1), NotReady, due - 1);
        bench.fails(&log(due + 1), NotReady, due + 1);
    }
    let busy: String = (1..=7).map(|cycle| format!("{cycle} ready warps={};", cycle / 7)).collect();
    let longest = bench().set(|settings| settings.ready_latency = 7);
    longest.twins(&format!("{busy} 14 issue warp=0"), ["14 issue", "13 issue"], NotReady, 13);
}

#[test]
fn a_wide_scheduler_issues_more_than_one() {
    let log = "0 ready warps=0x7; 1 issue warp=0; 1 issue warp=1; 2 issue warp=2";
    bench().set(|settings| settings.issue_width = 2).twins(
        log,
        ["2 issue", "1 issue"],
        IssueWidth,
        1,
    );
    bench().device(|device| device.schedulers = 2).twins(
        log,
        ["warp=1;", "warp=2;"],
        IssueWidth,
        1,
    );
}

#[test]
fn a_cancelled_kernel_gets_only_the_blocks_on_their_way() {
    let log = "0 launch kernel=0 blocks=9 threads=32; 4 cancel kernel=0; 7 place; 9 retire; 10 finish kernel=0";
    let bench = bench().device(|device| device.dispatch_latency = 3);
    bench.twins(log, ["7 place", "8 place"], ExtraBlock, 8);
    bench.twins(log, ["10 finish", "8 finish"], EarlyFinish, 8);
}

#[test]
fn a_reset_is_no_leak() {
    let log = "0 launch kernel=0 threads=256; 1 start warp=0; 2 arrive warp=0; 5 reset
        5 launch kernel=0 threads=256; 7 place; 9 retire";
    bench().set(|settings| settings.hidden.push(Kind::Start).unwrap()).twins(
        log,
        ["5 reset", ""],
        DuplicateKernel,
        5,
    );
    bench().twins(
        "0 launch kernel=0 threads=32; 1 start warp=0; 5 reset; 9 end",
        ["9 end", "9 exit warp=0"],
        UnknownWarp,
        9,
    );
}

#[test]
fn an_empty_log_does_not_pass() {
    for log in ["", "0 end", "0 ready warps=0x1; 0 reset"] {
        bench().fails(log, EmptyLog, 0);
    }
}

#[test]
fn only_ids_can_reorder_the_launches_of_one_cycle() {
    let log = "0 launch kernel=2 threads=32 stream=1; 0 launch kernel=1 threads=32 stream=1
        1 place kernel=1; 2 retire kernel=1; 3 place kernel=2; 4 retire kernel=2";
    bench().twins(log, ["2 retire", "4 retire"], StreamOrder, 3);
    bench().twins(log, ["0 launch kernel=1", "1 launch kernel=1"], StreamOrder, 1);
    bench().twins(log, ["0 launch kernel=1", "0 launch after=2 kernel=1"], StreamOrder, 1);
    bench().at(Level::Policy).fails(log, StreamOrder, 1);
    bench()
        .open_ended()
        .passes(&log.replace("2 retire", "0 launch kernel=3 warps=1; 2 place; 2 retire"));
    bench().passes(&log.replace("1 place kernel=1; 2 retire", "5 place kernel=1; 6 retire"));
}

#[test]
fn a_malformed_record_is_left_out() {
    let mut checker = roomy(Box::<Checker<Tables, 2>>::default);
    let device = warpsched::Device { sms: 2, ..small() };
    let settings = Settings { warp_ids: WarpIds::Tags, ..Settings::default() };
    checker.configure(&device, &settings, Level::Legal).unwrap();
    let mut push = |line| checker.push(&parse(line)[0]);
    let malformed = |what| Err(Stop::Malformed(what));
    assert_eq!(push("5 issue sm=0 warp=0"), Ok(()));
    assert_eq!(push("6 issue warp=0"), malformed(Malformed::Missing(Kind::Issue, Field::Sm)));
    assert_eq!(
        push("6 launch kernel=0"),
        malformed(Malformed::Missing(Kind::Launch, Field::Threads))
    );
    assert_eq!(push("6 ready sm=0 warps=0x1"), malformed(Malformed::MaskOfTags));
    assert_eq!(push("4 issue sm=0 warp=0"), malformed(Malformed::Backwards(5)));
    // A reset may set the clock back, and a cycle may have more records than the buffer.
    for line in
        ["6 reset", "0 issue sm=0 warp=0", "0 issue sm=1 warp=0", "0 exit sm=0 warp=0", "1 end"]
    {
        assert_eq!(push(line), Ok(()));
    }
    assert_eq!(push("2 end"), malformed(Malformed::AfterEnd));
    assert_eq!((checker.finish(), checker.checks(IssueWidth)), (Ok(()), 3));
}

#[test]
fn blocks_may_come_in_any_order_but_not_twice() {
    let log = |numbers: &[u32]| {
        let run = |(cycle, block)| format!("{cycle}0 place block={block}; {cycle}5 retire;");
        let runs: String = (1..).zip(numbers).map(run).collect();
        format!("0 launch kernel=0 blocks=200 threads=32; {runs}")
    };
    // Some strides scatter the numbers so widely that a repeat shows only at the last block.
    for (stride, repeated, cycle) in [(199, 5, 1010), (3, 50, 2000), (101, 1, 1010)] {
        let mut numbers = Vec::from_iter((0..200).map(|index| index * stride % 200));
        bench().passes(&log(&numbers));
        numbers[100] = numbers[repeated];
        bench().fails(&log(&numbers), DuplicateBlock, cycle);
    }
    // A block with no number is the lowest that is left.
    let log = "0 launch kernel=0 blocks=6 threads=32; 1 place block=5; 2 place block=2
        3 place block=0; 4 retire; 5 place; 6 retire; 7 place; 8 retire; 9 place block=4";
    bench().open_ended().twins(log, ["block=4", "block=3"], DuplicateBlock, 9);
}

#[test]
fn what_several_sms_share_is_checked_across_them() {
    let log = "0 launch kernel=0 blocks=2 threads=32 global_shared=5
        1 place sm=0 carveout=8192; 2 place sm=1 carveout=8192";
    let bench = bench().open_ended().device(|device| {
        (device.sms, device.sms_per_tpc, device.carveouts) = (2, 2, [8192, 16384].into());
        device.resources.global_shared.size = 10;
    });
    bench.twins(log, ["global_shared=5", "global_shared=6"], OverCommit, 2);
    bench.twins(log, ["sm=1 carveout=8192", "sm=1 carveout=16384"], CarveOut, 2);
}

#[test]
fn a_cycles_records_are_taken_in_the_order_that_the_spec_gives() {
    let bench = bench().open_ended();
    let two = "0 launch kernel=0 threads=32; 0 launch kernel=1 threads=32 local=8
        1 place kernel=0; 1 place kernel=1";
    let draining = bench.clone().device(|device| device.local_drain = true);
    draining.twins(two, ["1 place kernel=1", "2 place kernel=1"], LocalDrain, 2);
    let exit = "0 launch kernel=0 threads=64; 1 start warp=0; 5 exit warp=0";
    bench.twins(exit, ["exit warp=0", "exit warp=0; 5 arrive warp=0"], BarrierWait, 5);
    let reset = "5 place kernel=0; 5 launch kernel=0 threads=32";
    bench.twins(reset, ["5 launch", "5 reset; 5 launch"], UnknownKernel, 5);
    // The start waits for its place, which waits for the retire.
    let reuse = "0 launch kernel=0 blocks=2 threads=32 shared=64; 1 place base.shared=0
        2 start warp=0; 3 exit warp=0; 5 place base.shared=0; 5 start warp=1; 5 retire block=0";
    bench.twins(reuse, ["5 retire", "6 retire"], RangeOverlap, 5);
}

#[test]
fn numbers_may_be_out_of_order_within_a_cycle_and_jump_after_a_reset() {
    let log =
        "0 place seq=1 kernel=0; 0 launch seq=0 kernel=0 threads=32; 1 reset seq=2; 2 end seq=9";
    bench().twins(log, ["seq=1", "seq=2"], TraceGap, 0);
    bench().waiving(TraceGap).passes(&log.replace("seq=1", "seq=2"));
}

#[test]
fn a_waived_barrier_lets_the_warp_go_on() {
    let log = "0 launch kernel=0 threads=64; 1 start warp=0; 2 start warp=1; 3 arrive warp=0
        4 exit warp=0; 5 exit warp=1; 6 retire";
    bench().fails(log, BarrierWait, 4);
    bench().waiving(BarrierWait).passes(log);
}

#[test]
fn a_warp_does_not_leave_with_those_of_its_barriers_last_round() {
    let log = "0 launch kernel=0 threads=64; 1 start warp=0; 2 start warp=1; 4 ready warps=0x3
        5 arrive warp=0 count=1; 6 arrive warp=1 count=2; 7 issue warp=0";
    bench().open_ended().twins(log, ["issue warp=0", "issue warp=1"], BarrierWait, 7);
}
