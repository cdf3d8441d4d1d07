//! What blocks take from an SM besides their slots.

use core::ops::{Index, IndexMut};

use super::variants::variants;

/// The resources that a device can have. The names are only labels: a [`ResourceSpec`] says how
/// each behaves.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Resource {
    /// Vector registers.
    Registers,
    /// Shared memory, in bytes. Carve-outs apply to this one.
    Shared,
    /// Barrier slots.
    Barriers,
    /// A second register file.
    ScalarRegisters,
    /// A data share that all SMs draw on.
    GlobalShared,
}

impl Resource {
    /// Every resource, in order.
    pub const ALL: [Self; 5] =
        [Self::Registers, Self::Shared, Self::Barriers, Self::ScalarRegisters, Self::GlobalShared];
}

/// One value for each [`Resource`]: a short array whose items also have names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields, default))]
#[cfg_attr(feature = "serde", serde(bound(deserialize = "T: serde::Deserialize<'de> + Default")))]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct PerResource<T> {
    /// For [`Resource::Registers`].
    pub registers: T,
    /// For [`Resource::Shared`].
    pub shared: T,
    /// For [`Resource::Barriers`].
    pub barriers: T,
    /// For [`Resource::ScalarRegisters`].
    pub scalar_registers: T,
    /// For [`Resource::GlobalShared`].
    pub global_shared: T,
}

impl<T: Copy> PerResource<T> {
    /// The same value for all.
    pub const fn splat(all: T) -> Self {
        Self {
            registers: all,
            shared: all,
            barriers: all,
            scalar_registers: all,
            global_shared: all,
        }
    }

    /// The values in the order of [`Resource::ALL`]. A loop indexes these more quickly.
    #[inline]
    pub fn to_array(&self) -> [T; Resource::ALL.len()] {
        [self.registers, self.shared, self.barriers, self.scalar_registers, self.global_shared]
    }

    /// Calls `value` for each resource, in order.
    #[inline]
    pub fn from_fn(value: impl FnMut(Resource) -> T) -> Self {
        let [registers, shared, barriers, scalar_registers, global_shared] =
            Resource::ALL.map(value);
        Self { registers, shared, barriers, scalar_registers, global_shared }
    }
}

impl<T> Index<Resource> for PerResource<T> {
    type Output = T;

    #[inline]
    fn index(&self, resource: Resource) -> &T {
        match resource {
            Resource::Registers => &self.registers,
            Resource::Shared => &self.shared,
            Resource::Barriers => &self.barriers,
            Resource::ScalarRegisters => &self.scalar_registers,
            Resource::GlobalShared => &self.global_shared,
        }
    }
}

impl<T> IndexMut<Resource> for PerResource<T> {
    #[inline]
    fn index_mut(&mut self, resource: Resource) -> &mut T {
        match resource {
            Resource::Registers => &mut self.registers,
            Resource::Shared => &mut self.shared,
            Resource::Barriers => &mut self.barriers,
            Resource::ScalarRegisters => &mut self.scalar_registers,
            Resource::GlobalShared => &mut self.global_shared,
        }
    }
}

variants! {
    /// Who owns a resource.
    Scope {
        /// Each SM has its own.
        Sm,
        /// An SM's is split evenly into one pool for each scheduler.
        Scheduler,
        /// All SMs draw on one.
        Device,
    }

    /// What a launch's request is counted per.
    Charge {
        /// Each block.
        Block,
        /// Each warp.
        Warp,
        /// Each thread of a whole warp.
        Thread,
        /// Each block that has more than one warp.
        MultiWarpBlock,
    }
}

/// How a device gives out one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields, default))]
pub struct ResourceSpec {
    /// How much an SM has or, with [`Scope::Device`], the device. With 0, requests are ignored.
    pub size: u32,
    /// Charges are rounded up to this.
    pub granule: u32,
    /// Who owns it.
    pub scope: Scope,
    /// What a request is counted per.
    pub per: Charge,
    /// Whether a block gets one contiguous range, or only an amount.
    pub ranged: bool,
    /// Added to each charge, before rounding.
    pub reserved: u32,
    /// The largest request; 0 for no limit.
    pub max_request: u32,
    /// The most that one block may take, its warps rounded up to 4; 0 for no limit.
    pub max_block: u32,
}

impl Default for ResourceSpec {
    fn default() -> Self {
        Self { granule: 1, ..Self::ABSENT }
    }
}

impl ResourceSpec {
    pub(crate) const ABSENT: Self = Self {
        size: 0,
        granule: 0,
        scope: Scope::Sm,
        per: Charge::Block,
        ranged: false,
        reserved: 0,
        max_request: 0,
        max_block: 0,
    };

    /// The whole granules in `amount`.
    pub(crate) fn granules(&self, amount: u32) -> u32 {
        amount.checked_div(self.granule).unwrap_or(0)
    }

    /// Whether each warp is charged, or the block once.
    pub fn is_per_warp(&self) -> bool {
        matches!(self.per, Charge::Warp | Charge::Thread)
    }

    /// The granules of one charge, in a block of `warps`.
    pub(crate) fn need(&self, request: u32, warp_size: u8, warps: u32) -> u64 {
        let lanes = match self.per {
            _ if self.size == 0 => return 0,
            Charge::MultiWarpBlock if warps <= 1 => return 0,
            Charge::Thread => warp_size,
            _ => 1,
        };
        let amount = u64::from(request) * u64::from(lanes) + u64::from(self.reserved);
        amount.div_ceil(self.granule.max(1).into())
    }

    /// The granules of all the charges of a block.
    pub(crate) fn block_need(&self, request: u32, warp_size: u8, warps: u32) -> u64 {
        let charges = if self.is_per_warp() { warps } else { 1 };
        self.need(request, warp_size, warps).saturating_mul(charges.into())
    }
}
