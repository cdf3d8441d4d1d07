//! Finished runs, kept in a folder beside the output until the sweep is whole.
//!
//! Each process appends to a file of its own, so shards need no locks, even on a network file
//! system. A line that a kill cut short does not parse, and its run is simply made again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::{Figures, Outcome};

pub struct Journal {
    folder: PathBuf,
    /// The files read, and this process's own.
    files: Vec<PathBuf>,
    earlier: HashMap<u64, Vec<Figures>>,
    own: Mutex<File>,
}

impl Journal {
    pub fn open(output: &Path) -> Result<Self> {
        let folder = crate::output::resolved(output)?.with_added_extension("parts");
        let open = || -> Result<Self> {
            fs::create_dir_all(&folder)?;
            let draft = tempfile::Builder::new()
                .prefix("")
                .suffix(".runs")
                .make_in(&folder, |path| File::create_new(path));
            let (own, _) = draft?.keep()?;
            let mut files = fs::read_dir(&folder)?
                .map(|entry| Ok(entry?.path()))
                .collect::<Result<Vec<_>>>()?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "runs"));
            let mut earlier = HashMap::new();
            for file in &files {
                let parse = |line| serde_json::from_slice::<(u64, _)>(line).ok();
                earlier.extend(fs::read(file)?.split(|&byte| byte == b'\n').filter_map(parse));
            }
            Ok(Self { folder: folder.clone(), files, earlier, own: Mutex::new(own) })
        };
        open().with_context(|| folder.display().to_string())
    }

    /// The kept result for `key`, or else a new one, which is kept unless it is an error.
    pub fn get_or_run(&self, key: u64, run: impl FnOnce() -> Outcome) -> Outcome {
        if let Some(rows) = self.earlier.get(&key) {
            return Ok(rows.clone());
        }
        let rows = run()?;
        let line = serde_json::to_string(&(key, &rows))? + "\n";
        let written = self.own.lock().expect("no writer panics").write_all(line.as_bytes());
        written.with_context(|| self.folder.display().to_string())?;
        Ok(rows)
    }

    /// Removes the journal's own files, and the folder if nothing else is in it.
    pub fn remove(self) -> Result<()> {
        drop(self.own);
        self.files.iter().try_for_each(fs::remove_file)?;
        _ = fs::remove_dir(&self.folder);
        Ok(())
    }
}
