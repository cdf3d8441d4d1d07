//! Hosts that give inputs while the design runs, and that restart.

use std::time::Duration;

use fastrand::Rng;
use warpsched::link::Odds;
use warpsched::{Cap, Quota, SmId, TenantId};

use super::*;

/// Any input. Ids are few, so that cancels find their kernels and tags are used again.
fn any_input(rng: &mut Rng) -> Event {
    let (sm, tenant, id) = (SmId(rng.u16(..4)), TenantId(rng.u8(..2)), rng.u32(..10));
    match rng.u8(..40) {
        0 => Event::Reset,
        1..3 => Event::Epoch,
        3..6 => Event::Throttle { sm, tenths: rng.u8(..12) },
        6..14 => Event::Cap(Cap { sm, tenant, blocks: rng.u8(..7), preempt: rng.bool() }),
        14..19 => Event::Quota(Quota { sm, tenant, share: rng.u32(..900), guaranteed: rng.bool() }),
        19..29 => Event::Cancel { kernel: KernelId(id) },
        _ => {
            let mut launch = kernel(id, rng.u32(1..9), rng.u32(1..130));
            launch.request.registers = rng.u32(8..80);
            launch.after[rng.usize(..4)] = Some(KernelId(rng.u32(..10)));
            let (tenant, stream) = (rng.bool().then_some(tenant), Some(rng.u32(..6)));
            Event::Launch(Launch { tenant, stream, priority: rng.i32(-8..8), ..launch })
        }
    }
}

/// Gives `count` inputs to a running design, and leaves it running, with a trace that is unread.
fn run_host(link: &mut Link<Board>, watch: &mut Watch, count: usize) -> Result<(), LinkError> {
    let (mut rng, mut taken) = (Rng::with_seed(count as u64), 0);
    link.set_odds(Odds { exit: 2, ..Odds::DEFAULT })?;
    while taken < count {
        link.run_until(link.cycle() + rng.u64(..12))?;
        match link.input(&any_input(&mut rng), watch) {
            Ok(()) => taken += 1,
            Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    link.input(&Event::Reset, watch)?;
    link.input(&Event::Launch(kernel(1, 500, 128)), watch)?;
    link.run_until(link.cycle() + 1000)?;
    assert!(link.spi().wait(Duration::from_micros(count as u64)).unwrap());
    Ok(())
}

#[test]
fn tickets_wrap_and_a_new_connection_forgets_a_run_in_progress() {
    let device = every_mechanism();
    let mut link = Link::new(board(&device, &[]));
    // A ticket has 8 bits.
    for count in [5, 270, 30] {
        link.connect(&device).unwrap();
        let mut watch = Watch::new(&device);
        let outcome = run_host(&mut link, &mut watch, count);
        assert_eq!(outcome, Ok(()), "{:?}", watch.checker.finding());
        assert!(watch.count(|event| matches!(event, Event::Retire(_))) >= count / 10);
    }
}

#[test]
fn the_counters_of_a_design_that_was_reset_are_refused() {
    let device = every_mechanism();
    let (mut link, _) = connect(board(&device, &[]), &device);
    link.read_counters().unwrap();
    link.spi().press_reset().unwrap();
    assert_eq!(link.read_counters(), Err(Error::Disconnected));
}
