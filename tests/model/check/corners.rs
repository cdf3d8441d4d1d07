//! What a check says that it has covered: the corners reached, and the rules applied.

use warpsched::Rule::{self, *};
use warpsched::check::Corner::{self, *};
use warpsched::check::{Kind, Level};
use warpsched::device::Fit;

use super::bench;

/// After `start`, each of the endings reaches its corner so many times.
#[track_caller]
fn reaches(start: &str, endings: &[(&str, Corner, u64)]) {
    for &(ending, corner, times) in endings {
        let checker = bench().open_ended().waiving(EmptyLog).run(&format!("{start}; {ending}"));
        assert_eq!((checker.finding(), checker.reached(corner)), (None, times), "{ending}");
    }
}

#[test]
fn corners_of_the_queue() {
    let seven: String = (1..8).map(|k| format!("1 launch kernel={k} threads=32;")).collect();
    let (second, follower) = ("0 launch kernel=1 threads=32", "5 launch kernel=1 warps=1 stream=1");
    reaches(
        "0 launch kernel=9 blocks=2 threads=33 stream=1",
        &[
            (&seven, KernelSlotsFull, 1),
            (&seven, PartialWarp, 1),
            (&seven, IdWrap, 1),
            (follower, BlockedLaunch, 1),
            (&format!("1 place; 2 place; 3 retire; 4 retire; {follower}"), BlockedLaunch, 0),
            (&format!("{second}; 1 place; 2 place kernel=1"), Overtaking, 1),
            (&format!("{second}; 1 place; 2 place; 3 place kernel=1"), Overtaking, 0),
            (&format!("{second}; 1 place; 2 place; 3 place kernel=1"), SharedSm, 1),
            ("5 cancel kernel=9", CancelRunning, 0),
            ("1 place; 5 cancel kernel=9", CancelRunning, 1),
            ("1 place; 2 place; 5 cancel kernel=9", CancelRunning, 0),
            ("1 place; 5 reset", ResetBusy, 1),
            ("1 place; 5 place; 5 retire block=0; 9 retire", RetireAndPlace, 1),
            ("1 place; 2 place; 5 retire block=0; 6 retire", RetireOutOfOrder, 0),
            ("1 place; 2 place; 5 retire block=1; 6 retire", RetireOutOfOrder, 1),
        ],
    );
}

#[test]
fn corners_of_an_sms_room() {
    let three = "1 place base.shared=0; 2 place base.shared=4096; 3 place base.shared=8192";
    let fourth = "4 place base.shared=12288";
    reaches(
        &format!("0 launch kernel=0 blocks=5 threads=64 shared=4096; {three}"),
        &[
            (fourth, BlockSlotsFull, 1),
            (fourth, WarpSlotsFull, 1),
            (fourth, ResourceFull, 1),
            (fourth, NoRoom, 1),
            (fourth, Fragmentation, 0),
            ("4 retire block=1; 6 place base.shared=4096", HoleFilled, 1),
        ],
    );
    let large = "0 launch kernel=1 threads=32 shared=8192";
    reaches(
        &format!("0 launch kernel=0 blocks=3 threads=64 shared=4096; {large}; {three}"),
        &[
            ("5 retire block=0", Fragmentation, 1),
            ("5 retire block=1", Fragmentation, 1),
            ("5 retire block=2", Fragmentation, 0),
            ("5 retire block=0; 5 retire block=1", Fragmentation, 1),
        ],
    );
    let larger = large.replace("8192", "8193");
    reaches(
        &format!("0 launch kernel=0 blocks=3 threads=64 shared=4096; {larger}; {three}"),
        &[("5 retire block=1", Fragmentation, 0)],
    );
}

