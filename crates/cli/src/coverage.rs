//! `warpsched coverage`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use warpsched_sim::check::Coverage;

use crate::{Verdict, output};

/// Merge the coverage of several checks, and name the corners that none reached
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsched check run1.jsonl --device my-gpu.toml --json > run1.json
  warpsched coverage run1.json run2.json")]
pub struct Args {
    /// Files that hold the output of `check --json` or `coverage --json`
    #[arg(required = true)]
    reports: Vec<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let mut coverage = Coverage::default();
    for report in &args.reports {
        coverage.merge(&Coverage::read(report)?);
    }
    if args.json {
        let missed: Vec<_> = coverage.missed().collect();
        output::print(format_args!("{:#}", json!({ "coverage": coverage, "missed": missed })))?;
    } else {
        output::print(&coverage)?;
    }
    Ok(Verdict::Passed)
}
