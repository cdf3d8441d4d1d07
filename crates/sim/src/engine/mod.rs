//! The engine: runs a workload on the model, and plays the host, the pipelines and the memory.

mod decode;
mod driver;
mod gpu;
mod hint;
mod host;
mod kernels;
mod needs;
mod pipeline;
mod readiness;
mod readout;
mod sm;
mod stuck;
mod warp;
mod wheel;

use anyhow::Result;
use warpsched::dispatch::DevicePlacement;
use warpsched::issue::DeviceWarpPolicy;
use warpsched::{Cycle, Device, Event, PlacementPolicy};

pub use decode::Pipe;
pub use driver::{Driver, Port};
pub use hint::{Hint, Hinted};
pub(crate) use host::{check_kernel, launch_of};
pub(crate) use kernels::Counters;
pub use warp::Stall;

use crate::corun::{self, Session};
use crate::jobs::Runtime;
use crate::pairing::Testbed;
use crate::workload::Workload;
use crate::{Memory, Report, Timing};

/// The last cycle that a run may reach: over a day of GPU time.
pub const MAX_CYCLE: Cycle = 1 << 48;

/// Sees every input and decision of a run, in the order of `docs/spec.md`.
///
/// Any `FnMut(Cycle, &Event) -> anyhow::Result<()>` is one.
pub trait Observer {
    /// Sees one event. An error stops the run, which returns it unchanged.
    fn event(&mut self, cycle: Cycle, event: &Event) -> Result<()>;
}

impl<F: FnMut(Cycle, &Event) -> Result<()>> Observer for F {
    #[inline(always)]
    fn event(&mut self, cycle: Cycle, event: &Event) -> Result<()> {
        self(cycle, event)
    }
}

/// The observer that does nothing.
pub(crate) struct Unobserved;

impl Observer for Unobserved {
    #[inline(always)]
    fn event(&mut self, _: Cycle, _: &Event) -> Result<()> {
        Ok(())
    }
}

/// A run that is being set up.
///
/// ```
/// use warpsched::Device;
/// use warpsched_sim::{Memory, Simulation, Timing, workload::Workload};
///
/// let scenario = "[[kernel]]\nblocks = 160\nthreads = 1024\nblock_cycles = 1000";
/// let workload = Workload::from_scenario(scenario, "example.toml")?;
/// let (device, timing) = (Device::preset("v100").unwrap(), Timing::for_capability(7, 0));
/// let report = Simulation::new(&device, &timing, &workload).memory(Memory::Ideal).run()?;
/// assert_eq!(report.kernels[0].max_blocks_per_sm, 2);
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulation<'a, P = DevicePlacement, W = DeviceWarpPolicy> {
    setup: Setup<'a>,
    placement: P,
    warp_policy: W,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup<'a> {
    pub device: &'a Device,
    pub timing: &'a Timing,
    pub workload: &'a Workload,
    pub memory: Memory,
    pub skip_idle: bool,
    pub against_solo: bool,
}

impl<'a> Simulation<'a> {
    /// A run with cached memory and the device's own policies.
    pub fn new(device: &'a Device, timing: &'a Timing, workload: &'a Workload) -> Self {
        Self {
            setup: Setup {
                device,
                timing,
                workload,
                memory: Memory::Cached,
                skip_idle: true,
                against_solo: false,
            },
            placement: DevicePlacement::EMPTY,
            warp_policy: DeviceWarpPolicy::EMPTY,
        }
    }
}

impl<'a, P: PlacementPolicy, W: Hinted> Simulation<'a, P, W> {
    /// Chooses what answers the requests that leave an SM.
    pub fn memory(mut self, memory: Memory) -> Self {
        self.setup.memory = memory;
        self
    }

    /// Also runs each stream alone, under the device's own policies, and reports true slowdowns.
    pub fn against_solo(mut self, wanted: bool) -> Self {
        self.setup.against_solo = wanted;
        self
    }

    /// Steps the dispatcher and every busy SM in every cycle. It is slower, and changes no event.
    pub fn without_skipping(mut self) -> Self {
        self.setup.skip_idle = false;
        self
    }

    /// Places blocks with `placement` instead of the device's policy.
    pub fn placement<Q: PlacementPolicy>(self, placement: Q) -> Simulation<'a, Q, W> {
        Simulation { setup: self.setup, placement, warp_policy: self.warp_policy }
    }

    /// Gives each SM a clone of `warp_policy` instead of the device's policy.
    pub fn warp_policy<V: Hinted>(self, warp_policy: V) -> Simulation<'a, P, V> {
        Simulation { setup: self.setup, placement: self.placement, warp_policy }
    }

    /// Runs the workload to its end.
    ///
    /// It fails before cycle 0 on a bad device or a kernel that can never fit, and later on a bad
    /// trace or when nothing can make progress.
    pub fn run(self) -> Result<Report> {
        self.run_observed(&mut Unobserved)
    }

    /// As [`run`](Self::run), passing every event to `observer`.
    pub fn run_observed(self, observer: &mut impl Observer) -> Result<Report> {
        self.run_driven(&mut [], observer)
    }

    /// As [`run_observed`](Self::run_observed), giving `drivers` their turns in this order, ahead of
    /// the workload's firmware and jobs.
    pub fn run_driven(
        self,
        drivers: &mut [&mut dyn Driver],
        observer: &mut impl Observer,
    ) -> Result<Report> {
        let Setup { device, timing, workload, memory, .. } = self.setup;
        let settled = corun::settle(self.setup)?;
        let gpu = gpu::Gpu::new(
            Setup { workload: &settled, ..self.setup },
            self.placement,
            self.warp_policy,
        )?;
        let runtime = workload.jobs.as_ref().map(|jobs| {
            Runtime::new(
                jobs,
                workload.tenants(),
                Testbed { device, timing, memory, spill_percent: jobs.spill_percent },
            )
        });
        let mut runtime = runtime.transpose()?;
        let mut session = Session::new(self.setup)?;
        let mut all: Vec<&mut dyn Driver> =
            drivers.iter_mut().map(|driver| &mut **driver as _).collect();
        all.extend(session.drivers());
        all.extend(runtime.as_mut().map(|runtime| runtime as &mut dyn Driver));
        let mut report = gpu.run(&mut all, observer)?;
        runtime.into_iter().for_each(|runtime| runtime.report.add_to(&mut report));
        session.complete(self.setup, &mut report);
        Ok(report)
    }
}
