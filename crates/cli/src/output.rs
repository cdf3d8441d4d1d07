//! Where results go. A reader that stops listening is no error, and never changes a verdict.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tempfile::TempPath;
use warpsched_sim::Machine;
use warpsched_sim::workload::{LIST_NAMES, Workload};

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

/// A file that appears whole when it is finished, or not at all.
pub struct OutputFile {
    file: File,
    path: PathBuf,
    /// Where it is written meanwhile; `None` for a pipe or a device, which cannot be replaced.
    draft: Option<TempPath>,
}

impl OutputFile {
    /// Starts the file, unless it would replace one of the `inputs`.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let create = || {
            if path.exists() && !path.is_file() {
                return Ok(Self { file: File::create(path)?, path: path.into(), draft: None });
            }
            // Through a link, it is the link's target that is replaced.
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let is_path = |input| fs::canonicalize(input).is_ok_and(|input| input == path);
            ensure!(!(path.exists() && inputs.iter().any(is_path)), "it is also an input");
            let folder =
                path.parent().filter(|folder| folder.is_dir()).context("no such folder")?;
            let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            let (file, draft) = draft.into_parts();
            Ok(Self { file, path, draft: Some(draft) })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    /// What to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Writes the whole file through a buffer, and puts it in its place.
    pub fn write(self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 16, &self.file);
        let written = contents(&mut out).and_then(|()| Ok(out.flush()?));
        written.with_context(|| format!("cannot write {}", self.path.display()))?;
        drop(out);
        self.finish()
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        let moved = self.draft.map_or(Ok(()), |draft| draft.persist(&self.path));
        moved.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
