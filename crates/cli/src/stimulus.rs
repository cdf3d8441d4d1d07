//! `warpsched stimulus`.

use anyhow::Result;
use serde_json::json;
use warpsched_sim::stimulus::{Options, Stimulus, Vector};

use crate::options::DeviceOptions;
use crate::{Verdict, output};

/// Print a seeded launch sequence that aims at a design's corners
///
/// Each line is one launch: 16 hexadecimal words for $readmemh or $fscanf. They are delay, kernel,
/// blocks, threads, warps, registers, shared, barriers, scalar_registers, global_shared, stream,
/// priority, cycles, skew, syncs and leavers. A line of zeros ends the sequence.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsched stimulus --device my-gpu.toml --seed 1 > vectors.hex
  warpsched stimulus --device fpga --single-blocks --ids 64 -n 400 --json")]
#[command(mut_arg("device", |device| device.required(true)))]
pub struct Args {
    #[command(flatten)]
    device: DeviceOptions,
    /// The same seed gives the same sequence
    #[arg(long, default_value_t = Options::default().seed)]
    seed: u64,
    /// How many launches
    #[arg(long, short = 'n', default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    launches: u32,
    /// Kernel ids wrap at this number
    #[arg(long, default_value_t = Options::default().ids)]
    ids: u32,
    /// The design is handed single blocks, not grids
    #[arg(long)]
    single_blocks: bool,
    /// About the cycles that the design takes to place a block; all times scale with it
    #[arg(long, default_value_t = Options::default().pace)]
    pace: u32,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let Args { seed, ids, single_blocks, pace, .. } = args;
    let options = Options { seed, ids, single_blocks, pace };
    let stimulus = Stimulus::new(&args.device.machine(None, "generic")?.device, options)?;
    let vectors = stimulus.take(args.launches as usize);
    if args.json {
        let launches = serde_json::to_string(&vectors.collect::<Vec<_>>())?;
        output::print(format_args!(r#"{{"options":{},"launches":{launches}}}"#, json!(options)))?;
    } else {
        let lines = vectors.chain([Vector::default()]).map(|vector| format!("{vector}\n"));
        output::print(lines.collect::<String>())?;
    }
    Ok(Verdict::Passed)
}
