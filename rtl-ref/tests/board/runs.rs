//! Whole runs, held to the checker.

use std::time::Duration;

use warpsched::check::{Kind, Stop};
use warpsched::device::{Fit, SmChoice, WarpChoice};
use warpsched::link::{Error, Link, Odds};
use warpsched::{Device, Event, KernelId, Launch, Rule, SmId};
use warpsched_rtl::Board;

use super::*;

#[test]
fn pairs_and_the_throttle_survive_a_reset() {
    let device = Device { seed: 777, warp_policy: WarpChoice::OwnerFirst, ..every_mechanism() };
    let (mut link, mut watch) = connect(board(&device, &[]), &device);
    let mut launch = kernel(1, 14, 96);
    launch.request.registers = 72;
    let mut run = || {
        link.input(&Event::Launch(launch), &mut watch)?;
        run_for(&mut link, 77, &mut watch)?;
        link.input(&Event::Reset, &mut watch)?;
        link.input(&Event::Throttle { sm: SmId(2), tenths: 3 }, &mut watch)?;
        link.input(&Event::Launch(launch), &mut watch)?;
        run_out(&mut link, &mut watch)
    };
    let outcome = run();
    watch.passes(outcome);
    assert!(watch.count(|e| matches!(e, Event::Place(placed) if placed.partner.is_some())) > 0);
}

fn mixed_kernels(link: &mut Link<Board>, watch: &mut Watch) -> Result<(), LinkError> {
    link.set_odds(Odds { exit: 3, arrive: 2, sleep: 1 })?;
    let after = [None, Some(KernelId(2)), None, Some(KernelId(u32::MAX))];
    for launch in [
        kernel(1, 12, 160),
        Launch { priority: -8, ..kernel(2, 9, 32) },
        Launch { kernel: KernelId(u32::MAX), priority: 7, local: 64, ..kernel(3, 3, 512) },
        Launch { after, priority: -3, ..kernel(4, 5, 64) },
    ] {
        link.input(&Event::Launch(launch), watch)?;
    }
    run_out(link, watch)
}

#[test]
fn policies_are_loaded_at_each_connection() {
    let mut link = Link::new(plain_board());
    let two_level = Device { warp_policy: WarpChoice::TwoLevel, active_warps: 2, ..Device::fpga() };
    let in_turn = Device { placement: SmChoice::RoundRobin, max_kernels: 1, ..Device::fpga() };
    for device in [Device::fpga(), two_level, in_turn] {
        link.connect(&device).unwrap();
        let mut watch = Watch::new(&device);
        let outcome = mixed_kernels(&mut link, &mut watch);
        watch.passes(outcome);
        assert_eq!(watch.count(|event| matches!(event, Event::Retire(_))), 29);
    }
}

#[test]
fn a_fault_in_the_rtl_fails_the_check() {
    let (mut link, mut watch) =
        connect(board(&Device::fpga(), &["+ignore-barriers"]), &Device::fpga());
    let outcome = mixed_kernels(&mut link, &mut watch);
    assert_eq!(outcome, Err(Error::Check(Stop::Broken(Rule::CycleExact))));
    assert_eq!(watch.checker.finding().unwrap().seen.unwrap().event, Kind::Issue);
}

#[test]
fn a_full_trace_stalls_the_design_and_loses_nothing() {
    let (mut link, mut watch) = connect(plain_board(), &Device::fpga());
    link.input(&Event::Launch(kernel(1, 16, 128)), &mut watch).unwrap();
    assert_eq!(link.drain(&mut watch), Ok(true));
    assert!(!link.spi().wait(Duration::ZERO).unwrap());

    // Unhindered, it would get there in a fifth of this time.
    link.run_until(300).unwrap();
    assert!(link.spi().wait(Duration::from_millis(1)).unwrap());
    link.input(&Event::Launch(kernel(2, 1, 32)), &mut watch).unwrap();
    assert!((20..200).contains(&link.cycle()), "{}", link.cycle());
    let outcome = run_out(&mut link, &mut watch);
    watch.passes(outcome);
    assert!(!link.spi().wait(Duration::ZERO).unwrap());
}

