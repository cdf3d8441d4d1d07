//! One SM: the model's warp scheduler, and the warps and pipes that give it its inputs.

mod access;
mod issue;
mod mechanisms;
mod switch;

use anyhow::{Context as _, Result};
use warpsched::bits::{bit, members};
use warpsched::{Block, Cycle, Device, Event, Host, Placement, SmId, WarpId};

pub use self::mechanisms::Mechanisms;
pub use self::switch::Context;
use super::gpu::Shared;
use super::host::describe;
use super::kernels::Work;
use super::pipeline::{Common, Port};
use super::readiness::Readiness;
use super::warp::{Wait, Warp};
use super::wheel::SOON;
use super::{Hinted, Observer, Stall};
use crate::memory::L1;
use crate::prefetch::prefetch;

/// Each SM has this many alarms: one per warp, then per scheduler and pipe, then per block slot.
pub const ALARMS: u32 = 256;
const PIPE_ALARMS: u32 = 64;
const ALARMS_PER_SCHEDULER: u32 = 16;
/// Among a scheduler's alarms, the one that ends starvation.
const STARVED_ALARM: u32 = 14;
/// It only makes the SM step.
const STEP_ALARM: u32 = BLOCK_ALARMS - 1;
const BLOCK_ALARMS: u32 = 192;

/// A block slot.
struct Resident {
    work: Work,
    unstarted: u8,
    warps: u64,
}

#[repr(C, align(64))] // What every step reads comes first, to share cache lines.
pub struct Sm<W> {
    /// The next cycle in which the model has something to decide.
    due: Cycle,
    /// The masks of the last `ready` event.
    told: (u64, u64),
    warps: Vec<Warp>,
    /// Only on a device with tenants or sharing.
    pub mechanisms: Option<Box<Mechanisms>>,
    front: Front,
    l1: L1,
    pub model: warpsched::Sm<Host, W>,
    blocks: Vec<Resident>,
    /// The kernel for which the L1 was last emptied.
    l1_kernel: Option<u32>,
}

/// All that decides when a warp's next instruction can issue, apart from the warp itself.
#[repr(C)]
struct Front {
    id: SmId,
    /// The warp slots of scheduler 0.
    stripe: u64,
    ports: Box<[Port]>,
    masks: Readiness,
    common: Common,
}

impl Front {
    fn new(device: &Device, id: SmId) -> Self {
        let schedulers = usize::from(device.schedulers);
        Self {
            id,
            stripe: warpsched::issue::stripe(device.schedulers),
            ports: vec![Port::default(); schedulers].into(),
            masks: Readiness::default(),
            common: Common::default(),
        }
    }

    #[inline(always)]
    fn alarm(&self, own: u32) -> u32 {
        u32::from(self.id.0) * ALARMS + own
    }
}

impl<W: Hinted> Sm<W> {
    pub fn new(device: &Device, id: SmId, policy: W) -> Result<Box<Self>> {
        let mut sm = Box::new(Self {
            due: 0,
            told: (0, 0),
            warps: Vec::new(),
            mechanisms: Mechanisms::new(device),
            front: Front::new(device, id),
            model: warpsched::Sm::with_policy(policy),
            l1: L1::default(),
            blocks: Vec::new(),
            l1_kernel: None,
        });
        sm.model.configure(device, id)?;
        Ok(sm)
    }

    /// Takes a block from the dispatcher. The SM has to [`step`](Self::step) in this cycle.
    pub fn place(
        &mut self,
        now: Cycle,
        placement: &Placement,
        resumes: bool,
        shared: &mut Shared,
    ) -> Result<()> {
        let Placement { block, warps, carveout, .. } = *placement;
        if self.model.tables().is_idle() && self.l1_kernel != Some(block.kernel.0) {
            self.l1.reshape(shared.setup.timing, carveout);
            self.l1_kernel = Some(block.kernel.0);
        }
        let arrival = if resumes { Event::Resume } else { Event::Place };
        self.model.commit(now, &arrival(*placement))?;
        let work = if resumes {
            self.resume(now, block, shared)
        } else {
            shared.kernels.next_block(now, block.kernel.0 as usize, warps)?
        };
        let slot = usize::from(block.slot.0);
        if slot >= self.blocks.len() {
            let empty = || Resident { work: Work::Until(0), unstarted: 0, warps: 0 };
            self.blocks.resize_with(slot + 1, empty);
        }
        self.blocks[slot] = Resident { work, unstarted: warps, warps: 0 };
        Ok(())
    }

