//! `start`: finding the warp's block, and giving its tag a slot.

use super::blocks::UNKNOWN_WARPS;
use super::core_state::{Guest, Size, Warp};
use super::{Checked, Monitor, core_at};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::check::{Finding, Kind, Record, WarpIds};
use crate::device::BarrierMembers;
use crate::{Block, Capacity, Event, Placement, Rule, SlotId, Violation, WarpId};

impl<C: Capacity> Monitor<C> {
    pub(super) fn start(&mut self, seen: &Record) -> Checked {
        let (sm, tag) = (seen.sm_id(), seen.warp.unwrap_or(0));
        // The block comes first, as placing it may retire others and free their warp slots.
        let block = self.block_for(seen)?;
        let warp = self.slot_for(seen, block)?;
        let core = core_at(&mut self.cores, &self.device, sm, seen.cycle)?;
        let expected = core.tables.next_warp_slot();
        let guest = *core.guest(block.slot);
        core.start(seen.cycle, block, warp, tag)?;
        core.started_at = Some(seen.cycle);
        self.judge.count(&[Rule::UnknownSm, Rule::WarpSlot]);
        if guest.size == Size::Known {
            self.judge.count(&[Rule::UnknownBlock, Rule::WarpCount, Rule::StartDeadline]);
        }
        // Small tags look like slots, so the choice is checked only where the log says that they are.
        let is_slot = self.settings.warp_ids == WarpIds::Slots
            || seen.slot.is_some() && guest.is_dispatched && !self.tagged;
        if is_slot && self.judge.applies(Rule::SlotChoice) {
            self.judge.count(&[Rule::SlotChoice]);
            if let Some(own) = expected.filter(|&own| own != warp) {
                let expected = Record { warp: Some(own.0.into()), ..*seen };
                self.judge.flag(Finding::of(Rule::SlotChoice, seen).expecting(expected));
            }
        }
        Ok(())
    }

    /// The block that a starting warp belongs to, which is placed now if the log has not placed it.
    fn block_for(&mut self, seen: &Record) -> Result<Block, Finding> {
        let core = self.core(seen.sm_id()).ok_or(Rule::UnknownSm)?;
        let may_grow = |slot| match core.guest(slot).size {
            Size::Sealed => self.device.barrier_members == BarrierMembers::Resident,
            size => size == Size::Open,
        };
        let starting =
            core.named_by(seen).filter(|row| row.unstarted > 0 || may_grow(row.block.slot));
        let oldest = core.tables.due_start();
        let age = |block: &Block| {
            let Guest { size, placed_at, .. } = *core.guest(block.slot);
            // A block of unknown size is taken to be complete once another is placed.
            let age = if size == Size::Known { placed_at } else { !placed_at };
            (age, Some(*block) != oldest)
        };
        let is_launched = self.judge.shows(Kind::Launch);
        // Where nothing gives its size, a kernel is taken for one block, as in a design that is
        // handed single blocks.
        let is_single = seen.kernel.is_some() && seen.warps.is_none() && !is_launched;
        let is_named = seen.block.is_some() || seen.slot.is_some() || is_single;
        if let Some(row) = starting.min_by_key(|row| age(&row.block)) {
            let block = row.block;
            if !(is_named && core.is_drained(row) && self.retire_may_be_hidden()) {
                return Ok(block);
            }
            // Its size is unknown and its warps have ended, so this may be the next of that name.
            self.remove_block(block, seen.cycle)?;
            return self.place(seen);
        }
        if is_named && core.named_by(seen).next().is_some() {
            let why = Rule::WarpCount.into();
            return if self.imply_retires(why, seen) {
                self.block_for(seen)
            } else {
                Err(why.into())
            };
        }
        let is_elsewhere = || self.find_block(&Record { sm: None, slot: None, ..*seen }).is_some();
        if self.place_refused
            || is_launched && seen.kernel.and(seen.block).is_some() && is_elsewhere()
        {
            return Err(Rule::UnknownBlock.into());
        }
        if is_launched || is_named || seen.warps.is_some() {
            return self.place(seen);
        }
        self.judge.unless_hidden(Kind::Launch, Rule::UnknownKernel.into(), seen)?;
        Ok(self.anonymous_block(seen)?)
    }

