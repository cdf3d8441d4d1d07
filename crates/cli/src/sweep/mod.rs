//! `warpsched sweep`

mod axes;
mod grid;
mod journal;
mod table;

use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpsched_rtl::{Cosim, Replay};
use warpsched_sim::Simulation;

use self::axes::GridOptions;
use self::grid::{Grid, Point};
use self::journal::Journal;
use crate::Verdict;
use crate::output::{self, OutputFile};

/// Run a grid of workloads, devices and policies on all cores, and write one CSV file
#[derive(clap::Args)]
#[command(
    after_help = "A killed sweep resumes when the same command is run again. After all shards \
have run, the same command without --shard merges them.

Examples:
  warpsched sweep compute cache --warp-policy lrr,gto,two-level --baseline lrr
  warpsched sweep traces/* --device v100,a100 --set sms=20,40,80 --baseline sms=20 -o scaling.csv
  warpsched sweep --cosim --seeds 1-100 --device fpga -o seeds.csv"
)]
pub struct Args {
    #[command(flatten)]
    grid: GridOptions,
    /// The CSV file to write; without it the table is printed, and a killed sweep starts again
    #[arg(long, short, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// Give speed-ups over the runs with this value, such as lrr or sms=20; may be repeated
    #[arg(long, value_name = "[COLUMN=]VALUE")]
    baseline: Vec<String>,
    /// Write a row for each kernel of each run
    #[arg(long, conflicts_with = "cosim")]
    per_kernel: bool,
    /// Check each run against the reference RTL
    #[arg(long)]
    cosim: bool,
    /// Run only every Nth point, starting with the Ith, where I is from 1 to N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The runs at a time [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').context("expected I/N, such as 3/8")?;
        let (index, count) = (index.trim().parse()?, count.trim().parse()?);
        ensure!((1..=count).contains(&index), "I counts from 1 to N");
        Ok(Self { index, count })
    }
}

/// One row's figures: of a whole run, or of one of its kernels.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Figures {
    kernel: Option<String>,
    cycles: Option<u64>,
    warp_instructions: Option<u64>,
    /// How the RTL differed from the model.
    mismatch: Option<String>,
}

/// The rows of one point, or why it could not run.
type Outcome = Result<Vec<Figures>>;

pub fn run(args: Args) -> Result<Verdict> {
    let grid = Grid::new(&args.grid, if args.cosim { "fpga" } else { "v100" })?;
    let baseline = grid.baseline(&args.baseline)?;
    let file = args.output.as_deref().filter(|path| !output::is_stream(path));
    ensure!(file.is_some() || args.shard.is_none(), "--shard needs a file as --output");
    // Tried now, so that no run is made in vain.
    file.map(|path| OutputFile::create(path, &grid.inputs())).transpose()?;
    let journal = file.map(Journal::open).transpose()?;
    let Shard { index, count } = args.shard.unwrap_or(Shard { index: 1, count: 1 });
    let points: Vec<usize> = (index - 1..grid.len()).step_by(count).collect();

    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} runs, {eta} left")?;
    let progress = ProgressBar::new(points.len() as u64).with_style(style);
    let measure = |&index: &usize| {
        let point = grid.point(index);
        let (run, mode) = (|| args.measure(&grid, &point), (args.cosim, args.per_kernel));
        let outcome = match &journal {
            Some(journal) => journal.get_or_run(grid.fingerprint(&point, mode), run),
            None => run(),
        };
        progress.inc(1);
        outcome
    };
    let threads = args.jobs.map_or(0, usize::from).min(points.len());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    // The model's tables pass through the stack on their way into a box.
    let pool = pool.stack_size(16 << 20).build()?;
    let outcomes: Vec<Outcome> =
        pool.install(|| points.par_iter().with_max_len(1).map(measure).collect());
    progress.finish_and_clear();

    let (runs, table) = (points.len(), || table::render(&grid, &outcomes, baseline.as_deref()));
    match (&args.output, args.shard) {
        (None, _) => output::print(table()?)?,
        (Some(path), None) => {
            let table = table()?;
            OutputFile::create(path, &[])?.write(|out| out.write_all(table.as_bytes()))?;
            output::note(format!("{runs} runs are in {}", path.display()));
        }
        (Some(path), Some(_)) => output::note(format!(
            "{runs} runs are kept; run again without --shard to write {}",
            path.display()
        )),
    }
    let mut failures = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(first) = failures.next() {
        bail!("{} of them could not run; the first: {first:#}", 1 + failures.count());
    }
    journal.filter(|_| args.shard.is_none()).map(Journal::remove).transpose()?;
    let mismatches =
        outcomes.iter().flatten().flatten().filter(|row| row.mismatch.is_some()).count();
    if mismatches == 0 {
        return Ok(Verdict::Passed);
    }
    output::note(format!("in {mismatches} of them the RTL differs from the model"));
    Ok(Verdict::Failed)
}

impl Args {
    fn measure(&self, grid: &Grid, point: &Point) -> Outcome {
        let (workload, machine, memory) = grid.setup(point)?;
        let (device, timing, workload) = (&machine.device, &machine.timing, &*workload);
        if self.cosim {
            return Ok(vec![
                match Cosim::new(device)?.run(&Replay { workload, timing, memory })? {
                    Ok(agreement) => {
                        Figures { cycles: Some(agreement.cycles), ..Figures::default() }
                    }
                    Err(mismatch) => {
                        let mismatch =
                            Some(format!("{} in cycle {}", mismatch.rule, mismatch.cycle));
                        Figures { mismatch, ..Figures::default() }
                    }
                },
            ]);
        }
        let report = Simulation::new(device, timing, workload).memory(memory).run()?;
        let figures = |kernel, cycles, instructions| Figures {
            kernel,
            cycles: Some(cycles),
            warp_instructions: Some(instructions),
            mismatch: None,
        };
        if !self.per_kernel {
            return Ok(vec![figures(None, report.cycles, report.warp_instructions)]);
        }
        let kernels = report.kernels.into_iter();
        Ok(kernels.map(|k| figures(Some(k.name), k.cycles, k.warp_instructions)).collect())
    }
}
