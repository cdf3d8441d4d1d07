//! Sets of warp slots or block slots, as the bits of a machine word.

/// The set that holds only `index`; empty past 63.
#[inline]
pub fn bit(index: u8) -> u64 {
    1u64.checked_shl(index.into()).unwrap_or(0)
}

/// The indices below `count`.
#[inline]
pub fn below(count: u8) -> u64 {
    bit(count).wrapping_sub(1)
}

/// The lowest member.
#[inline]
pub fn lowest(set: u64) -> Option<u8> {
    (set != 0).then(|| set.trailing_zeros() as u8)
}

/// The members that are `preferred`, or else all of them.
#[inline]
pub fn prefer(set: u64, preferred: u64) -> u64 {
    core::hint::select_unpredictable(set & preferred == 0, set, set & preferred)
}

/// The lowest member outside `passed`, or else the lowest of all: one turn of a round robin.
#[inline]
pub fn rotate(set: u64, passed: u64) -> Option<u8> {
    lowest(prefer(set, !passed))
}

/// The members, ascending.
#[inline]
pub fn members(mut set: u64) -> impl Iterator<Item = u8> {
    core::iter::from_fn(move || {
        let index = lowest(set)?;
        set &= set - 1;
        Some(index)
    })
}
