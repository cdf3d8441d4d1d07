//! What each SM holds: block slots, warps, counters and ranges.

mod commit;
mod layout;
mod pairs;
mod ranges;
mod room;

use core::ops::Range;

pub(super) use self::commit::Reservation;
use self::layout::{Account, Amounts, Layout};
use self::pairs::Pairs;
use self::ranges::{List, RangeStart};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::device::{MAX_COUNTERS, MAX_RANGED};
use crate::{Capacity, Device, Footprint, Resource, SlotId, SmId};

/// Granules in use, in the order of [`Layout::counted`].
type Counters = [u32; MAX_COUNTERS];

#[derive(Clone, Debug, PartialEq, Eq)]
struct SmRow {
    /// The block slots in use, vacancies included.
    taken: u64,
    counters: Counters,
    /// The end of the range last given from each list.
    ring: [u32; MAX_RANGED],
    list_len: [u8; MAX_RANGED],
    /// Granules of shared memory, while the TPC is busy.
    carveout: u32,
    /// The blocks on all SMs of its TPC.
    tpc_blocks: u16,
    warps: u8,
    next_pool: u8,
    next_slot: u8,
}

impl Row for SmRow {
    const EMPTY: Self = Self {
        taken: 0,
        counters: [0; _],
        ring: [0; _],
        list_len: [0; _],
        carveout: 0,
        tpc_blocks: 0,
        warps: 0,
        next_pool: 0,
        next_slot: 0,
    };
}

/// The block in a block slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Holder {
    pub index: u32,
    /// Its kernel's slot.
    pub kernel: u16,
    /// The pool of the first warp that it still holds.
    pool: u8,
    /// The warps that it still holds.
    warps: u8,
}

impl Row for Holder {
    const EMPTY: Self = Self { index: 0, kernel: 0, pool: 0, warps: 0 };
}

/// What a block is charged, and the vacancy that it fills, if any.
struct Charge<'a> {
    footprint: &'a Footprint,
    need: Amounts,
    vacancy: Option<u8>,
}

impl<'a> Charge<'a> {
    #[inline]
    fn whole(footprint: &'a Footprint) -> Self {
        Self { footprint, need: footprint.need.to_array(), vacancy: None }
    }
}

/// Kernels are named by their slot here. Lookups of rows that cannot be missing still return
/// `None`, which is how this code stays free of panics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Residency<C: Capacity> {
    pub device: Device,
    layout: Layout,
    pub footprints: C::PerKernel<Footprint>,
    blocks: u16,
    sms: C::PerSm<SmRow>,
    holders: C::PerBlock<Holder>,
    ranges: C::PerRange<RangeStart>,
    pairs: C::IfPairs<Pairs<C>>,
}

impl<C: Capacity> Residency<C> {
    pub const EMPTY: Self = Self {
        device: Device::EMPTY,
        layout: Layout::EMPTY,
        footprints: Row::EMPTY,
        blocks: 0,
        sms: Row::EMPTY,
        holders: Row::EMPTY,
        ranges: Row::EMPTY,
        pairs: Row::EMPTY,
    };

    /// Takes on a device, once it is [`clear`](Self::clear) of the last.
    pub fn configure(&mut self, device: &Device) {
        self.device.clone_from(device);
        self.layout.configure(device);
    }

    pub fn clear(&mut self) {
        self.sms.iter_mut().take(self.device.sms.into()).for_each(|sm| *sm = SmRow::EMPTY);
        if self.split().is_some() {
            self.pairs.iter_mut().for_each(Pairs::clear);
        }
        self.blocks = 0;
    }

    /// The blocks on the whole device.
    #[inline]
    pub fn blocks(&self) -> u16 {
        self.blocks
    }

    /// The block slots of `sm` that hold a block.
    #[inline]
    pub fn taken(&self, sm: SmId) -> u64 {
        self.row(sm).map_or(0, |row| row.taken & !self.vacancies(sm))
    }

    /// The warps that `sm` is charged for.
    pub fn warps(&self, sm: SmId) -> u8 {
        self.row(sm).map_or(0, |row| row.warps)
    }

