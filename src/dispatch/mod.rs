//! The block dispatcher: which kernel is next, and which SM gets its block.

mod delay;
mod policy;
mod queue;
mod residency;
mod tables;
mod tenant;

pub use policy::{DevicePlacement, PlacementPolicy, PlacementView};
pub use queue::Kernel;
pub use tables::DispatchTables;

use self::delay::{DelayLine, Link};
use crate::bits::bit;
use crate::capacity::Row;
use crate::device::FreeAt;
use crate::event::earlier;
use crate::{Block, Capacity, ConfigError, Cycle, Device, Event, Rule, SlotId, SmId, Violation};

/// The block dispatcher: its tables, a policy, and the pipeline around them.
///
/// In each cycle, call [`step`](Self::step), then give that cycle's [inputs](Self::input).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatcher<C: Capacity, P = DevicePlacement> {
    policy: P,
    clock: Clock,
    tables: DispatchTables<C>,
    /// The block slots whose block has appeared and not retired.
    running: C::PerSm<u64>,
    links: C::PerBlock<Link>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Clock {
    /// Blocks that are reserved and have not appeared.
    placing: DelayLine,
    /// Blocks that have retired and are not yet freed.
    freeing: DelayLine,
    /// The rate's debt at the end of cycle `debt_at`.
    debt: u32,
    debt_at: Cycle,
    finish_from: Cycle,
    /// The last attempt failed, and no event has come since that could change that.
    stuck: bool,
}

impl Clock {
    const EMPTY: Self = Self {
        placing: DelayLine::EMPTY,
        freeing: DelayLine::EMPTY,
        debt: 0,
        debt_at: 0,
        finish_from: 0,
        stuck: false,
    };
}

impl<C: Capacity> Default for Dispatcher<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Capacity> Dispatcher<C> {
    /// A dispatcher of no device yet, which will use the device's own policy.
    pub const fn new() -> Self {
        Self::with_policy(DevicePlacement::EMPTY)
    }
}

impl<C: Capacity, P: PlacementPolicy> Dispatcher<C, P> {
    /// A dispatcher of no device yet. Its tables are all zeros, so one that is made with
    /// `Box::write(Box::new_zeroed(), ..)` touches only the pages that its device needs.
    #[inline(always)] // So that it is built where it is to stay.
    pub const fn with_policy(policy: P) -> Self {
        Self {
            policy,
            clock: Clock::EMPTY,
            tables: Row::EMPTY,
            running: Row::EMPTY,
            links: Row::EMPTY,
        }
    }

    /// Empties the tables and takes on `device`. A refused device changes nothing.
    pub fn configure(&mut self, device: &Device) -> Result<(), ConfigError> {
        self.tables.configure(device)?;
        self.policy.configure(device);
        self.flush();
        Ok(())
    }

    /// Its kernels and blocks, from reservation to free.
    #[inline]
    pub fn tables(&self) -> &DispatchTables<C> {
        &self.tables
    }

    /// Its policy.
    pub fn policy(&self) -> &P {
        &self.policy
    }

    /// Applies a `launch`, `cancel`, `cap` or `reset` of `cycle`, or an SM's `retire` or `preempt`;
    /// or refuses it and changes nothing.
    #[inline]
    pub fn input(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        match *event {
            Event::Retire(block) => Ok(self.retire(cycle, block)?),
            _ => self.command(cycle, event),
        }
    }

    fn command(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        use Event::{Cancel, Cap, Launch, Preempt, Reset};
        Rule::NotAnInput
            .require(matches!(event, Launch(_) | Cancel { .. } | Cap(_) | Preempt(_) | Reset))?;
        self.commit(cycle, event)?;
        match event {
            Cancel { .. } => {
                let latency = self.tables.device().dispatch_latency;
                self.clock.finish_from = cycle.saturating_add(u64::from(latency) + 1);
            }
            Reset => self.flush(),
            _ => {}
        }
        Ok(())
    }

    /// Notes that one of a block's warps has exited. Only `free_at = "exit"` needs this.
    #[inline]
    pub fn warp_exited(&mut self, block: Block) -> Result<(), Violation> {
        if self.tables.device().free_at == FreeAt::Exit {
            self.tables.warp_exited(block)?;
            self.clock.stuck = false;
        }
        Ok(())
    }

