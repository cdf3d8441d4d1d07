//! Checking a placement, charging it, and giving its room back.

use super::pairs::Charge;
use super::{Holder, Ledger, RangeStart, Residency, counter_rows, needs, ranges};
use crate::bits::{self, bit};
use crate::device::FreeAt;
use crate::pools::shares;
use crate::{
    Capacity, Detail, Footprint, Limit, Misfit, Placement, Resource, Rule, SlotId, SmId, Violation,
};

impl<C: Capacity> Residency<C> {
    /// Whether a placement is safe and, if so, whether each of its ranges starts a hole.
    #[inline]
    pub fn check(&self, kernel: u16, placement: &Placement) -> Result<bool, Violation> {
        let (device, sm) = (&self.device, placement.block.sm);
        let row = self.row(sm).ok_or(Rule::UnknownSm)?;
        let Charge { footprint, vacancy } = self.charge(kernel, sm, placement.partner)?;
        let warps = footprint.warps;
        Rule::WarpCount.require_equal(warps.into(), placement.warps.into())?;
        let free_slots = vacancy.map_or(bits::below(device.block_slots) & !row.taken, bit);
        Rule::BlockSlot.require(free_slots & bit(placement.block.slot.0) != 0)?;
        if let Some((slot, resource)) = vacancy.zip(self.split()) {
            let kept = self.base(sm, slot, resource);
            Rule::Pairing.require_equal(kept.into(), placement.base[resource].into())?;
        }
        Misfit::check(Limit::WarpSlots, warps.into(), (device.warp_slots - row.warps).into())
            .map_err(|misfit| Rule::WarpSlot.with(Detail::Short(misfit)))?;
        Rule::SmExclusive.require(!self.is_excluded(sm, kernel))?;
        let carveout = self.accounts[Resource::Shared].granules(placement.carveout);
        let allowed = footprint.carveout
            ..=self.accounts[Resource::Shared].granules(device.resources.shared.size);
        let keeps = row.tpc_blocks == 0 || carveout == row.carveout;
        Rule::CarveOut.require(keeps && allowed.contains(&carveout))?;

        let mut is_snug = true;
        for (resource, need) in needs(&footprint) {
            let (account, need) = (self.accounts[resource], need.get());
            let capacity = self.capacity(resource, carveout);
            let granule = account.unit;
            let fits = |wanted: u32, held: u32| {
                let wanted = u64::from(wanted) * u64::from(granule);
                let free = capacity.saturating_sub(held) * granule;
                Misfit::check(Limit::Resource(resource), wanted, free)
                    .map_err(|misfit| Rule::OverCommit.with(Detail::Short(misfit)))
            };
            match account.ledger {
                Ledger::Global => fits(need, self.global[resource])?,
                Ledger::Counted => {
                    self.counters(row, account).iter().try_for_each(|&held| fits(need, held))?;
                }
                Ledger::Pooled => shares(row.next_pool, device.schedulers, warps)
                    .zip(self.counters(row, account))
                    .try_for_each(|(warps, &held)| fits(need * warps, held))?,
                Ledger::Ranged => {
                    is_snug &=
                        self.check_range(sm, resource, placement.base[resource], need, capacity)?;
                }
            }
        }
        Ok(is_snug)
    }

    #[inline]
    fn check_range(
        &self,
        sm: SmId,
        resource: Resource,
        base: u32,
        need: u32,
        capacity: u32,
    ) -> Result<bool, Violation> {
        let account = self.accounts[resource];
        let start = account.granules(base);
        let end = start.saturating_add(need);
        Rule::RangeBounds.require(start * account.unit == base && end <= capacity)?;
        let before_end = self.spans(sm, resource).take_while(|(span, _)| span.start < end);
        match before_end.last() {
            None => Ok(start == 0),
            Some((before, _)) if before.end <= start => Ok(before.end == start),
            Some((_, slot)) => Err(Rule::RangeOverlap
                .with(Detail::Held { limit: Limit::Resource(resource), slot: SlotId(slot) })),
        }
    }

