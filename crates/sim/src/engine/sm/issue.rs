//! What follows an `issue`: the instruction is timed, and its warp waits for the next one.

use warpsched::bits::bit;
use warpsched::{Arrival, Cycle, Event, WarpId};

use super::access::access;
use super::{ALARMS_PER_SCHEDULER, Front, PIPE_ALARMS, STARVED_ALARM, Sm};
use crate::engine::decode::{Decoded, Pipe};
use crate::engine::gpu::Shared;
use crate::engine::warp::{Wait, Warp};
use crate::engine::wheel::{SOON, Wheel};
use crate::engine::{Hint, Hinted, Stall};
use crate::workload::{Kind, Space};

impl<W: Hinted> Sm<W> {
    /// Executes what an `issue` picked: one instruction or, with dual issue, maybe two.
    #[inline(always)]
    pub(super) fn issue(&mut self, now: Cycle, slot: u8, shared: &mut Shared) {
        if self.execute::<true>(now, slot, shared) {
            self.execute::<false>(now, slot, shared);
        }
    }

    /// Returns whether the warp's next instruction goes with this one.
    #[inline(never)]
    fn execute<const FIRST: bool>(&mut self, now: Cycle, slot: u8, shared: &mut Shared) -> bool {
        let Shared { setup, kernels, wheel, .. } = shared;
        let (timing, front) = (setup.timing, &mut self.front);
        let warp = &mut self.warps[usize::from(slot)];
        let kernel = kernels.running(warp.kernel);
        let (op, counters) = (&kernel.decoder.ops[warp.op as usize], &mut kernel.counters);
        let (pipe, port) = (op.pipe, &mut front.ports[usize::from(warp.scheduler)]);
        if FIRST {
            let starved = if pipe as usize > port.hog { port.starved_until.min(now) } else { 0 };
            warp.count_issue(now, port.backed_up_until[pipe as usize].max(starved), counters);
        }
        counters.warp_instructions += 1;
        counters.thread_instructions += u64::from(warp.lanes);
        counters.busy[pipe as usize] += u64::from(op.interval);

        let booking = port.book(&mut front.common, timing, now, op);
        front.masks.wants[pipe as usize] &= !bit(slot % 64);
        if booking.next_issue > now + 1 {
            port.backed_up_until[pipe as usize] = booking.next_issue;
            let rivals = front.masks.wants[pipe as usize] & front.stripe << (warp.scheduler % 8);
            if front.masks.hold(rivals, now, booking.next_issue) {
                wheel.set(
                    now,
                    booking.next_issue - 1,
                    front.pipe_alarm(warp.scheduler, pipe as u32),
                );
            }
        }
        // A collector that turns over every other cycle is shared well enough in issue order.
        if booking.next_collector > booking.next_issue.max(now + 1) + 1 {
            front.starve(now, warp.scheduler, pipe, booking.next_collector, wheel);
        }

        let mut pairs = FIRST && timing.dual_issue && warp.leads_pair;
        let (mut floor, mut missed) = (Wait::default(), false);
        if pipe == Pipe::Memory {
            let path = (&mut self.l1, shared.l2.as_mut());
            let accessed =
                access(timing, (now, booking.start), (front.id, slot), warp, kernel, path);
            (front.common.memory_free, floor, missed) = accessed;
        } else {
            if let Kind::Barrier(barrier) = op.kind {
                shared.decisions.push(Event::Arrive(Arrival {
                    sm: front.id,
                    warp: WarpId(slot),
                    barrier: barrier.id,
                    count: barrier.warps.unwrap_or(0),
                    wait: barrier.wait,
                }));
                pairs = false;
            }
            warp.complete(
                kernel,
                op,
                Wait::new(booking.start + u64::from(op.latency), Stall::Dependency),
            );
        }

        let next = warp.fetch(kernel, floor);
        if next.is_some_and(|next| matches!(next.kind, Kind::Memory(Space::Global, _))) {
            self.l1.expect(warp.stream.lines(), shared.l2.as_ref());
        }
        hint(self.model.policy_mut(), now, slot, warp, next, missed);
        if pairs && next.is_some_and(|next| front.can_pair(now, warp, pipe, next.pipe)) {
            return true;
        }
        front.await_next(now, slot, warp, next, wheel);
        false
    }
}

impl Front {
    /// Sees that a warp becomes ready for its `next` instruction, or exits if there is none.
    #[inline(always)]
    pub(super) fn await_next(
        &mut self,
        now: Cycle,
        slot: u8,
        warp: &mut Warp,
        next: Option<&Decoded>,
        wheel: &mut Wheel,
    ) {
        let (masks, own) = (&mut self.masks, bit(slot % 64));
        if let Some(&Decoded { pipe, .. }) = next {
            let port = &self.ports[usize::from(warp.scheduler)];
            masks.wants[pipe as usize] |= own;
            masks.hold(own, now, port.backed_up_until[pipe as usize]);
            if port.starved_until > now + 1 && pipe as usize > port.hog {
                masks.starved |= own;
            }
        } else {
            masks.ending |= own;
            warp.wait = Wait::new(warp.drained, Stall::Draining);
        }
        masks.awake &= !own;
        masks.slow = masks.slow & !own | if warp.wait.is(Stall::Memory) { own } else { 0 };
        // An input counts from the next cycle, so a warp wakes one before its wait ends.
        let wakes = warp.wait.until().max(now + 1) - 1;
        if wakes - now < SOON {
            masks.wake_soon(slot, wakes);
        } else {
            wheel.set(now, wakes, self.alarm(slot.into()));
        }
    }

    /// Keeps a scheduler's pipes after `hog` from issuing before `until`, so that a further
    /// instruction for `hog` can take the next collector first.
    #[inline(never)]
    fn starve(&mut self, now: Cycle, scheduler: u8, hog: Pipe, until: Cycle, wheel: &mut Wheel) {
        let (port, slots) = (&mut self.ports[usize::from(scheduler)], self.stripe << scheduler);
        let later = self.masks.wants[hog as usize + 1..].iter().fold(0, |all, warps| all | warps);
        self.masks.starved = self.masks.starved & !slots | later & slots;
        let alarm_is_set = port.starved_until > now + 1;
        (port.hog, port.starved_until) = (hog as usize, until);
        if !alarm_is_set {
            wheel.set(now, until - 1, self.pipe_alarm(scheduler, STARVED_ALARM));
        }
    }

    #[cold]
    fn can_pair(&self, now: Cycle, warp: &Warp, first: Pipe, second: Pipe) -> bool {
        let port = &self.ports[usize::from(warp.scheduler)];
        first != second && warp.wait.until().max(port.backed_up_until[second as usize]) <= now
    }

    #[inline(always)]
    fn pipe_alarm(&self, scheduler: u8, own: u32) -> u32 {
        self.alarm(PIPE_ALARMS + u32::from(scheduler) * ALARMS_PER_SCHEDULER + own)
    }
}

#[inline(always)]
pub(super) fn hint(
    policy: &mut impl Hinted,
    now: Cycle,
    slot: u8,
    warp: &Warp,
    next: Option<&Decoded>,
    missed: bool,
) {
    if let Some(op) = next {
        let stall = (warp.wait.until() > now + 1).then(|| warp.wait.reason());
        policy.hint(WarpId(slot), &Hint { cycle: now, pc: op.pc, unit: op.pipe, stall, missed });
    }
}
