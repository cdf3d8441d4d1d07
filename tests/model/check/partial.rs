//! Designs that leave out what they cannot show.

use warpsched::Rule::*;
use warpsched::check::{Field, Kind, Level, Malformed, WarpIds};
use warpsched::device::FreeAt;

use super::{Bench, bench};

fn hiding(kind: Kind) -> Bench {
    bench().set(|settings| settings.hidden.push(kind).unwrap())
}

#[test]
fn a_dispatcher_alone() {
    let log = "0 launch kernel=0 blocks=2 threads=64; 1 place; 2 place; 500000 retire block=1
        500001 retire block=0; 500002 finish kernel=0";
    bench().twins(log, ["500001 retire block=0;", ""], EarlyFinish, 500_002);
    let checker = bench().run(log);
    assert_eq!([OverCommit, EarlyRetire, RangeOverlap].map(|rule| checker.checks(rule)), [2, 0, 0]);
}

#[test]
fn a_violation_that_hiding_explained_is_raised_once_the_event_shows() {
    let log = "0 launch kernel=0 threads=32 stream=1; 0 launch kernel=1 threads=32 stream=1
        1 start kernel=0 warp=0; 2 issue warp=0; 3 arrive warp=0; 5 exit warp=0; 6 retire
        7 start kernel=1 warp=0; 8 arrive warp=0; 20 exit warp=0; 21 retire; 30 end";
    bench().twins(log, ["30 end", "9 ready warps=0x1"], NotReady, 2);
    bench().twins(log, ["30 end", "9 release warps=0x1"], BarrierWait, 5);
    bench().twins(log, ["30 end", "22 finish kernel=1"], StreamOrder, 7);
    let blocks = "0 launch kernel=0 blocks=2 threads=32; 1 place; 2 retire; 3 place; 9 retire";
    bench().twins(blocks, ["9 retire", "4 start warp=0"], EarlyRetire, 2);
    bench().twins("1 issue warp=0; 9 end", ["9 end", "9 start warp=1"], UnknownWarp, 1);
    bench().twins(
        "1 place warps=1; 2 retire",
        ["2 retire", "2 launch kernel=0 threads=1"],
        UnknownKernel,
        1,
    );
}

#[test]
fn a_start_an_exit_or_a_retire_is_missed_unless_declared_hidden() {
    let log = "0 launch kernel=0 threads=32; 1 place; 2 start warp=0; 3 issue warp=0; 4 exit warp=0
        5 retire; 6 finish kernel=0";
    for (line, kind, rule, cycle) in [
        ("2 start warp=0", Kind::Start, UnknownWarp, 3),
        ("4 exit warp=0", Kind::Exit, EarlyRetire, 5),
        ("5 retire", Kind::Retire, EarlyFinish, 6),
    ] {
        bench().twins(log, [line, ""], rule, cycle);
        hiding(kind).passes(&log.replace(line, ""));
        hiding(kind).passes(log);
    }
    hiding(Kind::Arrive).passes(&log.replace("3 issue warp=0", "3 release warps=0x1"));
}

#[test]
fn single_blocks_with_reused_ids_need_no_finish() {
    let run = |n| {
        format!(
            "{n}0 launch kernel=3 threads=64; {n}2 start warp=900; {n}3 start warp=901;
        {n}4 exit warp=901; {n}5 exit warp=900; {n}6 retire kernel=3;"
        )
    };
    let log: String = (1..20).map(run).collect();
    bench().at(Level::Policy).twins(&log, ["156 retire", "161 retire"], DuplicateKernel, 160);
}

#[test]
fn warps_may_be_tags_unless_the_log_has_masks() {
    let log = "0 launch kernel=0 threads=64; 1 start warp=70; 2 start warp=8; 3 arrive warp=8
        4 arrive warp=70; 5 release warp=8; 6 release warp=70; 7 exit warp=8; 8 exit warp=70; 9 retire";
    bench().twins(log, ["start warp=8", "start warp=70"], WarpSlot, 2);
    bench().twins(log, ["exit warp=8", "exit warp=9"], UnknownWarp, 7);
    bench().twins(log, ["5 release", "3 release"], BarrierRelease, 3);
    bench().twins(log, ["9 retire", "9 ready warps=0x1"], WarpSlot, 1);
    bench().set(|settings| settings.warp_ids = WarpIds::Slots).fails(log, WarpSlot, 1);

    let two = "0 start warp=10; 0 start warp=11; 0 start warp=12; 1 issue warp=10; 1 issue warp=12";
    let bench = bench().open_ended().device(|device| device.schedulers = 2);
    bench.twins(two, ["1 issue warp=12", "1 issue warp=12; 1 issue warp=11"], IssueWidth, 1);
    bench.twins(two, ["1 issue warp=12", "1 issue warp=10"], IssueWidth, 1);
}

