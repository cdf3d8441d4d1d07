//! Saving a preempted block, and restoring it.

use anyhow::Result;
use warpsched::bits::{bit, members};
use warpsched::{Arrival, Block, Cycle, Event, WarpId};

use super::{BLOCK_ALARMS, Hinted, Observer, Shared, Sm, Stall, Wait, Work};
use crate::Timing;
use crate::workload::{self, Kernel};

const REGISTER_BYTES: u64 = 4;

/// All that a saved block needs to go on.
#[derive(Debug, Default)]
pub struct Context {
    /// The cycles that a block of fixed duration has left.
    cycles_left: Option<u64>,
    /// The warps that had not exited.
    streams: Vec<workload::Warp>,
    /// The arrivals at barriers that had not opened, the waiters last. `warp` is an index into
    /// `streams`.
    arrivals: Vec<Arrival>,
}

/// A block whose context is on its way back.
#[derive(Debug)]
pub struct Restoring {
    block: Block,
    context: Context,
    /// The first cycle in which it can go on.
    loaded: Cycle,
    /// When it next needs a step.
    pub due: Cycle,
    /// The warp slots of the context's streams, once all warps have started.
    slots: Option<Vec<u8>>,
    repeated: usize,
}

/// The time that it takes to move a block's registers and shared memory.
fn switch_cycles(timing: &Timing, kernel: &Kernel) -> u64 {
    let registers = u64::from(kernel.threads) * u64::from(kernel.registers);
    (registers * REGISTER_BYTES + u64::from(kernel.shared)).div_ceil(timing.switch_bandwidth.into())
}

impl<W: Hinted> Sm<W> {
    /// Takes the context of a block that has just been preempted. Its warps exit once their
    /// instructions in flight have completed and the context has been written.
    #[cold]
    pub(super) fn save(&mut self, now: Cycle, block: Block, shared: &mut Shared) {
        let warps =
            self.blocks[usize::from(block.slot.0)].warps & self.model.tables().preempted_warps();
        let mut cycles =
            switch_cycles(shared.setup.timing, shared.kernels.kernel(block.kernel.0 as usize));
        let restoring = &mut self.mechanisms().restoring;
        let context = match restoring.iter().position(|other| other.block == block) {
            Some(index) => {
                // It has not run since, so the copy in memory is still good.
                cycles = 0;
                restoring.remove(index).context
            }
            None => self.take_context(now, block, warps, shared),
        };
        let drained = members(warps).map(|slot| self.warps[usize::from(slot)].drained);
        let saved = drained.fold(now + 1, Cycle::max) + cycles;
        for slot in members(warps) {
            self.stop_counting(now, slot, shared);
            let alarm = self.front.alarm(slot.into());
            let wait = &mut self.warps[usize::from(slot)].wait;
            if wait.until() > now + 1 && !wait.is_endless() {
                shared.wheel.cancel(wait.until() - 1, alarm);
            }
            *wait = Wait::new(saved + 1, Stall::Switching);
            shared.wheel.set(now, saved, alarm);
        }
        self.front.masks.forget(warps);
        self.front.masks.ending |= warps;
        let mechanisms = self.mechanisms();
        mechanisms.parked &= !warps;
        mechanisms.moved |= warps;
        shared.kernels.running(block.kernel.0).saved.insert(block.index, context);
    }

    fn take_context(
        &mut self,
        now: Cycle,
        block: Block,
        warps: u64,
        shared: &mut Shared,
    ) -> Context {
        if let Work::Until(end) = self.blocks[usize::from(block.slot.0)].work {
            shared.wheel.cancel(end, self.front.alarm(BLOCK_ALARMS + u32::from(block.slot.0)));
            return Context { cycles_left: Some(end.saturating_sub(now)), ..Context::default() };
        }
        let (tables, mut context) = (self.model.tables(), Context::default());
        for (barrier, state) in
            tables.resident(block.slot).iter().flat_map(|b| b.barriers.pending())
        {
            let arrival =
                |warp, wait| Arrival { sm: block.sm, warp, barrier, count: state.count, wait };
            let slots = (0..).map(WarpId).zip(members(warps));
            let waiters =
                slots.filter(|&(_, slot)| tables.barrier_of(WarpId(slot)) == Some(barrier));
            let waits = waiters.map(|(stream, _)| arrival(stream, true));
            let all = waits.chain(std::iter::repeat(arrival(WarpId(0), false)));
            context.arrivals.extend(all.take(state.arrived.into()));
        }
        // Any warp can repeat an arrival that does not wait, as long as it does not wait itself.
        context.arrivals.sort_by_key(|arrival| arrival.wait);
        for slot in members(warps) {
            let warp = &mut self.warps[usize::from(slot)];
            let mut stream = std::mem::take(&mut warp.stream);
            if self.front.masks.ending & bit(slot) == 0 {
                stream.unfetch(warp.next);
            }
            context.streams.push(stream);
        }
        context
    }

