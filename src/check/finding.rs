//! What the checker says when it stops.

use core::fmt;

use super::{Field, Kind, Record};
use crate::{Cycle, Rule, Violation};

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

    pub(super) fn caused_by(self, seen: &Record) -> Self {
        Self { cycle: seen.cycle, seen: Some(*seen), ..self }
    }

    pub(super) fn expecting(self, expected: Record) -> Self {
        Self { expected: Some(expected), ..self }
    }

    pub(super) fn of(violation: impl Into<Violation>, seen: &Record) -> Self {
        Self { seen: Some(*seen), ..Self::at(violation, seen.cycle) }
    }
}

/// The checker's handlers name the rule, and their caller adds the cycle and the record.
impl From<Violation> for Finding {
    fn from(violation: Violation) -> Self {
        Self::at(violation, 0)
    }
}

impl From<Rule> for Finding {
    fn from(rule: Rule) -> Self {
        Self::at(rule, 0)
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

/// Why the checker went no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Stop {
    /// A rule was broken; [`Checker::finding`](super::Checker::finding) has the details.
    Broken(Rule),
    /// The record makes no sense, and was left out. That is bad input, not a verdict on the design.
    Malformed(Malformed),
}

/// What can be wrong with a record as such.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Malformed {
    /// It lacks a field that its kind needs.
    Missing(Kind, Field),
    /// Its cycle is before this one, which the log has reached.
    Backwards(Cycle),
    /// It asks for threads or a resource, which only a `launch` can.
    NeedsLaunch(Field),
    /// It is a `retire` that could mean several blocks.
    Ambiguous,
    /// It comes after the end of the log.
    AfterEnd,
    /// It has a mask of warp slots, in a log whose warps are tags.
    MaskOfTags,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Broken(rule) => write!(f, "the rule `{rule}` is broken"),
            Self::Malformed(Malformed::Missing(kind, field)) => {
                write!(f, "`{kind}` needs the field `{field}`")
            }
            Self::Malformed(Malformed::Backwards(now)) => {
                write!(f, "`cycle` goes backwards; the log has reached cycle {now}")
            }
            Self::Malformed(Malformed::NeedsLaunch(field)) => {
                write!(f, "`{field}` belongs in a `launch`; log each block as one if need be")
            }
            Self::Malformed(Malformed::Ambiguous) => f.write_str(
                "`retire` could mean several blocks; give `kernel` and `block`, or `sm` and `slot`",
            ),
            Self::Malformed(Malformed::AfterEnd) => f.write_str("an event comes after `end`"),
            Self::Malformed(Malformed::MaskOfTags) => {
                f.write_str("`warps` is a mask of warp slots, but `check.warp_ids` is `tags`")
            }
        }
    }
}

impl core::error::Error for Stop {}
