//! Faults on the wires between the driver and the design.

use crc::{CRC_16_IBM_3740, Crc};
use embedded_hal::spi::{ErrorKind, ErrorType, Operation, SpiDevice};
use warpsched::link::{ATTEMPTS, Error, Link, MAX_BURSTS, Odds};
use warpsched::{Device, Event};
use warpsched_rtl::Board;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Fault {
    FailsBefore,
    /// The design has acted on the frame.
    FailsAfter,
    FlipsSent(usize),
    FlipsReceived(usize),
    /// The chip select rises after so many bytes.
    CutsAt(usize),
    StuckAt(u8),
    /// Another chip answers, with a first word, then another in every place, and their CRC.
    Answers(u32, u32),
}

/// A board behind wires that ask `faults` about each frame, by its number.
struct Wires {
    board: Board,
    frames: usize,
    faults: Box<dyn FnMut(usize) -> Option<Fault>>,
}

impl ErrorType for Wires {
    type Error = ErrorKind;
}

impl SpiDevice for Wires {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), ErrorKind> {
        let [Operation::TransferInPlace(frame)] = operations else { panic!("an unknown frame") };
        let flip = |frame: &mut [u8], bit: usize| frame[bit / 8 % frame.len()] ^= 0x80 >> (bit % 8);
        let (fault, mut length) = ((self.faults)(self.frames), frame.len());
        self.frames += 1;
        match fault {
            Some(Fault::FailsBefore) => return Err(ErrorKind::ModeFault),
            Some(Fault::Answers(first, rest)) => {
                let (words, crc) = frame[8..].split_last_chunk_mut().unwrap();
                words.chunks_mut(4).for_each(|word| word.copy_from_slice(&rest.to_be_bytes()));
                words[..4].copy_from_slice(&first.to_be_bytes());
                *crc = Crc::<u16>::new(&CRC_16_IBM_3740).checksum(words).to_be_bytes();
                return Ok(());
            }
            Some(Fault::FlipsSent(bit)) => flip(frame, bit),
            Some(Fault::CutsAt(bytes)) => length = bytes % length,
            _ => {}
        }
        self.board.transfer_in_place(&mut frame[..length])?;
        match fault {
            Some(Fault::FailsAfter) => return Err(ErrorKind::Overrun),
            Some(Fault::FlipsReceived(bit)) => flip(frame, bit),
            Some(Fault::StuckAt(level)) => frame.fill(level),
            _ => {}
        }
        Ok(())
    }
}

fn wired() -> (Link<Wires>, Watch) {
    let wires = Wires { board: plain_board(), frames: 0, faults: Box::new(|_| None) };
    let (mut link, watch) = connect(wires, &Device::fpga());
    link.set_odds(Odds { exit: 2, ..Odds::DEFAULT }).unwrap();
    (link, watch)
}

fn inject(link: &mut Link<Wires>, faults: impl FnMut(usize) -> Option<Fault> + 'static) {
    (link.spi().frames, link.spi().faults) = (0, Box::new(faults));
}

