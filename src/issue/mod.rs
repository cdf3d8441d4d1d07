//! One SM's warp scheduler: starting warps, picking those that issue, barriers, and retiring blocks.

mod ages;
mod barriers;
mod locks;
mod policy;
mod tables;
mod tenants;

pub use barriers::{Barrier, Barriers};
pub use locks::Locks;
pub use policy::{DeviceWarpPolicy, IssueView, WarpPolicy};
pub use tables::{Resident, SmTables};
pub use tenants::{Counters, Tenant};

use self::ages::Ages;
use crate::capacity::Row;
use crate::event::earlier;
use crate::{Capacity, ConfigError, Cycle, Device, Event, Rule, SmId, Violation, WarpId, bits};

/// One SM's warp scheduler: its tables, a policy, and the timing of starts.
///
/// In each cycle, [`commit`](Self::commit) the dispatcher's `place`, call [`step`](Self::step), and
/// then commit that cycle's `arrive`, `exit` and `ready`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sm<C: Capacity, P = DeviceWarpPolicy> {
    policy: P,
    next_start: Cycle,
    tables: SmTables<C>,
}

impl<C: Capacity> Row for Sm<C> {
    const EMPTY: Self = Self::new();
}

impl<C: Capacity> Default for Sm<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Capacity> Sm<C> {
    /// An SM of no device yet, which will use the device's own policy.
    pub const fn new() -> Self {
        Self::with_policy(DeviceWarpPolicy::EMPTY)
    }
}

impl<C: Capacity, P: WarpPolicy> Sm<C, P> {
    /// An SM of no device yet.
    #[inline(always)] // So that it is built where it is to stay.
    pub const fn with_policy(policy: P) -> Self {
        Self { policy, next_start: 0, tables: SmTables::EMPTY }
    }

    /// Empties the tables and becomes SM `id` of `device`.
    pub fn configure(&mut self, device: &Device, id: SmId) -> Result<(), ConfigError> {
        self.tables.configure(device, id)?;
        self.policy.configure(device);
        self.next_start = 0;
        Ok(())
    }

    /// Its blocks and warps.
    #[inline]
    pub fn tables(&self) -> &SmTables<C> {
        &self.tables
    }

    /// Its policy.
    pub fn policy(&self) -> &P {
        &self.policy
    }

    /// Its policy, to be given hints.
    #[inline]
    pub fn policy_mut(&mut self) -> &mut P {
        &mut self.policy
    }

    /// Applies an event of `cycle` and shows it to the policy, or refuses it and changes nothing.
    #[inline(always)] // As for the tables' `commit`.
    pub fn commit(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        let was_starting = self.tables.is_starting();
        self.tables.commit(cycle, event)?;
        self.policy.observe(event);
        match event {
            Event::Place(_) | Event::Resume(_) if !was_starting => {
                self.next_start = self.next_start.max(cycle.saturating_add(1));
            }
            Event::Start { .. } => {
                self.next_start = cycle.saturating_add(self.tables.start_interval().max(1).into());
            }
            Event::Reset => self.next_start = 0,
            _ => {}
        }
        Ok(())
    }

    /// The warp that a scheduler would issue now.
    #[inline(always)]
    pub fn choose(&self, scheduler: u8) -> Option<WarpId> {
        self.policy.choose(&self.tables.view(scheduler)?)
    }

    /// Makes the decisions of `cycle`, and hands each to `emit`. Only a faulty policy makes it fail.
    #[inline]
    pub fn step(&mut self, cycle: Cycle, mut emit: impl FnMut(&Event)) -> Result<(), Violation> {
        self.tables.begin(cycle);
        for scheduler in bits::members(self.tables.busy_schedulers()) {
            if let Some(warp) = self.issue(cycle, scheduler)? {
                emit(&Event::Issue { sm: self.tables.id(), warp, stalled: false });
            }
        }
        if self.tables.is_starting() && cycle >= self.next_start {
            self.start_warps(cycle, &mut emit)?;
        }
        if self.tables.has_due_ending() {
            self.release_and_retire(cycle, &mut emit)?;
        }
        if let Some(block) = self.tables.due_preempt() {
            self.decide(cycle, &Event::Preempt(block))?;
            emit(&Event::Preempt(block));
        }
        Ok(())
    }

    /// Commits one of its own decisions. If that fails, the rule says enough.
    #[inline(always)]
    fn decide(&mut self, cycle: Cycle, event: &Event) -> Result<(), Rule> {
        self.commit(cycle, event).map_err(|why| why.rule)
    }

    #[inline(never)] // In a loop, it would first load all that any policy could need.
    fn issue(&mut self, cycle: Cycle, scheduler: u8) -> Result<Option<WarpId>, Rule> {
        let Some(view) = self.tables.view(scheduler) else { return Ok(None) };
        let Some(warp) = self.policy.choose(&view) else { return Ok(None) };
        Rule::NotReady.require(view.eligible & bits::bit(warp.0) != 0)?;
        let event = Event::Issue { sm: self.tables.id(), warp, stalled: false };
        self.decide(cycle, &event).map(|()| Some(warp))
    }

    fn start_warps(&mut self, cycle: Cycle, emit: &mut impl FnMut(&Event)) -> Result<(), Rule> {
        let Some(block) = self.tables.due_start() else { return Ok(()) };
        while let Some(warp) = self.tables.next_warp_slot() {
            let event = Event::Start { block, warp };
            self.decide(cycle, &event)?;
            emit(&event);
            if self.tables.start_interval() > 0 || self.tables.due_start() != Some(block) {
                break;
            }
        }
        Ok(())
    }

    fn release_and_retire(
        &mut self,
        cycle: Cycle,
        emit: &mut impl FnMut(&Event),
    ) -> Result<(), Rule> {
        if let Some(warps) = self.tables.due_release() {
            let event = Event::Release { sm: self.tables.id(), warps };
            self.decide(cycle, &event)?;
            if warps != 0 {
                emit(&event);
            }
        }
        if let Some(block) = self.tables.due_retire() {
            let event = Event::Retire(block);
            self.decide(cycle, &event)?;
            emit(&event);
        }
        Ok(())
    }

    /// The first cycle after `now` that needs a [`step`](Self::step), if no input comes first.
    #[inline(always)]
    pub fn next_cycle(&self, now: Cycle) -> Option<Cycle> {
        let next = now.checked_add(1)?;
        let change = self.tables.next_change(next);
        if change == Some(next) || self.tables.has_due_ending() {
            return Some(next);
        }
        let can_start = self.tables.is_starting() && self.tables.free_warp_slots() != 0;
        earlier(change, can_start.then_some(next.max(self.next_start)))
    }
}

/// The warp slots of scheduler 0: every `schedulers`th bit.
pub const fn stripe(schedulers: u8) -> u64 {
    let (mut slots, mut slot) = (0, 0u32);
    while schedulers > 0 && slot < 64 {
        slots |= 1 << slot;
        slot += schedulers as u32;
    }
    slots
}