    /// Takes one of firmware's inputs, after this cycle's step.
    pub fn write(&mut self, now: Cycle, input: &Event, shared: &mut Shared) -> Result<()> {
        self.model.commit(now, input)?;
        if !self.model.tables().is_idle() {
            self.due = 0;
            shared.agenda.add(self.front.id, now + 1);
        }
        Ok(())
    }

    /// Acts on one of its alarms, or returns the later cycle for which to set it again. After the
    /// former, the SM has to [`step`](Self::step) in this cycle.
    #[inline(always)]
    pub fn ring(&mut self, now: Cycle, alarm: u32) -> Option<Cycle> {
        let Front { masks, ports, stripe, .. } = &mut self.front;
        match alarm {
            ..PIPE_ALARMS => {
                masks.awake |= 1 << alarm;
                prefetch(&self.warps[alarm as usize], 3);
            }
            PIPE_ALARMS..STEP_ALARM => {
                let scheduler = (alarm - PIPE_ALARMS) / ALARMS_PER_SCHEDULER;
                let slots = *stripe << scheduler;
                match alarm % ALARMS_PER_SCHEDULER {
                    STARVED_ALARM => match ports[scheduler as usize].starved_until - 1 {
                        later if later > now => return Some(later),
                        _ => masks.starved &= !slots,
                    },
                    pipe => masks.held &= !(masks.wants[pipe as usize] & slots),
                }
            }
            STEP_ALARM => {}
            BLOCK_ALARMS.. => masks.awake |= self.blocks[(alarm - BLOCK_ALARMS) as usize].warps,
        }
        None
    }

    /// Runs one cycle: the model's decisions, then its inputs. Then it books its next step.
    #[inline(always)]
    pub fn step(
        &mut self,
        now: Cycle,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        if now >= self.due || !shared.setup.skip_idle {
            self.decide(now, shared, observer)?;
        }
        self.front.masks.wake(now);
        let exits = self.front.masks.awake & self.front.masks.ending;
        if exits != 0 {
            self.exit(now, exits, shared, observer)?;
        }
        let (masks, change) = self.front.masks.settle(now);
        if masks != self.told {
            self.told = masks;
            let event = Event::Ready { sm: self.front.id, warps: masks.0, long_wait: masks.1 };
            self.model.commit(now, &event)?;
            observer.event(now, &event)?;
        }
        let due = match self.mechanisms {
            None => self.model.next_cycle(now).unwrap_or(Cycle::MAX),
            Some(_) => self.after_ready(now, shared, observer)?,
        };
        let next = change.min(due - now);
        if next < SOON {
            shared.agenda.add(self.front.id, now + next);
        }
        if (SOON..Cycle::MAX - now).contains(&(due - now)) && due != self.due {
            shared.wheel.set_again(due, self.front.alarm(STEP_ALARM));
        }
        self.due = due;
        Ok(())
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
        if self.mechanisms.is_some() {
            self.before_issue(now, issued, shared, observer)?;
        }
        if issued != 0 {
            self.issue(now, issued, shared);
        }
        if !shared.decisions.is_empty() {
            self.follow_up(now, shared, observer)?;
        }
        Ok(())
    }

    /// Acts on this cycle's starts, release and retire, and passes on its arrivals.
    #[inline(never)]
    fn follow_up(
        &mut self,
        now: Cycle,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let mut events = std::mem::take(&mut shared.decisions);
        let mut preempted = None;
        for event in &events {
            match *event {
                Event::Start { block, warp } => self.start(now, block, warp.0, shared),
                Event::Release { warps, .. } => {
                    for slot in members(warps) {
                        let warp = &mut self.warps[usize::from(slot)];
                        let counters = &mut shared.kernels.running(warp.kernel).counters;
                        warp.count(now, Stall::Barrier, counters);
                    }
                }
                Event::Arrive(arrival) => {
                    let kernel = || self.warps[usize::from(arrival.warp.0)].kernel as usize;
                    self.model
                        .commit(now, &Event::Arrive(arrival))
                        .with_context(|| describe(shared.kernels.kernel(kernel())))?;
                    observer.event(now, event)?;
                }
                Event::Preempt(block) => {
                    preempted = Some(block);
                    shared.to_dispatcher.push(*event);
                }
                _ => shared.to_dispatcher.push(*event),
            }
        }
        // This cycle's arrivals are part of its context.
        if let Some(block) = preempted {
            self.save(now, block, shared);
        }
        events.clear();
        shared.decisions = events;
        Ok(())
    }

