//! `warpsched run`

use std::path::{Path, PathBuf};

use anyhow::Result;
use warpsched::Event;
use warpsched_sim::Simulation;
use warpsched_sim::log::LogWriter;

use crate::Verdict;
use crate::options::RunOptions;
use crate::output::{self, OutputFile};

/// Simulate a workload, and say where its cycles went
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsched run
  warpsched run scenario.toml --warp-policy lrr --events run.jsonl
  warpsched run traces/ --device configs/QV100 --set launch_latency=0 --json")]
pub struct Args {
    #[command(flatten)]
    run: RunOptions,
    /// Write every event to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Also run each stream alone, and report slowdowns and fairness; a co-run always does
    #[arg(long)]
    solo: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let (workload, machine) = args.run.load("v100")?;
    let inputs = [&args.run.workload, Path::new(&machine.name)];
    let simulation = Simulation::new(&machine.device, &machine.timing, &workload)
        .memory(args.run.memory)
        .against_solo(args.solo || workload.corun.is_some());
    let report = match &args.events {
        None => simulation.run()?,
        Some(path) => {
            let output = OutputFile::create(path, &inputs)?;
            let mut log = LogWriter::new(output.file(), &machine.device);
            let report = simulation
                .run_observed(&mut |cycle, event: &Event| Ok(log.event(cycle, event)?))?;
            log.end(report.cycles)?;
            output.finish()?;
            report
        }
    };
    output::report(&report, args.json)?;
    Ok(Verdict::Passed)
}