#[test]
fn corners_of_warps_and_barriers() {
    // Warps 0 and 1 are one block. Warp 2 is the first of another.
    reaches(
        "0 launch kernel=0 blocks=2 threads=64; 2 start warp=0; 3 start warp=1; 4 start warp=2",
        &[
            ("5 ready warps=0x2; 6 issue warp=1", ContendedIssue, 0),
            ("5 ready warps=0x3; 6 issue warp=1", ContendedIssue, 1),
            ("6 issue warp=1 stalled=1", StalledIssue, 1),
            ("4 exit warp=0", StartAndExit, 1),
            ("5 arrive warp=0", EarlyArrival, 0),
            ("5 arrive warp=2", EarlyArrival, 1),
            ("5 arrive warp=0", CountedBarrier, 0),
            ("5 arrive warp=0 count=2", CountedBarrier, 1),
            ("5 arrive warp=0; 6 arrive warp=2", InterleavedBarriers, 1),
            ("5 arrive warp=0; 6 arrive warp=1; 7 arrive warp=2", InterleavedBarriers, 0),
            ("5 arrive warp=0; 6 exit warp=1", ExitAtBarrier, 1),
            ("5 arrive warp=0; 6 exit warp=2", ExitAtBarrier, 0),
            ("5 arrive warp=0 count=1; 6 exit warp=1", ExitAtBarrier, 0),
        ],
    );
    let unnamed = "1 start warp=0; 2 start warp=1";
    reaches(unnamed, &[("3 arrive warp=0; 3 exit warp=1", ExitAtBarrier, 0)]);
}

#[test]
fn a_rule_counts_as_checked_only_if_the_log_shows_enough() {
    let log = "0 launch kernel=0 threads=32 shared=64; 1 place; 2 start warp=0; 3 issue warp=0
        3 arrive warp=0; 5 exit warp=0; 6 retire";
    let policy = bench().at(Level::Policy);
    // A change to the log, and a rule's checks before and after it.
    let changes: [([&str; 2], Rule, [u64; 2]); 10] = [
        (["1 place", "1 place base.shared=0"], AddressChoice, [0, 1]),
        (["1 place", "1 place base.shared=0"], RangeOverlap, [0, 1]),
        (["1 place", "1 place slot=0"], SlotChoice, [0, 1]),
        (["2 start", "2 start slot=0"], SlotChoice, [0, 1]),
        (["1 place; 2 start", "1 place seq=7; 2 start seq=8"], TraceGap, [0, 2]),
        (["3 arrive warp=0", ""], BarrierCount, [1, 0]),
        (["3 issue", "2 ready warps=0x1; 3 issue"], NotReady, [0, 1]),
        (["3 issue", "2 ready warps=0x1; 3 issue"], HeldBack, [0, 0]),
        (["0 launch kernel=0 threads=32 shared=64", ""], StartDeadline, [1, 0]),
        (["0 launch kernel=0 threads=32 shared=64", ""], EarlyRetire, [1, 1]),
    ];
    for ([old, new], rule, checks) in changes {
        let logs = [log.to_owned(), log.replace(old, new)];
        assert_eq!(logs.map(|log| policy.run(&log).checks(rule)), checks, "{rule}");
    }
    assert_eq!([NotSaved, SmExclusive].map(|rule| policy.run(log).checks(rule)), [0, 0]);

    let exitless = policy.clone().set(|settings| settings.hidden.push(Kind::Exit).unwrap());
    let any_fit = policy.clone().device(|device| device.fit = Fit::Any);
    for (bench, log, rule) in [
        (&exitless, log, EarlyRetire),
        (&any_fit, &log.replace("1 place", "1 place base.shared=0"), AddressChoice),
        (&policy, "1 place block=0; 2 retire", EarlyRetire),
        (&policy, "1 start slot=0 warp=3; 2 exit warp=3", SlotChoice),
        (&policy, "0 launch kernel=0 threads=32; 1 place; 2 start slot=0 warp=900", SlotChoice),
    ] {
        assert_eq!(bench.run(log).checks(rule), 0, "{log}");
    }
}
