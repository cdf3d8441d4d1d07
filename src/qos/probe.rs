//! What firmware reads from the hardware.

use crate::issue::{Counters, SmTables};
use crate::{Capacity, Gpu, SmId, TenantId};

/// One tenant's registers on one SM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Reading {
    /// Its counters.
    pub counters: Counters,
    /// Its blocks there.
    pub blocks: u8,
}

impl Reading {
    /// What the model of an SM shows.
    pub fn of<C: Capacity>(sm: &SmTables<C>, tenant: TenantId) -> Self {
        sm.tenants().get(usize::from(tenant.0)).map_or_else(Self::default, |tenant| Self {
            counters: tenant.counters,
            blocks: tenant.blocks.count_ones() as u8,
        })
    }
}

/// The registers that firmware reads: those of real hardware, or of the model.
pub trait Probe {
    /// One tenant's registers on one SM.
    fn read(&self, sm: SmId, tenant: TenantId) -> Reading;

    /// The blocks of the tenant's current kernel that are on no SM yet, saved ones included.
    fn unplaced(&self, tenant: TenantId) -> u32;
}

impl<C: Capacity> Probe for Gpu<C> {
    fn read(&self, sm: SmId, tenant: TenantId) -> Reading {
        let sm = self.sms().get(usize::from(sm.0));
        sm.map_or_else(Reading::default, |sm| Reading::of(sm.tables(), tenant))
    }

    fn unplaced(&self, tenant: TenantId) -> u32 {
        self.dispatcher().tables().unplaced(tenant)
    }
}
