//! `warpsched check`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use warpsched::Rule;
use warpsched::check::Level;
use warpsched_sim::check::Session;
use warpsched_sim::input::one_of;

use crate::options::DeviceOptions;
use crate::{Verdict, output};

/// Check a design's event log against a device
#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.required(true)))]
pub struct Args {
    /// A JSON Lines event log, or - for standard input
    log: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
    /// legal: safe and in time; policy: also the device's choices; exact: also the model's cycles
    #[arg(long, short, default_value_t, value_parser = |name: &str| one_of::<Level>("level", name))]
    level: Level,
    /// Let the design break this rule; may be repeated
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = |name: &str| one_of::<Rule>("rule", name))]
    waive: Vec<Rule>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let mut machine = args.device.machine(None, "generic")?;
    args.waive.iter().for_each(|&rule| machine.check.waive(rule));
    let mut session = Session::new(&machine, args.level)?;
    let name = args.log.display().to_string();
    if name == "-" {
        session.read_log(std::io::stdin().lock(), "<stdin>")?;
    } else {
        session.read_log(File::open(&args.log).context(name.clone())?, &name)?;
    }
    let report = session.finish();
    output::report(&report, args.json)?;
    Ok(if report.passed() { Verdict::Passed } else { Verdict::Failed })
}
