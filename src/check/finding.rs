//! What the checker says when it stops.

use core::fmt;

use super::Record;
use crate::{Cycle, Violation};

/// A broken rule, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The cycle in which it was broken.
    pub cycle: Cycle,
    /// The rule and its figures.
    pub violation: Violation,
    /// The record that broke it; `None` if the fault is that nothing came.
    pub seen: Option<Record>,
    /// What should have come, as far as the rule says.
    pub expected: Option<Record>,
}

impl Finding {
    pub(super) fn at(violation: impl Into<Violation>, cycle: Cycle) -> Self {
        Self { cycle, violation: violation.into(), seen: None, expected: None }
    }

    pub(super) fn of(violation: impl Into<Violation>, seen: &Record) -> Self {
        Self { seen: Some(*seen), ..Self::at(violation, seen.cycle) }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cycle {}: {}", self.cycle, self.violation)?;
        match (&self.expected, &self.seen) {
            (Some(expected), Some(seen)) => write!(f, "; expected `{expected}`, seen `{seen}`"),
            (Some(expected), None) => write!(f, "; expected `{expected}`, seen nothing"),
            (None, Some(seen)) => write!(f, "; seen `{seen}`"),
            (None, None) => Ok(()),
        }
    }
}

impl core::error::Error for Finding {}
