//! In which order an SM's warp slots were filled.

use core::hint::select_unpredictable;

use crate::bits::{self, bit, prefer};

/// Each slot's rank, 63 for the youngest. Word k holds bit k of every rank, so that a search takes
/// six steps and no branch, however many slots are in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Ages([u64; 6]);

impl Ages {
    pub const EMPTY: Self = Self([0; _]);

    /// Makes `slot` the youngest, and moves those that were younger one rank down.
    #[inline]
    pub fn push(&mut self, slot: u8) {
        let (own, mut younger) = (bit(slot), 0);
        for &ranks in &self.0 {
            younger = select_unpredictable(ranks & own == 0, younger | ranks, younger & ranks);
        }
        let mut borrow = younger;
        for ranks in &mut self.0 {
            (*ranks, borrow) = (*ranks ^ borrow | own, borrow & !*ranks);
        }
    }

    #[inline]
    pub fn oldest(&self, set: u64) -> Option<u8> {
        bits::lowest(self.0.iter().rfold(set, |set, &ranks| prefer(set, !ranks)))
    }

    #[inline]
    pub fn youngest(&self, set: u64) -> Option<u8> {
        bits::lowest(self.0.iter().rfold(set, |set, &ranks| prefer(set, ranks)))
    }
}