#[test]
fn the_interrupt_tells_of_a_pause_in_an_idle_design() {
    let (mut link, mut watch) = connect(plain_board(), &Device::fpga());
    run_for(&mut link, 20, &mut watch).unwrap();
    link.run_until(2000).unwrap();
    assert!(!link.spi().wait(Duration::from_micros(50)).unwrap());
    assert!(link.spi().wait(Duration::from_micros(200)).unwrap());
    assert_eq!((link.drain(&mut watch), link.cycle()), (Ok(true), 2000));
}

#[test]
fn bad_inputs_are_refused_and_have_no_effect() {
    let (mut link, mut watch) = connect(plain_board(), &Device::fpga());
    let mut outcome = |event| link.input(&event, &mut watch);
    let refused = |rule: Rule| Err(Error::Refused(rule.into()));
    let launch = kernel(0, 1, 32);
    for (launch, field) in [
        (Launch { blocks: 65_537, ..launch }, "last_block"),
        (Launch { priority: 8, ..launch }, "rank"),
        (Launch { priority: -9, ..launch }, "rank"),
        (Launch { stream: None, ..launch }, "stream"),
    ] {
        assert_eq!(outcome(Event::Launch(launch)), Err(Error::Unsupported(field)));
    }
    assert_eq!(outcome(Event::Launch(kernel(0, 0, 32))), refused(Rule::EmptyLaunch));
    assert_eq!(outcome(Event::Cancel { kernel: KernelId(0) }), refused(Rule::UnknownKernel));
    assert_eq!(outcome(Event::Throttle { sm: SmId(4), tenths: 1 }), refused(Rule::UnknownSm));
    assert_eq!(outcome(Event::Finish { kernel: KernelId(0) }), refused(Rule::NotAnInput));
    (0..8).for_each(|id| outcome(Event::Launch(kernel(id, 1, 32))).unwrap());
    assert_eq!(outcome(Event::Launch(launch)), refused(Rule::DuplicateKernel));
    assert_eq!(outcome(Event::Launch(kernel(8, 1, 32))), refused(Rule::TableFull));
    let outcome = run_out(&mut link, &mut watch);
    watch.passes(outcome);
}

#[test]
fn a_cancel_that_comes_after_the_finish_is_refused() {
    let (mut link, mut watch) = connect(plain_board(), &Device::fpga());
    link.set_odds(Odds { exit: 0, ..Odds::DEFAULT }).unwrap();
    link.input(&Event::Launch(kernel(1, 1, 32)), &mut watch).unwrap();
    link.run_until(50).unwrap();
    link.spi().wait(Duration::from_micros(100)).unwrap();
    let outcome = link.input(&Event::Cancel { kernel: KernelId(1) }, &mut watch);
    assert_eq!(outcome, Err(Error::Refused(Rule::UnknownKernel.into())));
    watch.passes(Ok(()));
}

#[test]
fn another_device_or_a_lost_connection_is_named() {
    let mut link = Link::new(plain_board());
    let mut watch = Watch::new(&Device::fpga());
    assert_eq!(link.drain(&mut watch), Err(Error::Disconnected));
    let wrong = Error::WrongParameter { name: "Tenants", expected: 2, found: 0 };
    assert_eq!(link.connect(&Device { tenants: 2, ..Device::fpga() }), Err(wrong));
    let best_fit = Device { fit: Fit::Best, ..Device::fpga() };
    assert_eq!(link.connect(&best_fit), Err(Error::Unsupported("fit")));
    let wide = Device { warp_slots: 32, ..Device::fpga() };
    assert_eq!(link.connect(&wide), Err(Error::Unsupported("warp_slots")));
    assert!(Board::new(&wide).is_err());
    link.connect(&Device::fpga()).unwrap();
    link.spi().press_reset().unwrap();
    assert_eq!(link.drain(&mut watch), Err(Error::Disconnected));
    assert_eq!(link.input(&Event::Reset, &mut watch), Err(Error::Disconnected));
}
