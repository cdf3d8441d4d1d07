//! The reference RTL, and its co-simulation with the model under Verilator.
//!
//! The model runs a [`Stimulus`]. Its inputs drive the RTL, and in every cycle the RTL's trace port
//! has to show exactly the model's decisions. The first run at each size builds a simulator, which
//! is cached; policies are registers, and need no new build. `docs/rtl.md` describes the design.
//!
//! ```no_run
//! use warpsched::Device;
//! use warpsched_sim::workload::Workload;
//!
//! let device = Device::fpga();
//! match warpsched_rtl::cosimulate(&device, &Workload::random(1, &device))? {
//!     Ok(agreement) => println!("{agreement}"),
//!     Err(mismatch) => println!("{mismatch}"),
//! }
//! # anyhow::Ok(())
//! ```

mod board;
mod counters;
mod driver;
mod lockstep;
mod parameters;
mod sources;
mod stimulus;
mod trace;
mod verdict;
mod verilator;

use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result};
use warpsched::{Cycle, Device, Event, Gpu, Host};
use warpsched_sim::workload::Workload;
use warpsched_sim::{Memory, Simulation, Timing};

pub use board::Board;
use lockstep::Lockstep;
pub use parameters::{Parameters, Widths};
pub use sources::Sources;
pub use stimulus::RandomInputs;
pub use verdict::{Agreement, Mismatch, Verdict};
use verilator::Purpose;

/// Takes the model's events in the order of the specification. An error ends the run.
pub type Sink<'a> = &'a mut dyn FnMut(Cycle, &Event) -> Result<()>;

/// Something to run on the model. Every run has to give the same events.
pub trait Stimulus {
    /// Runs it, and hands `sink` each input and decision.
    fn run(&self, device: &Device, sink: Sink<'_>) -> Result<()>;
}

/// A workload in the harness, which plays the pipelines and the memory.
#[derive(Clone, Copy, Debug)]
pub struct Replay<'a> {
    /// What runs.
    pub workload: &'a Workload,
    /// The latencies of the rest of the GPU.
    pub timing: &'a Timing,
    /// What answers memory requests.
    pub memory: Memory,
}

impl Stimulus for Replay<'_> {
    fn run(&self, device: &Device, mut sink: Sink<'_>) -> Result<()> {
        let simulation = Simulation::new(device, self.timing, self.workload).memory(self.memory);
        simulation.run_observed(&mut sink).map(drop)
    }
}

/// Co-simulates `workload` on the reference RTL of `device`, with default timing.
pub fn cosimulate(device: &Device, workload: &Workload) -> Result<Verdict> {
    Cosim::new(device)?.run(&Replay {
        workload,
        timing: &Timing::default(),
        memory: Memory::Cached,
    })
}

/// What a co-simulation is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It starts to build a simulator, which takes from seconds to a minute.
    Building,
    /// It has compared this many cycles.
    Compared(Cycle),
}

/// A model of `device`. It is built on a stack before it is boxed, and the caller's may be small.
fn model(device: &Device) -> Result<Box<Gpu<Host>>> {
    let builder = thread::Builder::new().stack_size(8 * size_of::<Gpu<Host>>());
    let mut gpu = builder.spawn(Box::<Gpu<Host>>::default)?.join().ok().context("no model")?;
    gpu.configure(device)?;
    Ok(gpu)
}

/// The cycles before a mismatch that its waveform shows.
const WAVEFORM_CYCLES: Cycle = 200;

/// A design for one device, ready to be held against the model.
pub struct Cosim {
    device: Device,
    widths: Widths,
    sources: Sources,
    arguments: Vec<String>,
    progress: Box<dyn Fn(Progress)>,
}

impl Cosim {
    /// The reference RTL. Fails, naming the key, if `device` has a variant that only the model has.
    pub fn new(device: &Device) -> Result<Self> {
        Self::of(Sources::reference(), device, Widths::FULL)
    }

    /// Any design with the reference RTL's ports.
    pub fn of(sources: Sources, device: &Device, widths: Widths) -> Result<Self> {
        let sources = sources.configured(&Parameters::new(device, widths)?).with_testbench();
        let (arguments, progress) = (Vec::new(), Box::new(drop));
        Ok(Self { device: device.clone(), widths, sources, arguments, progress })
    }

    /// Passes an argument such as `+name=value` to the simulator.
    pub fn plusarg(mut self, argument: String) -> Self {
        self.arguments.push(argument);
        self
    }

    /// Tells `progress` what each run is doing.
    pub fn on_progress(mut self, progress: impl Fn(Progress) + 'static) -> Self {
        self.progress = Box::new(progress);
        self
    }

    /// Compares every cycle of `stimulus`, and stops at a mismatch.
    pub fn run(&self, stimulus: &dyn Stimulus) -> Result<Verdict> {
        self.compare(stimulus, &|| self.simulator(Purpose::Speed))
    }

    /// Runs `stimulus` again, and writes a VCD file of the cycles that lead up to its mismatch.
    pub fn write_waveform(&self, stimulus: &dyn Stimulus, cycle: Cycle, file: &Path) -> Result<()> {
        let simulator = || {
            let mut simulator =
                self.simulator(Purpose::Waveform { fields: self.device.sms <= 8 })?;
            simulator.env("WAVEFORM_FILE", file);
            simulator.env("WAVEFORM_FIRST", cycle.saturating_sub(WAVEFORM_CYCLES).to_string());
            simulator.env("WAVEFORM_LAST", (cycle + 1).to_string());
            Ok(simulator)
        };
        self.compare(stimulus, &simulator).map(drop)
    }

    fn simulator(&self, purpose: Purpose) -> Result<Command> {
        let announce = || (self.progress)(Progress::Building);
        let mut command = Command::new(verilator::simulator(&self.sources, purpose, &announce)?);
        command.args(&self.arguments);
        Ok(command)
    }

    /// The simulator waits for the first event, so that a refused workload costs no build.
    fn compare(
        &self,
        stimulus: &dyn Stimulus,
        simulator: &dyn Fn() -> Result<Command>,
    ) -> Result<Verdict> {
        let mut started = None;
        let ran = stimulus.run(&self.device, &mut |cycle, event| {
            let lockstep = match &mut started {
                Some(lockstep) => lockstep,
                None => started.insert(Lockstep::start(simulator()?, self)?),
            };
            lockstep.event(cycle, event)
        });
        match ran.and_then(|()| started.context("there is nothing to co-simulate")?.finish()) {
            Ok(agreement) => Ok(Ok(agreement)),
            Err(error) => Ok(Err(Box::new(error.downcast()?))),
        }
    }
}
