//! Where the tables keep each of a device's resources.

use crate::device::{MAX_RANGED, Scope};
use crate::pools::Shares;
use crate::{Device, Resource};

/// Granules of each resource, in the order of [`Resource::ALL`].
pub(super) type Amounts = [u32; Resource::ALL.len()];

/// How an SM keeps one resource: in a list of ranges, or in a counter for each pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Account {
    pub resource: Resource,
    /// Every SM keeps the same count of a resource that belongs to the device.
    pub scope: Scope,
    pub pools: u8,
    /// The granules of the list, or of one pool.
    capacity: u32,
    /// The size of its granules: the resource's [unit](Device::unit).
    pub unit: u32,
}

impl Account {
    /// Its own resource's entry in `amounts`.
    #[inline]
    pub fn of(&self, amounts: &Amounts) -> u32 {
        amounts.get(self.resource as usize).map_or(0, |&amount| amount)
    }

    /// The granules that it has under a carve-out.
    #[inline]
    pub fn capacity(&self, carveout: u32) -> u32 {
        if self.resource == Resource::Shared { carveout.min(self.capacity) } else { self.capacity }
    }

    /// How often each of its counters is charged, for a block whose warps take these shares.
    #[inline]
    pub fn charges(&self, warps: Shares) -> Shares {
        if self.scope == Scope::Scheduler { warps } else { Shares::ONE }
    }
}

type Accounts<const N: usize> = heapless::Vec<Account, N, u8>;

/// The accounts of the resources that the device has, so that no loop meets the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    /// In the order of an SM's counters.
    pub counted: Accounts<{ Resource::ALL.len() }>,
    /// In the order of its lists.
    pub ranged: Accounts<MAX_RANGED>,
    /// Whether a block on one SM can change the room on all the others.
    pub has_global: bool,
    /// The granule of carve-outs; 0 with no shared memory.
    pub shared_unit: u32,
}

impl Layout {
    pub const EMPTY: Self = Self {
        counted: Accounts::new(),
        ranged: Accounts::new(),
        has_global: false,
        shared_unit: 0,
    };

    pub fn configure(&mut self, device: &Device) {
        *self = Self::EMPTY;
        for &resource in &Resource::ALL {
            let spec = &device.resources[resource];
            if spec.size == 0 {
                continue;
            }
            let (scope, unit) = (spec.scope, device.unit(resource));
            let pools = if scope == Scope::Scheduler { device.schedulers.max(1) } else { 1 };
            let capacity = (spec.size / u32::from(pools)).checked_div(unit).unwrap_or(0);
            let account = Account { resource, scope, pools, capacity, unit };
            // A valid device fits.
            let _ =
                if spec.ranged { self.ranged.push(account) } else { self.counted.push(account) };
            self.has_global |= scope == Scope::Device;
            if resource == Resource::Shared {
                self.shared_unit = unit;
            }
        }
    }
}
