//! Checking a placement, charging it, and giving its room back.

use super::{Account, Amounts, Charge, Counters, Holder, RangeStart, Residency, ranges};
use crate::bits::bit;
use crate::device::{FreeAt, MAX_RANGED, Scope};
use crate::pools::shares;
use crate::{
    Capacity, Detail, Footprint, Limit, Misfit, Placement, Resource, Rule, SlotId, SmId, Violation,
};

/// What [`Residency::check`] has worked out about a safe placement.
#[derive(Default)]
pub(in crate::dispatch) struct Reservation {
    need: Amounts,
    /// The SM's counters with the block.
    counters: Counters,
    /// Where its range in each list starts.
    starts: [u32; MAX_RANGED],
    carveout: u32,
    /// Whether a range leaves a gap below it.
    pub splits_hole: bool,
}

impl<C: Capacity> Residency<C> {
    /// Whether a placement is safe. If so, it has filled in `reservation`.
    #[inline]
    pub fn check(
        &self,
        kernel: u16,
        placement: &Placement,
        reservation: &mut Reservation,
    ) -> Result<(), Violation> {
        let (device, sm) = (&self.device, placement.block.sm);
        let row = self.enabled_row(sm).ok_or(Rule::UnknownSm)?;
        let Charge { footprint, need, vacancy } = self.charge(kernel, sm, placement.partner)?;
        let warps = footprint.warps;
        Rule::WarpCount.require_equal(warps.into(), placement.warps.into())?;
        let free_slots = vacancy.map_or(self.free_slots(row), bit);
        Rule::BlockSlot.require(free_slots & bit(placement.block.slot.0) != 0)?;
        if let Some((slot, resource)) = vacancy.zip(self.split()) {
            let kept = self.base(sm, slot, resource);
            Rule::Pairing.require_equal(kept.into(), placement.base[resource].into())?;
        }
        Misfit::check(Limit::WarpSlots, warps.into(), (device.warp_slots - row.warps).into())
            .map_err(|misfit| Rule::WarpSlot.with(Detail::Short(misfit)))?;
        Rule::SmExclusive.require(!self.is_excluded(sm, kernel))?;
        let granules = |bytes: u32| bytes.checked_div(self.layout.shared_unit).unwrap_or(0);
        let carveout = granules(placement.carveout);
        let keeps = row.tpc_blocks == 0 || carveout == row.carveout;
        let exists = carveout * self.layout.shared_unit <= device.resources.shared.size;
        Rule::CarveOut.require(keeps && exists && carveout >= footprint.carveout)?;

        (reservation.need, reservation.counters) = (need, row.counters);
        reservation.carveout = carveout;
        let shares = shares(row.next_pool, device.schedulers, warps);
        let mut counters = reservation.counters.iter_mut();
        for account in &self.layout.counted {
            let (need, capacity) = (account.of(&need), account.capacity(carveout));
            for (charges, held) in account.charges(shares).zip(&mut counters) {
                let (wanted, free) = (need * charges, capacity.saturating_sub(*held));
                if wanted > free {
                    return Err(over_commit(account, wanted, free));
                }
                *held += wanted;
            }
        }
        let bases = placement.base.to_array();
        for (number, account, need) in self.ranged(&need) {
            let (list, base) = (self.list(sm, number, account), account.of(&bases));
            let start = base.checked_div(account.unit).unwrap_or(0);
            let (end, top) = (start.saturating_add(need), account.capacity(carveout));
            Rule::RangeBounds.require(start * account.unit == base && end <= top)?;
            let (free_from, slot) =
                list.last_below(end).map_or((0, 0), |r| (list.end(r), r.slot()));
            if free_from > start {
                let (limit, slot) = (Limit::Resource(account.resource), SlotId(slot));
                return Err(Rule::RangeOverlap.with(Detail::Held { limit, slot }));
            }
            *reservation.starts.get_mut(number).ok_or(Rule::RangeBounds)? = start;
            reservation.splits_hole |= free_from < start;
        }
        Ok(())
    }

    /// Applies a placement that has passed [`check`](Self::check).
    #[inline]
    pub fn reserve(
        &mut self,
        kernel: u16,
        placement: &Placement,
        reservation: &Reservation,
    ) -> Option<()> {
        let (sm, slot, warps) = (placement.block.sm, placement.block.slot.0, placement.warps);
        for (list, account) in self.layout.ranged.iter().enumerate() {
            let (need, rows) = (account.of(&reservation.need), self.list_rows(sm, list));
            if need > 0 {
                let start = *reservation.starts.get(list)?;
                let with_spare = self.ranges.get_mut(rows.start..rows.end + 1)?;
                ranges::insert(with_spare, RangeStart::new(start, slot));
                let row = self.sms.get_mut(usize::from(sm.0))?;
                *row.list_len.get_mut(list)? += 1;
                *row.ring.get_mut(list)? = start + need;
            }
        }
        let (block_row, index) = (self.block_row(sm, slot), placement.block.index);
        let row = self.sms.get_mut(usize::from(sm.0))?;
        let pool = row.next_pool;
        *self.holders.get_mut(block_row)? = Holder { index, kernel, pool, warps };
        row.counters = reservation.counters;
        row.taken |= bit(slot);
        row.warps += warps;
        row.next_pool = (pool + warps).checked_rem(self.device.schedulers)?;
        row.next_slot = slot + 1;
        let tpc = self.tpc(sm);
        for sibling in self.sms.get_mut(tpc)? {
            sibling.tpc_blocks += 1;
            sibling.carveout = reservation.carveout;
        }
        self.blocks += 1;
        self.spread_globals(sm);
        if self.split().and(placement.partner).is_some() {
            self.join(placement, pool)?;
        }
        Some(())
    }

