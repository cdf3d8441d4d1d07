//! Where results go. A reader that stops listening is no error, and never changes a verdict.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

/// Prints `text` on stdout, ending in one newline.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout().lock(), "{}", text.to_string().trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a result as one JSON document, or for people.
pub fn report(result: &(impl Serialize + Display), json: bool) -> Result<()> {
    if json { print(serde_json::to_string_pretty(result)?) } else { print(result) }
}
