//! What a run found: when each kernel ran, and where its cycles went.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use warpsched::Cycle;

use crate::corun::{Comparison, Course};
use crate::jobs::JobsReport;
use crate::kernel_name::short_name;
use crate::{Memory, Pipe, Stall};

/// The result of a run. It serialises as `run --json`, and displays as the command's summary.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The cycle of the last event or the end of the last job, counting from 0.
    pub cycles: Cycle,
    /// Instructions issued, each counted once for its warp.
    pub warp_instructions: u64,
    /// The same, each counted once for every active lane.
    pub thread_instructions: u64,
    /// The memory model.
    pub memory: Memory,
    /// Every kernel, in launch order; those that jobs launch come after the others.
    pub kernels: Vec<KernelReport>,
    /// How each kernel of a co-run fared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corun: Vec<Course>,
    /// The slowdowns, if each stream was also run alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solo: Option<Comparison>,
    /// What became of the workload's jobs, if it has any.
    #[serde(flatten)]
    pub host: Option<JobsReport>,
}

/// How a kernel ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// All its blocks ran.
    Finished,
    /// A cancel dropped some of them.
    Cancelled,
    /// The device was reset before it finished.
    Reset,
}

/// One kernel's part in a run. Shares are from 0 to 1, of all enabled SMs over its `cycles`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelReport {
    /// Its name.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
    /// The cycle at which the workload launches it.
    pub launch: Cycle,
    /// The cycle of its first `place`; `end` if it had none.
    pub start: Cycle,
    /// The cycle of its `finish`, or of the reset.
    pub end: Cycle,
    /// From `start` to `end`.
    pub cycles: u64,
    /// The blocks placed.
    pub blocks: u32,
    /// Instructions issued, each counted once for its warp.
    pub warp_instructions: u64,
    /// The same, each counted once for every active lane.
    pub thread_instructions: u64,
    /// Warp instructions per cycle, over the whole GPU.
    pub ipc: f64,
    /// The blocks that an idle SM holds.
    pub max_blocks_per_sm: u32,
    /// The share of warp slots that held its live warps.
    pub achieved_occupancy: f64,
    /// What bounds that: `grid` if it has too few blocks to fill the GPU, else device keys.
    pub limited_by: Vec<String>,
    /// The share of each kind of unit that it kept busy.
    pub unit_use: BTreeMap<Pipe, f64>,
    /// The share of sectors read through the L1 that sent no request of their own, if any were.
    pub l1_hit_rate: Option<f64>,
    /// The same for the L2.
    pub l2_hit_rate: Option<f64>,
    /// The share of sectors moved to or from DRAM that opened no row, if any were.
    pub row_hit_rate: Option<f64>,
    /// The lifetimes of its warps added up, each from the cycle after its `start` to its `exit`.
    pub warp_cycles: u64,
    /// Those cycles by what the warp did in them. They add up to `warp_cycles`.
    pub stalls: BTreeMap<Stall, u64>,
}

impl Report {
    pub(crate) fn new(cycles: Cycle, memory: Memory, kernels: Vec<KernelReport>) -> Self {
        Self {
            cycles,
            warp_instructions: kernels.iter().map(|kernel| kernel.warp_instructions).sum(),
            thread_instructions: kernels.iter().map(|kernel| kernel.thread_instructions).sum(),
            memory,
            kernels,
            corun: Vec::new(),
            solo: None,
            host: None,
        }
    }
}

/// The kernels whose cycles the summary explains, the longest first.
const EXPLAINED: usize = 5;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.kernels.iter().map(|kernel| short_name(&kernel.name)).collect();
        let width = names.iter().map(|name| name.chars().count()).fold(6, usize::max);
        let digits = self.kernels.len().to_string().len();
        writeln!(
            f,
            "{:digits$} {:width$} {:>10} {:>10} {:>8} {:>12} {:>7} {:>9}  limited by",
            "#", "kernel", "start", "cycles", "blocks", "instructions", "IPC", "occupancy"
        )?;
        for (index, (kernel, name)) in self.kernels.iter().zip(&names).enumerate() {
            let KernelReport { start, cycles, blocks, warp_instructions, ipc, .. } = kernel;
            let (occupancy, limits) =
                (100.0 * kernel.achieved_occupancy, kernel.limited_by.join(", "));
            let note = match kernel.outcome {
                Outcome::Finished => "",
                Outcome::Cancelled => " (cancelled)",
                Outcome::Reset => " (reset)",
            };
            writeln!(
                f,
                "{index:<digits$} {name:width$} {start:>10} {cycles:>10} {blocks:>8} \
                 {warp_instructions:>12} {ipc:>7.2} {occupancy:>8.1}%  {limits}{note}"
            )?;
        }

        let mut longest: Vec<_> =
            self.kernels.iter().enumerate().filter(|(_, k)| k.warp_instructions > 0).collect();
        longest.sort_by_key(|(_, kernel)| std::cmp::Reverse(kernel.cycles));
        for &(index, kernel) in longest.iter().take(EXPLAINED) {
            writeln!(f, "\n{index} {}", names[index])?;
            kernel.explain(f)?;
        }
        if longest.len() > EXPLAINED {
            writeln!(
                f,
                "\nThose are the {EXPLAINED} longest kernels; the JSON explains them all."
            )?;
        }
        self.write_corun(f, digits, width)?;
        self.host.iter().try_for_each(|host| write!(f, "\n{host}"))?;
        let Self { cycles, warp_instructions, memory, .. } = self;
        write!(f, "\n{cycles} cycles, {warp_instructions} warp instructions, {memory} memory")
    }
}

impl KernelReport {
    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.warp_cycles.max(1) as f64;
        let stalls = self.stalls.iter().map(|(stall, &cycles)| (stall, cycles as f64 / total));
        writeln!(f, "  warp cycles  {}", largest_first(stalls))?;
        writeln!(
            f,
            "  unit use     {}",
            largest_first(self.unit_use.iter().map(|(p, &u)| (p, u)))
        )?;
        let rates =
            [("L1", self.l1_hit_rate), ("L2", self.l2_hit_rate), ("row", self.row_hit_rate)];
        let rates: Vec<_> =
            rates.iter().filter_map(|&(name, rate)| Some(percent(name, rate?))).collect();
        if rates.is_empty() { Ok(()) } else { writeln!(f, "  hit rates    {}", rates.join(", ")) }
    }
}

/// The shares that are not zero, as a list.
fn largest_first<T: fmt::Display>(shares: impl Iterator<Item = (T, f64)>) -> String {
    let mut shares: Vec<_> = shares.filter(|&(_, share)| share > 0.0).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares.into_iter().map(|(name, share)| percent(name, share)).collect::<Vec<_>>().join(", ")
}

fn percent(name: impl fmt::Display, share: f64) -> String {
    format!("{name} {:.1}%", 100.0 * share)
}
