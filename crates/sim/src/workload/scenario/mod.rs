//! Scenario files: the keys, and writing a workload back as one.

mod corun;
mod jobs;
mod order;
mod read;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{Behaviour, Corun, Kernel, SharingAids, Workload};
use crate::input::Size;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    device: Option<Spanned<toml::Value>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resets: Vec<Spanned<u64>>,
    corun: Key<Corun>,
    sharing: Option<SharingAids>,
    #[serde(default)]
    kernel: Vec<Spanned<Entry>>,
    #[serde(default, skip_serializing)]
    host: jobs::HostEntry,
    #[serde(default, skip_serializing)]
    job: Vec<Spanned<jobs::JobEntry>>,
}

type Key<T> = Option<Spanned<T>>;

/// One `[[kernel]]` table.
#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    blocks: Key<u64>,
    threads: Key<u64>,
    registers: Option<u32>,
    shared: Option<Size>,
    local: Option<Size>,
    barriers: Key<u64>,
    stream: Option<u32>,
    priority: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    after: Vec<Spanned<String>>,
    launch: Key<u64>,
    cancel: Key<u64>,
    repeat: Key<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    copies: Vec<CopyEntry>,
    block_cycles: Key<u64>,
    last_block_cycles: Key<u64>,
    program: Key<String>,
    trace: Key<PathBuf>,
    tenant: Key<u64>,
    cap: Key<u64>,
    goal_thread_ipc: Key<f64>,
    goal_share: Key<f64>,
    max_slowdown: Key<f64>,
    library: Option<bool>,
    elastic: Key<u64>,
    max_registers: Key<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct CopyEntry {
    address: u64,
    bytes: Size<u64>,
}

impl Workload {
    /// The scenario that loads as this workload. Traces are named by absolute path.
    pub fn to_scenario(&self) -> Result<String> {
        ensure!(self.is_plain(), "jobs and reshaped kernels cannot be written as a scenario");
        let entries = self.kernels.iter().map(|kernel| self.entry(kernel).map(spanned));
        let mut kernel = entries.collect::<Result<Vec<_>>>()?;
        for copy in &self.copies {
            if let Some(entry) = kernel.get_mut(copy.before) {
                entry
                    .get_mut()
                    .copies
                    .push(CopyEntry { address: copy.address, bytes: Size(copy.bytes) });
            }
        }
        let device = self.device.as_ref().map(|device| spanned(device.value.clone()));
        let resets = self.resets.iter().copied().map(spanned).collect();
        Ok(toml::to_string(&Scenario {
            device,
            resets,
            corun: self.corun.clone().map(spanned),
            sharing: unless(SharingAids::default(), self.sharing.clone()),
            kernel,
            host: <_>::default(),
            job: Vec::new(),
        })?)
    }

    fn entry(&self, kernel: &Kernel) -> Result<Entry> {
        let default = Kernel::new("", kernel.behaviour.clone());
        let traced = matches!(kernel.behaviour, Behaviour::Trace(_));
        let name_of = |&index: &usize| spanned(self.kernels[index].name.clone());
        let mut entry = Entry {
            name: Some(kernel.name.clone()),
            blocks: Some(spanned(kernel.blocks.into())),
            threads: Some(spanned(kernel.threads.into())),
            registers: Some(kernel.registers),
            shared: (traced || kernel.shared != 0).then_some(Size(kernel.shared)),
            local: unless(0, kernel.local).map(Size),
            barriers: unless(default.barriers, kernel.barriers).map(|count| spanned(count.into())),
            stream: (traced || kernel.stream != 0).then_some(kernel.stream),
            priority: unless(0, kernel.priority),
            after: kernel.after.iter().map(name_of).collect(),
            launch: unless(0, kernel.launch).map(spanned),
            cancel: kernel.cancel.map(spanned),
            library: unless(false, kernel.library),
            ..Entry::default()
        };
        entry.write_corun_keys(kernel);
        match kernel.behaviour {
            Behaviour::Fixed { block_cycles, last_block_cycles } => {
                entry.block_cycles = Some(spanned(block_cycles));
                entry.last_block_cycles = unless(block_cycles, last_block_cycles).map(spanned);
            }
            Behaviour::Program(ref program) => entry.program = Some(spanned(program.text().into())),
            Behaviour::Trace(ref trace) => {
                entry.trace = Some(spanned(std::path::absolute(&trace.path)?))
            }
        }
        Ok(entry)
    }
}

fn spanned<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}

fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    (value != default).then_some(value)
}
