//! Profiles pairs of kernels by simulating them, for the decisions of [`warpsched::colocation`].

mod profile;

use std::collections::HashMap;

use anyhow::Result;
use warpsched::colocation::{Effort, Found, Freedom, Pair, Plan, Profiler, Side, Subject, Version};
use warpsched::{Cycle, Device, TenantId};

use crate::workload::{Kernel, SPILL_PERCENT, Workload};
use crate::{Driver, Memory, Port, Simulation, Timing};

/// A search cuts both grids by one factor, until the shorter fills the device this many times.
const SEARCH_WAVES: u32 = 8;

/// Where kernels are measured.
#[derive(Clone, Copy, Debug)]
pub struct Testbed<'a> {
    /// The device. It needs no tenants of its own.
    pub device: &'a Device,
    /// Its timing.
    pub timing: &'a Timing,
    /// The memory model.
    pub memory: Memory,
    /// See [`SPILL_PERCENT`].
    pub spill_percent: u32,
}

/// A kernel, and what may be done to it.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The kernel as compiled.
    pub kernel: Kernel,
    /// How far it may be reshaped.
    pub freedom: Freedom,
    /// Whether it uses tensor cores.
    pub tensor: bool,
}

impl Candidate {
    /// A kernel with all the freedom that its instructions allow.
    pub fn new(kernel: Kernel, device: &Device) -> Result<Self> {
        let traits = kernel.traits(device.warp_size.into())?;
        let freedom = if kernel.library { Freedom::None } else { traits.freedom };
        Ok(Self { kernel, freedom, tensor: traits.tensor })
    }

    /// What the model needs to know of it.
    pub fn subject(&self) -> Subject {
        Subject { shape: self.kernel.shape(), grid: self.kernel.blocks, freedom: self.freedom }
    }

    /// The same with another grid.
    pub fn with_grid(&self, blocks: u32) -> Self {
        Self { kernel: Kernel { blocks, ..self.kernel.clone() }, ..*self }
    }
}

/// What a search found, and what it took.
#[derive(Clone, Debug)]
pub struct Searched {
    /// The times alone and the best plan, on the whole grids.
    pub found: Found,
    /// Each plan that was tried, quickest first, with its time as a share of the two in turn.
    pub trials: Vec<(Plan, f64)>,
}

impl<'a> Testbed<'a> {
    /// A testbed with cached memory and the default spill cost.
    pub fn new(device: &'a Device, timing: &'a Timing) -> Self {
        Self { device, timing, memory: Memory::Cached, spill_percent: SPILL_PERCENT }
    }