    fn start(&mut self, now: Cycle, block: Block, slot: u8, shared: &mut Shared) {
        let Device { schedulers, warp_slots, .. } = *shared.setup.device;
        self.warps.reserve_exact(usize::from(warp_slots) - self.warps.len());
        while self.warps.len() <= slot.into() {
            let mut warp = Warp::default();
            warp.scheduler = self.warps.len() as u8 % schedulers;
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
                self.front.masks.ending |= bit(slot);
                if resident.unstarted == 0 {
                    let alarm = self.front.alarm(BLOCK_ALARMS + u32::from(block.slot.0));
                    shared.wheel.set(now, end.max(now + 1), alarm);
                }
            }
            Work::Warps(list) => {
                let stream = list.pop().expect("a block starts as many warps as it has");
                warp.stream = stream;
                if list.is_empty() {
                    kernels.spare_lists.push(std::mem::take(list));
                }
                self.fetch_first(now, slot, shared);
            }
            Work::Restored => {
                warp.wait = Wait::endless(Stall::Switching);
                self.mechanisms().parked |= bit(slot);
            }
        }
    }

    fn fetch_first(&mut self, now: Cycle, slot: u8, shared: &mut Shared) {
        let warp = &mut self.warps[usize::from(slot)];
        let op = warp.fetch(&shared.kernels.running(warp.kernel).decoder, Wait::default());
        self.front.await_next(now, slot, warp, op, &mut shared.wheel);
        issue::hint(self.model.policy_mut(), now, slot, warp, op, false);
    }

    #[inline(never)]
    fn exit(
        &mut self,
        now: Cycle,
        warps: u64,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let tables = self.model.tables();
        let warps = warps & (!tables.waiting() | tables.preempted_warps());
        self.front.masks.awake &= !warps;
        self.front.masks.ending &= !warps;
        for slot in members(warps) {
            let warp = &mut self.warps[usize::from(slot)];
            warp.end(now, warp.wait.reason(), &mut shared.kernels.running(warp.kernel).counters);
            if warp.wait.is(Stall::Draining) {
                shared.kernels.spare_warps.push(std::mem::take(&mut warp.stream));
            }
            if shared.frees_at_exit {
                shared.exited.extend(self.model.tables().block_of(WarpId(slot)));
            }
            let event = Event::Exit { sm: self.front.id, warp: WarpId(slot) };
            self.model.commit(now, &event)?;
            observer.event(now, &event)?;
        }
        Ok(())
    }

    /// What a live warp that has not issued in `now` is doing.
    fn stall(&self, now: Cycle, slot: u8) -> Stall {
        let (wait, tables) = (self.warps[usize::from(slot)].wait, self.model.tables());
        let is_blocked = self.mechanisms.as_ref().is_some_and(|m| m.blocked & bit(slot) != 0);
        let Readiness { held, starved, .. } = self.front.masks;
        match wait.until() > now {
            _ if tables.waiting() & bit(slot) != 0 => Stall::Barrier,
            true => wait.reason(),
            false if is_blocked => Stall::HeldBack,
            false if (held | starved) & bit(slot) != 0 => Stall::UnitBusy,
            false => Stall::NotSelected,
        }
    }

    /// Drops everything in flight, counting the live warps' cycles up to `now`.
    pub fn reset(&mut self, now: Cycle, shared: &mut Shared) -> Result<()> {
        for slot in members(self.model.tables().live()) {
            let (reason, warp) = (self.stall(now, slot), &mut self.warps[usize::from(slot)]);
            warp.end(now, reason, &mut shared.kernels.running(warp.kernel).counters);
        }
        self.model.commit(now, &Event::Reset)?;
        self.mechanisms = Mechanisms::new(shared.setup.device);
        self.front = Front::new(shared.setup.device, self.front.id);
        (self.due, self.told, self.warps, self.l1, self.l1_kernel) = Default::default();
        Ok(())
    }
}
