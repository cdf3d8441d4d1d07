//! `place` and `retire`.

use super::core_state::{Guest, Size};
use super::{Checked, Monitor, core_at};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::check::replay::{Change, Strict};
use crate::check::{Corner, Finding, Kind, Record};
use crate::device::{Fit, FreeAt, Sharing, SmChoice};
use crate::{
    Block, Capacity, Detail, Event, KernelId, Limit, Misfit, Placement, Resource, Rule, SlotId,
    SmId, TenantId, Violation,
};

/// The unstarted warps that a block of unknown size is taken to have.
pub(super) const UNKNOWN_WARPS: u8 = 64;

impl<C: Capacity> Monitor<C> {
    /// Follows a `place`, or the one that a `start` implies.
    pub(super) fn place(&mut self, seen: &Record) -> Result<Block, Finding> {
        self.try_place(seen).or_else(|why| {
            let kernel = self.kernel_for(seen);
            let is_untangled = why.rule == Rule::StreamOrder && self.untangle_launches(kernel);
            if !is_untangled && !self.imply_retires(why, seen) {
                self.excuse_by_finishing(why, seen)?;
            }
            self.place(seen)
        })
    }

    /// The kernel that a block belongs to: the one named, or else the first that wants one.
    fn kernel_for(&mut self, seen: &Record) -> KernelId {
        seen.kernel.map(KernelId).or_else(|| self.tables.head(u64::MAX - 1)).unwrap_or_default()
    }

    fn try_place(&mut self, seen: &Record) -> Result<Block, Violation> {
        let (sm, kernel) = (seen.sm_id(), self.kernel_for(seen));
        let is_enabled = !self.tables.device().disabled_sms.contains(sm);
        let core = self.core(sm).filter(|_| is_enabled).ok_or(Rule::UnknownSm)?;
        let free = core.tables.free_block_slots();
        let slot = seen.slot.filter(|&slot| free & bit(slot) != 0).or(bits::lowest(free));
        let slot = SlotId(slot.unwrap_or(u8::MAX));
        if let Some(shown) = seen.slot {
            let mut guests = core.residents().map(|(_, guest)| guest.slot);
            let is_free = shown < self.device.block_slots && !guests.any(|s| s == seen.slot);
            self.judge.unless_waived(Rule::BlockSlot.require(is_free))?;
        }
        let (placed_at, changed_at) = (seen.cycle, seen.cycle);
        let mut guest = Guest { slot: seen.slot, placed_at, changed_at, ..Row::EMPTY };
        let block = Block { kernel, index: seen.block.unwrap_or(0), sm, slot };
        let partner = self.partner_for(block, seen)?;
        let placement = match self.judge.shows(Kind::Launch) {
            true => self.dispatch(block, partner, seen, &mut guest)?,
            false => self.adopt(block, seen, &mut guest)?,
        };
        let placement = Placement { partner, ..placement };
        if partner.is_some() {
            self.judge.count(&[Rule::Pairing]);
        }
        let core = core_at(&mut self.cores, &self.device, sm, seen.cycle)?;
        if placement.tenant.is_some() {
            core.tables.expect_tenants(true);
        }
        core.at(seen.cycle).commit(seen.cycle, &Event::Place(placement))?;
        *core.guests.get_mut(usize::from(slot.0)).ok_or(Rule::BlockSlot)? = guest;
        let is_shared = core.tables.residents().any(|row| row.block.kernel != kernel);
        self.judge.cover(Corner::SharedSm, is_shared);
        self.judge.cover(Corner::BlockSlotsFull, core.tables.free_block_slots() == 0);
        self.judge.count(&[Rule::UnknownSm, Rule::BlockSlot]);
        let row = self.whereabouts_row(kernel.0, placement.block.index);
        self.whereabouts.get_mut(row).into_iter().for_each(|last| *last = sm.0);
        Ok(placement.block)
    }

