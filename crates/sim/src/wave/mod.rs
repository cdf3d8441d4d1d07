//! Events from a VCD or FST waveform, by a map from its signals. `docs/log.md` has the format.

mod expr;
mod lexer;
mod map;
mod parse;
mod sampler;
mod signals;
#[cfg(test)]
mod tests;

use std::io::{BufRead, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use warpsched::check::Record;
use wellen::stream::{Filter, StreamError, StreamingWaveform};
use wellen::{FileFormat, LoadOptions, WellenError};

pub use self::map::SignalMap;
use self::sampler::Sampler;

/// A waveform whose header has been read. Its body is streamed, in constant memory.
pub struct Waveform<R: BufRead + Seek> {
    stream: StreamingWaveform<R>,
    name: String,
}

const UNKNOWN_FORMAT: &str = "not a VCD or FST waveform";
const OPTIONS: LoadOptions =
    LoadOptions { multi_thread: false, remove_scopes_with_empty_name: true };

impl Waveform<std::io::BufReader<std::fs::File>> {
    /// Opens a VCD or FST file.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let is_file = path.metadata().context(name.clone())?.is_file();
        ensure!(is_file, "{name}: a waveform has to be a file, as it is read out of order");
        let file = std::fs::File::open(path).context(name.clone())?;
        Self::new(std::io::BufReader::with_capacity(1 << 16, file), &name)
    }
}

impl<R: BufRead + Seek + Send + Sync + 'static> Waveform<R> {
    /// Reads a header. Errors start with `name`.
    pub fn new(mut input: R, name: &str) -> Result<Self> {
        check_sections(&mut input).context(name.to_owned())?;
        let stream = guarded(|| wellen::stream::read(input, &OPTIONS).map_err(explain));
        let stream = stream.context(name.to_owned())?;
        if stream.hierarchy().file_format() == FileFormat::Ghw {
            bail!("{name}: {UNKNOWN_FORMAT}");
        }
        Ok(Self { stream, name: name.to_owned() })
    }

    /// What its times count, such as `ps` or `x 10 ns`.
    pub fn time_unit(&self) -> String {
        let scale = self.stream.hierarchy().timescale();
        let Some((factor, exponent)) = scale.and_then(|s| Some((s.factor, s.unit.to_exponent()?)))
        else {
            return "steps".to_owned();
        };
        let unit = ["s", "ms", "us", "ns", "ps", "fs", "as", "zs"].get(-exponent as usize / 3);
        let factor = if factor == 1 { String::new() } else { format!("x {factor} ") };
        format!("{factor}{}", unit.unwrap_or(&"steps"))
    }

    /// Hands each event that `map` yields to `take`, until that returns `false`. The last is `end`.
    /// A record's `line` is the time of its clock edge.
    pub fn read(
        mut self,
        map: &SignalMap,
        mut take: impl FnMut(&Record) -> Result<bool>,
    ) -> Result<()> {
        let mut sampler = Sampler::new(map, self.stream.hierarchy(), self.time_unit())?;
        let signals = sampler.signals();
        // `None` stands for `take` having had enough.
        let streamed = guarded(|| {
            let filter = Filter::include_signals(&signals);
            Ok(self.stream.stream_time_steps(filter, |time, values, changed| {
                match sampler.step(time, &values, changed, &mut take) {
                    Ok(true) => Ok(()),
                    stopped => Err(stopped.err()),
                }
            }))
        });
        match streamed.context(self.name.clone())? {
            Ok(()) => take(&sampler.end()?).map(drop),
            Err(StreamError::Callback(error)) => error.map_or(Ok(()), Err),
            Err(StreamError::Wellen(error)) => Err(explain(error).context(self.name)),
        }
    }
}

/// An FST file is a chain of sections, the first a header (0) or a wrapper (254). In any file that
/// starts as some section does, the library would follow a damaged length in circles.
fn check_sections(input: &mut (impl BufRead + Seek)) -> Result<()> {
    match input.fill_buf()?.first() {
        Some(0 | 254) => {}
        Some(1..=8 | 255) => bail!(UNKNOWN_FORMAT),
        _ => return Ok(()),
    }
    let (mut start, end) = (0, input.seek(SeekFrom::End(0))?);
    while start < end {
        let mut head = [0; 9];
        input.seek(SeekFrom::Start(start)).and_then(|_| input.read_exact(&mut head)).ok();
        let [_kind, length @ ..] = head;
        let length = u64::from_be_bytes(length);
        ensure!((8..end - start).contains(&length), "the waveform is cut short or damaged");
        start += 1 + length;
    }
    Ok(input.rewind()?)
}

/// The waveform library panics on some damaged files, which are only bad input.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| bail!("the waveform is damaged"))
}

fn explain(error: WellenError) -> anyhow::Error {
    match error {
        WellenError::UnknownFileFormat => anyhow!(UNKNOWN_FORMAT),
        WellenError::FailedToLoad(_, cause) => anyhow!("the waveform is damaged: {cause}"),
        WellenError::Io(error) => error.into(),
    }
}
