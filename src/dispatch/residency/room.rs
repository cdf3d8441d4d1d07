//! How many blocks an SM could take, and where the next would go.

use super::pairs::Charge;
use super::{Ledger, Residency, Span, carveout_for, needs, ranges};
use crate::device::{Fit, SlotChoice};
use crate::{Capacity, Footprint, Placement, Resource, SlotId, SmId, bits, pools};

impl<C: Capacity> Residency<C> {
    /// The further whole blocks of `kernel` that `sm` could take.
    #[inline]
    pub fn room(&self, sm: SmId, kernel: u16) -> Option<u8> {
        let footprint = self.footprint(kernel)?;
        if self.blocks == 0 {
            return self.row(sm).map(|_| footprint.occupancy);
        }
        self.room_for(sm, kernel, footprint, false)
    }

    #[inline]
    pub(super) fn room_for(
        &self,
        sm: SmId,
        kernel: u16,
        footprint: &Footprint,
        has_vacancy: bool,
    ) -> Option<u8> {
        let row = self.row(sm)?;
        let carveout = carveout_for(row, footprint);
        let slots = self.device.block_slots - row.taken.count_ones() as u8 + u8::from(has_vacancy);
        let by_warps = (self.device.warp_slots - row.warps).checked_div(footprint.warps)?;
        let mut room = u32::from(slots.min(by_warps));
        if room == 0 || carveout < footprint.carveout || self.is_excluded(sm, kernel) {
            return Some(0);
        }
        for (resource, need) in needs(footprint) {
            let account = self.accounts[resource];
            let capacity = self.capacity(resource, carveout);
            let mut free =
                self.counters(row, account).iter().map(|&held| capacity.saturating_sub(held));
            room = room.min(match account.ledger {
                Ledger::Counted => free.next()? / need,
                Ledger::Global => capacity.saturating_sub(self.global[resource]) / need,
                Ledger::Pooled => pools::room(free, row.next_pool, self.device.schedulers, need)?
                    .checked_div(footprint.warps.into())?,
                Ledger::Ranged => {
                    let holes = self.holes(sm, resource, capacity).map(Span::len);
                    let mut fits = 0;
                    for len in holes {
                        fits += if len < need.get() { 0 } else { len / need };
                        if fits >= room {
                            break;
                        }
                    }
                    fits
                }
            });
        }
        Some(room as u8)
    }

    /// Fills in the slot, addresses and carve-out that the device's rules give a block, whose SM
    /// and partner are set. It stops at the first that the SM lacks, so `check` will name that one.
    #[inline]
    pub fn allot(&self, kernel: u16, placement: &mut Placement) -> Option<()> {
        let sm = placement.block.sm;
        let row = self.row(sm)?;
        let Charge { footprint, vacancy } = self.charge(kernel, sm, placement.partner).ok()?;
        placement.warps = footprint.warps;
        let passed = match self.device.block_slot {
            SlotChoice::Lowest => 0,
            SlotChoice::Rotate => bits::below(row.next_slot),
        };
        let free_slots = bits::below(self.device.block_slots) & !row.taken;
        let slot = vacancy.or(bits::rotate(free_slots, passed))?;
        let carveout = carveout_for(row, &footprint);
        placement.block.slot = SlotId(slot);
        placement.carveout = carveout * self.accounts[Resource::Shared].unit;
        for (resource, need) in self.ranged_needs(&footprint) {
            let account = self.accounts[resource];
            let hint = match self.device.fit {
                Fit::Slot => need.saturating_mul(slot.into()),
                _ => *row.ring.get(usize::from(account.index))?,
            };
            let holes = self.holes(sm, resource, self.capacity(resource, carveout));
            placement.base[resource] =
                ranges::fit(self.device.fit, holes, need, hint)? * account.unit;
        }
        if let Some(resource) = vacancy.and(self.split()) {
            placement.base[resource] = self.base(sm, slot, resource);
        }
        Some(())
    }

    /// Fills in what a resident block was given.
    #[inline]
    pub fn recall(&self, kernel: u16, placement: &mut Placement) -> Option<()> {
        let (sm, slot) = (placement.block.sm, placement.block.slot.0);
        let footprint = self.footprint(kernel)?;
        for (resource, _) in self.ranged_needs(footprint) {
            placement.base[resource] = self.base(sm, slot, resource);
        }
        placement.warps = footprint.warps;
        placement.carveout = self.row(sm)?.carveout * self.accounts[Resource::Shared].unit;
        placement.partner = self.joined(sm, slot);
        Some(())
    }

    /// Where a slot's range of a resource starts; 0 if it has none.
    #[inline]
    pub(super) fn base(&self, sm: SmId, slot: u8, resource: Resource) -> u32 {
        let account = self.accounts[resource];
        let range = self.list(sm, resource).iter().find(|range| range.slot() == slot);
        range
            .filter(|_| account.ledger == Ledger::Ranged)
            .map_or(0, |range| range.start() * account.unit)
    }

    #[inline]
    fn ranged_needs(&self, footprint: &Footprint) -> impl Iterator<Item = (Resource, u32)> {
        needs(footprint)
            .filter(|&(resource, _)| self.accounts[resource].ledger == Ledger::Ranged)
            .map(|(resource, need)| (resource, need.get()))
    }
}