    /// Gives back one warp's slot and its share of the counted resources.
    pub fn free_warp(&mut self, sm: SmId, slot: SlotId) -> Option<()> {
        let holder = *self.holder(sm, slot).filter(|holder| holder.warps > 0)?;
        let need = self.part_of(self.footprint(holder.kernel)?, 1, false);
        self.discharge(sm, slot.0, &need, Holder { warps: 1, ..holder })?;
        self.sms.get_mut(usize::from(sm.0))?.warps -= 1;
        let pool = (holder.pool + 1).checked_rem(self.device.schedulers)?;
        let block_row = self.block_row(sm, slot.0);
        *self.holders.get_mut(block_row)? = Holder { pool, warps: holder.warps - 1, ..holder };
        Some(())
    }

    /// Gives back all that the block in a taken slot still holds.
    #[inline]
    pub fn free(&mut self, sm: SmId, slot: SlotId) -> Option<()> {
        let holder = *self.holders.get(self.block_row(sm, slot.0))?;
        if self.leave(sm, slot.0, holder).is_none() {
            let footprint = self.footprint(holder.kernel)?;
            let need = match self.device.free_at {
                FreeAt::Retire => footprint.need.to_array(),
                FreeAt::Exit => self.part_of(footprint, holder.warps, true),
            };
            self.discharge(sm, slot.0, &need, holder)?;
            self.sms.get_mut(usize::from(sm.0))?.taken &= !bit(slot.0);
        }
        self.sms.get_mut(usize::from(sm.0))?.warps -= holder.warps;
        let tpc = self.tpc(sm);
        self.sms.get_mut(tpc)?.iter_mut().for_each(|sibling| sibling.tpc_blocks -= 1);
        self.blocks -= 1;
        Some(())
    }

    /// The need of some of a block's warps, with the block's own if it `ends`.
    fn part_of(&self, footprint: &Footprint, warps: u8, ends: bool) -> Amounts {
        let mut needs = footprint.need.to_array();
        for (need, &resource) in needs.iter_mut().zip(&Resource::ALL) {
            let spec = &self.device.resources[resource];
            if spec.ranged || !spec.is_per_warp() {
                *need *= u32::from(ends);
            } else if spec.scope != Scope::Scheduler {
                *need = *need / u32::from(footprint.warps.max(1)) * u32::from(warps);
            }
        }
        needs
    }

    /// Gives back what a slot was charged for `need`, with the pool and warps of `holder`.
    #[inline]
    pub(super) fn discharge(
        &mut self,
        sm: SmId,
        slot: u8,
        need: &Amounts,
        holder: Holder,
    ) -> Option<()> {
        for (list, account) in self.layout.ranged.iter().enumerate() {
            if account.of(need) > 0 {
                let rows = self.list_rows(sm, list);
                ranges::remove(self.ranges.get_mut(rows)?, slot);
                *self.sms.get_mut(usize::from(sm.0))?.list_len.get_mut(list)? -= 1;
            }
        }
        let shares = shares(holder.pool, self.device.schedulers, holder.warps);
        let row = self.sms.get_mut(usize::from(sm.0))?;
        let mut counters = row.counters.iter_mut();
        for account in &self.layout.counted {
            for (charges, held) in account.charges(shares).zip(&mut counters) {
                *held -= account.of(need) * charges;
            }
        }
        self.spread_globals(sm);
        Some(())
    }

    /// Copies `sm`'s counts of the device's own resources to the other SMs.
    #[inline]
    fn spread_globals(&mut self, sm: SmId) -> Option<()> {
        let counters = self.row(sm).filter(|_| self.layout.has_global)?.counters;
        let mut index = 0;
        for account in &self.layout.counted {
            if account.scope == Scope::Device {
                for row in self.sms.get_mut(..self.device.sms.into())? {
                    *row.counters.get_mut(index)? = *counters.get(index)?;
                }
            }
            index += usize::from(account.pools);
        }
        Some(())
    }
}

#[cold]
fn over_commit(account: &Account, wanted: u32, free: u32) -> Violation {
    let (limit, present) = (Limit::Resource(account.resource), free * account.unit);
    let wanted = u64::from(wanted) * u64::from(account.unit);
    Rule::OverCommit.with(Detail::Short(Misfit { limit, wanted, present }))
}