    #[inline]
    pub fn holder(&self, sm: SmId, slot: SlotId) -> Option<&Holder> {
        self.holders.get(self.block_row(sm, slot.0)).filter(|_| self.taken(sm) & bit(slot.0) != 0)
    }

    /// Where a block slot is in a table with a row for each of the device's.
    #[inline]
    pub fn block_row(&self, sm: SmId, slot: u8) -> usize {
        usize::from(sm.0) * usize::from(self.device.block_slots) + usize::from(slot)
    }

    #[inline]
    pub fn footprint(&self, kernel: u16) -> Option<&Footprint> {
        self.footprints.get(usize::from(kernel))
    }

    /// The SMs that share a carve-out with `sm`.
    #[inline]
    pub fn tpc(&self, sm: SmId) -> Range<usize> {
        let width = self.device.sms_per_tpc.max(1);
        let first = usize::from(sm.0 - sm.0 % width);
        first..(first + usize::from(width)).min(self.device.sms.into())
    }

    #[inline]
    pub fn is_tpc_idle(&self, sm: SmId) -> bool {
        self.row(sm).is_some_and(|row| row.tpc_blocks == 0)
    }

    /// Whether a block on one SM can change the room on all the others.
    #[inline]
    pub fn has_global(&self) -> bool {
        self.layout.has_global
    }

    /// How much of a resource is in use on `sm`, or on the device if that is its scope.
    pub fn held(&self, sm: SmId, resource: Resource) -> u32 {
        let Some(row) = self.row(sm) else { return 0 };
        let counted = self.layout.counted.iter();
        let counted = counted.flat_map(|a| (0..a.pools).map(move |_| a)).zip(row.counters);
        let ranged = self.layout.ranged.iter().enumerate().map(|(list, account)| {
            let list = self.list(sm, list, account);
            (account, list.ranges.iter().map(|&range| list.end(range) - range.start()).sum())
        });
        let own = counted.chain(ranged).filter(|(account, _)| account.resource == resource);
        own.map(|(account, granules)| granules * account.unit).sum()
    }

    /// The row of an SM that is absent or disabled holds no block.
    #[inline]
    fn row(&self, sm: SmId) -> Option<&SmRow> {
        self.sms.get(usize::from(sm.0))
    }

    #[inline]
    fn enabled_row(&self, sm: SmId) -> Option<&SmRow> {
        self.row(sm).filter(|_| self.device.is_enabled(sm))
    }

    #[inline]
    fn free_slots(&self, row: &SmRow) -> u64 {
        bits::below(self.device.block_slots) & !row.taken
    }

    /// The lists that `need` takes a range of: each one's number, its account and the length.
    #[inline]
    fn ranged(&self, need: &Amounts) -> impl Iterator<Item = (usize, &Account, u32)> {
        let lists = self.layout.ranged.iter().enumerate();
        lists.map(|(list, account)| (list, account, account.of(need))).filter(|entry| entry.2 > 0)
    }

    /// The rows of `ranges` that hold one of an SM's lists.
    #[inline]
    fn list_rows(&self, sm: SmId, list: usize) -> Range<usize> {
        let len = self.row(sm).and_then(|row| row.list_len.get(list));
        let lists_before = usize::from(sm.0) * self.layout.ranged.len() + list;
        let first = lists_before * usize::from(self.device.block_slots);
        first..first + len.map_or(0, |&len| usize::from(len))
    }

    #[inline]
    fn list(&self, sm: SmId, list: usize, &Account { resource, .. }: &Account) -> List<'_> {
        List {
            ranges: self.ranges.get(self.list_rows(sm, list)).unwrap_or_default(),
            resource,
            holders: self.holders.get(self.block_row(sm, 0)..).unwrap_or_default(),
            footprints: &self.footprints,
            private: if self.split() == Some(resource) { self.private_slots(sm) } else { 0 },
        }
    }

    /// Whether another kernel keeps `kernel` off an SM.
    #[inline]
    fn is_excluded(&self, sm: SmId, kernel: u16) -> bool {
        let any = || self.holder(sm, SlotId(bits::lowest(self.taken(sm))?));
        !self.device.share_sms && any().is_some_and(|holder| holder.kernel != kernel)
    }
}
