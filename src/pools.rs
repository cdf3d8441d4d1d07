//! Warps take the pools of a resource in rotation, and the rotation carries on across blocks.

use core::num::NonZeroU32;

/// How many warps come before the first of `pool`, when the rotation starts at `first`.
#[inline]
pub(crate) fn turn(pool: u8, first: u8, pools: u8) -> u8 {
    let turn = pool.wrapping_sub(first);
    if pool < first { turn.wrapping_add(pools) } else { turn }
}

/// For each pool in turn, how many of some warps it takes.
#[derive(Clone, Copy)]
pub(crate) struct Shares {
    pools: u8,
    each: u8,
    /// The pools that take one more.
    extra: u32,
}

impl Shares {
    /// One pool, which takes one.
    pub const ONE: Self = Self { pools: 1, each: 1, extra: 0 };
}

impl Iterator for Shares {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        self.pools = self.pools.checked_sub(1)?;
        let share = u32::from(self.each) + (self.extra & 1);
        self.extra >>= 1;
        Some(share)
    }
}

/// The shares of `warps`, when the rotation starts at `first`.
#[inline]
pub(crate) fn shares(first: u8, pools: u8, warps: u8) -> Shares {
    let (each, extra) = (warps / pools.max(1), warps % pools.max(1));
    let unwrapped = (1u32.wrapping_shl(extra.into()) - 1).wrapping_shl(first.into());
    Shares { pools, each, extra: unwrapped | unwrapped.wrapping_shr(pools.into()) }
}

/// The warps that fit before the rotation meets a pool with less than `need` free.
pub(crate) fn room(
    free: impl Iterator<Item = u32>,
    first: u8,
    pools: u8,
    need: NonZeroU32,
) -> Option<u32> {
    let until_full = |(pool, free): (u8, u32)| {
        (free / need).saturating_mul(pools.into()).saturating_add(turn(pool, first, pools).into())
    };
    (0..pools).zip(free).map(until_full).min()
}
