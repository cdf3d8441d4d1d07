//! How many blocks an SM could take, and where the next would go.

use super::{Ledger, Residency, Span, carveout_for, needs, ranges, turns};
use crate::device::{Fit, SlotChoice};
use crate::{Capacity, Footprint, Placement, Resource, SlotId, SmId, bits};

impl<C: Capacity> Residency<C> {
    /// The further blocks of `kernel` that `sm` could take.
    #[inline]
    pub fn room(&self, sm: SmId, kernel: u16) -> Option<u8> {
        let (row, footprint) = (self.row(sm)?, self.footprint(kernel)?);
        if self.blocks == 0 {
            return Some(footprint.occupancy);
        }
        let carveout = carveout_for(row, footprint);
        let slots = self.device.block_slots - row.taken.count_ones() as u8;
        let by_warps = (self.device.warp_slots - row.warps).checked_div(footprint.warps)?;
        let mut room = u32::from(slots.min(by_warps));
        if room == 0 || carveout < footprint.carveout || self.is_excluded(sm, row, kernel) {
            return Some(0);
        }
        for (resource, need) in needs(footprint) {
            let account = self.accounts[resource];
            let capacity = self.capacity(resource, carveout);
            let fits = |held: u32| capacity.saturating_sub(held) / need;
            room = room.min(match account.ledger {
                Ledger::Counted => fits(*self.counters(row, account).first()?),
                Ledger::Global => fits(self.global[resource]),
                Ledger::Ranged => {
                    let holes = self.holes(sm, resource, capacity).map(Span::len);
                    holes.filter(|&len| len >= need.get()).map(|len| len / need).sum()
                }
                Ledger::Pooled => {
                    let pools = self.device.schedulers;
                    let turns = turns(row.next_pool, pools).zip(self.counters(row, account));
                    let warps = turns.map(|(turn, &held)| {
                        fits(held).saturating_mul(pools.into()).saturating_add(turn.into())
                    });
                    warps.min()?.checked_div(footprint.warps.into())?
                }
            });
        }
        Some(room as u8)
    }

    /// Fills in the slot, addresses and carve-out that the device's rules give a block on its SM.
    /// It stops at the first that the SM lacks, so `check` will name that one.
    #[inline]
    pub fn allot(&self, kernel: u16, placement: &mut Placement) -> Option<()> {
        let sm = placement.block.sm;
        let (row, footprint) = (self.row(sm)?, self.footprint(kernel)?);
        placement.warps = footprint.warps;
        let passed = match self.device.block_slot {
            SlotChoice::Lowest => 0,
            SlotChoice::Rotate => bits::below(row.next_slot),
        };
        let slot = bits::rotate(bits::below(self.device.block_slots) & !row.taken, passed)?;
        let carveout = carveout_for(row, footprint);
        placement.block.slot = SlotId(slot);
        placement.carveout = carveout * self.device.resources.shared.granule;
        for (resource, need) in self.ranged_needs(footprint) {
            let hint = match self.device.fit {
                Fit::Slot => need.saturating_mul(slot.into()),
                _ => *row.ring.get(usize::from(self.accounts[resource].index))?,
            };
            let holes = self.holes(sm, resource, self.capacity(resource, carveout));
            let start = ranges::fit(self.device.fit, holes, need, hint)?;
            placement.base[resource] = start * self.device.resources[resource].granule;
        }
        Some(())
    }

    /// Fills in what a resident block was given.
    #[inline]
    pub fn recall(&self, kernel: u16, placement: &mut Placement) -> Option<()> {
        let (sm, slot) = (placement.block.sm, placement.block.slot.0);
        let footprint = self.footprint(kernel)?;
        for (resource, _) in self.ranged_needs(footprint) {
            let range = self.list(sm, resource).iter().find(|range| range.slot() == slot)?;
            placement.base[resource] = range.start() * self.device.resources[resource].granule;
        }
        placement.warps = footprint.warps;
        placement.carveout = self.row(sm)?.carveout * self.device.resources.shared.granule;
        Some(())
    }

    #[inline]
    fn ranged_needs(&self, footprint: &Footprint) -> impl Iterator<Item = (Resource, u32)> {
        needs(footprint)
            .filter(|&(resource, _)| self.accounts[resource].ledger == Ledger::Ranged)
            .map(|(resource, need)| (resource, need.get()))
    }
}
