//! `warpsched check`.

use std::ffi::OsStr;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use warpsched::Rule;
use warpsched::check::Level;
use warpsched_sim::check::Session;
use warpsched_sim::input::one_of;
use warpsched_sim::wave::SignalMap;

use crate::options::DeviceOptions;
use crate::{Verdict, events, output};

/// Check a design's event log or waveform against a device
#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.required(true)))]
pub struct Args {
    /// A JSON Lines event log, - for standard input, or a VCD or FST waveform
    log: PathBuf,
    /// For a waveform, the map from its signals to events
    #[arg(long, short, value_name = "FILE")]
    map: Option<PathBuf>,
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
    let is_waveform =
        |end: &OsStr| end.eq_ignore_ascii_case("vcd") || end.eq_ignore_ascii_case("fst");
    if let Some(map) = &args.map {
        session.read_waveform(events::open(&args.log)?, &SignalMap::load(map)?)?;
    } else if args.log.extension().is_some_and(is_waveform) {
        bail!("{name}: a waveform needs `--map`");
    } else if name == "-" {
        session.read_log(std::io::stdin().lock(), "<stdin>")?;
    } else {
        session.read_log(File::open(&args.log).context(name.clone())?, &name)?;
    }
    let report = session.finish();
    output::report(&report, args.json)?;
    Ok(if report.passed() { Verdict::Passed } else { Verdict::Failed })
}
