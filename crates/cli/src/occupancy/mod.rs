//! `warpsched occupancy`

mod compiled;

use std::path::PathBuf;

use anyhow::{Context, Result};
use warpsched::colocation::Shape;
use warpsched_sim::input::parse_size;
use warpsched_sim::occupancy::{Answer, batch};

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
    output::report(&Answer::new(&device, shape, args.carveout)?, args.json)?;
    Ok(Verdict::Passed)
}
