//! `warpsched plan`

mod answer;
mod operand;

use anyhow::{Context, Result, bail, ensure};
use warpsched::colocation::{Effort, Freedom, Pair, Subject};
use warpsched::{Device, Occupancy};
use warpsched_sim::Memory;
use warpsched_sim::pairing::Testbed;
use warpsched_sim::workload::SPILL_PERCENT;

use self::answer::Answer;
use self::operand::{Entrant, Operand};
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
    #[arg(long, value_name = "a|b", value_delimiter = ',', value_parser = ["a", "b"], hide_possible_values = true)]
    library: Vec<String>,
    /// How many plans to simulate: paper, climb or exhaustive
    #[arg(long, value_name = "EFFORT", default_value = "climb", value_parser = |text: &str| text.parse::<Effort>().ok().ok_or("expected paper, climb or exhaustive"))]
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
    let operands = match &args.b {
        Some(b) => [Operand::load(&args.a)?, Operand::load(b)?],
        None => Operand::load(&args.a)?.split()?,
    };
    let scenario = operands.iter().find_map(Operand::device);
    let preset = match operands.iter().find_map(Operand::log) {
        Some(log) if args.device.device.is_none() && scenario.is_none() => log.preset()?,
        _ => "v100".to_owned(),
    };
    let machine = args.device.machine(scenario, &preset)?;
    let device = &machine.device;

    let mut entrants = args.entrants(&operands, device)?;
    // As in the paper, the tensor-core kernel is placed first.
    entrants.sort_by_key(|entrant| !entrant.candidate.as_ref().is_some_and(|kernel| kernel.tensor));
    let pair = Pair { device, subjects: entrants.each_ref().map(|entrant| entrant.subject) };
    let mut answer = Answer::new(&machine.name, &pair, &entrants);
    if let [Some(first), Some(second)] =
        entrants.each_ref().map(|entrant| entrant.candidate.as_ref())
        && !args.fit_only
    {
        let Args { memory, spill_percent, .. } = args;
        let testbed = Testbed { device, timing: &machine.timing, memory, spill_percent };
        answer.add_timing(&pair, &testbed.search([first, second], args.search)?);
    }
    output::report(&answer, args.json)?;
    Ok(Verdict::Passed)
}

impl Args {
    fn entrants(&self, operands: &[Operand; 2], device: &Device) -> Result<[Entrant; 2]> {
        let logs = operands.iter().filter_map(Operand::log).count();
        for (option, given) in [("--threads", self.threads.len()), ("--shared", self.shared.len())]
        {
            ensure!(
                given <= logs,
                "{option} is for kernels from `ptxas -v`, of which there are {logs}"
            );
        }
        let entrant = |index: usize| {
            let own =
                |values: &[u32]| if index == 0 { values.first() } else { values.last() }.copied();
            let mut entrant =
                operands[index].entrant(device, own(&self.threads), own(&self.shared))?;
            if self.library.iter().any(|side| side == ["a", "b"][index]) {
                entrant.subject.freedom = Freedom::None;
                entrant
                    .candidate
                    .iter_mut()
                    .for_each(|candidate| candidate.freedom = Freedom::None);
            }
            let Subject { shape, .. } = entrant.subject;
            if let Some(misfit) = Occupancy::new(device, shape.threads, &shape.request).misfit() {
                bail!("kernel `{}` can never run on this device ({misfit})", entrant.name);
            }
            Ok(entrant)
        };
        Ok([entrant(0).context("kernel A")?, entrant(1).context("kernel B")?])
    }
}
