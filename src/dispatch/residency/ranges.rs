//! Address ranges within one resource of one SM, in granules.

use crate::capacity::Row;
use crate::device::Fit;

/// Where a block's range starts. Its length is in its kernel's footprint, which keeps this to one
/// word and a full GPU's tables within a microcontroller's RAM. Ordered by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RangeStart(u32);

impl Row for RangeStart {
    const EMPTY: Self = Self(0);
}

impl RangeStart {
    pub fn new(start: u32, slot: u8) -> Self {
        Self(start << 6 | u32::from(slot))
    }

    pub fn start(self) -> u32 {
        self.0 >> 6
    }

    pub fn slot(self) -> u8 {
        (self.0 % 64) as u8
    }
}

/// A run of granules, free or held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn len(self) -> u32 {
        self.end.saturating_sub(self.start)
    }
}

/// The gaps below `end` around the ascending ranges that are `held`; some may be empty.
#[inline]
pub(super) fn holes(held: impl Iterator<Item = Span>, end: u32) -> impl Iterator<Item = Span> {
    let mut free_from = 0;
    held.chain([Span { start: end, end }]).map(move |range| Span {
        start: core::mem::replace(&mut free_from, range.end),
        end: range.start,
    })
}

/// Where `need` granules go. `hint` is the address that `ring` and `slot` aim for.
#[inline]
pub(super) fn fit(
    fit: Fit,
    holes: impl Iterator<Item = Span>,
    need: u32,
    hint: u32,
) -> Option<u32> {
    let mut holes = holes.filter(|hole| hole.len() >= need);
    let first = holes.next()?;
    let mut holes = [first].into_iter().chain(holes);
    let start = match fit {
        Fit::First | Fit::Any => None,
        Fit::Best => holes.min_by_key(|hole| hole.len()).map(|hole| hole.start),
        Fit::Largest => holes.min_by_key(|hole| !hole.len()).map(|hole| hole.start),
        Fit::Ring | Fit::Slot => holes
            .find(|hole| hint <= hole.end - need)
            .map(|hole| hole.start.max(hint))
            .filter(|&start| fit == Fit::Ring || start == hint),
    };
    Some(start.unwrap_or(first.start))
}

/// Puts `range` in order among `ranges`, whose last item is spare.
pub(super) fn insert(ranges: &mut [RangeStart], range: RangeStart) {
    let Some((mut spare, held)) = ranges.split_last_mut() else { return };
    for later in held.iter_mut().rev().take_while(|later| **later > range) {
        *spare = *later;
        spare = later;
    }
    *spare = range;
}

/// Takes out the range of the block in `slot`, which leaves the last item spare.
pub(super) fn remove(ranges: &mut [RangeStart], slot: u8) {
    let mut rest = ranges.iter_mut().skip_while(|range| range.slot() != slot);
    let Some(mut gap) = rest.next() else { return };
    for later in rest {
        *gap = *later;
        gap = later;
    }
}
