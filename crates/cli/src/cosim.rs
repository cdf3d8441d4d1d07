//! `warpsched cosim`: the reference RTL against the model, cycle by cycle.

use std::fmt;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use warpsched_rtl::{
    Agreement, Cosim, Mismatch, Parameters, Progress, RandomInputs, Replay, Sources, Stimulus,
    Widths,
};
use warpsched_sim::workload::Workload;

use crate::options::{DEMO, RunOptions};
use crate::{Verdict, output};

/// Run a workload on the reference RTL under Verilator, and check every cycle against the model
#[derive(clap::Args)]
#[command(after_help = "Unless something names a device, the demo and random runs use fpga, and \
other workloads v100. The first run at each size builds a simulator, which is cached.

Examples:
  warpsched cosim
  warpsched cosim traces/ --device h100 --warp-policy two-level
  warpsched cosim --write-rtl mine && warpsched cosim --rtl mine --random-inputs 1")]
pub struct Args {
    #[command(flatten)]
    run: RunOptions,
    /// Run the random workload of this seed
    #[arg(long, value_name = "SEED", conflicts_with = "workload")]
    random: Option<u64>,
    /// Give random inputs of this seed straight to the schedulers, with no pipelines between
    #[arg(long, value_name = "SEED", conflicts_with_all = ["workload", "random", "memory"])]
    random_inputs: Option<u64>,
    /// The length of --random-inputs
    #[arg(long, value_name = "N", default_value_t = 100_000, requires = "random_inputs")]
    #[arg(conflicts_with_all = ["workload", "random"])]
    cycles: u64,
    /// Check the changed copy of the RTL in this folder
    #[arg(long, value_name = "DIR")]
    rtl: Option<PathBuf>,
    /// Write the RTL for this device into a folder, and run nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["rtl", "json"])]
    write_rtl: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    device: String,
    passed: bool,
    #[serde(flatten)]
    agreement: Option<Agreement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    violation: Option<Box<Mismatch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waveform: Option<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Device: {}", self.device)?;
        self.agreement.iter().try_for_each(|agreement| writeln!(f, "{agreement}"))?;
        self.violation.iter().try_for_each(|mismatch| writeln!(f, "{mismatch}"))?;
        self.waveform.iter().try_for_each(|file| writeln!(f, "Waveform: {file}"))
    }
}

pub fn run(args: Args) -> Result<Verdict> {
    let default = if args.run.name().as_os_str() == DEMO { "fpga" } else { "v100" };
    let (workload, machine) = args.run.load(default)?;
    let device = &machine.device;
    if let Some(folder) = args.write_rtl {
        Sources::reference().configured(&Parameters::new(device, Widths::FULL)?).write(&folder)?;
        return Ok(Verdict::Passed);
    }

    let sources = args.rtl.as_deref().map_or(Ok(Sources::reference()), Sources::read)?;
    let cosim = Cosim::of(sources, device, Widths::FULL).with_context(|| machine.name.clone())?;
    let cosim = cosim.on_progress(show);
    let workload = &args.random.map_or(workload, |seed| Workload::random(seed, device));
    let stimulus: &dyn Stimulus = match args.random_inputs {
        Some(seed) => &RandomInputs { seed, cycles: args.cycles },
        None => &Replay { workload, timing: &machine.timing, memory: args.run.memory },
    };
    let verdict = cosim.run(stimulus);
    status("");
    let verdict = verdict?;

    // The mismatch stands even if its waveform cannot be written.
    let waveform = verdict.as_ref().err().and_then(|mismatch| {
        output::note(format!(
            "mismatch in cycle {}; running again for the waveform",
            mismatch.cycle
        ));
        let file = write_waveform(&cosim, stimulus, mismatch.cycle);
        status("");
        file.inspect_err(|error| output::note(format!("no waveform: {error:#}"))).ok()
    });
    let (passed, agreement) = (verdict.is_ok(), verdict.as_ref().ok().copied());
    let report =
        Report { device: machine.name, passed, agreement, violation: verdict.err(), waveform };
    output::report(&report, args.json)?;
    Ok(if passed { Verdict::Passed } else { Verdict::Failed })
}

fn write_waveform(cosim: &Cosim, stimulus: &dyn Stimulus, cycle: u64) -> Result<String> {
    let file = tempfile::Builder::new().prefix("warpsched-").suffix(".vcd").tempfile()?;
    cosim.write_waveform(stimulus, cycle, file.path())?;
    Ok(file.keep()?.1.display().to_string())
}

fn show(progress: Progress) {
    match progress {
        Progress::Building => output::note("building the RTL with Verilator; later runs reuse it"),
        Progress::Compared(cycles) => status(&format!("cycle {cycles}")),
    }
}

/// Replaces the line of progress on a terminal.
fn status(line: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r{line:20}\r");
    }
}
