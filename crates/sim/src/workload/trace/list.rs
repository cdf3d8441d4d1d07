//! Kernel lists: the launches and copies of one traced application.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Trace;
use super::fields::{Fields, decimal};
use super::text::has_extension;
use crate::input::read_text;
use crate::workload::{HostCopy, Kernel, MAX_KERNELS, Origin, Workload};

/// Where a folder keeps its list, best first.
pub const LIST_NAMES: [&str; 4] =
    ["kernelslist.g", "kernelslist", "traces/kernelslist.g", "traces/kernelslist"];

/// Whether the path names a trace folder, a kernel list or a kernel file.
pub fn is_trace(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    path.is_dir() || name.starts_with("kernelslist") || name.ends_with(".g") || is_kernel_file(path)
}

fn is_kernel_file(path: &Path) -> bool {
    ["traceg", "trace", "xz"].iter().any(|extension| has_extension(path, extension))
}

/// Loads the headers of a trace folder, kernel list or kernel file. Streams other than the NULL
/// stream are numbered from 1 in order of first use.
pub fn load(path: &Path) -> Result<Workload> {
    let mut loader = Loader { workload: Workload::default(), streams: HashMap::from([(0, 0)]) };
    if path.is_dir() {
        let list = LIST_NAMES.iter().map(|name| path.join(name)).find(|list| list.is_file());
        let absent = || format!("{}: the folder has no kernelslist.g", path.display());
        loader.add_list(&list.with_context(absent)?)?;
    } else if is_kernel_file(path) {
        loader.add_kernel(path)?;
    } else {
        loader.add_list(path)?;
    }
    let Workload { kernels, copies, .. } = &mut loader.workload;
    copies.retain(|copy| copy.before < kernels.len());
    Ok(loader.workload)
}

struct Loader {
    workload: Workload,
    streams: HashMap<u64, u32>,
}

impl Loader {
    fn add_list(&mut self, list: &Path) -> Result<()> {
        for (number, line) in (1..).zip(read_text(list)?.lines().map(str::trim)) {
            let place = || format!("{}:{number}", list.display());
            let is_other_call = line.starts_with("Memcpy") || line.starts_with("cuda");
            if let Some(operands) = line.strip_prefix("MemcpyHtoD") {
                self.add_copy(operands).with_context(place)?;
            } else if !(line.is_empty()
                || line.starts_with('#')
                || is_other_call && line.contains(','))
            {
                let file = list.with_file_name(line);
                ensure!(file.is_file(), "{}: there is no kernel file `{line}`", place());
                ensure!(
                    self.workload.kernels.len() < MAX_KERNELS,
                    "{}: over {MAX_KERNELS} kernels",
                    place()
                );
                self.add_kernel(&file)?;
            }
        }
        ensure!(
            !self.workload.kernels.is_empty(),
            "{}:1: the list names no kernel",
            list.display()
        );
        Ok(())
    }

    fn add_copy(&mut self, operands: &str) -> Result<()> {
        let ["", address, bytes] = operands.trim().split(',').collect::<Vec<_>>()[..] else {
            bail!("expected `MemcpyHtoD,ADDRESS,BYTES`");
        };
        self.workload.copies.push(HostCopy {
            before: self.workload.kernels.len(),
            address: Fields(address.as_bytes()).hex("a hexadecimal address")?,
            bytes: decimal(bytes.as_bytes(), "a number of bytes")?,
        });
        Ok(())
    }

    fn add_kernel(&mut self, file: &Path) -> Result<()> {
        let (trace, _) = Trace::open(file)?;
        let fresh = self.streams.len() as u32;
        let stream = *self.streams.entry(trace.stream).or_insert(fresh);
        let origin = Origin::new(format!("{}:1", file.display()));
        self.workload.kernels.push(Kernel { stream, origin, ..trace.into_kernel() });
        Ok(())
    }
}
