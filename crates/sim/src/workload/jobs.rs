//! Jobs: programs on the host that reserve device memory, then compute and launch kernels in turn.

use serde::{Deserialize, Serialize};
use warpsched::admission::Rules;

use super::Kernel;

/// A workload's jobs, and the rules of the host that runs them.
#[derive(Clone, Debug, PartialEq)]
pub struct Jobs {
    /// The device's memory, in bytes.
    pub memory: u64,
    /// How jobs that wait for it are served.
    pub rules: Rules,
    /// How the jobs' kernels are launched.
    pub pairing: Pairing,
    /// See [`SPILL_PERCENT`](super::SPILL_PERCENT).
    pub spill_percent: u32,
    /// The kernels that the phases name.
    pub kernels: Vec<Kernel>,
    /// The jobs. Those that arrive together do so in this order.
    pub list: Vec<Job>,
}

/// How the kernels of jobs are launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pairing {
    /// Each as soon as it is ready, on its job's own stream.
    #[default]
    Off,
    /// One kernel or one pair at a time. Pairs are simulated beforehand, and the best is chosen.
    Profiled,
    /// The same, but any pair runs whose blocks fit together as they are, even at a loss.
    Unprofiled,
}

/// One job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// The name shown in reports.
    pub name: String,
    /// The cycle in which it asks for its memory.
    pub arrival: u64,
    /// The bytes that it reserves, 0 being all; with `None` it starts without asking.
    pub memory: Option<u64>,
    /// Lower wins the memory.
    pub priority: i32,
    /// The cycles after which it gives up waiting.
    pub timeout: Option<u64>,
    /// The cycle in which its process dies.
    pub dies: Option<u64>,
    /// What it does once admitted, in order.
    pub phases: std::sync::Arc<[Phase]>,
}

/// One step of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It computes on the host for so many cycles.
    Host(u64),
    /// It launches a kernel, and waits for it.
    Kernel {
        /// An index into [`Jobs::kernels`].
        index: usize,
        /// The grid of this launch.
        blocks: u32,
    },
}