/// Runs every kernel out, calling again after each error of the wires.
fn persist(link: &mut Link<Wires>, watch: &mut Watch) -> Result<(), LinkError> {
    while link.kernels().next().is_some() {
        assert!(link.cycle() < 20_000, "the kernels never finish");
        match link.run_until(link.cycle() + 40).and_then(|()| link.drain(watch)) {
            Ok(_) | Err(Error::Bus(_) | Error::Corrupt | Error::Silent) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[test]
fn a_lasting_fault_gives_its_own_error_after_a_few_frames() {
    let (mut link, _) = wired();
    for (fault, error, frames) in [
        (Fault::FailsBefore, Error::Bus(ErrorKind::ModeFault), ATTEMPTS),
        (Fault::FailsAfter, Error::Bus(ErrorKind::Overrun), ATTEMPTS),
        (Fault::StuckAt(0), Error::Silent, ATTEMPTS),
        (Fault::StuckAt(0xFF), Error::Silent, ATTEMPTS),
        (Fault::CutsAt(12), Error::Corrupt, ATTEMPTS),
        (Fault::Answers(0x5753_0099, 0), Error::WrongId(0x5753_0099), 1),
    ] {
        inject(&mut link, move |_| Some(fault));
        assert_eq!(link.identify(&Device::fpga()), Err(error), "{fault:?}");
        assert_eq!(link.spi().frames, frames);
    }
}

#[test]
fn every_flipped_bit_is_noticed() {
    let (mut link, mut watch) = wired();
    let sent = (0..56).map(Fault::FlipsSent);
    for fault in sent.chain((64..112).map(Fault::FlipsReceived)) {
        inject(&mut link, move |_| Some(fault));
        assert_eq!(link.run_until(0), Err(Error::Corrupt), "{fault:?}");
        assert_eq!(link.drain(&mut watch), Err(Error::Corrupt), "{fault:?}");
    }
    inject(&mut link, |_| None);
    link.run_until(0).unwrap();
    assert_eq!((link.drain(&mut watch), link.cycle()), (Ok(true), 0));
}

#[test]
fn a_launch_happens_once_wherever_the_bus_goes_down() {
    let (mut link, mut watch) = wired();
    // A launch is six writes, the command, and a read of its echo.
    let cases = [Fault::FailsBefore, Fault::FailsAfter].map(|f| (0..8).map(move |at| (f, at)));
    for (id, (fault, from)) in (0..).zip(cases.into_iter().flatten()) {
        let launch = Event::Launch(Launch { kernel: KernelId(id), ..kernel(1, 2, 32) });
        inject(&mut link, move |frame| (frame >= from).then_some(fault));
        assert!(matches!(link.input(&launch, &mut watch), Err(Error::Bus(_))));
        inject(&mut link, |_| None);
        assert_eq!(link.input(&Event::Epoch, &mut watch), Err(Error::Unsettled));
        // If the design took it, the kernel is over by the time of the retry.
        link.run_until(link.cycle() + 100).unwrap();
        while !link.drain(&mut watch).unwrap() {}
        link.input(&launch, &mut watch).unwrap();
        persist(&mut link, &mut watch).unwrap();
        assert_eq!(watch.count(|event| *event == launch), 1, "{fault:?} from frame {from}");
    }
    watch.passes(Ok(()));
    assert_eq!(watch.count(|event| matches!(event, Event::Place(_))), 2 * 16);
}

#[test]
fn a_run_that_the_design_never_heard_of_is_asked_for_again() {
    let (mut link, mut watch) = wired();
    inject(&mut link, |_| Some(Fault::FailsBefore));
    assert_eq!(link.run_until(5), Err(Error::Bus(ErrorKind::ModeFault)));
    inject(&mut link, |_| None);
    assert_eq!((link.drain(&mut watch), link.cycle()), (Ok(true), 5));
}

#[test]
fn a_design_that_takes_no_command_or_talks_nonsense_is_named() {
    let (mut link, mut watch) = wired();
    // The reply to a read of the trace: the design has started, and has this many words.
    let trace = |words: u32| Fault::Answers((1 << 16) + words, u32::MAX);
    inject(&mut link, move |_| Some(trace(0)));
    assert_eq!(link.input(&Event::Epoch, &mut watch), Err(Error::Stuck));
    assert_eq!(link.spi().frames, 1 + MAX_BURSTS);
    inject(&mut link, move |_| Some(trace(1)));
    assert_eq!(link.drain(&mut watch), Err(Error::BadRecord(u32::MAX)));
}

#[test]
fn a_run_on_very_noisy_wires_passes() {
    let (mut link, mut watch) = wired();
    let mut rng = fastrand::Rng::with_seed(1);
    inject(&mut link, move |_| {
        use Fault::*;
        let at = rng.usize(..592);
        let faults = [FailsBefore, FailsAfter, FlipsSent(at % 56), FlipsReceived(at), CutsAt(at)];
        faults.get(rng.usize(..10)).copied()
    });
    let mut errors = 0;
    for id in 0..6 {
        while let Err(error) = link.input(&Event::Launch(kernel(id, 6, 96)), &mut watch) {
            assert!(matches!(error, Error::Bus(_) | Error::Corrupt | Error::Silent), "{error}");
            errors += 1;
        }
    }
    let outcome = persist(&mut link, &mut watch);
    watch.passes(outcome);
    assert!(errors > 0);
    assert_eq!(watch.count(|event| matches!(event, Event::Finish { .. })), 6);
}

#[test]
fn a_reset_during_a_read_of_the_trace_gives_no_stale_word() {
    for bit in (0..560).step_by(20) {
        let (mut link, mut watch) = connect(plain_board(), &Device::fpga());
        link.input(&Event::Launch(kernel(1, 8, 64)), &mut watch).unwrap();
        link.run_until(200).unwrap();
        link.spi().wait(std::time::Duration::from_micros(20)).unwrap();
        watch.events.clear();
        link.spi().press_reset_at(bit);
        assert_eq!(link.drain(&mut watch), Err(Error::Disconnected), "bit {bit}");
        assert_eq!(watch.events, [], "bit {bit}");
    }
}