    /// Makes the decisions of `cycle`, and hands each to `emit`. Only a faulty policy makes it fail.
    pub fn step(&mut self, cycle: Cycle, mut emit: impl FnMut(&Event)) -> Result<(), Violation> {
        while let Some((sm, slot)) = self.pop(cycle, |clock| &mut clock.freeing) {
            let block = self.tables.block(sm, slot).ok_or(Rule::UnknownBlock)?;
            self.commit(cycle, &Event::Retire(block))?;
        }
        let finishing = self.tables.due_finish().filter(|_| cycle >= self.clock.finish_from);
        self.choose(cycle)?;
        // Committed after the choice, which hardware makes without waiting for this.
        if let Some(kernel) = finishing {
            self.commit(cycle, &Event::Finish { kernel })?;
            emit(&Event::Finish { kernel });
        }
        while let Some((sm, slot)) = self.pop(cycle, |clock| &mut clock.placing) {
            let event = self.tables.arrival(sm, slot).ok_or(Rule::UnknownBlock)?;
            *self.running.get_mut(usize::from(sm.0)).ok_or(Rule::UnknownSm)? |= bit(slot.0);
            emit(&event);
        }
        Ok(())
    }

    /// The first cycle after `now` that needs a [`step`](Self::step), if no input comes first.
    pub fn next_cycle(&self, now: Cycle) -> Option<Cycle> {
        let clock = &self.clock;
        let blocks = self.tables.device().dispatch_blocks;
        let paid_at = clock.debt_at.saturating_add(clock.debt.checked_div(blocks.into())?.into());
        let attempt = if clock.stuck { self.tables.queue_changes_at() } else { 0 };
        let mut next = (attempt < Cycle::MAX).then_some(attempt.max(paid_at));
        next = earlier(next, self.tables.due_finish().map(|_| clock.finish_from));
        next = earlier(next, earlier(clock.placing.due(), clock.freeing.due()));
        Some(next?.max(now.checked_add(1)?))
    }

    #[inline]
    fn choose(&mut self, cycle: Cycle) -> Result<(), Violation> {
        if self.clock.stuck && cycle < self.tables.queue_changes_at() {
            return Ok(());
        }
        let device = self.tables.device();
        let (blocks, interval) = (device.dispatch_blocks, device.dispatch_interval);
        let due = cycle.saturating_add(device.dispatch_latency.into());
        let paid = cycle.saturating_sub(self.clock.debt_at).saturating_mul(blocks.into());
        self.clock.debt = u64::from(self.clock.debt).saturating_sub(paid) as u32;
        self.clock.debt_at = cycle;
        while self.clock.debt < blocks.into() {
            let Some(placement) = self.tables.choose(cycle, &self.policy) else {
                self.clock.stuck = true;
                break;
            };
            self.commit(cycle, &self.tables.event_for(placement))?;
            self.push(placement.block, due, |clock| &mut clock.placing);
            self.clock.debt += u32::from(interval);
        }
        Ok(())
    }

    fn retire(&mut self, cycle: Cycle, block: Block) -> Result<(), Rule> {
        self.tables.kernel_of(block)?;
        let running = self.running.get_mut(usize::from(block.sm.0)).ok_or(Rule::UnknownSm)?;
        Rule::UnknownBlock.require(*running & bit(block.slot.0) != 0)?;
        *running &= !bit(block.slot.0);
        let due = cycle.saturating_add(self.tables.device().free_latency.into());
        self.push(block, due, |clock| &mut clock.freeing);
        Ok(())
    }

    #[inline(always)] // As for the tables' `commit`.
    fn commit(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        self.tables.commit(cycle, event)?;
        self.policy.observe(event);
        self.clock.stuck = false;
        Ok(())
    }

    #[inline]
    fn push(&mut self, block: Block, due: Cycle, line: impl Fn(&mut Clock) -> &mut DelayLine) {
        let row = self.tables.residency.block_row(block.sm, block.slot.0);
        line(&mut self.clock).push(&mut self.links, row, (block.sm, block.slot), due);
    }

    #[inline]
    fn pop(
        &mut self,
        cycle: Cycle,
        line: impl Fn(&mut Clock) -> &mut DelayLine,
    ) -> Option<(SmId, SlotId)> {
        let row_of = |sm, slot| self.tables.residency.block_row(sm, slot);
        line(&mut self.clock).pop(&self.links, row_of, cycle)
    }

    fn flush(&mut self) {
        self.clock = Clock::EMPTY;
        self.running.fill(0);
    }
}
