//! The lines of a plain or xz file, read in place from a small buffer.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use liblzma::read::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

/// The lines around a block; any other that starts with `#` is a comment.
pub const BEGIN: &[u8] = b"#BEGIN_TB";
pub const END: &[u8] = b"#END_TB";
/// The longest line, and the longest run of blank lines and comments.
const MAX_LINE_BYTES: usize = 1 << 20;
/// Ample for `xz -9`.
const MAX_XZ_MEMORY: u64 = 256 << 20;
/// The buffer starts small, for headers and tiny kernels, and grows to this as it is refilled.
const BUFFER_BYTES: usize = 32 << 10;

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub struct Text {
    path: PathBuf,
    input: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// `buffer[start..whole]` is unread whole lines, and `buffer[whole..end]` begins the next.
    start: usize,
    whole: usize,
    end: usize,
    /// The number of the line at `start`.
    line: u64,
}

impl Text {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| path.display().to_string())?;
        let input: Box<dyn Read + Send> = if has_extension(path, "xz") {
            let stream = Stream::new_stream_decoder(MAX_XZ_MEMORY, CONCATENATED)?;
            Box::new(XzDecoder::new_stream(file, stream))
        } else {
            Box::new(file)
        };
        let (path, buffer) = (path.to_owned(), vec![0; 512]);
        let mut text = Self { path, input, buffer, start: 0, whole: 0, end: 0, line: 1 };
        text.refill()?;
        if text.buffered().starts_with("\u{feff}".as_bytes()) {
            text.start += 3;
        }
        Ok(text)
    }

    /// The whole lines at hand, which may be none.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.whole]
    }

    /// Moves past `lines` lines, which take `bytes` bytes with their line feeds.
    #[inline]
    pub fn advance(&mut self, lines: usize, bytes: usize) {
        self.start += bytes;
        self.line += lines as u64;
    }

    /// Skips blank lines, comments and indentation, and shows the whole lines at hand after them.
    /// There is at least one, unless the file has ended.
    #[inline]
    pub fn peek(&mut self) -> Result<&[u8]> {
        if !self.buffered().first().is_some_and(u8::is_ascii_alphanumeric) {
            self.skip_blanks()?;
        }
        Ok(self.buffered())
    }

    fn skip_blanks(&mut self) -> Result<()> {
        let mut skipped = 0;
        while skipped <= MAX_LINE_BYTES {
            let (lines, bytes) = match self.buffered().first().copied() {
                None if self.refill()? => continue,
                Some(b'\n') => (1, 1),
                Some(byte) if byte.is_ascii_whitespace() => (0, 1),
                Some(b'#') if !matches!(self.line().trim_ascii_end(), BEGIN | END) => {
                    (1, self.line().len())
                }
                _ => return Ok(()),
            };
            self.advance(lines, bytes);
            skipped += bytes;
        }
        Err(self.error("more than 1 MiB of blank lines and comments in a row"))
    }

    /// The current line, with its line feed.
    fn line(&self) -> &[u8] {
        let text = self.buffered();
        &text[..memchr::memchr(b'\n', text).map_or(0, |feed| feed + 1)]
    }

    /// Gives `parse` the next line, trimmed, and moves past it. `wanted` describes that line.
    pub fn parse<T>(&mut self, wanted: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        if self.peek()?.is_empty() {
            return Err(self.error(format!("the trace is truncated: it ends before {wanted}")));
        }
        let line = self.line();
        let bytes = line.len();
        let value = parse(line.trim_ascii_end()).map_err(|cause| self.bad_line(cause))?;
        self.advance(1, bytes);
        Ok(value)
    }

    /// An error at the current line, or at the last one once the file has ended.
    #[cold]
    pub fn error(&self, cause: impl Display) -> Error {
        let line = (self.line - u64::from(self.end == 0)).max(1);
        anyhow!("{}:{line}: {cause:#}", self.path.display())
    }

    /// An error in the current line, which is put down to truncation if nothing follows.
    #[cold]
    pub fn bad_line(&mut self, cause: impl Display) -> Error {
        let error = self.error(&cause);
        let truncated = self.error(format!("the trace is truncated: {cause:#}"));
        self.advance(1, self.line().len());
        if matches!(self.peek(), Ok([])) { truncated } else { error }
    }

    /// Reads on until there is a whole line; false at the end of the file.
    #[inline(never)]
    fn refill(&mut self) -> Result<bool> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.end, self.start, self.whole) = (self.end - self.start, 0, 0);
        while self.whole == 0 {
            if self.end > MAX_LINE_BYTES {
                return Err(self.error("a line is longer than the limit of 1 MiB"));
            }
            if self.buffer.len() < BUFFER_BYTES || self.end == self.buffer.len() {
                self.buffer.resize(self.buffer.len() * 4, 0);
            }
            let fresh = self.end;
            let read = self.input.read(&mut self.buffer[fresh..]);
            self.end += read.map_err(|cause| match cause.kind() {
                std::io::ErrorKind::UnexpectedEof => self.error("the xz stream is truncated"),
                _ => self.error(format!("cannot read on: {cause}")),
            })?;
            if self.end == 0 {
                return Ok(false);
            } else if self.end == fresh {
                self.buffer[fresh] = b'\n';
                self.end += 1;
            }
            let feed = memchr::memrchr(b'\n', &self.buffer[fresh..self.end]);
            self.whole = feed.map_or(0, |feed| fresh + feed + 1);
        }
        Ok(true)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}
