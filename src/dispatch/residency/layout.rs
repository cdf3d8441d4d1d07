//! Where the tables keep each of a device's resources.

use core::ops::Index;

use crate::device::Scope;
use crate::{Device, Resource};

/// How a resource is accounted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ledger {
    /// One counter in each SM.
    Counted,
    /// One counter for each scheduler of each SM.
    Pooled,
    /// A list of ranges in each SM.
    Ranged,
    /// One counter for the device.
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Account {
    pub ledger: Ledger,
    /// Its first counter in an SM, or which of the SM's lists.
    pub index: u8,
    /// The granules of one counter or list.
    pub capacity: u32,
    /// The size of those granules: the resource's [unit](Device::unit).
    pub unit: u32,
}

impl Account {
    /// The whole granules in `amount`.
    #[inline]
    pub fn granules(self, amount: u32) -> u32 {
        amount.checked_div(self.unit).unwrap_or(0)
    }
}

/// An array, as the loops over resources are the dispatcher's hottest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Accounts([Account; Resource::ALL.len()]);

impl Index<Resource> for Accounts {
    type Output = Account;

    #[inline]
    fn index(&self, resource: Resource) -> &Account {
        self.0.get(resource as usize).unwrap_or(&ABSENT)
    }
}

const ABSENT: Account = Account { ledger: Ledger::Counted, index: 0, capacity: 0, unit: 0 };
pub(super) const NO_ACCOUNTS: Accounts = Accounts([ABSENT; _]);

pub(super) fn accounts(device: &Device) -> Accounts {
    let (mut counters, mut lists) = (0, 0);
    Accounts(Resource::ALL.map(|resource| {
        let spec = &device.resources[resource];
        let (ledger, next, width) = match spec.scope {
            _ if spec.size == 0 => return ABSENT,
            Scope::Device => (Ledger::Global, &mut 0, 1),
            Scope::Scheduler => (Ledger::Pooled, &mut counters, device.schedulers.max(1)),
            Scope::Sm if spec.ranged => (Ledger::Ranged, &mut lists, 1),
            Scope::Sm => (Ledger::Counted, &mut counters, 1),
        };
        let index = core::mem::replace(next, *next + width);
        let unit = device.unit(resource);
        Account { ledger, index, capacity: spec.size / u32::from(width) / unit, unit }
    }))
}
