//! `warpsched export`

use std::path::PathBuf;

use anyhow::Result;
use warpsched_sim::workload::Workload;

use crate::Verdict;

/// Write a workload's synthetic programs as an Accel-Sim trace folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpsched export barriers traces/barriers")]
pub struct Args {
    /// A scenario file or a built-in name
    workload: PathBuf,
    /// The folder to write
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<Verdict> {
    Workload::load(&args.workload)?.export_traces(&args.folder)?;
    Ok(Verdict::Passed)
}
