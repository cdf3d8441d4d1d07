//! What runs: kernels, their order, and the instructions of their warps.

mod builtin;
mod coalesce;
mod corun;
mod instruction;
mod jobs;
mod program;
mod random;
mod random_corun;
mod recording;
mod reshape;
mod scenario;
mod source;
mod trace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::input::read_text;

pub use corun::{Corun, Goal, SharingAids};
pub use instruction::{
    Access, Barrier, Inst, Kind, LINE_BYTES, LOCAL_WINDOW, Line, Op, REGISTERS, Registers,
    SECTOR_BYTES, Space, Unit,
};
pub use jobs::{Job, Jobs, Pairing, Phase};
pub use program::{Program, ProgramError};
pub use random_corun::with_random_sharing;
pub use reshape::{Reshaped, SPILL_PERCENT, Traits};
pub use source::{Source, Warp};
pub use trace::{LIST_NAMES, Trace};

/// The most blocks in a kernel, as in CUDA.
pub const MAX_BLOCKS: u32 = i32::MAX as u32;
/// The most kernels in a workload.
pub const MAX_KERNELS: usize = 1 << 22;

/// Everything that one run launches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// The device that the scenario asks for, if any.
    pub device: Option<DeviceEntry>,
    /// The kernels in launch order, so their launch cycles never decrease.
    pub kernels: Vec<Kernel>,
    /// Host-to-device copies, in order.
    pub copies: Vec<HostCopy>,
    /// Cycles at which the device is reset, ascending.
    pub resets: Vec<u64>,
    /// The firmware that steers the kernels with a tenant, if any does.
    pub corun: Option<Corun>,
    /// What software does if the device has `sharing`.
    pub sharing: SharingAids,
    /// The jobs, which launch further kernels as the run goes.
    pub jobs: Option<Jobs>,
}

impl Workload {
    /// The trace files that its kernels replay.
    pub fn trace_files(&self) -> impl Iterator<Item = &Path> {
        let of_jobs = self.jobs.iter().flat_map(|jobs| &jobs.kernels);
        self.kernels.iter().chain(of_jobs).filter_map(|kernel| match &kernel.behaviour {
            Behaviour::Trace(trace) => Some(trace.path.as_path()),
            _ => None,
        })
    }

    /// Loads a scenario file; an Accel-Sim kernel list, its folder or one of its kernel files; or,
    /// where no such file exists, the [built-in](Self::builtin) workload of that name.
    ///
    /// Only the headers of traces are read here. A [`Source`] reports faults further in.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.exists() && path.extension().is_none() && path.components().count() == 1 {
            Self::builtin(&path.to_string_lossy())
        } else if trace::is_trace(path) {
            let mut workload = trace::load(path)?;
            // As in Accel-Sim: a trace does not record what synchronised its streams.
            workload.kernels.iter_mut().for_each(|kernel| kernel.stream = 0);
            Ok(workload)
        } else {
            Self::from_scenario(&read_text(path)?, path)
        }
    }

    /// Whether its kernels say all that it does.
    fn is_plain(&self) -> bool {
        self.jobs.is_none() && self.kernels.iter().all(|kernel| kernel.reshaped.is_none())
    }
}

/// A scenario's `device` key, left as data for the device loader.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceEntry {
    /// A string (a preset, or a path relative to `file`) or a table of device keys.
    pub value: toml::Value,
    /// The scenario that holds it.
    pub file: PathBuf,
    /// Its line in that file.
    pub line: usize,
}

/// One launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The name shown in reports; it need not be unique.
    pub name: String,
    /// Where it is described.
    pub origin: Origin,
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads per block.
    pub threads: u32,
    /// Registers per thread.
    pub registers: u32,
    /// Shared memory per block, in bytes.
    pub shared: u32,
    /// Local memory per thread, in bytes.
    pub local: u32,
    /// Barrier slots per block: one more than the highest barrier that it names.
    pub barriers: u32,
    /// The stream; 0 is the NULL stream.
    pub stream: u32,
    /// Lower wins.
    pub priority: i32,
    /// Kernels that must finish first, as indices below this kernel's own.
    pub after: Vec<usize>,
    /// The cycle of the launch.
    pub launch: u64,
    /// The cycle at which it is cancelled, never before `launch`.
    pub cancel: Option<u64>,
    /// What its blocks do.
    pub behaviour: Behaviour,
    /// Whose caps and quotas apply to it.
    pub tenant: Option<u8>,
    /// Its most blocks on an SM, in a co-run.
    pub cap: Option<u8>,
    /// What it should achieve in a co-run.
    pub goal: Option<Goal>,
    /// The least carve-out that it asks for, in bytes.
    pub carveout: u32,
    /// It comes from a library, so co-location cannot reshape it.
    pub library: bool,
    /// What it was before it got elastic blocks or a register cap, if it did.
    pub reshaped: Option<Arc<Reshaped>>,
}

impl Kernel {
    /// One block of 32 threads with 32 registers each, launched on the NULL stream at cycle 0.
    pub fn new(name: impl Into<String>, behaviour: Behaviour) -> Self {
        let barriers = match &behaviour {
            Behaviour::Fixed { .. } => 0,
            Behaviour::Program(program) => program.barriers(),
            Behaviour::Trace(_) => 1,
        };
        Self {
            name: name.into(),
            origin: Origin::default(),
            blocks: 1,
            threads: 32,
            registers: 32,
            shared: 0,
            local: 0,
            barriers,
            stream: 0,
            priority: 0,
            after: Vec::new(),
            launch: 0,
            cancel: None,
            behaviour,
            tenant: None,
            cap: None,
            goal: None,
            carveout: 0,
            library: false,
            reshaped: None,
        }
    }
}

/// The file and line that describe a kernel, for messages. It never makes two kernels unequal.
#[derive(Clone, Debug, Default)]
pub struct Origin(Option<Arc<str>>);

impl Origin {
    fn new(place: String) -> Self {
        Self(Some(place.into()))
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Prints as the start of a message, or as nothing.
impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|place| write!(f, "{place}: "))
    }
}

/// What a kernel's blocks do.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    /// Each block holds its resources for a fixed time and issues nothing.
    Fixed {
        /// The duration of every block but the last.
        block_cycles: u64,
        /// The duration of the last block.
        last_block_cycles: u64,
    },
    /// Each warp runs a synthetic program.
    Program(Arc<Program>),
    /// Each warp replays its part of an Accel-Sim trace.
    Trace(Arc<Trace>),
}

/// A copy from the host into device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostCopy {
    /// The index of the kernel that it precedes.
    pub before: usize,
    /// The first byte written.
    pub address: u64,
    /// The length.
    pub bytes: u64,
}
