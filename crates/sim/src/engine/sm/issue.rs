//! What follows an `issue`: the instruction is timed, and its warp waits for the next one.

use std::hint::select_unpredictable;

use warpsched::bits::{bit, members};
use warpsched::{Arrival, Cycle, Event, WarpId};

use super::access::access;
use super::{ALARMS_PER_SCHEDULER, Front, PIPE_ALARMS, STARVED_ALARM, Sm};
use crate::Timing;
use crate::engine::decode::{Decoded, Pipe};
use crate::engine::gpu::Shared;
use crate::engine::kernels::{Counters, Running};
use crate::engine::warp::{Wait, Warp};
use crate::engine::wheel::{SOON, Wheel};
use crate::engine::{Hint, Hinted, Stall};
use crate::prefetch::prefetch;
use crate::workload::{Kind, Space};

impl<W: Hinted> Sm<W> {
    /// Executes what this cycle's issues picked: for each warp one instruction or, with dual
    /// issue, maybe two.
    #[inline(never)]
    pub(super) fn issue(&mut self, now: Cycle, warps: u64, shared: &mut Shared) {
        for slot in members(warps & (warps - 1)) {
            prefetch(&self.warps[usize::from(slot)], 3);
        }
        for slot in members(warps) {
            if self.execute::<true>(now, slot, shared) {
                self.execute_second(now, slot, shared);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn execute_second(&mut self, now: Cycle, slot: u8, shared: &mut Shared) {
        self.execute::<false>(now, slot, shared);
    }

    /// Returns whether the warp's next instruction goes with this one.
    #[inline(always)]
    fn execute<const FIRST: bool>(&mut self, now: Cycle, slot: u8, shared: &mut Shared) -> bool {
        let Shared { setup, kernels, wheel, l2, decisions, .. } = shared;
        let (timing, front) = (setup.timing, &mut self.front);
        let warp = &mut self.warps[usize::from(slot)];
        let Running { decoder, counters, .. } = kernels.running(warp.kernel);
        let op = &decoder.ops[warp.next.op as usize];
        let start = front.occupy::<FIRST>(timing, now, slot, warp, op, counters, wheel);

        let mut result = Wait::new(start + u64::from(op.latency), Stall::Dependency);
        let (mut floor, mut missed) = (Wait::default(), false);
        if !op.plain {
            if let Kind::Barrier(barrier) = op.kind {
                decisions.push(Event::Arrive(Arrival {
                    sm: front.id,
                    warp: WarpId(slot),
                    barrier: barrier.id,
                    count: barrier.warps.unwrap_or(0),
                    wait: barrier.wait,
                }));
            } else if op.pipe == Pipe::Memory {
                let path = (&mut self.l1, l2.as_mut());
                let done = access(timing, (now, start), (front.id, slot), warp, op, counters, path);
                front.common.memory_free = done.unit_free;
                (result, floor, missed) = (done.result, done.floor, done.missed);
            }
            if op.wide {
                warp.complete_wide(decoder, result);
            }
        }
        warp.complete(op, result);

        let next = warp.fetch(decoder, floor);
        if next.is_some_and(|next| matches!(next.kind, Kind::Memory(Space::Global, _))) {
            self.l1.expect(warp.stream.lines(warp.next), l2.as_ref());
        }
        hint(self.model.policy_mut(), now, slot, warp, next, missed);
        if FIRST && timing.dual_issue && next.is_some_and(|next| front.pairs(now, warp, op, next)) {
            return true;
        }
        front.await_next(now, slot, warp, next, wheel);
        false
    }
}

impl Front {
    /// Counts an instruction, books its pipe, and holds back the warps that it delays. Returns the
    /// cycle from which its latency counts.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "separate references are known not to alias")]
    fn occupy<const FIRST: bool>(
        &mut self,
        timing: &Timing,
        now: Cycle,
        slot: u8,
        warp: &mut Warp,
        op: &Decoded,
        counters: &mut Counters,
        wheel: &mut Wheel,
    ) -> Cycle {
        let (pipe, scheduler) = (op.pipe as usize, warp.scheduler);
        let port = &mut self.ports[usize::from(scheduler)];
        if FIRST {
            let starved = select_unpredictable(pipe > port.hog, port.starved_until.min(now), 0);
            warp.count_issue(now, port.backed_up_until[pipe].max(starved), counters);
        }
        counters.warp_instructions += 1;
        counters.thread_instructions += u64::from(warp.next.lanes);
        counters.busy[pipe] += u64::from(op.interval);

        let booking = port.book(&mut self.common, timing, now, op);
        self.masks.wants[pipe] &= !bit(slot % 64);
        if booking.next_issue > now + 1 {
            port.backed_up_until[pipe] = booking.next_issue;
            let rivals = self.masks.wants[pipe] & self.stripe << (scheduler % 8);
            if self.masks.hold(rivals, now, booking.next_issue) {
                wheel.set(now, booking.next_issue - 1, self.pipe_alarm(scheduler, pipe as u32));
            }
        }
        // A collector that turns over every other cycle is shared well enough in issue order.
        if booking.next_collector > booking.next_issue.max(now + 1) + 1 {
            self.starve(now, scheduler, op.pipe, booking.next_collector, wheel);
        }
        booking.start
    }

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
    #[cold]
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

    /// Whether the instruction that a warp has just fetched can issue with the one before.
    #[cold]
    fn pairs(&self, now: Cycle, warp: &Warp, first: &Decoded, second: &Decoded) -> bool {
        let unit_free =
            self.ports[usize::from(warp.scheduler)].backed_up_until[second.pipe as usize];
        warp.ends_pair
            && first.pipe != second.pipe
            && !matches!(first.kind, Kind::Barrier(_))
            && warp.wait.until().max(unit_free) <= now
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
