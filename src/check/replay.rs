//! The dispatcher's tables as a pipelined design saw them when it chose.
//!
//! Launches, frees and finishes wait here until they are older than the decision window, or until
//! a placement makes sense only with them applied. A placement passes if any state on the way gives
//! it. Choices are made in order, so the state never has to go back.

use heapless::Deque;

use super::{Finding, Kind, Record};
use crate::capacity::Row;
use crate::dispatch::{DevicePlacement, DispatchTables, PlacementView};
use crate::{
    Block, Capacity, ConfigError, Cycle, Device, Event, KernelId, Placement, PlacementPolicy,
    Resource, Rule, SlotId, SmId,
};

/// A change that the design may not have seen yet. `Exit` stands for one of a block's warps.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Commit(Event),
    Exit(Block),
}

/// The parts of a placement that have to be the policy's; the others are only followed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Strict {
    pub kernel: bool,
    pub sm: bool,
    pub slot: bool,
    pub address: bool,
}

/// The rule that a placement breaks in one state, and the policy's own placement there.
type Mismatch = (Rule, Option<Placement>);

#[derive(Clone, Debug)]
pub(super) struct Replay<C: Capacity> {
    pub tables: DispatchTables<C>,
    policy: DevicePlacement,
    /// Whether the tables still follow the design.
    pub alive: bool,
    /// The cycle that the tables have reached.
    now: Cycle,
    /// Cycles from the oldest state that a choice may rest on to its `place`.
    lag: Cycle,
    /// Each waits with the first cycle in which the model would see it. A full queue lets its
    /// oldest go, which only narrows the window.
    frees: Deque<(Cycle, Block), 8192>,
    changes: Deque<(Cycle, Change), 1024>,
    /// Since when some block could have been placed, and that block.
    pub placeable: Option<(Cycle, Block)>,
}

/// Takes one SM if it has room, or else any.
struct Prefer(SmId);

impl PlacementPolicy for Prefer {
    fn choose(&self, view: &PlacementView<'_>) -> Option<SmId> {
        view.first_from(self.0)
    }
}

impl<C: Capacity> Replay<C> {
    pub const fn new() -> Self {
        Self {
            tables: Row::EMPTY,
            policy: DevicePlacement::EMPTY,
            alive: false,
            now: 0,
            lag: 0,
            frees: Deque::new(),
            changes: Deque::new(),
            placeable: None,
        }
    }

    pub fn configure(&mut self, device: &Device, window: u32) -> Result<(), ConfigError> {
        self.tables.configure(device)?;
        self.policy.configure(device);
        self.lag = u64::from(device.dispatch_latency) + u64::from(window);
        self.frees.clear();
        self.changes.clear();
        (self.alive, self.now, self.placeable) = (true, 0, None);
        Ok(())
    }

    pub fn lag(&self) -> Cycle {
        self.lag
    }

    /// Notes a change of `cycle`.
    pub fn push(&mut self, cycle: Cycle, change: Change) {
        self.advance(cycle);
        while self.alive
            && (self.frees.is_full() || self.changes.is_full())
            && self.step(Cycle::MAX)
        {}
        let latency = self.tables.device().free_latency.into();
        // The loop above made room, or else nobody looks at these tables again.
        let _ = match change {
            Change::Commit(Event::Retire(block)) => {
                self.frees.push_back((cycle.saturating_add(latency), block)).is_ok()
            }
            _ => self.changes.push_back((cycle.saturating_add(1), change)).is_ok(),
        };
    }

    /// Applies all that a block placed in `cycle` cannot have missed.
    pub fn advance(&mut self, cycle: Cycle) {
        let Some(oldest) = cycle.checked_sub(self.lag) else { return };
        while self.step(oldest) {}
    }

    /// Follows the placement of `block`, as `seen` shows it. After a failure the tables are lost.
    pub fn place(&mut self, block: Block, seen: &Record, strict: Strict) -> Result<(), Finding> {
        self.advance(seen.cycle);
        let mut closest: Mismatch = (Rule::KernelChoice, None);
        while let Err(mismatch) = self.try_place(block, seen, strict) {
            let likeness = |(rule, expected): Mismatch| (expected.is_some(), rule);
            if likeness(mismatch) > likeness(closest) {
                closest = mismatch;
            }
            if !self.step(Cycle::MAX) {
                self.alive = false;
                let record = |placement| Record::from_event(seen.cycle, &Event::Place(placement));
                let expected = closest.1.map(|own| record(own).for_device(self.tables.device()));
                return Err(Finding { expected, ..Finding::of(closest.0, seen) });
            }
        }
        self.placeable = None;
        self.note_placeable(seen.cycle.saturating_sub(self.lag).max(self.now));
        Ok(())
    }

