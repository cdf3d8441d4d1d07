//! The outcome of a check.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use strum::VariantArray;
use warpsched::check::Level;
use warpsched::{Cycle, Rule};

use super::{Coverage, Evidence, Session};

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The log has ended, and broke no rule in force.
    Pass,
    /// The design broke a rule.
    Fail,
    /// Records were lost or repeated, so nothing is known about the design from there on.
    Gap,
    /// An event was malformed and left out; the others broke no rule.
    Incomplete,
    /// The log has not ended, and has broken no rule so far.
    Running,
}

/// The outcome of a check, for people with `Display` and for programs with `Serialize`.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// How it came out.
    pub verdict: Verdict,
    /// The level checked.
    pub level: Level,
    /// The device's name.
    pub device: String,
    /// The records taken.
    pub events: u64,
    /// The last cycle reached.
    pub cycles: Cycle,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Evidence>,
    /// What was wrong with the first event that was left out, if any was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
    /// How often each rule was checked.
    pub checks: BTreeMap<Rule, u64>,
    /// The rules that the design was allowed to break.
    pub waived: Vec<Rule>,
    /// The level's rules for which the log gave no occasion, or too little detail.
    pub not_applied: Vec<Rule>,
    /// The cycle from which placements were held to no policy or deadline, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_track_at: Option<Cycle>,
    /// The corners that the run reached.
    pub coverage: Coverage,
}

impl Report {
    pub(super) fn new(session: &Session) -> Self {
        let checker = &session.checker;
        let violation = checker.finding().map(|finding| Evidence::new(session, finding));
        let broken = violation.as_ref().map(|evidence| evidence.rule);
        let checks = |rule| checker.checks(rule).max((Some(rule) == broken).into());
        let of_level = Rule::VARIANTS
            .iter()
            .copied()
            .filter(|&rule| Level::of(rule) <= checker.level() && rule != Rule::NotAnInput);
        let (waived, in_force): (Vec<_>, Vec<_>) =
            of_level.partition(|rule| session.machine.check.waive.contains(rule));
        let (checked, not_applied): (Vec<_>, Vec<_>) =
            in_force.into_iter().partition(|&rule| checks(rule) > 0);
        Self {
            verdict: match broken {
                Some(Rule::TraceGap) => Verdict::Gap,
                Some(_) => Verdict::Fail,
                None if session.left_out.is_some() => Verdict::Incomplete,
                None if session.ended => Verdict::Pass,
                None => Verdict::Running,
            },
            level: checker.level(),
            device: session.machine.name.clone(),
            events: session.events,
            cycles: checker.cycle(),
            lost_track_at: checker.lost_track_at().filter(|_| violation.is_none()),
            violation,
            left_out: session.left_out.clone(),
            checks: checked.into_iter().map(|rule| (rule, checks(rule))).collect(),
            waived,
            not_applied,
            coverage: Coverage::of(checker),
        }
    }

    /// Whether the verdict is a pass.
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Pass
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { level, device, events, cycles, .. } = self;
        let verdict = match self.verdict {
            Verdict::Pass => "PASS",
            Verdict::Fail => "FAIL",
            Verdict::Gap => "GAP IN THE TRACE, which is no verdict on the design",
            Verdict::Incomplete => "INCOMPLETE, which is no verdict on the design",
            Verdict::Running => "No violation so far",
        };
        writeln!(f, "{verdict}: level {level}, device {device}, {events} events, {cycles} cycles")?;
        self.left_out.iter().try_for_each(|why| writeln!(f, "An event was left out: {why}"))?;
        if let Some(violation) = &self.violation {
            return write!(f, "\n{violation}");
        }
        writeln!(f, "\nChecks made:")?;
        self.checks.iter().try_for_each(|(rule, count)| writeln!(f, "  {rule:<18}{count:>12}"))?;
        writeln!(f)?;
        list(f, "Waived", &self.waived)?;
        list(f, "Not applied (the log has no such event or field)", &self.not_applied)?;
        list(f, "Corners never reached", &self.coverage.missed().collect::<Vec<_>>())?;
        if let Some(cycle) = self.lost_track_at {
            writeln!(
                f,
                "The placement in cycle {cycle} is one that the device's own allocation has no room \
                 for,\nso those after it were held to no policy or deadline."
            )?;
        }
        Ok(())
    }
}

fn list(f: &mut fmt::Formatter<'_>, title: &str, names: &[impl ToString]) -> fmt::Result {
    if !names.is_empty() {
        writeln!(f, "{title}:")?;
    }
    names.chunks(5).try_for_each(|row| {
        writeln!(f, "  {}", row.iter().map(ToString::to_string).collect::<Vec<_>>().join("  "))
    })
}
