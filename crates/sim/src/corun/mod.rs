//! Kernels that share SMs: the model's firmware in the loop, and what a co-run did to each kernel.
//! `docs/sharing.md` describes both.

mod calibrate;
mod firmware;
mod report;
mod sample;
mod solo;
mod throttle;
mod ticker;

use std::borrow::Cow;

use anyhow::{Result, ensure};
use warpsched::Footprint;

pub use calibrate::usable_bandwidth;
pub use report::{Comparison, Course, Epoch, Verdict};

use crate::engine::{Setup, launch_of};
use crate::workload::{Goal, Workload};
use crate::{Driver, Report};
use firmware::Firmware;
use throttle::Throttler;

/// An SM's counters have 32 bits, and must not wrap twice between two readings.
const MAX_EPOCH: u32 = 1 << 20;

/// All that a run needs for its co-run and its pairs; nothing, if it has neither.
pub(crate) struct Session<'a> {
    firmware: Option<Firmware<'a>>,
    throttler: Option<Throttler>,
    alone: Option<Vec<solo::Run>>,
}

impl<'a> Session<'a> {
    /// Runs each stream alone first, if that is asked for or if a goal depends on that.
    pub fn new(setup: Setup<'a>) -> Result<Self> {
        let Setup { workload, against_solo, .. } = setup;
        let is_relative = |goal| !matches!(goal, Goal::ThreadIpc(_));
        let mut goals = workload.kernels.iter().filter_map(|kernel| kernel.goal);
        let needs_solo = against_solo || workload.corun.is_some() && goals.any(is_relative);
        let alone = needs_solo.then(|| solo::run_each_stream(setup)).transpose()?;
        let firmware = workload.corun.as_ref().map(|corun| {
            let goal = |index: usize| match workload.kernels[index].goal? {
                Goal::ThreadIpc(ipc) => Some(ipc),
                Goal::Share(share) => Some(share * alone.as_ref()?[index].thread_ipc()),
                Goal::MaxSlowdown(_) => None,
            };
            Firmware::new(setup, corun, (0..workload.kernels.len()).map(goal).collect())
        });
        Ok(Self { firmware: firmware.transpose()?, throttler: Throttler::new(setup), alone })
    }

    pub fn drivers(&mut self) -> impl Iterator<Item = &mut dyn Driver> {
        let firmware = self.firmware.iter_mut().map(|driver| driver as &mut dyn Driver);
        firmware.chain(self.throttler.iter_mut().map(|driver| driver as _))
    }

    /// Adds its findings to the report of the run.
    pub fn complete(self, setup: Setup, report: &mut Report) {
        if self.firmware.is_none() && self.alone.is_none() {
            return;
        }
        let together = solo::Run::all(setup, report);
        report.corun = self.firmware.map_or_else(Vec::new, Firmware::into_courses);
        for course in &mut report.corun {
            let alone = self.alone.as_ref().map(|alone| &alone[course.kernel]);
            course.judge(&together[course.kernel], alone);
        }
        report.solo = self.alone.and_then(|alone| solo::compare(setup.workload, &together, &alone));
    }
}

/// The workload with one carve-out and one local-memory size for all kernels of its co-run, as a
/// kernel that needed more of either would wait for the others to drain.
pub(crate) fn settle<'a>(setup: Setup<'a>) -> Result<Cow<'a, Workload>> {
    let Setup { device, workload, .. } = setup;
    if workload.corun.is_none() {
        return Ok(Cow::Borrowed(workload));
    }
    let tenants = workload.corun_tenants();
    for (key, has) in [("tenants", device.tenants.into()), ("max_kernels", device.max_kernels)] {
        ensure!(
            has >= tenants.into(),
            "the co-run needs `{key}` of {tenants}, but the device has {has}"
        );
    }
    ensure!(
        device.epoch_cycles <= MAX_EPOCH,
        "a co-run needs `epoch_cycles` of at most {MAX_EPOCH}"
    );

    let (mut carveouts, mut local) = (vec![0; tenants.into()], 0);
    for kernel in &workload.kernels {
        let footprint = Footprint::new(device, &launch_of(0, kernel));
        // The host reports a kernel that does not fit.
        if let (Some(tenant), Ok(footprint)) = (kernel.tenant, footprint) {
            let bytes = footprint.carveout * device.unit(warpsched::Resource::Shared);
            carveouts[usize::from(tenant)] = bytes.max(carveouts[usize::from(tenant)]);
            local = kernel.local.max(local);
        }
    }
    let carveout = carveouts.into_iter().fold(0, u32::saturating_add);
    let mut settled = workload.clone();
    for kernel in settled.kernels.iter_mut().filter(|kernel| kernel.tenant.is_some()) {
        (kernel.carveout, kernel.local) = (carveout, local);
    }
    Ok(Cow::Owned(settled))
}
