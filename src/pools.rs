//! Warps take the pools of a resource in rotation, and the rotation carries on across blocks.

use core::num::NonZeroU32;

/// For each pool, how many warps come before its first, when the rotation starts at `first`.
#[inline]
fn turns(first: u8, pools: u8) -> impl Iterator<Item = u8> {
    (0..pools).map(move |pool| {
        let turn = pool.wrapping_sub(first);
        if pool < first { turn.wrapping_add(pools) } else { turn }
    })
}

/// For each pool, how many of `warps` it takes, when the rotation starts at `first`.
#[inline]
pub(crate) fn shares(first: u8, pools: u8, warps: u8) -> impl Iterator<Item = u32> {
    let (each, extra) = (warps / pools.max(1), warps % pools.max(1));
    turns(first, pools).map(move |turn| u32::from(each) + u32::from(turn < extra))
}

/// The warps that fit before the rotation meets a pool with less than `need` free.
#[inline]
pub(crate) fn room(
    free: impl Iterator<Item = u32>,
    first: u8,
    pools: u8,
    need: NonZeroU32,
) -> Option<u32> {
    let until_full = |(turn, free): (u8, u32)| {
        (free / need).saturating_mul(pools.into()).saturating_add(turn.into())
    };
    turns(first, pools).zip(free).map(until_full).min()
}
