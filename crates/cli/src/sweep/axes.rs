//! The options that say what a sweep varies.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub const MAX_POINTS: usize = 1_000_000;

/// The axes of a sweep.
#[derive(clap::Args)]
pub struct GridOptions {
    /// Scenario files, Accel-Sim kernel lists or their folders, or built-in names [default: demo]
    pub workloads: Vec<PathBuf>,
    /// Run the random workloads of these seeds instead
    #[arg(long, value_name = "FIRST-LAST", conflicts_with = "workloads", value_parser = seeds)]
    pub seeds: Option<RangeInclusive<u64>>,
    /// Presets, device files or Accel-Sim config folders [default: each scenario's own]
    #[arg(long, short, value_name = "D,...", value_delimiter = ',')]
    pub device: Vec<String>,
    /// Values of one device key; may be repeated
    #[arg(long, value_name = "KEY=VALUE,...")]
    set: Vec<String>,
    /// Placement policies
    #[arg(long, value_name = "P,...", value_delimiter = ',')]
    placement: Vec<String>,
    /// Warp policies
    #[arg(long, value_name = "P,...", value_delimiter = ',')]
    warp_policy: Vec<String>,
    /// Memory models
    #[arg(long, value_name = "M,...", value_delimiter = ',', default_value = "cached")]
    pub memory: Vec<String>,
}

fn seeds(text: &str) -> Result<RangeInclusive<u64>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |text: &str| text.trim().parse().context("expected FIRST-LAST, such as 1-100");
    let (first, last): (u64, u64) = (number(first)?, number(last)?);
    ensure!(first <= last, "the first seed is past the last");
    ensure!(last - first < MAX_POINTS as u64, "more than {MAX_POINTS} seeds");
    Ok(first..=last)
}

impl GridOptions {
    /// The device keys that vary, each with its values.
    pub fn keys(&self) -> Result<Vec<Axis>> {
        let mut axes = vec![
            Axis::new("placement", &self.placement),
            Axis::new("warp_policy", &self.warp_policy),
        ];
        axes.retain(|axis| !axis.values.is_empty());
        for set in &self.set {
            let (key, values) = set.split_once('=').context("--set: expected KEY=VALUE,...")?;
            // A list is one value, commas and all.
            let values =
                if values.contains('[') { vec![values] } else { values.split(',').collect() };
            ensure!(axes.iter().all(|axis| axis.name != key.trim()), "`{key}` is given twice");
            axes.push(Axis::new(key.trim(), &values));
        }
        Ok(axes)
    }
}

/// One column of the table, and the values that it takes.
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

impl Axis {
    pub fn new(name: &str, values: &[impl AsRef<str>]) -> Self {
        let values = values.iter().map(|value| value.as_ref().trim().to_owned()).collect();
        Self { name: name.to_owned(), values }
    }
}
