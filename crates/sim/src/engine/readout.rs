//! What a driver can read of the device.

use warpsched::dispatch::DispatchTables;
use warpsched::issue::SmTables;
use warpsched::qos::{Probe, Reading};
use warpsched::{Cycle, Host, SmId, TenantId};

use super::kernels::Counters;
use super::sm::{Mechanisms, Sm};
use super::{Hinted, Port};

/// The SMs, whatever their policy.
pub trait Sms {
    /// An SM that has been built, on a device with tenants or sharing.
    fn get(&self, sm: SmId) -> Option<(&SmTables<Host>, &Mechanisms)>;
}

impl<W: Hinted> Sms for Vec<Option<Box<Sm<W>>>> {
    fn get(&self, sm: SmId) -> Option<(&SmTables<Host>, &Mechanisms)> {
        let sm = self.as_slice().get(usize::from(sm.0))?.as_ref()?;
        Some((sm.model.tables(), sm.mechanisms.as_ref()?))
    }
}

impl Port<'_, '_> {
    /// The dispatcher's kernels and blocks.
    pub fn dispatcher(&self) -> &DispatchTables<Host> {
        self.dispatcher
    }

    /// Whether the device has been reset in this cycle.
    pub fn was_reset(&self) -> bool {
        self.was_reset
    }

    /// The next cycle in which the device does anything, if nothing is written to it.
    pub fn next_activity(&self) -> Option<Cycle> {
        (self.next_activity < Cycle::MAX).then_some(self.next_activity)
    }

    /// Whether some warp is out of quota, and no tenant with live warps has any left.
    pub fn quotas_are_spent(&self) -> bool {
        self.built().all(|(sm, _)| sm.quotas_spent())
            && self.built().any(|(sm, _)| sm.out_of_quota() != 0)
    }

    /// The scheduler-cycles that an SM has lost to busy units, if it shares registers.
    pub fn unit_stalls(&self, sm: SmId) -> u64 {
        self.sms.get(sm).map_or(0, |(_, mechanisms)| mechanisms.stalls(self.now))
    }

    /// The SM-cycles that have had an issue.
    pub(crate) fn issuing_cycles(&self) -> u64 {
        self.built().map(|(_, mechanisms)| mechanisms.issuing_cycles).sum()
    }

    /// The counters of the pipelines and the memory system, for a kernel that is running.
    pub(crate) fn kernel_counters(&self, index: usize) -> Option<&Counters> {
        self.kernels.counters(index)
    }

    fn built(&self) -> impl Iterator<Item = (&SmTables<Host>, &Mechanisms)> {
        (0..self.device.sms).filter_map(|sm| self.sms.get(SmId(sm)))
    }
}

impl Probe for Port<'_, '_> {
    fn read(&self, sm: SmId, tenant: TenantId) -> Reading {
        self.sms.get(sm).map_or_else(Reading::default, |(sm, _)| Reading::of(sm, tenant))
    }

    fn unplaced(&self, tenant: TenantId) -> u32 {
        self.dispatcher.unplaced(tenant)
    }
}
