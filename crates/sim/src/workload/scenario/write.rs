//! Writes a workload back as a scenario.

use anyhow::{Result, ensure};

use super::{CopyEntry, Entry, Scenario, spanned};
use crate::input::Size;
use crate::workload::{Behaviour, Kernel, SharingAids, Workload};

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

fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    (value != default).then_some(value)
}