    fn try_place(&mut self, block: Block, seen: &Record, strict: Strict) -> Result<(), Mismatch> {
        let kernel = Some(block.kernel).filter(|_| !strict.kernel);
        let chosen = match strict.sm {
            true => choose(&mut self.tables, self.now, kernel, &self.policy),
            false => choose(&mut self.tables, self.now, kernel, &Prefer(block.sm)),
        };
        let Some(own) = chosen else {
            let is_its_turn = !strict.kernel || self.tables.head(self.now) == Some(block.kernel);
            return Err((if is_its_turn { Rule::SmChoice } else { Rule::KernelChoice }, None));
        };
        let mut placement = own;
        placement.block.index = block.index;
        placement.block.slot = seen.slot.map_or(own.block.slot, SlotId);
        placement.carveout = seen.carveout.unwrap_or(own.carveout);
        let device = self.tables.device();
        let need = self.tables.footprint(own.block.kernel).map(|footprint| footprint.need);
        let has_range = |resource: Resource| {
            device.resources[resource].ranged && need.is_some_and(|need| need[resource] > 0)
        };
        for (resource, base) in seen.bases().filter(|&(resource, _)| has_range(resource)) {
            placement.base[resource] = base;
        }
        if device.carveouts.is_empty() {
            placement.carveout = own.carveout;
        }
        let require = |rule, holds| if holds { Ok(()) } else { Err((rule, Some(own))) };
        require(Rule::KernelChoice, own.block.kernel == block.kernel)?;
        let resumes = seen.event == Kind::Resume;
        let is_next = !(resumes && strict.kernel) || own.block.index == block.index;
        let own_resumes = matches!(self.tables.event_for(own), Event::Resume(_));
        require(Rule::KernelChoice, resumes == own_resumes && is_next)?;
        require(Rule::SmChoice, own.block.sm == block.sm)?;
        require(Rule::SlotChoice, own.partner == seen.partner.map(SlotId))?;
        require(Rule::SlotChoice, !strict.slot || own.block.slot == placement.block.slot)?;
        let has_own_address = (own.base, own.carveout) == (placement.base, placement.carveout);
        require(Rule::AddressChoice, !strict.address || has_own_address)?;
        let event = self.tables.event_for(placement);
        require(Rule::AddressChoice, self.tables.commit(self.now, &event).is_ok())?;
        self.policy.observe(&event);
        Ok(())
    }

    /// Moves on to the next state, if that comes by `limit`.
    fn step(&mut self, limit: Cycle) -> bool {
        self.tables.head(self.now);
        let queued = self.tables.queue_changes_at();
        let change = self.changes.front().map(|change| change.0);
        let free = self.frees.front().map(|free| free.0);
        let next = [change, free, Some(queued).filter(|&queued| queued < Cycle::MAX)];
        let next = next.into_iter().flatten().min().filter(|&next| self.alive && next <= limit);
        let Some(next) = next else { return false };
        if change == Some(next) {
            self.alive = self.apply_change().is_some();
        } else if free == Some(next) {
            self.alive = self.apply_free().is_some();
        }
        self.now = self.now.max(next);
        self.note_placeable(self.now);
        self.alive
    }

    fn apply_change(&mut self) -> Option<()> {
        match self.changes.pop_front()? {
            (_, Change::Exit(block)) => self.tables.warp_exited(self.own(block)?).ok(),
            (_, Change::Commit(Event::Preempt(block))) => {
                self.tables.commit(self.now, &Event::Preempt(self.own(block)?)).ok()
            }
            (seen_from, Change::Commit(event)) => {
                // A design may free faster than its device says.
                while let Event::Finish { kernel } = event
                    && self.tables.kernel(kernel)?.resident > 0
                {
                    self.apply_free()?;
                }
                self.tables.commit(seen_from.saturating_sub(1), &event).ok()
            }
        }
    }

    fn apply_free(&mut self) -> Option<()> {
        let (_, block) = self.frees.pop_front()?;
        self.tables.commit(self.now, &Event::Retire(self.own(block)?)).ok()
    }

    /// Where a log hides block slots, these tables may have given a block another.
    fn own(&self, block: Block) -> Option<Block> {
        let is_it = |own: &Block| (own.kernel, own.index) == (block.kernel, block.index);
        let in_its_slot = self.tables.block(block.sm, block.slot).filter(is_it);
        in_its_slot.or_else(|| self.tables.blocks(block.sm).find(is_it))
    }

    fn note_placeable(&mut self, cycle: Cycle) {
        let since = self.placeable.map_or(cycle, |(since, _)| since);
        let chosen = self.tables.choose(self.now, &Prefer(SmId(0)));
        self.placeable = chosen.map(|placement| (since, placement.block));
    }

    /// The head of the queue, if it has no room.
    pub fn stuck_head(&mut self) -> Option<KernelId> {
        self.tables.head(self.now).filter(|_| self.alive && self.placeable.is_none())
    }
}

/// The placement for `kernel` if one is given, or else for the kernel whose turn it is.
fn choose<C: Capacity>(
    tables: &mut DispatchTables<C>,
    now: Cycle,
    kernel: Option<KernelId>,
    policy: &impl PlacementPolicy,
) -> Option<Placement> {
    match kernel {
        Some(kernel) => tables.choose_for(kernel, policy),
        None => tables.choose(now, policy),
    }
}
