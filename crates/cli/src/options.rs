//! Options that several subcommands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use warpsched_sim::machine::{Setting, Target};
use warpsched_sim::workload::{DeviceEntry, Workload};
use warpsched_sim::{Machine, Memory};

/// The built-in workload that runs if none is named.
pub const DEMO: &str = "demo";

/// Which device, and the changes to it.
#[derive(clap::Args)]
pub struct DeviceOptions {
    /// A preset (see `warpsched devices`), a device file or an Accel-Sim config folder
    #[arg(long, short, value_name = "D")]
    pub device: Option<String>,
    /// Override one device key; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Setting>,
    /// Which SM gets a block: most-room, round-robin, lowest or by-id
    #[arg(long, value_name = "P")]
    placement: Option<String>,
    /// Which warp issues: lrr, gto, gty, oldest, two-level, lowest or owner-first
    #[arg(long, value_name = "P")]
    warp_policy: Option<String>,
    /// Let extra blocks pair up on this resource: registers or shared
    #[arg(long, value_name = "R")]
    sharing: Option<String>,
    /// The part of it that each block of a pair has to itself [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(1..=100))]
    private_percent: Option<u8>,
}

impl DeviceOptions {
    /// The device of `--device`, else the scenario's, else the preset `default`; with the changes.
    pub fn machine(&self, scenario: Option<&DeviceEntry>, default: &str) -> Result<Machine> {
        self.target().machine(scenario, default)
    }

    /// The options as the harness takes them.
    pub fn target(&self) -> Target {
        let policies = [
            ("placement", &self.placement),
            ("warp_policy", &self.warp_policy),
            ("sharing", &self.sharing),
        ];
        let policies = policies.into_iter().filter_map(|(key, value)| {
            Some(Setting::new(key, value.as_deref()?, format!("--{}", key.replace('_', "-"))))
        });
        let private = self.private_percent.map(|percent| {
            Setting::new("private_percent", percent, "--private-percent".to_owned())
        });
        let settings = self.set.iter().cloned().chain(policies).chain(private).collect();
        Target { device: self.device.clone(), settings }
    }
}

/// What to simulate, and on what.
#[derive(clap::Args)]
pub struct RunOptions {
    /// A scenario file, an Accel-Sim kernel list or its folder, or a built-in name [default: demo]
    #[arg(long_help = workload_help())]
    workload: Option<PathBuf>,
    #[command(flatten)]
    pub device: DeviceOptions,
    /// What answers requests that leave an SM: ideal or cached
    #[arg(long, value_name = "M", default_value = "cached")]
    pub memory: Memory,
}

impl RunOptions {
    /// The workload's path or built-in name.
    pub fn name(&self) -> &Path {
        self.workload.as_deref().unwrap_or(Path::new(DEMO))
    }

    /// The workload and its device, which is the preset `default` if nothing names one.
    pub fn load(&self, default: &str) -> Result<(Workload, Machine)> {
        let target = self.device.target();
        match &self.workload {
            Some(path) => target.load(path, default),
            None => target.host(Workload::builtin(DEMO)?, default),
        }
    }
}

fn workload_help() -> String {
    let builtins = Workload::builtins().map(|(name, about)| format!("\n  {name}: {about}"));
    let intro = "A scenario file, an Accel-Sim kernel list or its folder, or a built-in name [default: demo]:";
    [intro.to_owned()].into_iter().chain(builtins).collect()
}
