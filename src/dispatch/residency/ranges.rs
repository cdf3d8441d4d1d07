//! Address ranges within one resource of one SM, in granules.

use core::hint::select_unpredictable;

use super::Holder;
use crate::bits::bit;
use crate::capacity::Row;
use crate::device::Fit;
use crate::{Footprint, Resource};

/// Where a block's range starts. Its length is in its kernel's footprint, which keeps this to one
/// word and a full GPU's tables within a microcontroller's RAM. Ordered by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RangeStart(u32);

impl Row for RangeStart {
    const EMPTY: Self = Self(0);
}

impl RangeStart {
    #[inline]
    pub fn new(start: u32, slot: u8) -> Self {
        Self(start << 6 | u32::from(slot))
    }

    #[inline]
    pub fn start(self) -> u32 {
        self.0 >> 6
    }

    #[inline]
    pub fn slot(self) -> u8 {
        (self.0 % 64) as u8
    }
}

/// An SM's live ranges of one resource, with what it takes to find where each ends.
pub(super) struct List<'a> {
    /// Ascending.
    pub ranges: &'a [RangeStart],
    pub resource: Resource,
    /// From the SM's block slot 0 on.
    pub holders: &'a [Holder],
    pub footprints: &'a [Footprint],
    /// The block slots whose range is only a partner's private part.
    pub private: u64,
}

impl List<'_> {
    #[inline]
    pub fn end(&self, range: RangeStart) -> u32 {
        let holder = self.holders.get(usize::from(range.slot()));
        let footprint = holder.and_then(|holder| self.footprints.get(usize::from(holder.kernel)));
        let Some(footprint) = footprint else { return range.start() };
        let is_private = self.private & bit(range.slot()) != 0;
        range.start() + if is_private { footprint.private } else { footprint.need[self.resource] }
    }

    /// The last range that starts below `address`.
    #[inline]
    pub fn last_below(&self, address: u32) -> Option<RangeStart> {
        self.ranges.iter().rev().find(|range| range.start() < address).copied()
    }

    /// How many ranges of `need` the holes below `top` hold; the count stops at `enough`.
    #[inline]
    pub fn room(&self, need: u32, mut top: u32, enough: u32) -> Option<u32> {
        let mut room = 0;
        // From the top, where the largest hole mostly is.
        for &range in self.ranges.iter().rev() {
            room += top.saturating_sub(self.end(range)).checked_div(need)?;
            if room >= enough {
                return Some(enough);
            }
            top = range.start();
        }
        Some(enough.min(room + top.checked_div(need)?))
    }

    /// Where `need` granules go, below `top`. `hint` is the address that `ring` and `slot` aim for.
    #[inline]
    pub fn fit(&self, fit: Fit, need: u32, top: u32, hint: u32) -> Option<u32> {
        let (mut ranges, mut start, mut best) = (self.ranges.iter(), 0, None);
        loop {
            let above = ranges.next();
            let end = above.map_or(top, |range| range.start());
            if let Some(spare) = end.saturating_sub(start).checked_sub(need) {
                let cost = match fit {
                    Fit::First | Fit::Any => return Some(start),
                    Fit::Ring if hint <= start + spare => return Some(start.max(hint)),
                    Fit::Slot if (start..=start + spare).contains(&hint) => return Some(hint),
                    Fit::Ring | Fit::Slot => 0,
                    Fit::Best => spare,
                    Fit::Largest => !spare,
                };
                if best.is_none_or(|(least, _)| cost < least) {
                    best = Some((cost, start));
                }
            }
            let Some(&above) = above else { return best.map(|(_, start)| start) };
            start = self.end(above);
        }
    }
}

// These pass over the whole list, which costs less than the mispredicted branch that would stop them.

/// Where the range of the block in `slot` starts; 0 if it has none.
#[inline]
pub(super) fn start_of(ranges: &[RangeStart], slot: u8) -> u32 {
    let keep =
        |found, &range: &RangeStart| select_unpredictable(range.slot() == slot, range, found);
    ranges.iter().fold(RangeStart::EMPTY, keep).start()
}

/// Puts `range` in order among `ranges`, whose last item is spare.
#[inline]
pub(super) fn insert(ranges: &mut [RangeStart], RangeStart(mut carried): RangeStart) {
    let Some((spare, held)) = ranges.split_last_mut() else { return };
    for RangeStart(range) in held {
        (*range, carried) = (carried.min(*range), carried.max(*range));
    }
    *spare = RangeStart(carried);
}

/// Takes out the range of the block in `slot`, which leaves the last item spare.
#[inline]
pub(super) fn remove(ranges: &mut [RangeStart], slot: u8) {
    let Some((&mut mut carried, held)) = ranges.split_last_mut() else { return };
    for range in held.iter_mut().rev() {
        let is_found = carried.slot() == slot;
        (*range, carried) = (
            select_unpredictable(is_found, *range, carried),
            select_unpredictable(is_found, carried, *range),
        );
    }
}