    /// Applies a placement that has passed [`check`](Self::check).
    #[inline]
    pub fn reserve(&mut self, kernel: u16, placement: &Placement) -> Option<()> {
        let (sm, slot) = (placement.block.sm, placement.block.slot.0);
        let footprint = self.charge(kernel, sm, placement.partner).ok()?.footprint;
        let (pool, warps) = (self.row(sm)?.next_pool, footprint.warps);
        for (resource, need) in needs(&footprint) {
            let (account, need) = (self.accounts[resource], need.get());
            if account.ledger != Ledger::Ranged {
                self.count(sm, resource, (pool, warps), need, u32::wrapping_add)?;
                continue;
            }
            let start = account.granules(placement.base[resource]);
            let rows = self.list_rows(sm, account, 1);
            ranges::insert(self.ranges.get_mut(rows)?, RangeStart::new(start, slot));
            let row = self.sms.get_mut(usize::from(sm.0))?;
            *row.list_len.get_mut(usize::from(account.index))? += 1;
            *row.ring.get_mut(usize::from(account.index))? = start + need;
        }
        let block_row = self.block_row(sm, slot);
        let index = placement.block.index;
        *self.holders.get_mut(block_row)? = Holder { index, kernel, pool, warps };
        let row = self.sms.get_mut(usize::from(sm.0))?;
        row.taken |= bit(slot);
        row.warps += warps;
        row.next_pool = (pool + warps).checked_rem(self.device.schedulers)?;
        row.next_slot = slot + 1;
        let carveout = self.accounts[Resource::Shared].granules(placement.carveout);
        for sibling in self.tpc(sm) {
            let row = self.sms.get_mut(usize::from(sibling))?;
            row.tpc_blocks += 1;
            row.carveout = carveout;
        }
        self.blocks += 1;
        if placement.partner.is_some() { self.join(placement, pool) } else { Some(()) }
    }

    /// Gives back one warp's slot and its share of the counted resources.
    pub fn free_warp(&mut self, sm: SmId, slot: SlotId) -> Option<()> {
        let holder = *self.holder(sm, slot).filter(|holder| holder.warps > 0)?;
        let footprint = *self.footprint(holder.kernel)?;
        self.uncount(sm, &footprint, (holder.pool, 1), false)?;
        self.sms.get_mut(usize::from(sm.0))?.warps -= 1;
        let pool = (holder.pool + 1).checked_rem(self.device.schedulers)?;
        let block_row = self.block_row(sm, slot.0);
        *self.holders.get_mut(block_row)? = Holder { pool, warps: holder.warps - 1, ..holder };
        Some(())
    }

    /// Gives back all that a block still holds.
    #[inline]
    pub fn free(&mut self, sm: SmId, slot: SlotId) -> Option<()> {
        let holder = *self.holder(sm, slot)?;
        if self.leave(sm, slot.0, holder).is_none() {
            let footprint = *self.footprint(holder.kernel)?;
            self.discharge(sm, slot.0, &footprint, holder)?;
            self.sms.get_mut(usize::from(sm.0))?.taken &= !bit(slot.0);
        }
        self.sms.get_mut(usize::from(sm.0))?.warps -= holder.warps;
        for sibling in self.tpc(sm) {
            self.sms.get_mut(usize::from(sibling))?.tpc_blocks -= 1;
        }
        self.blocks -= 1;
        Some(())
    }

    /// Gives back a slot's counts and ranges of the resources that `footprint` needs.
    #[inline]
    pub(super) fn discharge(
        &mut self,
        sm: SmId,
        slot: u8,
        footprint: &Footprint,
        holder: Holder,
    ) -> Option<()> {
        for (resource, _) in needs(footprint) {
            let account = self.accounts[resource];
            if account.ledger == Ledger::Ranged {
                let rows = self.list_rows(sm, account, 0);
                ranges::remove(self.ranges.get_mut(rows)?, slot);
                let row = self.sms.get_mut(usize::from(sm.0))?;
                *row.list_len.get_mut(usize::from(account.index))? -= 1;
            }
        }
        self.uncount(sm, footprint, (holder.pool, holder.warps), true)
    }

    /// Lowers the counters by some of a block's warps, and by its own charges if it `ends`.
    #[inline]
    fn uncount(
        &mut self,
        sm: SmId,
        footprint: &Footprint,
        (pool, warps): (u8, u8),
        ends: bool,
    ) -> Option<()> {
        for (resource, need) in needs(footprint) {
            let by_warp = self.device.free_at == FreeAt::Exit
                && self.device.resources[resource].is_per_warp();
            let granules = match self.accounts[resource].ledger {
                Ledger::Ranged => continue,
                Ledger::Pooled => need.get(),
                _ if by_warp => need.get().checked_div(footprint.warps.into())? * u32::from(warps),
                _ => need.get() * u32::from(ends),
            };
            self.count(sm, resource, (pool, warps), granules, u32::wrapping_sub)?;
        }
        Some(())
    }

    /// Moves a resource's counter by `granules`, or its pools by that for each of some warps.
    #[inline]
    fn count(
        &mut self,
        sm: SmId,
        resource: Resource,
        (first_pool, warps): (u8, u8),
        granules: u32,
        apply: impl Fn(u32, u32) -> u32,
    ) -> Option<()> {
        let account = self.accounts[resource];
        if account.ledger == Ledger::Global {
            self.global[resource] = apply(self.global[resource], granules);
            return Some(());
        }
        let row = self.sms.get_mut(usize::from(sm.0))?;
        let counters = row.counters.get_mut(counter_rows(&self.device, account))?;
        let (first, warps) =
            if account.ledger == Ledger::Pooled { (first_pool, warps) } else { (0, 1) };
        for (share, held) in shares(first, counters.len() as u8, warps).zip(counters) {
            *held = apply(*held, granules * share);
        }
        Some(())
    }
}
