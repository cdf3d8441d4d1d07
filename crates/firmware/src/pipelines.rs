//! A stand-in for the SMs' pipelines. Every warp runs the same few instructions: some wait for
//! memory, and one is a barrier. A block that is resumed starts again.

use warpsched::bits::{bit, members};
use warpsched::{Arrival, Capacity, Event, Gpu, SmId, WarpId};

const INSTRUCTIONS: u8 = 24;
const BARRIER_AT: u8 = 11;
const LOAD_EVERY: u8 = 5;
const LOAD_CYCLES: u8 = 9;

/// The warps of one SM of the `fpga` preset.
#[derive(Clone, Copy, Default)]
pub struct Pipelines {
    issued: u64,
    ready: u64,
    done: [u8; 16],
    asleep_for: [u8; 16],
}

impl Pipelines {
    /// Notes a decision of this SM.
    pub fn follow(&mut self, event: &Event) {
        match *event {
            Event::Start { warp, .. } => self.done[usize::from(warp.0)] = 0,
            Event::Issue { warp, .. } => self.issued |= bit(warp.0),
            _ => {}
        }
    }

    /// The SM's inputs of the cycle that `gpu` has just decided.
    pub fn report<C: Capacity>(
        &mut self,
        sm: SmId,
        gpu: &Gpu<C>,
    ) -> impl Iterator<Item = Event> + use<C> {
        let tables = gpu.sms()[usize::from(sm.0)].tables();
        let (mut arrivals, mut exits) = (0, tables.preempted_warps() & tables.live());
        self.asleep_for.iter_mut().for_each(|cycles| *cycles = cycles.saturating_sub(1));
        for warp in members(core::mem::take(&mut self.issued) & !exits) {
            let done = &mut self.done[usize::from(warp)];
            *done += 1;
            match *done {
                INSTRUCTIONS => exits |= bit(warp),
                BARRIER_AT => arrivals |= bit(warp),
                done if done % LOAD_EVERY == 0 => self.asleep_for[usize::from(warp)] = LOAD_CYCLES,
                _ => {}
            }
        }
        let awake = (0..).zip(self.asleep_for).filter(|&(_, cycles)| cycles == 0);
        let warps = awake.map(|(warp, _)| bit(warp)).sum();
        let changed = warps != core::mem::replace(&mut self.ready, warps);

        let arrive = move |warp| Arrival { sm, warp, barrier: 0, count: 0, wait: true };
        (members(arrivals).map(WarpId).map(arrive).map(Event::Arrive))
            .chain(members(exits).map(move |warp| Event::Exit { sm, warp: WarpId(warp) }))
            .chain(changed.then_some(Event::Ready { sm, warps, long_wait: 0 }))
    }
}
