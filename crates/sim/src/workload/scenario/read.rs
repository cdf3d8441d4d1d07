//! Checks a scenario and turns it into a workload.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use toml::Spanned;
use warpsched::colocation::Version;

use super::order::{Constraints, launch_order};
use super::{Entry, Key, Scenario};
use crate::input::{Lines, parse_toml, unknown};
use crate::workload::{
    Behaviour, DeviceEntry, HostCopy, Kernel, MAX_BLOCKS, MAX_KERNELS, Origin, Program, Workload,
    trace,
};

pub(super) const CYCLES: RangeInclusive<u64> = 0..=1_000_000_000_000;

impl Workload {
    /// Reads the text of a scenario. `file` names it in errors, and traces are relative to it.
    pub fn from_scenario(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        Reader { file, lines: Lines::new(text) }.workload(parse_toml(text, file)?)
    }
}

pub(super) struct Reader<'a> {
    file: &'a Path,
    lines: Lines,
}

impl Reader<'_> {
    fn workload(&self, mut scenario: Scenario) -> Result<Workload> {
        let jobs = self.jobs(&scenario.host, &scenario.job, &mut scenario.kernel)?;
        let (entries, spill_percent) = (&scenario.kernel, self.spill_percent(&scenario.host)?);
        if entries.is_empty() && jobs.is_none() {
            return Err(self.error_at(1, "the scenario has no `[[kernel]]`"));
        }
        let constraints = self.constraints(entries)?;
        let order = launch_order(&constraints).map_err(|ring| self.circular(entries, &ring))?;

        let mut workload = Workload { jobs, ..Workload::default() };
        let mut regions = HashMap::new();
        let mut origins = Vec::new();
        let mut last_kernel = vec![0; entries.len()];
        for (index, launch) in order {
            let (entry, fresh) = (&entries[index], regions.len() as u32);
            let name = name(entries, index);
            let region = *regions.entry(name.clone()).or_insert(fresh);
            let mut once = self.behaviour(entry, name, region)?;
            let origin = self.origin(entry);
            for kernel in &mut once.kernels {
                kernel.origin = origin.clone();
                self.apply_keys(entry.get_ref(), launch, spill_percent, kernel)?;
                self.apply_corun_keys(entry.get_ref(), kernel)?;
                kernel
                    .after
                    .extend(constraints[index].after.iter().map(|&other| last_kernel[other]));
            }
            let copies = entry.get_ref().copies.iter();
            let copies = copies.map(|copy| HostCopy {
                before: 0,
                address: copy.address,
                bytes: copy.bytes.0,
            });
            once.copies.splice(..0, copies);

            let repeat = self
                .number(&entry.get_ref().repeat, "repeat", 1..=MAX_KERNELS as u64)?
                .unwrap_or(1);
            let held = workload.kernels.len().max(workload.copies.len());
            if held + once.kernels.len().max(once.copies.len()) * repeat as usize > MAX_KERNELS {
                return Err(self.error(entry, format!("more than {MAX_KERNELS} kernels or copies")));
            }
            for _ in 0..repeat {
                let first = workload.kernels.len();
                let moved = |copy: &HostCopy| HostCopy { before: first + copy.before, ..*copy };
                workload.copies.extend(once.copies.iter().map(moved));
                workload.kernels.extend_from_slice(&once.kernels);
            }
            last_kernel[index] = workload.kernels.len() - 1;
            origins.resize(workload.kernels.len(), entry);
        }
        self.corun(scenario.corun, &origins, &mut workload)?;
        workload.sharing = scenario.sharing.unwrap_or_default();
        for reset in scenario.resets {
            workload.resets.extend(self.number(&Some(reset), "resets", CYCLES)?);
        }
        workload.resets.sort_unstable();
        workload.device = scenario.device.map(|device| DeviceEntry {
            line: self.line(&device),
            value: device.into_inner(),
            file: self.file.to_owned(),
        });
        Ok(workload)
    }

    /// A name in `after` means the nearest entry above with that name, else the first below.
    fn constraints(&self, entries: &[Spanned<Entry>]) -> Result<Vec<Constraints>> {
        let names: Vec<String> = (0..entries.len()).map(|index| name(entries, index)).collect();
        let mut by_name: HashMap<&str, usize> =
            names.iter().enumerate().rev().map(|(index, name)| (name.as_str(), index)).collect();
        let mut all = Vec::with_capacity(entries.len());
        for (index, entry) in entries.iter().map(Spanned::get_ref).enumerate() {
            let mut after = Vec::new();
            for name in &entry.after {
                let Some(other) = by_name.get(name.get_ref().as_str()) else {
                    let names = names.iter().map(String::as_str);
                    return Err(self.error(name, unknown("kernel", name.get_ref(), names)));
                };
                after.push(*other);
            }
            after.sort_unstable();
            after.dedup();
            by_name.insert(&names[index], index);
            let launch = self.number(&entry.launch, "launch", CYCLES)?.unwrap_or(0);
            all.push(Constraints { launch, stream: entry.stream, after });
        }
        Ok(all)
    }

    fn circular(&self, entries: &[Spanned<Entry>], ring: &[usize]) -> Error {
        let links =
            ring.iter().zip(ring.iter().cycle().skip(1)).take(10).map(|(&waiter, &awaited)| {
                let awaited = name(entries, awaited);
                let by_name =
                    entries[waiter].get_ref().after.iter().any(|name| *name.get_ref() == awaited);
                let reason = if by_name { "" } else { " (ahead of it in its stream)" };
                format!("`{}` waits for `{awaited}`{reason}", name(entries, waiter))
            });
        let cause = format!("circular dependency: {}", links.collect::<Vec<_>>().join(", "));
        self.error(&entries[ring[0]], cause)
    }

    /// The entry's kernels, one unless it names a kernel list, with default shapes.
    pub(super) fn behaviour(
        &self,
        entry: &Spanned<Entry>,
        name: String,
        region: u32,
    ) -> Result<Workload> {
        let Entry { block_cycles, last_block_cycles, program, trace, .. } = entry.get_ref();
        let cycles = self.number(block_cycles, "block_cycles", CYCLES)?;
        let last_cycles = self.number(last_block_cycles, "last_block_cycles", CYCLES)?;
        let behaviour = match (cycles, program, trace) {
            (None, ..) if last_cycles.is_some() => {
                return Err(self.error(entry, "`last_block_cycles` needs `block_cycles`"));
            }
            (Some(block_cycles), None, None) => Behaviour::Fixed {
                block_cycles,
                last_block_cycles: last_cycles.unwrap_or(block_cycles),
            },
            (None, Some(text), None) => Behaviour::Program(Arc::new(self.program(text, region)?)),
            (None, None, Some(relative)) => {
                let path = self.file.parent().unwrap_or(self.file).join(relative.get_ref());
                if !path.exists() {
                    return Err(
                        self.error(relative, format!("there is no trace `{}`", path.display()))
                    );
                }
                return trace::load(&path);
            }
            _ => {
                let keys = "`block_cycles`, `program` and `trace`";
                return Err(
                    self.error(entry, format!("kernel `{name}` needs exactly one of {keys}"))
                );
            }
        };
        Ok(Workload { kernels: vec![Kernel::new(name, behaviour)], ..Workload::default() })
    }

    fn program(&self, text: &Spanned<String>, region: u32) -> Result<Program> {
        Program::parse(text.get_ref(), region).map_err(|error| {
            // Count back from the closing quote, as TOML drops a line break after the opening one.
            let below = text.get_ref().matches('\n').count() + 1 - error.line;
            let line = self.lines.at(text.span().end).saturating_sub(below);
            self.error_at(line.max(self.line(text)), error.cause)
        })
    }

    pub(super) fn apply_keys(
        &self,
        entry: &Entry,
        launch: u64,
        spill_percent: u32,
        kernel: &mut Kernel,
    ) -> Result<()> {
        let count = |key, name, least: u64, most: u32, default| -> Result<u32> {
            Ok(self.number(key, name, least..=most.into())?.map_or(default, |count| count as u32))
        };
        kernel.blocks = count(&entry.blocks, "blocks", 1, MAX_BLOCKS, kernel.blocks)?;
        kernel.threads = count(&entry.threads, "threads", 1, 1 << 16, kernel.threads)?;
        kernel.barriers =
            count(&entry.barriers, "barriers", kernel.barriers.into(), 16, kernel.barriers)?;
        if let (Behaviour::Trace(trace), Some(threads)) = (&kernel.behaviour, &entry.threads)
            && trace.threads != kernel.threads
        {
            return Err(
                self.error(threads, format!("the trace's blocks have {} threads", trace.threads))
            );
        }
        if let Some(name) = &entry.name {
            kernel.name.clone_from(name);
        }
        kernel.registers = entry.registers.unwrap_or(kernel.registers);
        kernel.shared = entry.shared.map_or(kernel.shared, |size| size.0);
        kernel.local = entry.local.map_or(kernel.local, |size| size.0);
        kernel.stream = entry.stream.unwrap_or(kernel.stream);
        kernel.priority = entry.priority.unwrap_or(0);
        kernel.launch = launch;
        let stated_launch = entry.launch.as_ref().map_or(0, |launch| *launch.get_ref());
        let cancel = self.number(&entry.cancel, "cancel", stated_launch..=*CYCLES.end())?;
        kernel.cancel = cancel.map(|cancel| cancel.max(launch));
        kernel.library = entry.library.unwrap_or(false);
        self.reshape(entry, spill_percent, kernel)
    }

    fn reshape(&self, entry: &Entry, spill_percent: u32, kernel: &mut Kernel) -> Result<()> {
        let Some(key) = entry.elastic.as_ref().or(entry.max_registers.as_ref()) else {
            return Ok(());
        };
        let parts = self.number(&entry.elastic, "elastic", 1..=32)?.unwrap_or(1) as u32;
        let cap = self.number(&entry.max_registers, "max_registers", 1..=u32::MAX.into())?;
        let cause = match kernel.behaviour {
            Behaviour::Fixed { .. } => "only a program or a trace can be reshaped",
            _ if !kernel.threads.is_multiple_of(parts) => "`elastic` does not divide `threads`",
            _ if kernel.blocks > MAX_BLOCKS / parts => "`elastic` makes too many blocks",
            _ => {
                let registers =
                    cap.map_or(kernel.registers, |cap| kernel.registers.min(cap as u32));
                *kernel = kernel
                    .reshape(Version { parts: parts as u8, registers, blocks: 0 }, spill_percent);
                return Ok(());
            }
        };
        Err(self.error(key, cause))
    }

    pub(super) fn number(
        &self,
        key: &Key<u64>,
        name: &str,
        range: RangeInclusive<u64>,
    ) -> Result<Option<u64>> {
        match key {
            Some(value) if !range.contains(value.get_ref()) => {
                let (found, least, most) = (value.get_ref(), range.start(), range.end());
                Err(self
                    .error(value, format!("`{name}` is {found}; the range is {least} to {most}")))
            }
            _ => Ok(key.as_ref().map(|value| *value.get_ref())),
        }
    }

    pub(super) fn origin(&self, entry: &Spanned<Entry>) -> Origin {
        Origin::new(format!("{}:{}", self.file.display(), self.line(entry)))
    }

    fn line<T>(&self, value: &Spanned<T>) -> usize {
        self.lines.at(value.span().start)
    }

    pub(super) fn error<T>(&self, value: &Spanned<T>, cause: impl Display) -> Error {
        self.error_at(self.line(value), cause)
    }

    fn error_at(&self, line: usize, cause: impl Display) -> Error {
        anyhow!("{}:{line}: {cause}", self.file.display())
    }
}

fn name(entries: &[Spanned<Entry>], index: usize) -> String {
    entries[index].get_ref().name.clone().unwrap_or_else(|| format!("kernel-{}", index + 1))
}