#[test]
fn a_start_belongs_to_the_oldest_block_with_unstarted_warps() {
    let log =
        "0 launch kernel=0 blocks=2 threads=64; 1 place slot=3; 2 place slot=1; 3 start warp=0
        4 start warp=1; 5 start warp=2; 6 exit warp=0; 7 exit warp=1; 8 retire block=0";
    bench().open_ended().twins(log, ["retire block=0", "retire sm=0 slot=1"], EarlyRetire, 8);
    let elsewhere = "0 launch kernel=0 blocks=2 threads=32; 1 place block=0 sm=1; 2 start kernel=0 block=0 sm=1 warp=0";
    let bench = bench().open_ended().device(|device| device.sms = 2);
    bench.twins(elsewhere, ["sm=1 warp", "sm=0 warp"], UnknownBlock, 2);
}

#[test]
fn a_warp_scheduler_alone_learns_a_blocks_size_from_its_barrier() {
    let log = "1 start block=4 warp=0; 2 arrive warp=0; 5 start block=4 warp=1; 6 arrive warp=1
        8 issue warp=0; 9 exit warp=0; 9 exit warp=1";
    bench().twins(log, ["8 issue", "4 issue"], WarpCount, 5);
    bench().twins(log, ["6 arrive warp=1", ""], BarrierWait, 8);
    bench().twins(log, ["9 exit warp=1", ""], Unfinished, 9);
    bench().twins(
        &log.replace("block=4", "block=4 warps=2"),
        ["8 issue", "4 issue"],
        BarrierWait,
        4,
    );
    let many: String =
        (1..30).map(|n| format!("{n}0 start block={n} warp=0; {n}1 exit warp=0;")).collect();
    bench().set(|settings| settings.warp_ids = WarpIds::Slots).passes(&many);
}

#[test]
fn warps_of_unnamed_blocks_wait_only_for_their_release() {
    let log = "1 start warp=0; 2 start warp=1; 3 arrive warp=0; 5 release warps=0x1; 6 issue warp=0
        7 exit warp=0; 7 exit warp=1; 8 retire kernel=5";
    bench().twins(log, ["6 issue", "4 issue"], BarrierWait, 4);
}

#[test]
fn fixed_threads_never_start() {
    let log = "0 ready warps=0x5; 1 issue warp=0; 2 issue warp=2; 3 issue warp=0";
    bench().twins(log, ["warp=2", "warp=1"], NotReady, 2);
    let in_turn = bench().at(Level::Policy).device(|d| d.warp_policy = "lrr".parse().unwrap());
    in_turn.twins(log, ["warp=2", "warp=0"], WarpChoice, 2);
    assert_eq!(bench().at(Level::Policy).run(log).checks(WarpChoice), 0, "ages are unknown");
}

#[test]
fn hidden_addresses_are_only_counted() {
    let log = "0 launch kernel=0 blocks=3 threads=32 shared=4096; 1 place; 2 place; 3 place
        4 retire block=1; 4 launch kernel=1 threads=32 shared=8192; 6 place kernel=1";
    for level in [Level::Legal, Level::Policy] {
        bench().at(level).open_ended().twins(log, ["8192", "8193"], OverCommit, 6);
    }
}

#[test]
fn warps_may_wait_for_slots_after_their_block_is_accepted() {
    let log = "0 launch kernel=0 blocks=2 threads=64; 1 place; 2 start warp=0; 3 start warp=1
        4 place; 5 start warp=2; 200 exit warp=0; 201 start warp=0";
    let three = bench().open_ended().device(|d| (d.warp_slots, d.free_at) = (3, FreeAt::Exit));
    three.fails(log, WarpSlot, 4);
    let lazy =
        three.set(|settings| (settings.reserve_warps, settings.deadlines.start) = (false, 9));
    lazy.twins(log, ["201 start", "199 start"], WarpSlot, 199);
    lazy.twins(log, ["201 start", "211 start"], StartDeadline, 211);
}