    /// The slot of a starting warp: the one that the log names, unless that is only a tag.
    fn slot_for(&mut self, seen: &Record, block: Block) -> Result<WarpId, Violation> {
        let (core, tag) = (self.core(block.sm).ok_or(Rule::UnknownSm)?, seen.warp.unwrap_or(0));
        let (named, free) = (core.slot_of(tag, self.tagged), core.tables.free_warp_slots());
        Rule::WarpSlot.require(core.tables.live() & bit(named.0) == 0)?;
        if free & bit(named.0) != 0 {
            return Ok(named);
        }

        if (free == 0 || !self.tagged) && self.imply_retires(Rule::WarpSlot.into(), seen) {
            return self.slot_for(seen, block);
        }
        let lowest = bits::lowest(free).ok_or(Rule::WarpSlot)?;
        self.unless_tags(Rule::WarpSlot.into(), seen)?;
        self.tagged = true;
        Ok(WarpId(lowest))
    }

    /// Lets a violation pass if `warp` fields may be tags. A log with `ready` masks has slots.
    pub(super) fn unless_tags(&mut self, why: Violation, seen: &Record) -> Result<(), Violation> {
        match self.settings.warp_ids {
            WarpIds::Tags => Ok(()),
            WarpIds::Auto => self.judge.unless_hidden(Kind::Ready, why, seen),
            WarpIds::Slots => self.judge.unless_waived(Err(why)),
        }
    }

    /// The SM's stand-in for the blocks that the log does not name.
    fn anonymous_block(&mut self, seen: &Record) -> Result<Block, Violation> {
        let sm = seen.sm_id();
        let core = core_at(&mut self.cores, &self.device, sm, seen.cycle)?;
        if let Some((row, _)) = core.residents().find(|(_, own)| own.size == Size::Anonymous) {
            return Ok(row.block);
        }
        let slot = bits::lowest(core.tables.free_block_slots()).ok_or(Rule::BlockSlot)?;
        let block = Block { sm, slot: SlotId(slot), ..Block::default() };
        core.commit(
            seen.cycle,
            &Event::Place(Placement { block, warps: UNKNOWN_WARPS, ..<_>::default() }),
        )?;
        let guest = core.guests.get_mut(usize::from(slot)).ok_or(Rule::BlockSlot)?;
        *guest = Guest { size: Size::Anonymous, ..Row::EMPTY };
        core.tables.free_at_exit();
        Ok(block)
    }

    /// Whether the log has shown only a scheduler with fixed threads, which never start.
    #[inline]
    pub(super) fn may_have_fixed_threads(&self) -> bool {
        !self.judge.shows(Kind::Start) && !self.shows_blocks()
    }

    /// Brings to life a warp that is first seen at work, and with it the SM's other fixed threads.
    #[cold]
    pub(super) fn imply_start(&mut self, seen: &Record, tag: u32) -> Result<WarpId, Violation> {
        // A thread that has ended may be started again unseen, but it then issues before it exits.
        let has_not_run = seen.event == Kind::Exit && self.judge.shows(Kind::Issue);
        Rule::UnknownWarp.require(self.may_have_fixed_threads() && !has_not_run)?;
        self.judge.unless_hidden(Kind::Start, Rule::UnknownWarp.into(), seen)?;
        let block = self.anonymous_block(seen)?;
        let warp = self.slot_for(&Record { warp: Some(tag), ..*seen }, block)?;
        let core = core_at(&mut self.cores, &self.device, block.sm, seen.cycle)?;
        core.start(seen.cycle, block, warp, tag)?;
        if self.judge.shows(Kind::Ready) {
            for other in bits::members(core.tables.free_warp_slots()) {
                core.start(seen.cycle, block, WarpId(other), other.into())?;
            }
        }
        Ok(warp)
    }
}

impl<C: Capacity> super::Core<C> {
    fn start(&mut self, cycle: u64, block: Block, warp: WarpId, tag: u32) -> Result<(), Violation> {
        let guest = self.guests.get_mut(usize::from(block.slot.0)).ok_or(Rule::UnknownBlock)?;
        if guest.size != Size::Known {
            self.tables.set_unstarted(block.slot, UNKNOWN_WARPS);
        }
        if guest.size == Size::Sealed {
            guest.size = Size::Open;
        }
        self.commit(cycle.saturating_add(1), &Event::Start { block, warp })?;
        let row = self.warps.get_mut(usize::from(warp.0)).ok_or(Rule::WarpSlot)?;
        *row = Warp { tag, ..*row };
        Ok(())
    }
}