    /// The model's view of two kernels.
    pub fn pair(&self, kernels: [&Candidate; 2]) -> Pair<'a> {
        Pair { device: self.device, subjects: kernels.map(Candidate::subject) }
    }

    /// The time of a kernel alone, unchanged, from its first block to its finish.
    pub fn alone(&self, kernel: &Kernel) -> Result<Cycle> {
        self.time(vec![(kernel.clone(), u8::MAX)])
    }

    /// The time of two kernels under a plan, from the first block to the last finish.
    pub fn together(&self, kernels: [&Candidate; 2], plan: Plan) -> Result<Cycle> {
        let [first, second] = Side::BOTH.map(|side| {
            let Candidate { kernel, freedom, tensor } = side.of(kernels);
            let kernel = Kernel { stream: 1 + side as u32, ..kernel.in_process(side as u32)? };
            anyhow::Ok(Candidate { kernel, freedom: *freedom, tensor: *tensor })
        });
        self.time(self.launches([&first?, &second?], plan).into())
    }

    /// Searches for the best plan. Large grids are cut down for the search, and whole for the result.
    pub fn search(&self, kernels: [&Candidate; 2], effort: Effort) -> Result<Searched> {
        let waves = kernels.map(|candidate| {
            let per_sm = candidate.subject().version(self.device, 1).blocks.max(1);
            candidate.kernel.blocks / u32::from(per_sm) / u32::from(self.device.sms)
        });
        let factor = (waves[0].min(waves[1]) / SEARCH_WAVES).max(1);
        let [first, second] =
            kernels.map(|candidate| candidate.with_grid(candidate.kernel.blocks / factor));
        let mut runs = Runs {
            testbed: self,
            kernels: [&first, &second],
            alone: HashMap::new(),
            together: Vec::new(),
        };
        let mut found = self.pair(runs.kernels).search(effort, &mut runs)?;

        runs.together.sort_by_key(|&(_, time)| time);
        let in_turn = found.alone.iter().sum::<Cycle>().max(1) as f64;
        let trials =
            runs.together.iter().map(|&(plan, time)| (plan, time as f64 / in_turn)).collect();
        if factor > 1 {
            found.alone = [self.alone(&kernels[0].kernel)?, self.alone(&kernels[1].kernel)?];
            if let Some((plan, time)) = &mut found.best {
                *time = self.together(kernels, *plan)?;
            }
        }
        Ok(Searched { found, trials })
    }

    /// The two kernels of a co-run, each with its blocks per SM. They agree on carve-out, local
    /// memory and priority, so that neither waits for the other to drain.
    pub(crate) fn launches(&self, kernels: [&Candidate; 2], plan: Plan) -> [(Kernel, u8); 2] {
        let reshaped = Side::BOTH
            .map(|side| side.of(kernels).kernel.reshape(side.of(plan), self.spill_percent));
        let carveout = self.pair(kernels).carveout(plan);
        let local = reshaped[0].local.max(reshaped[1].local);
        let priority = reshaped[0].priority.min(reshaped[1].priority);
        let [first, second] = reshaped.map(|kernel| Kernel { carveout, local, priority, ..kernel });
        [(first, plan[0].blocks), (second, plan[1].blocks)]
    }

    fn time(&self, launches: Vec<(Kernel, u8)>) -> Result<Cycle> {
        let device = Device { tenants: self.device.tenants.max(2), ..self.device.clone() };
        let report = Simulation::new(&device, self.timing, &Workload::default())
            .memory(self.memory)
            .run_driven(&mut [&mut Once(&device, launches)], &mut crate::engine::Unobserved)?;
        let start = report.kernels.iter().map(|kernel| kernel.start).min().unwrap_or(0);
        Ok(report.cycles - start)
    }
}

/// Launches kernels with persistent blocks: each gets one of the two highest tenants, and a cap.
pub(crate) fn launch_persistent(
    port: &mut Port<'_, '_>,
    device: &Device,
    launches: impl IntoIterator<Item = (Kernel, u8)>,
) -> Result<Vec<usize>> {
    let launch = |(tenant, (kernel, blocks))| {
        port.cap_all(TenantId(tenant), blocks);
        port.launch(Kernel { tenant: Some(tenant), ..kernel })
    };
    (device.tenants - 2..device.tenants).zip(launches).map(launch).collect()
}

/// A host that makes its launches in cycle 0.
struct Once<'a>(&'a Device, Vec<(Kernel, u8)>);

impl Driver for Once<'_> {
    fn act(&mut self, port: &mut Port<'_, '_>) -> Result<Option<Cycle>> {
        launch_persistent(port, self.0, self.1.drain(..)).map(|_| None)
    }
}

/// The simulations of one search, each made once.
struct Runs<'a> {
    testbed: &'a Testbed<'a>,
    kernels: [&'a Candidate; 2],
    alone: HashMap<(Side, Version), Cycle>,
    together: Vec<(Plan, Cycle)>,
}

impl Profiler for Runs<'_> {
    type Error = anyhow::Error;

    fn alone(&mut self, side: Side, version: Version) -> Result<Cycle> {
        if !self.alone.contains_key(&(side, version)) {
            let kernel = side.of(self.kernels).kernel.reshape(version, self.testbed.spill_percent);
            self.alone.insert((side, version), self.testbed.time(vec![(kernel, version.blocks)])?);
        }
        Ok(self.alone[&(side, version)])
    }

    fn together(&mut self, plan: Plan) -> Result<Cycle> {
        if let Some(&(_, time)) = self.together.iter().find(|trial| trial.0 == plan) {
            return Ok(time);
        }
        let time = self.testbed.together(self.kernels, plan)?;
        self.together.push((plan, time));
        Ok(time)
    }
}
