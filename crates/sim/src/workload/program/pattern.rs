//! The addresses of a program's memory instructions.

use super::Shape;
use crate::workload::coalesce::{Addresses, MAX_LANES, lanes};

/// The size of each global array.
pub const ARRAY_BYTES: u64 = 1 << 36;

/// A lane's address is `base + block * B + (offset + warp * W + iteration * S + lane * L) % within`.
/// The strides that are left out continue the next finer one without a gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub base: u64,
    pub offset: u64,
    pub width: u64,
    pub lane: u64,
    pub warp: Option<u64>,
    pub step: Option<u64>,
    pub block: Option<u64>,
    pub within: u64,
    /// How often a warp runs the instruction.
    pub iterations: u64,
    pub order: Order,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Regular,
    /// Each execution starts at a random place.
    Random,
    /// Each lane goes to a random place.
    Scatter,
}

/// One execution of an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub shape: Shape,
    pub block: u32,
    pub warp: u32,
    pub iteration: u64,
}

impl Pattern {
    /// The remainder, without dividing where that can be avoided.
    #[inline]
    fn wrap(&self, offset: u64) -> u64 {
        if self.within.is_power_of_two() {
            offset & (self.within - 1)
        } else {
            offset % self.within
        }
    }

    /// Shows `visit` the addresses of the `active` lanes in `mask`.
    #[inline(never)]
    pub fn addresses<T>(
        &self,
        at: &Place,
        (mask, active): (u64, u32),
        visit: impl FnOnce(Addresses) -> T,
    ) -> T {
        let span = self.lane * u64::from(at.shape.warp_size);
        let warp = self.warp.unwrap_or(span);
        let step = self.step.unwrap_or(warp * u64::from(at.shape.warps));
        let block = self
            .block
            .unwrap_or(step.max(warp * u64::from(at.shape.warps)).wrapping_mul(self.iterations));
        let base = self.base + block.wrapping_mul(at.block.into()) % ARRAY_BYTES;
        let draw =
            || [at.block.into(), at.warp.into(), at.iteration].into_iter().fold(self.seed, mix);
        let pick = |draw: u64, unit: u64| {
            ((u128::from(draw) * u128::from(self.within / unit)) >> 64) as u64 * unit
        };
        let start = match self.order {
            Order::Regular => {
                (warp * u64::from(at.warp)).wrapping_add(step.wrapping_mul(at.iteration))
            }
            Order::Random => pick(draw(), span.max(self.width)),
            Order::Scatter => 0,
        };
        let start = self.wrap(start.wrapping_add(self.offset));

        let first_lane = mask.trailing_zeros() % u64::BITS;
        let contiguous = mask >> first_lane == super::low_bits(active);
        if self.order != Order::Scatter && contiguous && start + span <= self.within {
            let first = base + start + self.lane * u64::from(first_lane);
            return visit(Addresses::Strided { first, stride: self.lane as i64, lanes: active });
        }
        let (mut list, draw) = ([0; MAX_LANES], draw());
        for (address, lane) in list.iter_mut().zip(lanes(mask)) {
            *address = base
                + match self.order {
                    Order::Scatter => pick(mix(draw, lane), self.width),
                    _ => self.wrap(start + lane * self.lane),
                };
        }
        visit(Addresses::Listed(&list[..active as usize]))
    }
}

/// Folds a value into a hash, with the SplitMix64 finaliser.
pub fn mix(hash: u64, value: u64) -> u64 {
    let mut bits = (hash ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
