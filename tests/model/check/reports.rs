//! What the checker tells its user: findings, refusals, and the tables as they were.

use warpsched::check::{
    BlockEntry, Checker, Corner, Exact, Field, Kind, Level, Malformed, Record, Settings, Stop,
    WarpState,
};
use warpsched::{Block, Device, Event, PerResource, Placement, Rule, SmId, Small, WarpId};

use super::{bench, parse, roomy};
use crate::talk::{Tables, Talk, kernel, small};

#[test]
fn a_finding_has_the_figures_and_both_records() {
    let start = "0 launch kernel=0 blocks=2 threads=64 shared=256; 1 place base.shared=0
        2 start warp=0; 3 start warp=1; 4 arrive warp=0 count=1; 6 end";
    let cases = [
        ("5 place base.shared=257", "range-bounds: expected 256, seen 257; seen `SEEN`"),
        ("5 retire; 5 exit warp=1", "early-retire: expected 2, seen 1; seen `retire`"),
        ("5 finish kernel=0", "early-finish: expected 2, seen 0; seen `SEEN`"),
        ("5 release warp=1", "barrier-release; expected `release warps=0x1`, seen `SEEN`"),
        ("5 release warp=2", "unknown-warp; seen `SEEN`"),
        (
            "5 start block=1 slot=1 warp=3",
            "slot-choice; expected `start block=1 slot=1 warp=2`, seen `SEEN`",
        ),
    ];
    let bench = bench().at(Level::Policy).device(|device| device.resources.shared.granule = 256);
    let said = |log: &str| bench.run(log).finding().unwrap().to_string();
    for (line, words) in cases {
        let expected = format!("cycle 5: {}", words.replace("SEEN", &line[2..]));
        assert_eq!(said(&format!("{start}; {line}")), expected);
    }
    assert_eq!(said(start), "cycle 6: unfinished");
    assert_eq!(
        said("0 launch kernel=0 threads=32; 200000 end"),
        "cycle 100003: place-deadline: possible since cycle 1, and due within 100001 cycles; \
         expected `place kernel=0 block=0 sm=0`, seen nothing"
    );
}

#[test]
fn an_event_is_shown_with_the_bases_that_the_device_has() {
    let mut device = small();
    device.resources.barriers.ranged = true;
    let (base, sm) = (PerResource::splat(512), SmId(1));
    let place = Event::Place(Placement { warps: 4, base, carveout: 8192, ..Placement::default() });
    let issue = Event::Issue { sm, warp: WarpId(2), stalled: true };
    let ready = Event::Ready { sm, warps: 5, long_wait: 4 };
    assert_eq!(
        [place, issue, ready].map(|e| Record::from_event(0, &e).for_device(&device).to_string()),
        [
            "place kernel=0 block=0 sm=0 slot=0 warps=4 carveout=8192 base.shared=512",
            "issue sm=1 warp=2 stalled=1",
            "ready sm=1 warps=0x5 long_wait=0x4",
        ]
    );
}

#[test]
fn bad_input_rules_and_corners_are_put_in_words() {
    let missing = Stop::Malformed(Malformed::Missing(Kind::Issue, Field::Sm));
    assert_eq!(missing.to_string(), "`issue` needs the field `sm`");
    let too_large = Record::new(0, Kind::Place).set(Field::Slot, 256).unwrap_err();
    assert_eq!(too_large.to_string(), "`slot` cannot be 256");
    let late = Settings { ready_latency: 8, ..Settings::default() }.validate().unwrap_err();
    assert_eq!(late.to_string(), "`ready_latency` is 8, but the limit is 7");
    let lazy = Settings { reserve_warps: false, ..Settings::default() };
    let refusal = roomy(|| Checker::<Small, 2>::new().configure(&small(), &lazy, Level::Legal));
    assert!(refusal.unwrap_err().to_string().starts_with("`reserve_warps` may be false only"));
    assert_eq!(Rule::RangeOverlap.description(), "No two live ranges overlap.");
    assert_eq!(Corner::SharedSm.description(), "Blocks of two kernels share an SM.");
}

#[test]
fn the_tables_say_what_each_warp_waits_for() {
    let log = "0 launch kernel=0 threads=192 shared=64; 1 place base.shared=0; 2 start warp=0
        3 start warp=1; 4 start warp=2; 5 start warp=3; 6 start warp=4; 7 exit warp=4
        8 arrive warp=0 barrier=1 count=1; 8 arrive warp=1; 8 ready warps=0x4; 9 issue warp=2";
    let checker = bench().at(Level::Policy).run(log);
    assert_eq!((checker.level(), checker.cycle()), (Level::Policy, 9));
    assert_eq!([Kind::Exit, Kind::Retire].map(|kind| checker.has_shown(kind)), [true, false]);
    let (block, ranges) =
        (Block::default(), PerResource { shared: Some((0, 64)), ..<_>::default() });
    let entry = BlockEntry { block, placed_at: 1, warps: Some(6), started: 5, live: 4, ranges };
    assert_eq!(Vec::from_iter(checker.blocks(SmId(0))), [entry]);
    use WarpState::*;
    assert_eq!(
        Vec::from_iter(checker.warps(SmId(0)).map(|warp| (warp.block, warp.state))),
        [AwaitsRelease(1), AtBarrier(0), Eligible, NotReady].map(|state| (Some(block), state))
    );
}

#[test]
fn a_verdict_is_final() {
    let mut checker = bench().run("0 launch kernel=0 threads=32; 1 place; 2 retire");
    assert_eq!((checker.finish(), checker.checks(Rule::Unfinished)), (Ok(()), 1));
    assert_eq!(checker.push(&parse("2 reset")[0]), Err(Stop::Malformed(Malformed::AfterEnd)));
    let mut checker = bench().run("1 retire block=0; 2 end");
    assert_eq!(checker.finish(), Err(Stop::Broken(Rule::UnknownBlock)));
}

/// Two SMs with two schedulers each, whose four warps each are ready from cycle 3.
fn lock_step<const BURST: usize>() -> Result<Box<Exact<Tables, BURST>>, Rule> {
    let device = Device { sms: 2, schedulers: 2, start_interval: 0, dispatch_blocks: 2, ..small() };
    let (mut design, mut exact) = (Talk::new(&device), Box::<Exact<Tables, BURST>>::default());
    exact.configure(&device, &[]).unwrap();
    design.launch(kernel(1, 2, 4));
    let mut log = vec![(0, Event::Launch(kernel(1, 2, 4)))];
    (1..=2).for_each(|cycle| design.gpu.step(cycle, |&event| log.push((cycle, event))).unwrap());
    log.extend([0, 1].map(|sm| (2, Event::Ready { sm: SmId(sm), warps: 0xf, long_wait: 0 })));
    for (cycle, event) in log {
        exact.event(cycle, &event).map_err(|finding| finding.violation.rule)?;
    }
    Ok(exact)
}

#[test]
fn exact_expects_the_decision_of_the_same_sm_and_scheduler() {
    let wrong = Event::Issue { sm: SmId(1), warp: WarpId(3), stalled: false };
    assert_eq!(
        lock_step::<8>().unwrap().event(3, &wrong).unwrap_err().to_string(),
        "cycle 3: cycle-exact; expected `issue sm=1 warp=1`, seen `issue sm=1 warp=3`"
    );
    assert_eq!(lock_step::<7>().err(), Some(Rule::TableFull), "eight warps start at once");
}
