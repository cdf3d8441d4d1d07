//! `warpsched run`

use std::path::PathBuf;

use anyhow::Result;
use warpsched::Event;
use warpsched::check::Record;
use warpsched_rtl::Sink;
use warpsched_sim::Simulation;
use warpsched_sim::log::LogWriter;

use crate::Verdict;
use crate::options::RunOptions;
use crate::output::{self, OutputFile};
use crate::timeline::{Keep, PictureOptions, Subject, Timeline};

/// Simulate a workload, and say where its cycles went
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsched run --report demo.html
  warpsched run scenario.toml --warp-policy lrr --events run.jsonl
  warpsched run traces/ --device configs/QV100 --set launch_latency=0 --json")]
pub struct Args {
    #[command(flatten)]
    run: RunOptions,
    /// Write every event to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    #[command(flatten)]
    pictures: PictureOptions,
    /// Also run each stream alone, and report slowdowns and fairness; a co-run always does
    #[arg(long)]
    solo: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let (workload, machine) = args.run.load("v100")?;
    let inputs = output::inputs(args.run.name(), &workload, &machine);
    let simulation = Simulation::new(&machine.device, &machine.timing, &workload)
        .memory(args.run.memory)
        .against_solo(args.solo || workload.corun.is_some());
    output::ensure_distinct(args.events.iter().chain(args.pictures.files()))?;
    let events = args.events.map(|path| OutputFile::create(&path, &inputs)).transpose()?;
    let mut log = events.as_ref().map(|events| LogWriter::new(events.file(), &machine.device));
    let mut timeline = Timeline::new(&args.pictures, &machine.device, Keep::Start, &inputs)?;

    let report = if log.is_none() && timeline.is_none() {
        simulation.run()?
    } else {
        let mut observe: Sink = &mut |cycle, event: &Event| {
            if let Some(timeline) = &mut timeline {
                timeline.record(&Record::from_event(cycle, event));
            }
            let logged = log.as_mut().map_or(Ok(()), |log| log.event(cycle, event));
            if logged.is_err() && timeline.is_some() {
                // The pictures are still wanted if the log's reader has stopped listening.
                log = None;
                return Ok(output::unless_closed(logged)?);
            }
            Ok(logged?)
        };
        simulation.run_observed(&mut observe)?
    };

    log.map(|log| output::unless_closed(log.end(report.cycles).map(drop))).transpose()?;
    events.map(OutputFile::finish).transpose()?;
    if let Some(timeline) = timeline {
        let title = format!("{} on {}", args.run.name().display(), machine.name);
        let summary = report.to_string();
        timeline.finish(&Subject { title, summary, report: Some(&report), violation: None })?;
    }
    output::report(&report, args.json)?;
    Ok(Verdict::Passed)
}
