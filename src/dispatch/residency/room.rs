//! How many blocks an SM could take, and where the next would go.

use super::{Charge, Residency, SmRow, ranges};
use crate::device::{Fit, Scope, SlotChoice};
use crate::{Capacity, Footprint, Placement, Resource, SlotId, SmId, bits, pools};

impl<C: Capacity> Residency<C> {
    /// The further whole blocks of `kernel` that `sm` could take.
    #[inline]
    pub fn room(&self, sm: SmId, kernel: u16) -> Option<u8> {
        let (row, footprint) = (self.enabled_row(sm)?, self.footprint(kernel)?);
        if row.tpc_blocks == 0 && !self.layout.has_global {
            return Some(footprint.occupancy);
        }
        self.room_for(sm, kernel, &Charge::whole(footprint))
    }

    /// The same, for blocks that are charged so. It may be `None` in place of 0.
    pub(super) fn room_for(&self, sm: SmId, kernel: u16, charge: &Charge) -> Option<u8> {
        let (device, row, footprint) = (&self.device, self.row(sm)?, charge.footprint);
        let carveout = row.carveout_for(footprint);
        let mut blocks = u32::from(device.block_slots) - row.taken.count_ones();
        blocks += u32::from(charge.vacancy.is_some());
        let mut warps = u32::from(device.warp_slots - row.warps);
        let is_full = blocks == 0 || warps < footprint.warps.into();
        if is_full || carveout < footprint.carveout || self.is_excluded(sm, kernel) {
            return None;
        }
        let mut counters = row.counters.iter();
        for account in &self.layout.counted {
            let (need, capacity) = (account.of(&charge.need), account.capacity(carveout));
            for (pool, &held) in (0..account.pools).zip(&mut counters) {
                let Some(fits) = capacity.saturating_sub(held).checked_div(need) else { continue };
                if account.scope != Scope::Scheduler {
                    blocks = blocks.min(fits);
                } else if fits < warps {
                    let turn = pools::turn(pool, row.next_pool, account.pools);
                    warps = warps.min(fits * u32::from(account.pools) + u32::from(turn));
                }
            }
        }
        blocks = blocks.min(warps.checked_div(footprint.warps.into())?);
        for (list, account, need) in self.ranged(&charge.need) {
            blocks = self.list(sm, list, account).room(need, account.capacity(carveout), blocks)?;
        }
        Some(blocks as u8)
    }

    /// Fills in the slot, addresses and carve-out that the device's rules give a block, whose SM
    /// and partner are set. It stops at the first that the SM lacks, so `check` will name that one.
    #[inline]
    pub fn allot(&self, kernel: u16, placement: &mut Placement) -> Option<()> {
        let sm = placement.block.sm;
        let row = self.enabled_row(sm)?;
        let Charge { footprint, need, vacancy } =
            self.charge(kernel, sm, placement.partner).ok()?;
        placement.warps = footprint.warps;
        let passed = match self.device.block_slot {
            SlotChoice::Lowest => 0,
            SlotChoice::Rotate => bits::below(row.next_slot),
        };
        let slot = vacancy.or(bits::rotate(self.free_slots(row), passed))?;
        let carveout = row.carveout_for(footprint);
        placement.block.slot = SlotId(slot);
        placement.carveout = carveout * self.layout.shared_unit;
        for (list, account, need) in self.ranged(&need) {
            let (fit, top) = (self.device.fit, account.capacity(carveout));
            let hint = match fit {
                Fit::Slot => need.saturating_mul(slot.into()),
                _ => *row.ring.get(list)?,
            };
            let start = self.list(sm, list, account).fit(fit, need, top, hint)?;
            placement.base[account.resource] = start * account.unit;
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
        for (list, account) in self.layout.ranged.iter().enumerate() {
            let start = ranges::start_of(self.ranges.get(self.list_rows(sm, list))?, slot);
            placement.base[account.resource] = start * account.unit;
        }
        placement.warps = self.footprint(kernel)?.warps;
        placement.carveout = self.row(sm)?.carveout * self.layout.shared_unit;
        placement.partner = self.joined(sm, slot);
        Some(())
    }

    /// Where a slot's range of a resource starts; 0 if it has none.
    pub(super) fn base(&self, sm: SmId, slot: u8, resource: Resource) -> u32 {
        let mut lists = self.layout.ranged.iter().enumerate();
        lists.find(|(_, account)| account.resource == resource).map_or(0, |(list, account)| {
            ranges::start_of(self.list(sm, list, account).ranges, slot) * account.unit
        })
    }
}

impl SmRow {
    /// The carve-out that the SM offers a kernel.
    #[inline]
    fn carveout_for(&self, footprint: &Footprint) -> u32 {
        if self.tpc_blocks == 0 { footprint.carveout } else { self.carveout }
    }
}
