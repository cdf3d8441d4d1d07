//! What each SM holds: block slots, warps, counters and ranges.

mod commit;
mod layout;
mod pairs;
mod ranges;
mod room;

use core::ops::Range;

use self::layout::{Account, Accounts, Ledger};
use self::pairs::Pairs;
use self::ranges::{RangeStart, Span};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::device::{MAX_COUNTERS, MAX_RANGED};
use crate::{Capacity, Device, Footprint, PerResource, Resource, SlotId, SmId};

#[derive(Clone, Debug, PartialEq, Eq)]
struct SmRow {
    /// The block slots in use, vacancies included.
    taken: u64,
    /// Granules in use.
    counters: [u32; MAX_COUNTERS],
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

/// Kernels are named by their slot here. Lookups of rows that cannot be missing still return
/// `None`, which is how this code stays free of panics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Residency<C: Capacity> {
    pub device: Device,
    accounts: Accounts,
    lists_per_sm: u8,
    pub footprints: C::PerKernel<Footprint>,
    /// Granules in use of the resources that the whole device shares.
    global: PerResource<u32>,
    blocks: u16,
    sms: C::PerSm<SmRow>,
    holders: C::PerBlock<Holder>,
    ranges: C::PerRange<RangeStart>,
    pairs: C::IfPairs<Pairs<C>>,
}

impl<C: Capacity> Residency<C> {
    pub const EMPTY: Self = Self {
        device: Device::EMPTY,
        accounts: layout::NO_ACCOUNTS,
        lists_per_sm: 0,
        footprints: Row::EMPTY,
        global: PerResource::splat(0),
        blocks: 0,
        sms: Row::EMPTY,
        holders: Row::EMPTY,
        ranges: Row::EMPTY,
        pairs: Row::EMPTY,
    };

    pub fn configure(&mut self, device: &Device) {
        self.device.clone_from(device);
        self.accounts = layout::accounts(device);
        self.lists_per_sm = device.ranged_resources() as u8;
    }

    pub fn clear(&mut self) {
        self.sms.iter_mut().take(self.device.sms.into()).for_each(|sm| *sm = SmRow::EMPTY);
        self.pairs.iter_mut().for_each(Pairs::clear);
        (self.global, self.blocks) = (PerResource::splat(0), 0);
    }

    /// The blocks on the whole device.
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
    pub fn tpc(&self, sm: SmId) -> Range<u16> {
        let width = self.device.sms_per_tpc.max(1);
        let first = sm.0 - sm.0 % width;
        first..first.saturating_add(width).min(self.device.sms)
    }

    pub fn is_tpc_idle(&self, sm: SmId) -> bool {
        self.row(sm).is_some_and(|row| row.tpc_blocks == 0)
    }

    /// Whether a block on one SM can change the room on all the others.
    pub fn has_global(&self) -> bool {
        Resource::ALL.iter().any(|&resource| self.accounts[resource].ledger == Ledger::Global)
    }

    /// How much of a resource is in use on `sm`, or on the device if that is its scope.
    pub fn held(&self, sm: SmId, resource: Resource) -> u32 {
        let account = self.accounts[resource];
        let Some(row) = self.sms.get(usize::from(sm.0)).filter(|_| sm.0 < self.device.sms) else {
            return 0;
        };
        let granules = match account.ledger {
            _ if account.capacity == 0 => 0,
            Ledger::Counted | Ledger::Pooled => self.counters(row, account).iter().sum(),
            Ledger::Ranged => self.spans(sm, resource).map(|(span, _)| span.len()).sum(),
            Ledger::Global => self.global[resource],
        };
        granules * account.unit
    }

    #[inline]
    fn row(&self, sm: SmId) -> Option<&SmRow> {
        let exists = sm.0 < self.device.sms && !self.device.disabled_sms.contains(sm);
        self.sms.get(usize::from(sm.0)).filter(|_| exists)
    }

    #[inline]
    fn counters<'a>(&self, row: &'a SmRow, account: Account) -> &'a [u32] {
        row.counters.get(counter_rows(&self.device, account)).unwrap_or_default()
    }

    /// The rows of `ranges` that hold one of an SM's lists, and `spare` more.
    #[inline]
    fn list_rows(&self, sm: SmId, account: Account, spare: usize) -> Range<usize> {
        let list = usize::from(account.index);
        let len = self.sms.get(usize::from(sm.0)).and_then(|row| row.list_len.get(list));
        let lists_before = usize::from(sm.0) * usize::from(self.lists_per_sm) + list;
        let first = lists_before * usize::from(self.device.block_slots);
        first..first + len.map_or(0, |&len| usize::from(len)) + spare
    }

    #[inline]
    fn list(&self, sm: SmId, resource: Resource) -> &[RangeStart] {
        self.ranges.get(self.list_rows(sm, self.accounts[resource], 0)).unwrap_or_default()
    }

    /// An SM's live ranges of a resource, ascending, each with its block's slot.
    #[inline]
    fn spans(&self, sm: SmId, resource: Resource) -> impl Iterator<Item = (Span, u8)> {
        let holders = self.holders.get(self.block_row(sm, 0)..).unwrap_or_default();
        let is_split = self.split() == Some(resource);
        self.list(sm, resource).iter().map(move |range| {
            let (start, slot) = (range.start(), range.slot());
            let footprint = holders.get(usize::from(slot)).and_then(|h| self.footprint(h.kernel));
            let len = match footprint {
                Some(footprint) if is_split && self.is_private(sm, slot) => footprint.private,
                Some(footprint) => {
                    footprint.need.to_array().get(resource as usize).map_or(0, |&need| need)
                }
                None => 0,
            };
            (Span { start, end: start + len }, slot)
        })
    }

    #[inline]
    fn holes(&self, sm: SmId, resource: Resource, end: u32) -> impl Iterator<Item = Span> {
        ranges::holes(self.spans(sm, resource).map(|(span, _)| span), end)
    }

    /// The granules that a resource has under a carve-out.
    #[inline]
    fn capacity(&self, resource: Resource, carveout: u32) -> u32 {
        let account = self.accounts[resource];
        if resource == Resource::Shared { carveout.min(account.capacity) } else { account.capacity }
    }

    /// Whether another kernel keeps `kernel` off an SM.
    #[inline]
    fn is_excluded(&self, sm: SmId, kernel: u16) -> bool {
        let any = || self.holder(sm, SlotId(bits::lowest(self.taken(sm))?));
        !self.device.share_sms && any().is_some_and(|holder| holder.kernel != kernel)
    }
}

/// The resources that a block needs any of.
#[inline]
fn needs(footprint: &Footprint) -> impl Iterator<Item = (Resource, core::num::NonZeroU32)> {
    let need = footprint.need.to_array();
    let needed = need.iter().rev().fold(0, |set, &need| set << 1 | u64::from(need > 0));
    bits::members(needed).filter_map(move |index| {
        let index = usize::from(index);
        Some((*Resource::ALL.get(index)?, (*need.get(index)?).try_into().ok()?))
    })
}

#[inline]
fn counter_rows(device: &Device, account: Account) -> Range<usize> {
    let width = if account.ledger == Ledger::Pooled { device.schedulers } else { 1 };
    usize::from(account.index)..usize::from(account.index) + usize::from(width)
}

/// The carve-out that an SM offers a kernel.
#[inline]
fn carveout_for(row: &SmRow, footprint: &Footprint) -> u32 {
    if row.tpc_blocks == 0 { footprint.carveout } else { row.carveout }
}
