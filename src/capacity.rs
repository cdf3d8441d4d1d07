//! Compile-time table sizes. A run-time [`Device`] has to fit under them.

use core::fmt::Debug;
use core::ops::{Deref, DerefMut};

use crate::{ConfigError, Device};

/// The table sizes of a build. [`Fixed`] is the one implementation.
pub trait Capacity: Clone + Debug + Eq {
    /// A row for each SM.
    type PerSm<T: Row>: Rows<T>;
    /// A row for each block slot of the device.
    type PerBlock<T: Row>: Rows<T>;
    /// A row for each block slot of the device and each ranged resource.
    type PerRange<T: Row>: Rows<T>;
    /// A row for each kernel slot.
    type PerKernel<T: Row>: Rows<T>;
    /// A row for each warp slot of one SM.
    type PerWarpSlot<T: Row>: Rows<T>;
    /// A row for each block slot of one SM.
    type PerBlockSlot<T: Row>: Rows<T>;
    /// A row for each tenant. Without any, caps, quotas and preemption compile to nothing.
    type PerTenant<T: Row>: Rows<T>;
    /// One row if blocks can pair up. Without it, pairs and locks compile to nothing.
    type IfPairs<T: Row>: Rows<T>;

    /// Checks that `device` makes sense and fits these tables.
    fn check(device: &Device) -> Result<(), ConfigError>;
}

/// Table sizes. `BLOCKS` and `RANGES` count over the device; `WARP_SLOTS` and `BLOCK_SLOTS`
/// are per SM, up to 64. `PAIRS` is 1 for resource sharing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fixed<
    const SMS: usize,
    const BLOCKS: usize,
    const RANGES: usize,
    const KERNELS: usize,
    const WARP_SLOTS: usize,
    const BLOCK_SLOTS: usize,
    const TENANTS: usize = 0,
    const PAIRS: usize = 0,
>;

/// Room for any real GPU. A [`Gpu`](crate::Gpu) of this size belongs in a `Box`.
pub type Host = Fixed<256, 8192, 8192, 256, 64, 64, 4, 1>;

/// Just the room for the `h100` preset.
pub type H100 = Fixed<132, { 132 * 32 }, { 132 * 32 }, 192, 64, 32>;

/// Just the room for the `fpga` preset.
pub type Small = Fixed<4, 16, 16, 8, 16, 4>;

impl<
    const SMS: usize,
    const BLOCKS: usize,
    const RANGES: usize,
    const KERNELS: usize,
    const WARP_SLOTS: usize,
    const BLOCK_SLOTS: usize,
    const TENANTS: usize,
    const PAIRS: usize,
> Capacity for Fixed<SMS, BLOCKS, RANGES, KERNELS, WARP_SLOTS, BLOCK_SLOTS, TENANTS, PAIRS>
{
    type PerSm<T: Row> = Array<T, SMS>;
    type PerBlock<T: Row> = Array<T, BLOCKS>;
    type PerRange<T: Row> = Array<T, RANGES>;
    type PerKernel<T: Row> = Array<T, KERNELS>;
    type PerWarpSlot<T: Row> = Array<T, WARP_SLOTS>;
    type PerBlockSlot<T: Row> = Array<T, BLOCK_SLOTS>;
    type PerTenant<T: Row> = Array<T, TENANTS>;
    type IfPairs<T: Row> = Array<T, PAIRS>;

    fn check(device: &Device) -> Result<(), ConfigError> {
        device.validate()?;
        let blocks = u32::from(device.sms) * u32::from(device.block_slots);
        [
            ("sms", device.sms.into(), SMS),
            ("warp_slots", device.warp_slots.into(), WARP_SLOTS),
            ("block_slots", device.block_slots.into(), BLOCK_SLOTS),
            ("kernel_slots", device.kernel_slots.into(), KERNELS),
            ("tenants", device.tenants.into(), TENANTS),
            ("sharing", device.sharing.resource().is_some().into(), PAIRS),
            ("sms x block_slots", blocks, BLOCKS),
            ("sms x block_slots x ranged resources", blocks * device.ranged_resources(), RANGES),
        ]
        .into_iter()
        .try_for_each(|(key, rows, size)| ConfigError::check_range(key, rows, 0..=size as u32))
    }
}

/// What a table holds.
pub trait Row: Clone + Debug + Eq {
    /// An unused row. It is all zeros, so that a model in a `static` takes no flash.
    const EMPTY: Self;
}

/// A table, which logic sees as a slice.
pub trait Rows<T>: Row + DerefMut<Target = [T]> {}

/// The storage behind a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array<T, const N: usize>([T; N]);

impl<T: Row, const N: usize> Rows<T> for Array<T, N> {}

impl<T: Row, const N: usize> Row for Array<T, N> {
    const EMPTY: Self = Self([const { T::EMPTY }; N]);
}

impl<T, const N: usize> Deref for Array<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for Array<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

macro_rules! zero_is_empty {
    ($($integer:ty),*) => { $(impl Row for $integer { const EMPTY: Self = 0; })* };
}
zero_is_empty!(u8, u16, u32, u64, i16);