    /// Takes in a block whose launch the log does not show.
    fn adopt(
        &mut self,
        block: Block,
        seen: &Record,
        own: &mut Guest,
    ) -> Result<Placement, Violation> {
        self.judge.unless_hidden(Kind::Launch, Rule::UnknownKernel.into(), seen)?;
        let core = self.core(block.sm).ok_or(Rule::UnknownSm)?;
        if let Some((kernel, index)) = seen.kernel.zip(seen.block) {
            let twin = Record { slot: None, ..*seen };
            let last = self.whereabouts.get(self.whereabouts_row(kernel, index));
            let is_elsewhere = last.and_then(|&sm| self.core(SmId(sm))).is_some_and(|other| {
                other
                    .named_by(&twin)
                    .any(|row| !(self.retire_may_be_hidden() && other.is_drained(row)))
            });
            let is_new = !is_elsewhere && core.named_by(&twin).next().is_none();
            self.judge.unless_waived(Rule::DuplicateBlock.require(is_new))?;
        }
        if let Some(wanted) = seen.warps.filter(|_| self.settings.reserve_warps) {
            let sized = core.residents().filter(|(_, guest)| guest.size == Size::Known);
            let unstarted = sized.map(|(row, _)| u32::from(row.unstarted)).sum();
            let free = core.tables.free_warp_slots().count_ones().saturating_sub(unstarted);
            let fits = Misfit::check(Limit::WarpSlots, wanted, free);
            self.judge
                .unless_waived(fits.map_err(|short| Rule::WarpSlot.with(Detail::Short(short))))?;
        }
        own.size = if seen.warps.is_some() { Size::Known } else { Size::Open };
        let warps = seen.warps.unwrap_or(UNKNOWN_WARPS.into());
        Rule::WarpCount.require(warps <= 64)?;
        let tenant = seen.tenant.map(TenantId);
        Ok(Placement { block, warps: warps as u8, tenant, ..Placement::default() })
    }

    /// Checks a block against its launch, and commits it to the dispatcher's tables.
    fn dispatch(
        &mut self,
        block: Block,
        partner: Option<SlotId>,
        seen: &Record,
        own: &mut Guest,
    ) -> Result<Placement, Violation> {
        let (kernel, launched) = self.kernel(block.kernel)?;
        let (tenant, resumes) = (kernel.tenant, seen.event == Kind::Resume);
        let saved = || self.tables.saved(tenant.filter(|_| resumes)?).next();
        let index = seen.block.or_else(saved).unwrap_or_else(|| launched.numbers.lowest_unplaced());
        let (block, footprint) = (Block { index, ..block }, launched.footprint);
        let carveout = self.tables.device().resources.shared.size;
        let placement =
            Placement { block, warps: footprint.warps, carveout, tenant, ..<_>::default() };
        let safe = self.tables.check_place(&placement, resumes).map(drop);
        // Where the log shows addresses, they say more than the sum does.
        safe.or_else(|why| if why.rule == Rule::OverCommit { Ok(()) } else { Err(why) })?;

        let waivable = |rule: Rule, holds| self.judge.unless_waived(rule.require(holds));
        let is_late = self.is_past_cancel(block.kernel, seen.cycle);
        waivable(Rule::ExtraBlock, index < kernel.blocks && !is_late)?;
        let last_of = Some(kernel.blocks).filter(|&blocks| kernel.placed + 1 == blocks);
        waivable(Rule::DuplicateBlock, resumes || !launched.numbers.repeats(index, last_of))?;
        waivable(Rule::UnknownTenant, seen.tenant.is_none_or(|id| tenant == Some(TenantId(id))))?;
        let warps = seen.warps.unwrap_or(footprint.warps.into());
        self.judge.unless_waived(Rule::WarpCount.require_equal(footprint.warps.into(), warps))?;
        self.check_addresses(seen, &footprint, own)?;
        safe?;
        let core = self.core(block.sm).ok_or(Rule::UnknownSm)?;
        self.judge.unless_waived(self.check_shared_sum(core, &footprint, partner))?;
        self.judge.unless_waived(self.check_pools(block, footprint.occupancy))?;

        let mut earlier = self.tables.kernels().take_while(|other| other.id != block.kernel);
        let overtakes = earlier.any(|other| other.blockers == 0 && other.placed < other.blocks);
        drop(earlier);
        if resumes {
            self.tables.commit(seen.cycle, &Event::Resume(placement))?;
        } else {
            self.tables.commit(seen.cycle, &Event::Place(placement))?;
            self.launched_mut(block.kernel)?.numbers.insert(index);
        }
        own.is_dispatched = true;
        self.follow_choice(block, seen, own);
        self.count_place(block.sm, seen, own);
        self.judge.cover(Corner::Overtaking, overtakes);
        Ok(placement)
    }

