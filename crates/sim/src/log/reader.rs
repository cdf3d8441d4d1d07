//! Reading an event log, in constant memory.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use warpsched::check::{Kind, Record};

use crate::input::json_cause;

/// The longest line of a log.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Reads JSON Lines from a file or a pipe. Blank lines and `#` or `//` comments are skipped.
pub struct LogReader<R> {
    input: BufReader<R>,
    name: String,
    line: u64,
}

impl<R: Read> LogReader<R> {
    /// A reader whose errors start with `name`.
    pub fn new(input: R, name: &str) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), name: name.to_owned(), line: 0 }
    }

    /// Hands each record to `take`, until that returns `false`. Any error, those of `take` too,
    /// reads `name:line: cause`.
    pub fn read(mut self, mut take: impl FnMut(&Record) -> Result<bool>) -> Result<()> {
        let mut record = Record::new(0, Kind::End);
        let mut lines = Vec::new();
        loop {
            self.next_lines(&mut lines).with_context(|| self.name.clone())?;
            let text = std::str::from_utf8(&lines).map_err(|error| {
                let before = memchr::memchr_iter(b'\n', &lines[..error.valid_up_to()]).count();
                anyhow!("{}:{}: not UTF-8 text", self.name, self.line + 1 + before as u64)
            })?;
            if text.is_empty() {
                return Ok(());
            }
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &lines) {
                let line = text[start..end].trim_start_matches('\u{feff}').trim_ascii();
                (start, self.line) = (end + 1, self.line + 1);
                if line.is_empty() || line.starts_with('#') || line.starts_with("//") {
                    continue;
                }
                let goes_on = parse(line, &mut record).and_then(|()| {
                    record.line = self.line;
                    take(&record)
                });
                if !goes_on.with_context(|| format!("{}:{}", self.name, self.line))? {
                    return Ok(());
                }
            }
        }
    }

    /// Replaces `lines` by the whole lines that have come, or else waits for one.
    fn next_lines(&mut self, lines: &mut Vec<u8>) -> Result<()> {
        lines.clear();
        let buffered = self.input.fill_buf()?;
        if let Some(last) = memchr::memrchr(b'\n', buffered) {
            lines.extend_from_slice(&buffered[..=last]);
            self.input.consume(last + 1);
            return Ok(());
        }
        let length = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', lines)?;
        if lines.last().is_some_and(|&last| last != b'\n') {
            ensure!((length as u64) < MAX_LINE_BYTES, "line {} is over 1 MiB long", self.line + 1);
            lines.push(b'\n');
        }
        Ok(())
    }
}

#[inline]
fn parse(line: &str, record: &mut Record) -> Result<()> {
    let mut json = serde_json::Deserializer::from_str(line);
    let parsed = Record::deserialize_in_place(&mut json, record).and_then(|()| json.end());
    parsed.map_err(|error| explain(&error, line))
}

#[cold]
fn explain(error: &serde_json::Error, line: &str) -> anyhow::Error {
    let cause = json_cause(error);
    let near = line.as_bytes().get(error.column().saturating_sub(1));
    match near {
        _ if error.is_eof() => anyhow!("the line is cut short; each event is one whole line"),
        Some(b'x' | b'X' | b'z' | b'Z') if error.is_syntax() => {
            anyhow!(
                "column {}: an X or Z value, or a hexadecimal one without quotes",
                error.column()
            )
        }
        _ if error.is_syntax() => anyhow!("column {}: not JSON: {cause}", error.column()),
        _ => anyhow!(cause),
    }
}