    /// What a block that has just been resumed will do.
    #[cold]
    pub(super) fn resume(&mut self, now: Cycle, block: Block, shared: &mut Shared) -> Work {
        let context = shared.kernels.running(block.kernel.0).saved.remove(&block.index);
        let context = context.expect("only a saved block resumes");
        let kernel = shared.kernels.kernel(block.kernel.0 as usize);
        let loaded = now + switch_cycles(shared.setup.timing, kernel);
        let restoring = Restoring { block, context, loaded, due: now, slots: None, repeated: 0 };
        self.mechanisms().restoring.push(restoring);
        Work::Restored
    }

    /// Takes each block that is being restored one step further. The `arriving` schedulers have an
    /// arrival in this cycle already.
    #[cold]
    pub(super) fn restore(
        &mut self,
        now: Cycle,
        mut arriving: u64,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        for mut block in std::mem::take(&mut self.mechanisms().restoring) {
            let resident = &self.blocks[usize::from(block.block.slot.0)];
            let preempted = resident.warps & self.model.tables().preempted_warps() != 0;
            match &block.slots {
                _ if resident.unstarted > 0 || preempted || now < block.due => {}
                None => {
                    block.slots = Some(self.end_exited(now, &block, shared));
                    block.due = block.loaded;
                }
                Some(slots) => match block.context.arrivals.get(block.repeated) {
                    Some(&arrival) => {
                        let slot = slots[usize::from(arrival.warp.0)];
                        let scheduler = bit(self.warps[usize::from(slot)].scheduler);
                        if arriving & scheduler == 0 {
                            let arrival =
                                Arrival { sm: self.front.id, warp: WarpId(slot), ..arrival };
                            self.tell(now, Event::Arrive(arrival), observer)?;
                            (block.repeated, arriving) = (block.repeated + 1, arriving | scheduler);
                        }
                    }
                    None => {
                        self.go_on(now, block, shared);
                        continue;
                    }
                },
            }
            self.mechanisms().restoring.push(block);
        }
        Ok(())
    }

    /// Exits the warps that had ended before the block was saved, and returns the others.
    fn end_exited(&mut self, now: Cycle, block: &Restoring, shared: &mut Shared) -> Vec<u8> {
        let mut slots: Vec<u8> =
            members(self.blocks[usize::from(block.block.slot.0)].warps).collect();
        if block.context.cycles_left.is_none() {
            for slot in slots.split_off(block.context.streams.len()) {
                self.unpark(now, slot, workload::Warp::default(), shared);
            }
        }
        slots
    }

    fn go_on(&mut self, now: Cycle, block: Restoring, shared: &mut Shared) {
        let Restoring { block, context, slots, .. } = block;
        for (&slot, stream) in slots.iter().flatten().zip(context.streams) {
            self.unpark(now, slot, stream, shared);
        }
        if let Some(cycles) = context.cycles_left {
            let resident = &mut self.blocks[usize::from(block.slot.0)];
            let (end, warps) = (now + cycles.max(1), resident.warps);
            resident.work = Work::Until(end);
            for slot in members(warps) {
                self.stop_counting(now, slot, shared);
                self.warps[usize::from(slot)].wait = Wait::endless(Stall::FixedDuration);
            }
            self.front.masks.ending |= warps;
            self.mechanisms().parked &= !warps;
            shared.wheel.set(now, end, self.front.alarm(BLOCK_ALARMS + u32::from(block.slot.0)));
        }
    }

    fn unpark(&mut self, now: Cycle, slot: u8, stream: workload::Warp, shared: &mut Shared) {
        self.stop_counting(now, slot, shared);
        self.warps[usize::from(slot)].stream = stream;
        self.fetch_first(now, slot, shared);
        let mechanisms = self.mechanisms();
        mechanisms.parked &= !bit(slot);
        mechanisms.moved |= bit(slot);
    }

    /// Counts a warp's cycles up to and including `now`, under what it is waiting for.
    fn stop_counting(&mut self, now: Cycle, slot: u8, shared: &mut Shared) {
        let (reason, warp) = (self.stall(now, slot), &mut self.warps[usize::from(slot)]);
        warp.count(now, reason, &mut shared.kernels.running(warp.kernel).counters);
    }
}
