//! One SM: the model's warp scheduler, and the warps and pipes that give it its inputs.

use anyhow::{Context, Result};
use warpsched::bits::{bit, members};
use warpsched::{Arrival, Block, Cycle, Device, Event, Host, Placement, SmId, WarpId};

use super::decode::{Decoded, Pipe};
use super::gpu::Shared;
use super::host::describe;
use super::kernels::Work;
use super::pipeline::Pipelines;
use super::warp::{Wait, Warp};
use super::{Hint, Hinted, Observer, Stall};
use crate::memory::{L1, Request};
use crate::workload::{Access, Kind, LOCAL_WINDOW, SECTOR_BYTES, Space};

/// Each SM has this many alarms: one per warp, then per scheduler and pipe, then per block slot.
pub const ALARMS: u32 = 256;
const PIPE_ALARMS: u32 = 64;
const ALARMS_PER_SCHEDULER: u32 = 16;
/// It only makes the SM step.
const STEP_ALARM: u32 = BLOCK_ALARMS - 1;
const BLOCK_ALARMS: u32 = 192;

/// Local memory lies above any real global address.
const LOCAL_BASE: u64 = 1 << 62;
/// The skew keeps the same offset of different warps out of one set, channel and bank.
const LOCAL_STRIDE: u64 = LOCAL_WINDOW + 33 * 128;

/// A block slot.
struct Resident {
    work: Work,
    unstarted: u8,
    warps: u64,
}

/// Sets of warp slots.
#[derive(Default)]
struct Masks {
    /// Their wait is over.
    awake: u64,
    /// They have no instruction left, and exit once awake.
    ending: u64,
    /// Their next instruction's pipe is backed up.
    held: u64,
    /// Their wait, while it lasts, is for memory.
    slow: u64,
    /// The last `ready` event.
    told: (u64, u64),
    /// Their next instruction needs that pipe.
    wants: [u64; Pipe::ALL.len()],
}

#[repr(C, align(64))] // What every step reads comes first, to share cache lines.
pub struct Sm<W> {
    /// The next cycle in which the model has something to decide.
    due: Cycle,
    warps: Vec<Warp>,
    masks: Masks,
    /// The warp slots of scheduler 0.
    stripe: u64,
    id: SmId,
    pipelines: Pipelines,
    pub model: warpsched::Sm<Host, W>,
    l1: L1,
    blocks: Vec<Resident>,
    /// The kernel for which the L1 was last emptied.
    l1_kernel: Option<u32>,
}

impl<W: Hinted> Sm<W> {
    pub fn new(device: &Device, id: SmId, policy: W) -> Result<Box<Self>> {
        let schedulers = usize::from(device.schedulers);
        let mut sm = Box::new(Self {
            due: 0,
            warps: Vec::new(),
            masks: Masks::default(),
            stripe: (0..64).step_by(schedulers).fold(0, |slots, slot| slots | bit(slot)),
            id,
            pipelines: Pipelines::new(schedulers),
            model: warpsched::Sm::with_policy(policy),
            l1: L1::default(),
            blocks: Vec::new(),
            l1_kernel: None,
        });
        sm.model.configure(device, id)?;
        Ok(sm)
    }

    /// Takes a block from the dispatcher. The SM has to [`step`](Self::step) in this cycle.
    pub fn place(&mut self, now: Cycle, placement: &Placement, shared: &mut Shared) -> Result<()> {
        let Placement { block, warps, carveout, .. } = *placement;
        if self.model.tables().is_idle() && self.l1_kernel != Some(block.kernel.0) {
            self.l1.reshape(shared.setup.timing, carveout);
            self.l1_kernel = Some(block.kernel.0);
        }
        self.model.commit(now, &Event::Place(*placement))?;
        let work = shared.kernels.next_block(now, block.kernel.0 as usize, warps)?;
        let slot = usize::from(block.slot.0);
        if slot >= self.blocks.len() {
            let empty = || Resident { work: Work::Until(0), unstarted: 0, warps: 0 };
            self.blocks.resize_with(slot + 1, empty);
        }
        self.blocks[slot] = Resident { work, unstarted: warps, warps: 0 };
        Ok(())
    }

