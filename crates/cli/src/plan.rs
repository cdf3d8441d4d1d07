//! `warpsched plan`

use anyhow::Result;
use warpsched::colocation::Effort;
use warpsched_sim::Memory;
use warpsched_sim::plan::Question;
use warpsched_sim::workload::SPILL_PERCENT;

use crate::occupancy::parse_bytes;
use crate::options::DeviceOptions;
use crate::{Verdict, output};

/// Say whether two kernels can share an SM, how to reshape them so that they do, and the gain
#[derive(clap::Args)]
#[command(after_help = "A kernel is a scenario, a trace, a built-in workload or the output of \
`ptxas -v`. Where that holds several, add :NAME, or :NUMBER counting from 0.

Examples:
  warpsched plan tensor compute --device rtx2080ti --set sms=4
  warpsched plan build.log:gemm build.log:fft --threads 256,128")]
pub struct Args {
    /// The first kernel or, alone, a workload of exactly two
    a: String,
    /// The second kernel
    b: Option<String>,
    #[command(flatten)]
    device: DeviceOptions,
    /// Threads per block of the kernels from `ptxas -v`: one for both, or one each
    #[arg(long, value_name = "N[,N]", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    threads: Vec<u32>,
    /// Their dynamic shared memory, in the same way
    #[arg(long, value_name = "BYTES[,BYTES]", value_delimiter = ',', value_parser = parse_bytes)]
    shared: Vec<u32>,
    /// That kernel comes from a library, and cannot be reshaped
    #[arg(long, value_name = "a|b", value_delimiter = ',', value_parser = ["a", "b"], hide_possible_values = true, ignore_case = true)]
    library: Vec<String>,
    /// How many plans to simulate: paper, climb or exhaustive
    #[arg(long, value_name = "EFFORT", default_value = "climb", value_parser = |text: &str| text.to_lowercase().parse::<Effort>().ok().ok_or("expected paper, climb or exhaustive"))]
    search: Effort,
    /// Only say what fits; simulate nothing
    #[arg(long, conflicts_with = "search")]
    fit_only: bool,
    /// What answers requests that leave an SM: ideal or cached
    #[arg(long, value_name = "MODEL", default_value = "cached")]
    memory: Memory,
    /// How often a spilled register is used, against an average one
    #[arg(long, value_name = "PERCENT", default_value_t = SPILL_PERCENT, value_parser = clap::value_parser!(u32).range(0..=100))]
    spill_percent: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let Args { a, b, threads, shared, library, search, fit_only, memory, spill_percent, .. } = args;
    let question =
        Question { a, b, threads, shared, library, search, fit_only, memory, spill_percent };
    output::report(&question.answer(&args.device.target())?, args.json)?;
    Ok(Verdict::Passed)
}
