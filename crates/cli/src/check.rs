//! `warpsched check`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use warpsched::Rule;
use warpsched::check::{Level, Record};
use warpsched_sim::check::Session;
use warpsched_sim::input::one_of;
use warpsched_sim::log::LogReader;
use warpsched_sim::wave::SignalMap;

use crate::options::DeviceOptions;
use crate::timeline::{Keep, PictureOptions, Subject, Timeline};
use crate::{Verdict, events, output};

/// Check a design's event log or waveform against a device
#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.required(true)))]
#[command(after_help = "Examples:
  warpsched check run.jsonl --device my-gpu.toml --level policy
  warpsched check run.fst --map signals.toml --device my-gpu.toml --report violation.html
  my-simulator | warpsched check - --device fpga --waive unfinished --json")]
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
    #[command(flatten)]
    pictures: PictureOptions,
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
    let source = if name == "-" { PathBuf::from("/dev/stdin") } else { args.log.clone() };
    let inputs: Vec<_> = machine.files.iter().chain([&source]).chain(&args.map).cloned().collect();
    output::ensure_distinct(args.pictures.files())?;
    let mut timeline = Timeline::new(&args.pictures, &machine.device, Keep::End, &inputs)?;
    let mut take = |session: &mut Session, record: &Record| {
        let goes_on = session.take(record)?;
        timeline.iter_mut().for_each(|timeline| timeline.record(record));
        Ok(goes_on)
    };
    if let Some(map) = &args.map {
        let waveform = events::open(&args.log)?;
        session.set_time_unit(waveform.time_unit());
        waveform.read(&SignalMap::load(map)?, |record| take(&mut session, record))?;
    } else if args.log.extension().is_some_and(is_waveform) {
        bail!("{name}: a waveform needs `--map`");
    } else {
        let (log, name): (Box<dyn Read>, _) = match name.as_str() {
            "-" => (Box::new(std::io::stdin().lock()), "<stdin>"),
            name => (Box::new(File::open(&args.log).context(name.to_owned())?), name),
        };
        LogReader::new(log, name).read(|record| take(&mut session, record))?;
    }
    let report = session.finish();
    if let Some(timeline) = timeline {
        let (title, summary) = (format!("{name} on {}", machine.name), report.to_string());
        let violation = report.violation.as_ref();
        timeline.finish(&Subject { title, summary, report: None, violation })?;
    }
    output::report(&report, args.json)?;
    Ok(if report.passed() { Verdict::Passed } else { Verdict::Failed })
}
