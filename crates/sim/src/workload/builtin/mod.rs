//! The workloads that need no file. Each is a scenario whose first line describes it.

use anyhow::{Context, Result};

use super::Workload;
use crate::input::{spelled, unknown};

const BUILTINS: [(&str, &str); 10] = [
    ("demo", include_str!("demo.toml")),
    ("compute", include_str!("compute.toml")),
    ("bandwidth", include_str!("bandwidth.toml")),
    ("cache", include_str!("cache.toml")),
    ("barriers", include_str!("barriers.toml")),
    ("tensor", include_str!("tensor.toml")),
    ("corun", include_str!("corun.toml")),
    ("all-papers", include_str!("all-papers.toml")),
    ("tiny-kernels", include_str!("tiny-kernels.toml")),
    ("million-blocks", include_str!("million-blocks.toml")),
];

impl Workload {
    /// The name and description of each built-in workload.
    pub fn builtins() -> impl Iterator<Item = (&'static str, &'static str)> {
        let describe =
            |text: &'static str| text.lines().next().unwrap_or("").trim_start_matches("# ");
        BUILTINS.into_iter().map(move |(name, text)| (name, describe(text)))
    }

    /// The built-in workload of this name, in any letter case.
    pub fn builtin(name: &str) -> Result<Self> {
        let found = BUILTINS.iter().find(|builtin| builtin.0 == spelled(name));
        let names = BUILTINS.map(|builtin| builtin.0);
        let (name, text) = found.with_context(|| unknown("file or workload", name, names))?;
        Self::from_scenario(text, name)
    }
}
