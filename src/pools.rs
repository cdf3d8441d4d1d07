//! Warps take the pools of a resource in rotation, and the rotation carries on across blocks.

use core::num::NonZeroU32;

/// How many warps come before the first of `pool`, when the rotation starts at `first`.
#[inline]
pub(crate) fn turn(pool: u8, first: u8, pools: u8) -> u8 {
    let turn = pool.wrapping_sub(first);
    if pool < first { turn.wrapping_add(pools) } else { turn }
}

/// Some warps, dealt out to the pools.
#[derive(Clone, Copy)]
pub(crate) struct Deal {
    each: u32,
    /// The pools that get one more.
    extra: u32,
}

impl Deal {
    /// The rotation starts at `first`.
    #[inline]
    pub fn new(first: u8, pools: u8, warps: u8) -> Self {
        let (each, extra) = (warps / pools.max(1), warps % pools.max(1));
        let unwrapped = (1u32.wrapping_shl(extra.into()) - 1).wrapping_shl(first.into());
        Self { each: each.into(), extra: unwrapped | unwrapped.wrapping_shr(pools.into()) }
    }

    /// How many of them `pool` takes.
    #[inline]
    pub fn share(self, pool: u8) -> u32 {
        self.each + (self.extra.wrapping_shr(pool.into()) & 1)
    }
}

/// For each pool, how many of `warps` it takes, when the rotation starts at `first`.
pub(crate) fn shares(first: u8, pools: u8, warps: u8) -> impl Iterator<Item = u32> {
    let deal = Deal::new(first, pools, warps);
    (0..pools).map(move |pool| deal.share(pool))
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
