//! `warpsched events`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpsched_sim::wave::{SignalMap, Waveform};

use crate::Verdict;

/// Print the events that a signal map finds in a waveform, as a JSON Lines log
#[derive(clap::Args)]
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
        writeln!(out, "{}", serde_json::to_string(record)?)?;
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
        if panic.location().is_some_and(|location| location.file().starts_with("crates")) {
            print(panic);
        }
    }));
    Waveform::open(path)
}
