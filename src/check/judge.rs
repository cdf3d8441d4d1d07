//! What counts as a violation, given the waivers and what the log has shown so far.
//!
//! A log is read once, so whether a design shows some kind of event is unknown until one comes. A
//! violation that the absence of such events would explain is *suspended*: the check goes on as if
//! the design hid them, and the violation is raised, with its own cycle, if one ever does come.

use strum::{EnumCount, VariantArray};

use super::{Corner, Finding, Kind, Level, Record, Settings};
use crate::{Rule, Violation};

#[derive(Clone, Debug)]
pub(super) struct Judge {
    /// The rules that are above the level, or waived.
    off: [bool; Rule::COUNT],
    checks: [u64; Rule::COUNT],
    corners: [u64; Corner::COUNT],
    /// The kinds of event that the log has had, and those that it is taken to lack.
    shown: u32,
    hidden: u32,
    suspended: [Option<Finding>; Kind::VARIANTS.len()],
    /// A violation that did not keep its event from being followed.
    flagged: Option<Finding>,
}

impl Judge {
    pub const EMPTY: Self = Self {
        off: [false; _],
        checks: [0; _],
        corners: [0; _],
        shown: 0,
        hidden: 0,
        suspended: [None; _],
        flagged: None,
    };

    pub fn configure(&mut self, settings: &Settings, level: Level) {
        *self = Self::EMPTY;
        for (off, rule) in self.off.iter_mut().zip(Rule::VARIANTS) {
            *off = Level::of(*rule) > level || settings.waive.contains(rule);
        }
        self.hidden = Kind::set(&settings.hidden);
    }

    #[inline]
    pub fn applies(&self, rule: Rule) -> bool {
        self.off.get(rule as usize) == Some(&false)
    }

    /// Counts one check of each of `rules`.
    #[inline]
    pub fn count(&mut self, rules: &[Rule]) {
        for &rule in rules {
            self.checks.get_mut(rule as usize).into_iter().for_each(|checks| *checks += 1);
        }
    }

    pub fn checks(&self, rule: Rule) -> u64 {
        if self.applies(rule) { self.occasions(rule) } else { 0 }
    }

    /// The checks of `rule`, even if it is waived.
    pub fn occasions(&self, rule: Rule) -> u64 {
        self.checks.get(rule as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn cover(&mut self, corner: Corner, reached: bool) {
        self.corners.get_mut(corner as usize).into_iter().for_each(|n| *n += u64::from(reached));
    }

    pub fn reached(&self, corner: Corner) -> u64 {
        self.corners.get(corner as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn shows(&self, kind: Kind) -> bool {
        self.shown & kind.bit() != 0
    }

    /// Whether the log is declared or assumed to lack `kind`.
    #[inline]
    pub fn hides(&self, kind: Kind) -> bool {
        self.hidden & kind.bit() != 0
    }

    /// Notes the kinds of event in a cycle, and raises what was suspended for want of them.
    #[inline]
    pub fn show(&mut self, kinds: u32) -> Result<(), Finding> {
        self.shown |= kinds;
        if self.hidden & kinds == 0 {
            return Ok(());
        }
        self.hidden &= !kinds;
        let raised = Kind::VARIANTS.iter().zip(&mut self.suspended);
        let raised = raised.filter(|(kind, _)| kind.bit() & kinds != 0);
        let first = raised.filter_map(|(_, finding)| finding.take()).min_by_key(|f| f.cycle);
        first.map_or(Ok(()), Err)
    }

    /// Lets a violation pass if its rule is waived.
    #[inline]
    pub fn unless_waived(&self, result: Result<(), impl Into<Violation>>) -> Result<(), Violation> {
        result
            .map_err(Into::into)
            .or_else(|why| if self.applies(why.rule) { Err(why) } else { Ok(()) })
    }

    /// Lets `seen` pass if the log may lack `kind`, or else if the rule is waived.
    #[inline]
    pub fn unless_hidden(
        &mut self,
        kind: Kind,
        why: Violation,
        seen: &Record,
    ) -> Result<(), Violation> {
        if self.hides(kind) || self.suspend(kind, Finding::of(why, seen)) {
            return Ok(());
        }
        self.unless_waived(Err(why))
    }

    /// Takes the log to lack `kind`, unless it has shown it.
    pub fn suspend(&mut self, kind: Kind, finding: Finding) -> bool {
        let applies = self.applies(finding.violation.rule);
        if !self.shows(kind) {
            self.hidden |= kind.bit();
            if let Some(first) = self.suspended.get_mut(kind as usize).filter(|_| applies) {
                first.get_or_insert(finding);
            }
        }
        !self.shows(kind)
    }

    /// Keeps a violation until the end of the cycle, in case something worse explains it.
    pub fn flag(&mut self, finding: Finding) {
        if self.applies(finding.violation.rule) {
            self.flagged.get_or_insert(finding);
        }
    }

    #[inline]
    pub fn verdict(&self) -> Result<(), Finding> {
        self.flagged.as_ref().map_or(Ok(()), |finding| Err(*finding))
    }
}