    /// However its warps are spread over the pools, an SM holds no more of a kernel than this.
    fn check_pools(&self, block: Block, occupancy: u8) -> Result<(), Violation> {
        let holds_whole_blocks = self.device.free_at == FreeAt::Retire
            && self.device.sharing == Sharing::None
            && self.tables.device().warp_slots == self.device.warp_slots
            && self.tables.device().block_slots == self.device.block_slots;
        let own = self.tables.blocks(block.sm).filter(|other| other.kernel == block.kernel);
        match Misfit::check(Limit::BlockSlots, own.count() as u64 + 1, occupancy.into()) {
            Err(Misfit { wanted: seen, present, .. }) if holds_whole_blocks => {
                Err(Rule::OverCommit.with(Detail::Differs { expected: present.into(), seen }))
            }
            _ => Ok(()),
        }
    }

    fn count_place(&mut self, sm: SmId, seen: &Record, guest: &Guest) {
        use Rule::*;
        self.judge.count(&[
            UnknownKernel,
            ExtraBlock,
            StreamOrder,
            KernelLimit,
            WarpSlot,
            OverCommit,
        ]);
        let also = [
            (DuplicateBlock, seen.block.is_some()),
            (WarpCount, seen.warps.is_some()),
            (NotSaved, seen.event == Kind::Resume),
            (LocalDrain, self.device.local_drain),
            (SmExclusive, !self.device.share_sms),
        ];
        also.iter()
            .filter(|(_, applied)| *applied)
            .for_each(|(rule, _)| self.judge.count(&[*rule]));
        self.judge
            .cover(Corner::WarpSlotsFull, self.tables.warps_held(sm) >= self.device.warp_slots);
        self.count_addresses(sm, guest);
        self.cover_waiting_head(sm);
    }

    /// Shows a placement to the lagging tables, which compare it with the policy's if asked to.
    fn follow_choice(&mut self, block: Block, seen: &Record, guest: &Guest) {
        let has_base = Resource::ALL.iter().any(|&resource| guest.ranges[resource].is_some());
        let strict = Strict {
            kernel: self.judge.applies(Rule::KernelChoice),
            sm: self.judge.applies(Rule::SmChoice) && self.device.placement != SmChoice::Any,
            slot: self.judge.applies(Rule::SlotChoice) && seen.slot.is_some(),
            address: self.judge.applies(Rule::AddressChoice) && self.device.fit != Fit::Any,
        };
        let [_, uncarved, counted] = &mut self.replays;
        uncarved.alive &= guest.carveout.is_none();
        counted.alive &= guest.carveout.is_none() && !has_base;
        let alive = self.replays.iter_mut().filter(|replay| replay.alive);
        let results = alive.map(|replay| replay.place(block, seen, strict));
        match results.reduce(Result::or) {
            None => {}
            Some(Err(finding)) => {
                self.lost_track_at.get_or_insert(seen.cycle);
                let is_asked = match finding.violation.rule {
                    Rule::KernelChoice => strict.kernel,
                    Rule::SlotChoice => strict.slot,
                    Rule::AddressChoice => strict.address,
                    _ => strict.sm,
                };
                if is_asked {
                    self.judge.flag(finding);
                }
            }
            Some(Ok(())) => {
                let made = [
                    (Rule::PlaceDeadline, true),
                    (Rule::KernelChoice, strict.kernel),
                    (Rule::SmChoice, strict.sm),
                    (Rule::SlotChoice, strict.slot),
                    (Rule::AddressChoice, strict.address && (has_base || guest.carveout.is_some())),
                ];
                made.iter().filter(|made| made.1).for_each(|made| self.judge.count(&[made.0]));
            }
        }
    }

    fn whereabouts_row(&self, kernel: u32, block: u32) -> usize {
        let hash = kernel.wrapping_mul(0x9e37_79b9).wrapping_add(block) as usize;
        hash.checked_rem(self.whereabouts.len()).unwrap_or(0)
    }

    /// The resident block that `seen` names. Of several, one that could retire comes first.
    pub(super) fn find_block(&self, seen: &Record) -> Option<Block> {
        let on = |sm: u16| {
            let core = self.core(SmId(sm))?;
            let ranked = core.named_by(seen).map(|row| {
                (!core.is_drained(row), core.guest(row.block.slot).placed_at, row.block)
            });
            ranked.min_by_key(|&(is_busy, placed_at, _)| (is_busy, placed_at))
        };
        let row = seen.kernel.zip(seen.block).map(|(k, block)| self.whereabouts_row(k, block));
        let found = match seen.sm {
            Some(sm) => on(sm),
            None => row.and_then(|row| on(*self.whereabouts.get(row)?)).or_else(|| {
                (0..self.device.sms).filter_map(on).min_by_key(|found| (found.0, found.1))
            }),
        };
        found.map(|(_, _, block)| block)
    }

