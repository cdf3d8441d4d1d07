//! Text files, and places in them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

use super::with_suggestion;

const MAX_BYTES: u64 = 64 << 20;

/// Reads a UTF-8 file of up to 64 MiB, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    let length = read.with_context(|| name.to_string())?;
    ensure!(length as u64 <= MAX_BYTES, "{name}: larger than the limit of 64 MiB");
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = Lines::new(error.as_bytes()).at(error.utf8_error().valid_up_to());
        anyhow!("{name}:{line}: not UTF-8 text; save it in that encoding")
    })?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Where the lines of a text end.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_ref()).collect())
    }

    /// The line, counted from 1, that holds byte `offset`.
    pub fn at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}

/// Parses TOML. An error reads `file:line: cause`, and suggests the nearest name for a key or
/// variant that serde does not know.
pub fn parse_toml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = Lines::new(text).at(error.span().map_or(0, |span| span.start));
        anyhow!("{}:{line}: {}", file.display(), with_suggestion(error.message()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Size;

    #[test]
    fn an_unknown_key_names_its_line_and_the_nearest() {
        #[derive(Debug, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            shared: Size,
        }
        let parse = |text| parse_toml::<Keys>(text, Path::new("a.toml"));
        assert_eq!(parse("shared = '1KiB'").unwrap().shared, Size(1024));
        let message = parse("\nshraed = 1").unwrap_err().to_string();
        assert_eq!(message, "a.toml:2: unknown key `shraed`; did you mean `shared`?");
    }
}