#[test]
fn a_finish_needs_no_launch() {
    let log = "2 place kernel=7 block=0; 21 retire kernel=7 block=0; 22 finish kernel=7";
    bench().twins(log, ["22 finish", "20 finish"], EarlyFinish, 20);
    bench().fails("22 finish kernel=7", UnknownKernel, 22);
}

#[test]
fn a_barrier_with_neither_members_nor_release_is_not_counted_as_checked() {
    let log = "1 start warp=0; 2 arrive warp=0; 4 issue warp=0; 5 exit warp=0";
    assert_eq!(bench().run(log).checks(BarrierWait), 0);
    assert_ne!(bench().run(&log.replace("start", "start block=0")).checks(BarrierWait), 0);
}

#[test]
fn a_kernel_id_alone_names_a_single_block() {
    let log = "1 start kernel=7 warp=0; 2 start kernel=7 warp=1; 4 arrive warp=0; 5 arrive warp=1
        7 issue warp=0; 9 exit warp=0; 9 exit warp=1";
    bench().twins(log, ["5 arrive", "8 arrive"], BarrierWait, 7);
}

#[test]
fn blocks_without_launches_still_have_to_fit_and_differ() {
    let log = "1 place kernel=0 block=0 sm=0 warps=4; 2 place kernel=0 block=1 sm=0 warps=4
        5 retire kernel=0 block=0; 6 retire kernel=0 block=1";
    let bench = bench().device(|device| device.sms = 2);
    bench.twins(log, ["block=1 sm=0 warps=4", "block=1 sm=0 warps=5"], WarpSlot, 2);
    bench.twins(log, ["block=1 sm=0", "block=0 sm=1"], DuplicateBlock, 2);
    assert_eq!(bench.refusal("1 place sm=0 shared=1"), Malformed::NeedsLaunch(Field::Shared));
}

#[test]
fn a_warp_is_of_the_block_that_its_event_names() {
    let log = "0 launch kernel=5 threads=32; 2 start warp=0; 3 issue kernel=5 warp=0";
    bench().open_ended().twins(log, ["issue kernel=5", "issue kernel=6"], UnknownBlock, 3);
}

#[test]
fn a_fixed_thread_exits_once_for_each_time_that_it_runs() {
    let log = "3 issue warp=0; 4 exit warp=0; 6 issue warp=0; 7 exit warp=0";
    bench().twins(log, ["6 issue warp=0", ""], UnknownWarp, 7);
}

#[test]
fn dropped_decisions_leave_a_log_empty() {
    let lax = bench().open_ended().waiving(UnknownSm);
    lax.twins("0 launch kernel=0 threads=64; 1 place sm=0", ["sm=0", "sm=9"], EmptyLog, 1);
}

#[test]
fn a_retire_has_to_say_which_room_it_frees() {
    let log =
        "0 launch kernel=0 blocks=2 threads=32; 1 place sm=0; 2 place sm=0; 4 retire kernel=0";
    let bench = bench().open_ended().device(|device| device.sms = 2);
    bench.passes(log);
    assert_eq!(bench.refusal(&log.replace("2 place sm=0", "2 place sm=1")), Malformed::Ambiguous);
}

#[test]
fn a_finish_or_a_release_may_be_all_that_shows() {
    let log = "0 launch kernel=0 blocks=1 threads=32; 1 place; 9 finish kernel=0";
    hiding(Kind::Retire).twins(log, ["blocks=1", "blocks=2"], EarlyFinish, 9);
    let log = "2 start warp=0; 4 release warps=0x1; 9 exit warp=0";
    bench().twins(log, ["9 exit", "5 arrive warp=0; 9 exit"], BarrierRelease, 4);
}

#[test]
fn a_cancel_may_come_before_a_hidden_finish() {
    let log = "0 launch kernel=0 threads=32; 1 place; 2 retire; 3 cancel kernel=0";
    hiding(Kind::Finish).passes(log);
    bench().twins(log, ["3 cancel", "2 finish kernel=0; 3 cancel"], UnknownKernel, 3);
}

