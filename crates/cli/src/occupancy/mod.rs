//! `warpsched occupancy`

mod batch;
mod compiled;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use warpsched::colocation::Shape;
use warpsched::occupancy::SharedHints;
use warpsched::{Device, Footprint, KernelId, Launch, Limit, Occupancy};
use warpsched_sim::input::parse_size;

use crate::options::DeviceOptions;
use crate::{Verdict, output};

/// Say how many blocks of a kernel fit on an SM, and what limits them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsched occupancy --device a100 --threads 256 --registers 40 --shared 16KiB
  warpsched occupancy --device v100 --threads 256 --registers 48 --sharing registers
  warpsched occupancy --ptxas build.log --threads 256
  warpsched occupancy --batch cases.csv")]
pub struct Args {
    #[command(flatten)]
    device: DeviceOptions,
    /// Threads per block
    #[arg(long, value_name = "N", required_unless_present = "batch")]
    threads: Option<u32>,
    /// Registers per thread
    #[arg(long, value_name = "N", required_unless_present_any = ["batch", "ptxas"], requires = "device")]
    registers: Option<u32>,
    /// Shared memory per block, static and dynamic; with --ptxas, only the dynamic
    #[arg(long, value_name = "BYTES", default_value = "0", value_parser = parse_bytes)]
    shared: u32,
    /// Named barriers per block
    #[arg(long, value_name = "N", default_value = "1")]
    barriers: u32,
    /// The preferred shared-memory carve-out, from compute capability 7.0
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(i32).range(0..=100))]
    carveout: Option<i32>,
    /// Take registers, static shared memory and barriers from the output of `ptxas -v`; the device
    /// defaults to the one that it was compiled for
    #[arg(long, value_name = "FILE", conflicts_with_all = ["registers", "barriers", "batch"])]
    ptxas: Option<PathBuf>,
    /// Only this kernel of that file
    #[arg(long, value_name = "NAME", requires = "ptxas", conflicts_with_all = ["registers", "batch"])]
    kernel: Option<String>,
    /// Answer each row of a CSV file; docs/devices.md lists the columns
    #[arg(long, value_name = "CASES.csv")]
    #[arg(conflicts_with_all = ["DeviceOptions", "threads", "registers", "shared", "barriers", "carveout", "json"])]
    batch: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn parse_bytes(text: &str) -> Result<u32> {
    parse_size(text)?.try_into().context("more than 4 GiB")
}

pub fn run(args: Args) -> Result<Verdict> {
    if let Some(cases) = &args.batch {
        output::print(batch::answer(cases)?)?;
        return Ok(Verdict::Passed);
    }
    if let Some(file) = &args.ptxas {
        output::report(&compiled::answer(file, &args)?, args.json)?;
        return Ok(Verdict::Passed);
    }
    let device = args.device.machine(None, "v100")?.device;
    let (threads, registers) = args.threads.zip(args.registers).unwrap_or_default();
    let mut shape = Shape::new(threads, registers, args.shared);
    shape.request.barriers = args.barriers;
    output::report(&args.answer(&device, shape)?, args.json)?;
    Ok(Verdict::Passed)
}

impl Args {
    fn answer(&self, device: &Device, Shape { threads, request }: Shape) -> Result<Answer> {
        let hints = SharedHints { carveout: self.carveout, ..SharedHints::default() };
        let occupancy = Occupancy::with_hints(device, threads, &request, hints);
        let occupancy = occupancy.context("--threads: a block needs at least one thread")?;
        let shares = device.sharing.resource().is_some();
        ensure!(
            !shares || self.carveout.is_none(),
            "--carveout: with sharing, the device chooses it"
        );
        let launch = Launch { request, ..Launch::new(KernelId(0), 1, threads) };
        let pairs = shares.then(|| Footprint::new(device, &launch).map_or(0, |f| f.pairs.into()));
        Ok(Answer::new(device, threads, &occupancy, pairs))
    }
}

#[derive(Clone, Serialize)]
struct Answer {
    blocks_per_sm: u32,
    /// With sharing, how many of those are partners. The limits are those of whole blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pairs: Option<u32>,
    limited_by: Vec<String>,
    warps_per_sm: u32,
    /// The share of warp slots in use.
    occupancy: f64,
    /// The blocks that each limit would allow alone.
    limits: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cannot_launch: Option<String>,
}

impl Answer {
    fn new(device: &Device, threads: u32, occupancy: &Occupancy, pairs: Option<u32>) -> Self {
        let blocks_per_sm = occupancy.blocks() + pairs.unwrap_or(0);
        let warps_per_sm = blocks_per_sm * device.warps_for(threads);
        let entry = |(limit, blocks): (Limit, u32)| (limit.to_string(), blocks.into());
        Self {
            blocks_per_sm,
            pairs,
            limited_by: occupancy.limited_by().map(|limit| limit.to_string()).collect(),
            warps_per_sm,
            occupancy: f64::from(warps_per_sm) / f64::from(device.warp_slots),
            limits: occupancy.limits().map(entry).collect(),
            cannot_launch: occupancy.misfit().map(|misfit| misfit.to_string()),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cause) = &self.cannot_launch {
            return write!(f, "0 blocks per SM: the kernel cannot launch ({cause})");
        }
        let (blocks, warps, percent) =
            (self.blocks_per_sm, self.warps_per_sm, self.occupancy * 100.0);
        let (plural, limits) = (if blocks == 1 { "" } else { "s" }, self.limited_by.join(" and "));
        writeln!(
            f,
            "{blocks} block{plural} per SM ({warps} warps, {percent:.0}%), limited by {limits}"
        )?;
        if let Some(pairs) = self.pairs {
            writeln!(f, "  sharing adds {pairs} to {} whole blocks", blocks - pairs)?;
        }
        self.limits
            .iter()
            .try_for_each(|(limit, blocks)| writeln!(f, "  {limit:<12} allows {blocks}"))
    }
}