    /// Whether a `retire` could mean either of two blocks that do not free the same room.
    pub(in crate::check) fn is_ambiguous(&self, seen: &Record) -> bool {
        if seen.kernel.and(seen.block).is_some() {
            return false;
        }
        let shows_ends = self.judge.shows(Kind::Start) && !self.judge.hides(Kind::Exit);
        let cores = self.cores().filter(|core| seen.sm.is_none_or(|sm| sm == core.tables.id().0));
        let mut rooms = cores.flat_map(|core| {
            let ended = core.named_by(seen).filter(move |row| !shows_ends || core.is_drained(row));
            ended.map(|row| (row.block.sm, row.block.kernel, core.guest(row.block.slot).ranges))
        });
        rooms.next().is_some_and(|first| rooms.any(|other| other != first))
    }

    pub(super) fn retire(&mut self, seen: &Record) -> Checked {
        let Some(block) = self.find_block(seen) else {
            let mut guests = self.cores().flat_map(|core| core.residents());
            let is_unnamed = guests.any(|(_, guest)| guest.size == Size::Anonymous);
            return Ok(Rule::UnknownBlock.require(is_unnamed)?);
        };
        let core = core_at(&mut self.cores, &self.device, block.sm, seen.cycle)?;
        let row = core.tables.resident(block.slot).ok_or(Rule::UnknownBlock)?;
        let live = (row.slots & core.tables.live()).count_ones();
        let started = u32::from(row.warps - row.unstarted);
        let is_sized = core.guest(block.slot).size == Size::Known;
        let warps = if is_sized { row.warps.into() } else { started };
        let (expected, exited) = (warps.into(), (started - live).into());
        let early = Rule::EarlyRetire.with(Detail::Differs { expected, seen: exited });
        if started < warps {
            self.judge.unless_hidden(Kind::Start, early, seen)?;
        } else if live > 0 && !self.settings.hidden.contains(&Kind::Exit) {
            self.judge.unless_waived(Err(early))?;
        } else if live == 0 && started > 0 {
            self.judge.count(&[Rule::EarlyRetire, Rule::RetireDeadline]);
        }
        let placed_at = core.guest(block.slot).placed_at;
        let has_elder = core.residents().any(|(_, other)| other.placed_at < placed_at);
        self.judge.cover(Corner::RetireOutOfOrder, has_elder);
        self.judge.count(&[Rule::UnknownBlock]);
        Ok(self.remove_block(block, seen.cycle)?)
    }

    pub(super) fn remove_block(&mut self, block: Block, cycle: u64) -> Result<(), Violation> {
        let (core, event) =
            (core_at(&mut self.cores, &self.device, block.sm, cycle)?, Event::Retire(block));
        core.drain(block.slot, cycle);
        core.commit(cycle, &event)?;
        if !core.guest(block.slot).is_dispatched {
            return Ok(());
        }
        self.tables.commit(cycle, &event)?;
        self.launched_mut(block.kernel)?.changed_at = cycle;
        self.replay(cycle, Change::Commit(event));
        self.cover_waiting_head(block.sm);
        if self.judge.hides(Kind::Finish) && self.kernel(block.kernel)?.0.is_done() {
            self.remove_kernel(block.kernel, cycle)?;
        }
        Ok(())
    }

    /// A dispatcher has to say when its blocks retire, but a warp scheduler alone does not.
    pub(super) fn retire_may_be_hidden(&self) -> bool {
        !self.judge.shows(Kind::Retire) && !self.judge.shows(Kind::Launch)
    }

    /// Retires an SM's drained blocks if the log may hide that, and says whether there were any.
    pub(super) fn imply_retires(&mut self, why: Violation, seen: &Record) -> bool {
        let drained = |own: &Self| {
            let core = own.core(seen.sm_id()).filter(|_| own.retire_may_be_hidden())?;
            let mut real = core.residents().filter(|(_, guest)| guest.size != Size::Anonymous);
            real.find(|(row, _)| core.is_drained(row)).map(|(row, _)| row.block)
        };
        let mut any = false;
        while drained(self).is_some_and(|block| self.remove_block(block, seen.cycle).is_ok()) {
            any = self.judge.suspend(Kind::Retire, Finding::of(why, seen));
        }
        any
    }
}
