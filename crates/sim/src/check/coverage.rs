//! Which corners some runs have reached.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use warpsched::Host;
use warpsched::check::{Checker, Corner};

use crate::input::{json_cause, read_text};

/// How often each corner was reached, over any number of runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// The runs merged.
    pub runs: u64,
    /// The times that each corner was reached.
    pub corners: BTreeMap<Corner, u64>,
}

impl Coverage {
    pub(super) fn of(checker: &Checker<Host>) -> Self {
        let counts = Corner::VARIANTS.iter().map(|&corner| (corner, checker.reached(corner)));
        Self { runs: 1, corners: counts.collect() }
    }

    /// The `coverage` of a JSON document, such as a check's report.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "the output of `check --json` or `coverage --json`")]
        struct Document {
            coverage: Coverage,
        }
        let document: Document = serde_json::from_str(&read_text(path)?).map_err(|error| {
            let cause = json_cause(&error);
            anyhow!("{}:{}: not a report of `check --json`: {cause}", path.display(), error.line())
        })?;
        Ok(document.coverage)
    }

    /// Adds other runs to these.
    pub fn merge(&mut self, other: &Self) {
        self.runs = self.runs.saturating_add(other.runs);
        for (&corner, &count) in &other.corners {
            let total = self.corners.entry(corner).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// The corners that no run reached.
    pub fn missed(&self) -> impl Iterator<Item = Corner> {
        Corner::VARIANTS.iter().copied().filter(|&corner| self.count(corner) == 0)
    }

    /// How often a corner was reached.
    pub fn count(&self, corner: Corner) -> u64 {
        self.corners.get(&corner).copied().unwrap_or(0)
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = Corner::VARIANTS;
        let (reached, runs) = (all.len() - self.missed().count(), self.runs);
        let plural = if runs == 1 { "" } else { "s" };
        writeln!(f, "{reached} of {} corners reached in {runs} run{plural}\n", all.len())?;
        all.iter().try_for_each(|&corner| {
            let count = Some(self.count(corner)).filter(|&count| count > 0);
            let count = count.map_or("never".to_owned(), |count| count.to_string());
            writeln!(f, "{count:>10}  {corner:<21} {}", corner.description())
        })
    }
}
