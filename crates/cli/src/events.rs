//! `warpsched events`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpsched_sim::wave::{SignalMap, Waveform};

use crate::Verdict;

/// Print the events that a signal map finds in a waveform, as a JSON Lines log
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsched events run.vcd --map signals.toml | head
  warpsched events run.fst --map signals.toml > run.jsonl")]
pub struct Args {
    /// A VCD or FST waveform
    waveform: PathBuf,
    /// The map from its signals to events
    #[arg(long, short, value_name = "FILE")]
    map: PathBuf,
}

pub fn run(args: Args) -> Result<Verdict> {
    let map = SignalMap::load(&args.map)?;
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let read = open(&args.waveform)?.read(&map, |record| {
        serde_json::to_writer(&mut out, record).map_err(std::io::Error::from)?;
        out.write_all(b"\n")?;
        Ok(true)
    });
    // The events before an error help to explain it.
    out.flush()?;
    read.map(|()| Verdict::Passed)
}

/// Opens a waveform. The library's panics on a damaged one become errors, so they are not printed.
pub fn open(path: &Path) -> Result<Waveform<std::io::BufReader<std::fs::File>>> {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_ours = |file: &str| Path::new(file).is_relative() || file.contains("/warpsched");
        if panic.location().is_some_and(|location| is_ours(location.file())) {
            print(panic);
        }
    }));
    Waveform::open(path)
}