#[test]
fn a_hidden_event_takes_nothing_else_with_it() {
    hiding(Kind::Start).passes("0 launch kernel=0 threads=32; 1 place; 1 start warp=0; 2 retire");
    let warps = "0 launch kernel=0 threads=64; 1 start warp=0; 2 start warp=1; 3 exit warp=0
        4 exit warp=1; 5 finish kernel=0";
    hiding(Kind::Retire).twins(warps, ["5 finish", "3 finish"], EarlyFinish, 3);
    let kernels = "0 launch kernel=0 warps=4; 0 launch kernel=1 warps=4; 0 launch kernel=2 warps=4
        1 place kernel=0; 2 place kernel=1; 5 finish kernel=0; 6 place kernel=2 threads=128";
    hiding(Kind::Retire).open_ended().twins(kernels, ["2 warps=4", "2 warps=5"], WarpSlot, 6);
}

#[test]
fn a_kernel_that_was_just_cancelled_is_the_last_to_be_taken_for_finished() {
    let stream = "0 launch kernel=0 threads=32 stream=1; 0 launch kernel=1 threads=32 stream=1";
    let pipelined = bench().open_ended().device(|device| device.dispatch_latency = 3);
    pipelined.passes(&format!("{stream}; 2 cancel kernel=0; 3 place kernel=1"));
    pipelined.passes(&format!(
        "{stream}; 0 launch kernel=2 threads=32; 4 place kernel=0; 5 retire; 6 cancel kernel=2
        7 place kernel=1; 8 place kernel=2"
    ));
}

#[test]
fn blocks_without_launches_are_told_apart() {
    let log = "1 place kernel=0 block=0 sm=0 slot=0; 2 place kernel=1 block=0 sm=1
        3 place kernel=0 block=1 sm=1 slot=1; 4 retire kernel=1 block=0; 5 finish kernel=1";
    let bench = bench().open_ended().device(|device| device.sms = 2);
    bench.twins(log, ["block=1 sm=1", "block=0 sm=0"], DuplicateBlock, 3);
    bench.twins(log, ["block=1 sm=1", "block=0 sm=1"], DuplicateBlock, 3);
    bench.twins(log, ["5 finish kernel=1", "5 issue sm=0 warp=0"], UnknownWarp, 5);
    assert_eq!(
        bench.refusal(&log.replace("4 retire kernel=1 block=0", "4 retire sm=1")),
        Malformed::Ambiguous
    );
}

#[test]
fn an_event_that_names_no_block_goes_to_the_likeliest() {
    let bench = bench().open_ended();
    // A retire is of the block that has ended.
    bench.passes(
        "0 launch kernel=0 blocks=2 threads=32 shared=64; 1 place base.shared=0
        2 place base.shared=64; 3 start warp=0; 4 start warp=1; 5 exit warp=1; 6 retire",
    );
    // Where sizes are unknown, a start is of the block placed last.
    let log = "1 place block=0; 2 start warp=0; 3 place block=1; 4 start warp=1; 5 exit warp=0
        6 retire block=0";
    bench.twins(log, ["3 place", "5 place"], EarlyRetire, 6);
    // A block that is on another SM is not placed again, whatever its slot.
    let log = "0 launch kernel=0 blocks=2 threads=32; 1 place sm=1 slot=0
        2 start kernel=0 block=1 sm=0 slot=1 warp=0";
    bench.device(|device| device.sms = 2).twins(log, ["block=1", "block=0"], UnknownBlock, 2);
}

#[test]
fn a_warp_scheduler_alone_may_show_very_little() {
    let five: String = (0..5).map(|warp| format!("1 start warp={warp};")).collect();
    for log in [
        // Unnamed warps take one block slot between them, beside any named block.
        &five,
        "1 start block=0 warps=1 warp=0; 2 start warp=1",
        // Their warp slots come free as they exit.
        "1 start warp=0; 2 exit warp=0; 3 start warp=0; 4 ready warps=0x1",
        // Each of them is released on its own, and may name any kernel.
        &format!("{five} 2 arrive warp=0; 2 arrive warp=1; 3 release warps=0x1 warp=0"),
        "1 issue kernel=5 warp=0; 2 issue kernel=5 warp=0",
        // A counted barrier does not show that the block has fully started.
        "1 start block=0 warp=0; 2 arrive warp=0 count=1; 3 release warps=0x1; 5 start block=0 warp=1",
    ] {
        bench().open_ended().passes(log);
    }
    // A tag that finds the SM full shows that a drained block has retired.
    let log = "1 start block=0 warp=70; 2 exit warp=70; 3 start block=1 warp=71";
    let one_slot = bench().open_ended().device(|device| device.warp_slots = 1);
    one_slot.twins(log, ["2 exit", "4 exit"], WarpSlot, 3);
}