    /// Acts on one of its alarms. The SM has to [`step`](Self::step) in this cycle.
    #[inline]
    pub fn ring(&mut self, alarm: u32) {
        let masks = &mut self.masks;
        match alarm {
            ..PIPE_ALARMS => masks.awake |= 1 << alarm,
            PIPE_ALARMS..STEP_ALARM => {
                let alarm = alarm - PIPE_ALARMS;
                let slots = self.stripe << (alarm / ALARMS_PER_SCHEDULER);
                masks.held &= !(masks.wants[(alarm % ALARMS_PER_SCHEDULER) as usize] & slots);
            }
            STEP_ALARM => {}
            BLOCK_ALARMS.. => masks.awake |= self.blocks[(alarm - BLOCK_ALARMS) as usize].warps,
        }
    }

    /// Runs one cycle: the model's decisions, then its inputs. Returns whether the next cycle needs
    /// a step too; for a later one, an alarm rings.
    #[inline]
    pub fn step(
        &mut self,
        now: Cycle,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<bool> {
        if now >= self.due || !shared.setup.skip_idle {
            self.decide(now, shared, observer)?;
        }
        let exits = self.masks.awake & self.masks.ending;
        if exits != 0 {
            self.exit(now, exits, shared, observer)?;
        }
        let Masks { awake, ending, held, slow, told, .. } = &mut self.masks;
        let (warps, long_wait) = (*awake & !*ending & !*held, *slow & !*awake);
        if (warps, long_wait) != *told {
            *told = (warps, long_wait);
            let event = Event::Ready { sm: self.id, warps, long_wait };
            self.model.commit(now, &event)?;
            observer.event(now, &event)?;
        }
        let due = self.model.next_cycle(now).unwrap_or(Cycle::MAX);
        if due > now + 1 && due != Cycle::MAX && due != self.due {
            shared.wheel.set_again(due, self.alarm(STEP_ALARM));
        }
        self.due = due;
        Ok(due == now + 1)
    }

    #[inline(always)]
    fn decide(
        &mut self,
        now: Cycle,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let (mut issued, mut observed) = (0, Ok(()));
        self.model.step(now, |event| {
            if observed.is_ok() {
                observed = observer.event(now, event);
            }
            match *event {
                Event::Issue { warp, .. } => issued |= bit(warp.0),
                _ => shared.decisions.push(*event),
            }
        })?;
        observed?;
        shared.issued |= issued;
        for warp in members(issued) {
            self.issue(now, warp, shared, observer)?;
        }
        if !shared.decisions.is_empty() {
            self.follow_decisions(now, shared);
        }
        Ok(())
    }

    /// Acts on this cycle's starts, release and retire.
    #[inline(never)]
    fn follow_decisions(&mut self, now: Cycle, shared: &mut Shared) {
        let mut decisions = std::mem::take(&mut shared.decisions);
        for decision in decisions.drain(..) {
            match decision {
                Event::Start { block, warp } => self.start(now, block, warp.0, shared),
                Event::Release { warps, .. } => {
                    for slot in members(warps) {
                        let warp = &mut self.warps[usize::from(slot)];
                        let counters = &mut shared.kernels.running(warp.kernel).counters;
                        warp.count(now, Stall::Barrier, counters);
                    }
                }
                _ => shared.to_dispatcher.push(decision),
            }
        }
        shared.decisions = decisions;
    }

    fn start(&mut self, now: Cycle, block: Block, slot: u8, shared: &mut Shared) {
        while self.warps.len() <= slot.into() {
            let mut warp = Warp::default();
            warp.scheduler = self.warps.len() as u8 % shared.setup.device.schedulers;
            self.warps.push(warp);
        }
        let warp = &mut self.warps[usize::from(slot)];
        let kernels = &mut shared.kernels;
        warp.start(now, block.kernel.0, kernels.running(block.kernel.0).decoder.scoreboard);
        let resident = &mut self.blocks[usize::from(block.slot.0)];
        resident.unstarted -= 1;
        resident.warps |= bit(slot);
        match &mut resident.work {
            &mut Work::Until(end) => {
                self.masks.ending |= bit(slot);
                if resident.unstarted == 0 {
                    let alarm = self.alarm(BLOCK_ALARMS + u32::from(block.slot.0));
                    shared.wheel.set(now, end.max(now + 1), alarm);
                }
            }
            Work::Warps(list) => {
                let stream = list.pop().expect("a block starts as many warps as it has");
                kernels.spare_warps.push(std::mem::replace(&mut warp.stream, stream));
                if list.is_empty() {
                    kernels.spare_lists.push(std::mem::take(list));
                }
                self.fetch(now, slot, Wait::default(), false, shared);
            }
        }
    }

    /// Executes what an `issue` picked: one instruction or, with dual issue, maybe two.
    #[inline(always)]
    fn issue(
        &mut self,
        now: Cycle,
        slot: u8,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let timing = shared.setup.timing;
        let mut first = true;
        loop {
            let warp = &mut self.warps[usize::from(slot)];
            let (kernel, scheduler) = (shared.kernels.running(warp.kernel), warp.scheduler);
            let op = kernel.decoder.ops[warp.op as usize];
            let counters = &mut kernel.counters;
            if first {
                warp.count_issue(now, self.pipelines.backed_up_until(scheduler, op.pipe), counters);
            }
            counters.warp_instructions += 1;
            counters.thread_instructions += u64::from(warp.lanes);
            counters.busy[op.pipe as usize] += u64::from(op.interval);
            let pairs = timing.dual_issue && warp.leads_pair;

            let (start, backed_up) = self.pipelines.issue(timing, now, scheduler, &op);
            let masks = &mut self.masks;
            masks.wants[op.pipe as usize] &= !bit(slot);
            if let Some(until) = backed_up {
                masks.held |= masks.wants[op.pipe as usize] & self.stripe << scheduler;
                let alarm = PIPE_ALARMS + u32::from(scheduler) * ALARMS_PER_SCHEDULER;
                shared.wheel.set(
                    now,
                    until - 1,
                    u32::from(self.id.0) * ALARMS + alarm + op.pipe as u32,
                );
            }

            let (mut floor, mut missed) = (Wait::default(), false);
            if op.pipe == Pipe::Memory {
                (floor, missed) = self.access(now, start, slot, &op, shared);
            } else {
                warp.complete(
                    kernel,
                    &op,
                    Wait::new(start + u64::from(op.latency), Stall::Dependency),
                );
                if let Kind::Barrier(barrier) = op.kind {
                    let (sm, count, wait) = (self.id, barrier.warps.unwrap_or(0), barrier.wait);
                    let arrival =
                        Arrival { sm, warp: WarpId(slot), barrier: barrier.id, count, wait };
                    let kernel = &shared.setup.workload.kernels[warp.kernel as usize];
                    self.model
                        .commit(now, &Event::Arrive(arrival))
                        .with_context(|| describe(kernel))?;
                    observer.event(now, &Event::Arrive(arrival))?;
                }
            }

            let next = self.fetch(now, slot, floor, missed, shared);
            if !(pairs && self.can_pair(now, slot, &op, next)) {
                return Ok(());
            }
            first = false;
        }
    }

    /// Whether a warp's next instruction, for pipe `next`, can issue together with `op`.
    fn can_pair(&self, now: Cycle, slot: u8, op: &Decoded, next: Option<Pipe>) -> bool {
        let warp = &self.warps[usize::from(slot)];
        let is_free = |pipe| self.pipelines.backed_up_until(warp.scheduler, pipe) <= now;
        next.is_some_and(|pipe| pipe != op.pipe && is_free(pipe))
            && warp.wait.until() <= now
            && !matches!(op.kind, Kind::Barrier(_))
    }

    /// Times an instruction in the memory pipe. Returns what the warp's next instruction has to
    /// wait for, and whether this one was a read that missed.
    #[inline(never)]
    fn access(
        &mut self,
        now: Cycle,
        start: Cycle,
        slot: u8,
        op: &Decoded,
        shared: &mut Shared,
    ) -> (Wait, bool) {
        let timing = shared.setup.timing;
        let warp = &mut self.warps[usize::from(slot)];
        let kernel = shared.kernels.running(warp.kernel);
        let mut result = Wait::new(start + u64::from(op.latency), Stall::Dependency);
        let (mut unit_free, mut floor, mut missed) = (start + 1, Wait::default(), false);
        match op.kind {
            Kind::Fence => {
                floor = warp.last_write();
                self.l1.invalidate();
            }
            Kind::Memory(Space::Shared, access) => {
                let extra = u64::from(warp.stream.bank_passes().saturating_sub(1));
                let latency =
                    if access == Access::Store { op.latency.into() } else { timing.shared_latency };
                unit_free += extra;
                result = Wait::new(start + extra + u64::from(latency), Stall::Shared);
            }
            Kind::Memory(space, access) if warp.lanes > 0 => {
                let local = space == Space::Local;
                let window = u64::from(self.id.0) * 64 + u64::from(slot);
                let atomic = access == Access::Atomic;
                let bytes = if atomic {
                    u64::from(warp.lanes) * u64::from(warp.full_op(kernel).width)
                } else {
                    0
                };
                let mut request = Request {
                    access,
                    lines: warp.stream.lines(),
                    offset: if local { LOCAL_BASE + window * LOCAL_STRIDE } else { 0 },
                    bypass: atomic || access == Access::LoadL2 || !(local || timing.l1_global),
                    now,
                    start,
                };
                // Lanes of an atomic that name one address take turns.
                let turns = if atomic {
                    bytes.div_ceil(request.sectors().max(1) * SECTOR_BYTES)
                } else {
                    1
                };
                for _ in 0..turns.max(1) {
                    let traffic = &mut kernel.counters.traffic;
                    let outcome = self.l1.access(timing, &request, shared.l2.as_mut(), traffic);
                    let reason = if outcome.missed { Stall::Memory } else { Stall::L1 };
                    result = result.max(Wait::new(outcome.done, reason));
                    missed = outcome.missed && access != Access::Store;
                    (unit_free, request.start) = (outcome.unit_free, outcome.unit_free);
                }
                if atomic && timing.atomics_block {
                    floor = result;
                }
            }
            _ => {}
        }
        kernel.counters.busy[Pipe::Memory as usize] += unit_free.saturating_sub(start + 1);
        self.pipelines.memory_free = unit_free;
        warp.complete(kernel, op, result);
        (floor, missed)
    }

    /// Moves a warp to its next instruction or its end, and sees that it wakes for that.
    #[inline(always)]
    fn fetch(
        &mut self,
        now: Cycle,
        slot: u8,
        floor: Wait,
        missed: bool,
        shared: &mut Shared,
    ) -> Option<Pipe> {
        let (warp, masks, own) = (&mut self.warps[usize::from(slot)], &mut self.masks, bit(slot));
        let op = warp.fetch(shared.kernels.running(warp.kernel), floor);
        if let Some(op) = op {
            masks.wants[op.pipe as usize] |= own;
            let held = self.pipelines.backed_up_until(warp.scheduler, op.pipe) > now + 1;
            masks.held |= if held { own } else { 0 };
            let stall = (warp.wait.until() > now + 1).then(|| warp.wait.reason());
            let hint = Hint { cycle: now, pc: op.pc, unit: op.pipe, stall, missed };
            self.model.policy_mut().hint(WarpId(slot), &hint);
        } else {
            masks.ending |= own;
            warp.wait = Wait::new(warp.drained, Stall::Draining);
        }
        // An input counts from the next cycle, so a warp wakes one before its wait ends.
        let (until, slow) = (warp.wait.until(), warp.wait.is(Stall::Memory));
        masks.slow = masks.slow & !own | if slow { own } else { 0 };
        if until > now + 1 {
            masks.awake &= !own;
            shared.wheel.set(now, until - 1, u32::from(self.id.0) * ALARMS + u32::from(slot));
        } else {
            masks.awake |= own;
        }
        op.map(|op| op.pipe)
    }

    #[inline(never)]
    fn exit(
        &mut self,
        now: Cycle,
        warps: u64,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let warps = warps & !self.model.tables().waiting();
        self.masks.awake &= !warps;
        self.masks.ending &= !warps;
        for slot in members(warps) {
            let warp = &mut self.warps[usize::from(slot)];
            warp.end(now, warp.wait.reason(), &mut shared.kernels.running(warp.kernel).counters);
            if shared.frees_at_exit {
                shared.exited.extend(self.model.tables().block_of(WarpId(slot)));
            }
            let event = Event::Exit { sm: self.id, warp: WarpId(slot) };
            self.model.commit(now, &event)?;
            observer.event(now, &event)?;
        }
        Ok(())
    }

    /// Drops everything in flight, counting the live warps' cycles up to `now`.
    pub fn reset(&mut self, now: Cycle, shared: &mut Shared) -> Result<()> {
        for slot in members(self.model.tables().live()) {
            let warp = &mut self.warps[usize::from(slot)];
            let reason = match warp.wait.until() > now {
                _ if self.model.tables().waiting() & bit(slot) != 0 => Stall::Barrier,
                true => warp.wait.reason(),
                false => Stall::NotSelected,
            };
            warp.end(now, reason, &mut shared.kernels.running(warp.kernel).counters);
        }
        self.model.commit(now, &Event::Reset)?;
        self.pipelines = Pipelines::new(shared.setup.device.schedulers.into());
        (self.warps, self.masks, self.l1, self.l1_kernel) = Default::default();
        self.due = 0;
        Ok(())
    }

    #[inline]
    fn alarm(&self, own: u32) -> u32 {
        u32::from(self.id.0) * ALARMS + own
    }
}
