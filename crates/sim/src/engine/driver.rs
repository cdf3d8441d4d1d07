//! Software that acts during a run: a host's runtime, or firmware.

use anyhow::Result;
use warpsched::dispatch::DispatchTables;
use warpsched::{Cap, Cycle, Device, Event, SmId, TenantId};

use super::host::Host;
use super::kernels::Kernels;
use super::readout::Sms;
use crate::workload::Kernel;

/// Launches kernels and writes to the device while it runs.
pub trait Driver {
    /// Takes its turn, and returns the later cycle in which it wants the next, if any.
    ///
    /// It also gets a turn in cycle 0, and in each cycle in which a kernel ends or another driver or
    /// the workload has one. A run lasts as long as some driver wants a turn.
    fn act(&mut self, port: &mut Port<'_, '_>) -> Result<Option<Cycle>>;
}

/// A driver's view of the run, in the host's part of one cycle.
pub struct Port<'p, 'a> {
    pub(super) now: Cycle,
    pub(super) device: &'a Device,
    pub(super) host: &'p mut Host<'a>,
    pub(super) kernels: &'p mut Kernels<'a>,
    pub(super) dispatcher: &'p DispatchTables<warpsched::Host>,
    pub(super) sms: &'p dyn Sms,
    pub(super) was_reset: bool,
    pub(super) next_activity: Cycle,
}

impl Port<'_, '_> {
    /// The cycle.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// Launches a kernel, as soon as the dispatcher's table has room. Its `launch`, `cancel` and
    /// `after` are ignored. Returns its id, which is its index in the report.
    pub fn launch(&mut self, kernel: Kernel) -> Result<usize> {
        let index = self.kernels.add(Kernel { launch: self.now, after: Vec::new(), ..kernel });
        self.host.queue_launch(self.device, index, self.kernels.kernel(index))?;
        Ok(index)
    }

    /// Drops the unplaced blocks of a kernel that a driver has launched.
    pub fn cancel(&mut self, index: usize) {
        self.host.queue_cancel(index);
    }

    /// Whether a kernel has finished, or was ended by a reset.
    pub fn is_over(&self, index: usize) -> bool {
        self.kernels.is_over(index)
    }

    /// How a kernel ended, if it has.
    pub fn outcome(&self, index: usize) -> Option<crate::Outcome> {
        self.kernels.outcome(index)
    }

    /// Gives the device one of firmware's inputs, ahead of this cycle's launches.
    pub fn write(&mut self, input: Event) {
        self.host.queue_write(input);
    }

    /// Caps a tenant's blocks on every enabled SM. Surplus blocks are left to drain.
    pub fn cap_all(&mut self, tenant: TenantId, blocks: u8) {
        let Device { sms, disabled_sms, .. } = *self.device;
        for sm in (0..sms).map(SmId).filter(|&sm| !disabled_sms.contains(sm)) {
            self.write(Event::Cap(Cap { sm, tenant, blocks, preempt: false }));
        }
    }
}
