//! The device that a user asks for.

use std::path::Path;

use anyhow::Result;

use super::{Machine, Setting};
use crate::workload::{DeviceEntry, Workload};

/// Which device, and the changes to it.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// A preset, a device file or an Accel-Sim config folder.
    pub device: Option<String>,
    /// The changes.
    pub settings: Vec<Setting>,
}

impl Target {
    /// A device with the changes in a table, whose keys may be dotted.
    pub fn new(device: Option<String>, settings: &toml::Table) -> Self {
        Self { device, settings: Setting::from_table(settings, |_| "settings".to_owned()) }
    }

    /// The device named, else the scenario's, else `default`; with the changes.
    pub fn machine(&self, scenario: Option<&DeviceEntry>, default: &str) -> Result<Machine> {
        let machine = match (&self.device, scenario) {
            (None, Some(entry)) => Machine::from_scenario(entry)?,
            (name, _) => Machine::load(name.as_deref().unwrap_or(default))?,
        };
        machine.with(&self.settings)
    }

    /// A workload, and its device with as many tenants as it needs.
    pub fn load(&self, workload: &Path, default: &str) -> Result<(Workload, Machine)> {
        self.host(Workload::load(workload)?, default)
    }

    /// The same for a workload that is already loaded.
    pub fn host(&self, workload: Workload, default: &str) -> Result<(Workload, Machine)> {
        let mut machine = self.machine(workload.device.as_ref(), default)?;
        machine.host(&workload);
        Ok((workload, machine))
    }
}
