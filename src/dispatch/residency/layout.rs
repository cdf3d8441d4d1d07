//! Where the tables keep each of a device's resources.

use crate::device::{MAX_COUNTERS, MAX_RANGED, Scope};
use crate::{Device, Resource};

/// Granules of each resource, in the order of [`Resource::ALL`].
pub(super) type Amounts = [u32; Resource::ALL.len()];

/// One of an SM's counters, or one of its lists of ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Account {
    pub resource: Resource,
    /// Every SM keeps the same count of a resource that belongs to the device.
    pub scope: Scope,
    /// Which pool it counts, if the resource has one for each scheduler.
    pub pool: u8,
    capacity: u32,
    /// The size of its granules: the resource's [unit](Device::unit).
    pub unit: u32,
}

impl Account {
    const ABSENT: Self =
        Self { resource: Resource::Registers, scope: Scope::Sm, pool: 0, capacity: 0, unit: 0 };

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
}

/// The accounts of the resources that the device has, so that no loop meets the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    counters: [Account; MAX_COUNTERS],
    lists: [Account; MAX_RANGED],
    counters_used: u8,
    lists_used: u8,
    /// Whether a block on one SM can change the room on all the others.
    pub has_global: bool,
    /// The granule of carve-outs; 0 with no shared memory.
    pub shared_unit: u32,
}

impl Layout {
    pub const EMPTY: Self = Self {
        counters: [Account::ABSENT; _],
        lists: [Account::ABSENT; _],
        counters_used: 0,
        lists_used: 0,
        has_global: false,
        shared_unit: 0,
    };

    pub fn configure(&mut self, device: &Device) {
        *self = Self::EMPTY;
        for &resource in &Resource::ALL {
            let (spec, unit) = (&device.resources[resource], device.unit(resource));
            if spec.size == 0 {
                continue;
            }
            let (accounts, used) = match spec.ranged {
                true => (self.lists.as_mut_slice(), &mut self.lists_used),
                false => (self.counters.as_mut_slice(), &mut self.counters_used),
            };
            let pools = if spec.scope == Scope::Scheduler { device.schedulers } else { 1 };
            for pool in 0..pools {
                let Some(account) = accounts.get_mut(usize::from(*used)) else { break };
                let capacity = (spec.size / u32::from(pools)).checked_div(unit).unwrap_or(0);
                *account = Account { resource, scope: spec.scope, pool, capacity, unit };
                *used += 1;
            }
            self.has_global |= spec.scope == Scope::Device;
            if resource == Resource::Shared {
                self.shared_unit = unit;
            }
        }
    }

    #[inline]
    pub fn counters(&self) -> &[Account] {
        self.counters.get(..self.counters_used.into()).unwrap_or_default()
    }

    #[inline]
    pub fn lists(&self) -> &[Account] {
        self.lists.get(..self.lists_used.into()).unwrap_or_default()
    }
}
