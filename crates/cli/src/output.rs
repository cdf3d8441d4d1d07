//! Where results go. A reader that stops listening is no error, and never changes a verdict.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use serde::Serialize;
use warpsched_sim::Machine;
use warpsched_sim::workload::{LIST_NAMES, Workload};

/// It may be redirected to a file, which is then the shell's to open and not ours to replace.
const STDOUT: &str = "/dev/stdout";

/// Prints `text` on stdout, ending in one newline.
pub fn print(text: impl Display) -> Result<()> {
    Ok(unless_closed(writeln!(io::stdout().lock(), "{}", text.to_string().trim_end()))?)
}

/// Prints a line on stderr. Unlike `eprintln!`, it does not panic if nobody reads that.
pub fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}

/// The outcome of a write, for which a reader that has gone is no error.
pub fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Prints a result as one JSON document, or for people.
pub fn report(result: &(impl Serialize + Display), json: bool) -> Result<()> {
    if !json {
        return print(result);
    }
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, result).map_err(io::Error::from);
    Ok(unless_closed(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()))?)
}

/// Through a link, it is the link's target that is replaced.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

/// Refuses two outputs of which one would replace the other.
pub fn ensure_distinct<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let mut seen = HashSet::new();
    for path in outputs.into_iter().filter(|path| !is_stream(path)) {
        let is_new = seen.insert(resolved(path)?);
        ensure!(is_new, "cannot write {}: it is also another output", path.display());
    }
    Ok(())
}

/// Whether it is a pipe or a device, which cannot be replaced.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new(STDOUT)
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Every file that running the workload at `path` on `machine` may read.
pub fn inputs(path: &Path, workload: &Workload, machine: &Machine) -> Vec<PathBuf> {
    // A kernel list lies in the folder that was named, or beside its traces.
    let mut folders: Vec<_> =
        workload.trace_files().filter_map(Path::parent).chain([path]).collect();
    folders.dedup();
    let lists = folders.into_iter().flat_map(|folder| LIST_NAMES.map(|name| folder.join(name)));
    let files = workload.trace_files().chain([path]).map(Path::to_owned);
    files.chain(lists).chain(machine.files.iter().cloned()).collect()
}

pub type Buffer<'a> = io::BufWriter<&'a File>;

/// A file that appears whole when it is finished, or not at all.
pub struct OutputFile {
    sink: Sink,
    path: PathBuf,
}

enum Sink {
    Stream(File),
    /// On Linux it has no name until it is finished, so a killed command leaves nothing behind.
    Draft(AtomicWriteFile),
}

impl OutputFile {
    /// Starts the file, unless it would replace one of the `inputs`.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let create = || {
            ensure!(!path.is_dir(), "it is a folder");
            #[cfg(unix)]
            if path == Path::new(STDOUT) {
                use std::os::fd::AsFd;
                return Ok(Sink::Stream(io::stdout().as_fd().try_clone_to_owned()?.into()));
            }
            if is_stream(path) {
                return Ok(Sink::Stream(File::create(path)?));
            }
            let path = resolved(path)?;
            let is_path = |input| fs::canonicalize(input).is_ok_and(|input| input == path);
            ensure!(!(path.exists() && inputs.iter().any(is_path)), "it is also an input");
            ensure!(path.parent().is_some_and(Path::is_dir), "no such folder");
            Ok(Sink::Draft(AtomicWriteFile::open(path)?))
        };
        let sink = create().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { sink, path: path.into() })
    }

    /// What to write to.
    pub fn file(&self) -> &File {
        match &self.sink {
            Sink::Stream(file) => file,
            Sink::Draft(draft) => draft,
        }
    }

    /// Writes the whole file through a buffer, and puts it in its place.
    pub fn write(self, contents: impl FnOnce(&mut Buffer) -> io::Result<()>) -> Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 16, self.file());
        let written = unless_closed(contents(&mut out).and_then(|()| out.flush()));
        written.with_context(|| format!("cannot write {}", self.path.display()))?;
        drop(out);
        self.finish()
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        let Sink::Draft(draft) = self.sink else { return Ok(()) };
        draft.commit().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
