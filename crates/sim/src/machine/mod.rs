//! Finding a device by name or path. `docs/devices.md` has the format.

mod keys;
mod setting;
mod target;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use toml::Value;
use warpsched::{Device, check};

pub use self::setting::Setting;
pub use self::target::Target;
use crate::Timing;
use crate::input::{read_text, unknown};
use crate::workload::{DeviceEntry, Workload};

/// The longest chain of device files that build on each other.
const MAX_BASES: usize = 16;

/// All that a device file describes.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    /// The preset, file or folder that it came from.
    pub name: String,
    /// The files that it was read from, those of its bases included.
    pub files: Vec<PathBuf>,
    /// What the model needs.
    pub device: Device,
    /// What the harness needs: the `[timing]` table.
    pub timing: Timing,
    /// What the checker needs: the `[check]` table.
    pub check: check::Settings,
}

impl Machine {
    /// A device with the timing of its compute capability.
    pub fn new(name: &str, device: Device) -> Self {
        let timing = match u32::from(device.compute_capability) {
            0 => Timing::default(),
            capability => Timing::for_capability(capability / 10, capability % 10),
        };
        let (name, check) = (name.to_owned(), check::Settings::default());
        Self { name, files: Vec::new(), device, timing, check }
    }

    /// A preset, a device file or an Accel-Sim config folder.
    pub fn load(name: &str) -> Result<Self> {
        Self::find(name, Path::new(""), 0)
    }

    /// The device that a scenario names or describes.
    pub fn from_scenario(entry: &DeviceEntry) -> Result<Self> {
        let origin = format!("{}:{}", entry.file.display(), entry.line);
        let settings = match &entry.value {
            Value::Table(table) => Setting::from_table(table, |_| origin.clone()),
            name => vec![Setting::new("base", name.clone(), origin)],
        };
        let mut machine = Self::from_settings(settings, &entry.file, 0)?;
        if entry.value.is_table() {
            machine.name = entry.file.display().to_string();
        }
        Ok(machine)
    }

    /// Gives the device as many tenants as a workload needs.
    pub fn host(&mut self, workload: &Workload) {
        self.device.tenants = self.device.tenants.max(workload.tenants());
    }

    fn find(name: &str, folder: &Path, depth: usize) -> Result<Self> {
        if let Some(device) = Device::preset(name.trim()) {
            return Ok(Self::new(&name.trim().to_lowercase(), device));
        }
        let path = folder.join(name);
        if name.is_empty() || !path.exists() && !name.contains(['/', '.']) {
            bail!(unknown("device", name, Device::preset_names()));
        }
        if path.is_dir() {
            let (device, timing) = crate::accelsim::read_config(&path)?;
            let files = crate::accelsim::CONFIG_NAMES.map(|name| path.join(name)).into();
            return Ok(Self { files, timing, ..Self::new(&path.display().to_string(), device) });
        }
        ensure!(depth < MAX_BASES, "device files name each other as `base`");
        let settings = Setting::from_file(&read_text(&path)?, &path)?;
        ensure!(!settings.is_empty(), "{}: the device file has no keys", path.display());
        let mut machine = Self::from_settings(settings, &path, depth + 1)?;
        machine.files.push(path.clone());
        Ok(Self { name: path.display().to_string(), ..machine })
    }

    fn from_settings(mut settings: Vec<Setting>, file: &Path, depth: usize) -> Result<Self> {
        let Some(base) = settings.extract_if(.., |setting| setting.key == "base").next() else {
            return Self::new("generic", Device::generic()).with(&settings);
        };
        let name = base.value.as_str().context("expected the name of a preset or a path");
        let found = name.and_then(|name| Self::find(name, file.parent().unwrap_or(file), depth));
        found
            .map_err(|error| if depth > 1 { error } else { error.context(base.origin) })?
            .with(&settings)
    }
}
