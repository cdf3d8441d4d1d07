//! From a stream of records to a verdict: one cycle at a time, in the specification's order.

use heapless::Vec;

use super::monitor::Monitor;
use super::sequence::Sequence;
use super::{
    BlockEntry, Corner, Exact, Finding, Kind, Level, Malformed, Record, Settings, Stop, WarpEntry,
};
use crate::dispatch::Kernel;
use crate::{Capacity, ConfigError, Cycle, Device, KernelId, Rule, SmId};

/// Checks a design's events against a device. It stops at the first violation.
///
/// A cycle's records may come in any order, and are checked when a later cycle begins. Past
/// `BURST` records, a cycle is checked in parts, and so has to be in order already.
#[derive(Clone, Debug)]
pub struct Checker<C: Capacity, const BURST: usize = 8192> {
    level: Level,
    /// The kinds of record that the settings say to leave out.
    ignored: u32,
    now: Cycle,
    records: Vec<Record, BURST>,
    /// The kinds among `records`, and whether any of them has a `seq`.
    kinds: u32,
    numbered: bool,
    /// The last cycle checked had a reset, after which a design may count cycles from 0 again.
    was_reset: bool,
    ended: bool,
    sequence: Sequence,
    monitor: Monitor<C>,
    exact: Exact<C, BURST>,
    finding: Option<Finding>,
}

impl<C: Capacity, const BURST: usize> Default for Checker<C, BURST> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Capacity, const BURST: usize> Checker<C, BURST> {
    /// A checker of no device yet. With [`Host`](crate::Host) tables, it belongs in a `Box`.
    pub const fn new() -> Self {
        const { assert!(BURST > 0 && BURST <= 1 << 16) };
        Self {
            level: Level::Legal,
            ignored: 0,
            now: 0,
            records: Vec::new(),
            kinds: 0,
            numbered: false,
            was_reset: false,
            ended: false,
            sequence: Sequence::EMPTY,
            monitor: Monitor::new(),
            exact: Exact::new(),
            finding: None,
        }
    }

    /// Starts a new check. A refused device or setting changes nothing.
    pub fn configure(
        &mut self,
        device: &Device,
        settings: &Settings,
        level: Level,
    ) -> Result<(), ConfigError> {
        C::check(device)?;
        settings.validate()?;
        if !settings.reserve_warps
            && C::check(&Device { warp_slots: 64, ..device.clone() }).is_err()
        {
            let cause = "may be false only where the tables have 64 warp slots";
            return Err(ConfigError::Conflict { key: "reserve_warps", cause });
        }
        self.monitor.configure(device, settings, level)?;
        if level == Level::Exact {
            self.exact.configure(device, &settings.hidden)?;
        }
        self.records.clear();
        (self.level, self.ignored) = (level, Kind::set(&settings.hidden));
        (self.now, self.kinds, self.numbered, self.was_reset) = (0, 0, false, false);
        (self.ended, self.sequence, self.finding) = (false, Sequence::EMPTY, None);
        Ok(())
    }

    /// Takes the next record.
    #[inline]
    pub fn push(&mut self, record: &Record) -> Result<(), Stop> {
        self.verdict()?;
        self.monitor.admits(record, self.kinds).map_err(Stop::Malformed)?;
        if record.cycle != self.now || self.records.is_full() || self.ended {
            self.move_to(record.cycle, Some(record))?;
        }
        if record.event == Kind::Retire
            && self.ignored & Kind::Retire.bit() == 0
            && self.monitor.is_ambiguous(record)
        {
            return Err(Stop::Malformed(Malformed::Ambiguous));
        }
        self.kinds |= record.event.bit();
        self.numbered |= record.seq.is_some();
        // `move_to` has emptied a full buffer.
        let _ = self.records.push(*record);
        Ok(())
    }

    /// Declares that no record before `cycle` is still to come. A live simulation calls this, so
    /// that a design that has gone silent still misses its deadlines.
    pub fn advance(&mut self, cycle: Cycle) -> Result<(), Stop> {
        self.verdict()?;
        if cycle == self.now { Ok(()) } else { self.move_to(cycle, None) }
    }

    /// Ends the log, whether or not it had an `end` record, and gives the verdict.
    pub fn finish(&mut self) -> Result<(), Stop> {
        if self.finding.is_none() && !core::mem::replace(&mut self.ended, true) {
            self.finding = self.flush().and_then(|()| self.conclude()).err();
        }
        self.verdict()
    }

    fn verdict(&self) -> Result<(), Stop> {
        self.finding.as_ref().map_or(Ok(()), |finding| Err(Stop::Broken(finding.violation.rule)))
    }

    // Its frame holds a cycle's order, which `push` would otherwise probe for every record.
    #[inline(never)]
    fn move_to(&mut self, cycle: Cycle, first: Option<&Record>) -> Result<(), Stop> {
        let is_reset = first.is_some_and(|record| record.event == Kind::Reset);
        let was_reset = if self.kinds == 0 { self.was_reset } else { self.has(Kind::Reset) };
        if self.ended || self.has(Kind::End) && cycle != self.now {
            return Err(Stop::Malformed(Malformed::AfterEnd));
        } else if cycle < self.now && !is_reset && !was_reset {
            return Err(Stop::Malformed(Malformed::Backwards(self.now)));
        }
        if let Err(finding) = self.flush().and_then(|()| self.pass_time(cycle)) {
            // A lost record explains what looks like a fault.
            let gap = first.and_then(|first| self.sequence.peek(first).err());
            let is_news = finding.violation.rule != Rule::TraceGap;
            let gap = gap.filter(|_| is_news && self.monitor.judge.applies(Rule::TraceGap));
            (self.finding, self.now) = (gap.or(Some(finding)), self.now.max(finding.cycle));
        } else {
            (self.now, self.was_reset) = (cycle, was_reset);
        }
        self.verdict()
    }

    fn has(&self, kind: Kind) -> bool {
        self.kinds & kind.bit() != 0
    }

    fn checks_exactly(&self) -> bool {
        self.monitor.judge.applies(Rule::CycleExact)
    }

    #[inline]
    fn pass_time(&mut self, cycle: Cycle) -> Result<(), Finding> {
        if cycle < self.now {
            self.exact.restart_clock();
        } else if self.checks_exactly() {
            self.exact.advance(cycle)?;
        }
        self.monitor.check_deadlines(cycle)
    }

    /// Checks the records in the buffer.
    fn flush(&mut self) -> Result<(), Finding> {
        let mut order = Vec::<u16, BURST>::new();
        for index in (0..=u16::MAX).take(self.records.len()) {
            // It has the same capacity as `records`.
            let _ = order.push(index);
        }
        let checked = self.check(&mut order);
        self.records.clear();
        (self.kinds, self.numbered) = (0, false);
        checked
    }

    fn check(&mut self, order: &mut Vec<u16, BURST>) -> Result<(), Finding> {
        if self.numbered && self.monitor.judge.applies(Rule::TraceGap) {
            let numbered = self.sequence.follow(&self.records, order)?;
            (0..numbered).for_each(|_| self.monitor.judge.count(&[Rule::TraceGap]));
        }
        if self.has(Kind::Reset) {
            self.sequence.restart();
        }
        let (records, ignored) = (self.records.as_slice(), self.ignored);
        let record = |index: &u16| records.get(usize::from(*index));
        if self.kinds & ignored != 0 {
            order.retain(|index| record(index).is_some_and(|r| r.event.bit() & ignored == 0));
        }
        self.monitor.sort(records, order, self.kinds);
        self.monitor.check_cycle(records, order, self.kinds & !ignored)?;
        if self.checks_exactly() {
            for seen in order.iter().filter_map(record).filter(|seen| seen.event != Kind::End) {
                match seen.to_input(&self.monitor.device) {
                    Some(input) => self.exact.event(seen.cycle, &input),
                    None => {
                        self.monitor.judge.count(&[Rule::CycleExact]);
                        self.exact.decision(seen)
                    }
                }?;
            }
        }
        self.monitor.judge.verdict()
    }

    fn conclude(&mut self) -> Result<(), Finding> {
        if self.checks_exactly() {
            self.exact.through(self.now)?;
        }
        self.monitor.conclude(self.now)
    }
}

/// What the check has found. After a violation, the tables are as they were when it was noticed.
impl<C: Capacity, const BURST: usize> Checker<C, BURST> {
    /// The violation that stopped the check.
    pub fn finding(&self) -> Option<&Finding> {
        self.finding.as_ref()
    }

    /// The level being checked.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The cycle that the log has reached.
    pub fn cycle(&self) -> Cycle {
        self.now
    }

    /// How often `rule` has been checked. With 0, the log gave no occasion or too little detail.
    pub fn checks(&self, rule: Rule) -> u64 {
        self.monitor.judge.checks(rule)
    }

    /// How often `corner` has been reached.
    pub fn reached(&self, corner: Corner) -> u64 {
        self.monitor.judge.reached(corner)
    }

    /// Whether the log has had this kind of event.
    pub fn has_shown(&self, kind: Kind) -> bool {
        self.monitor.judge.shows(kind)
    }

    /// The first placement that the device's own allocation could not follow, though it broke no
    /// rule in force. From there to the next reset, placements are held to no policy or deadline.
    pub fn lost_track_at(&self) -> Option<Cycle> {
        self.monitor.lost_track_at
    }

    /// The unfinished kernels, in launch order.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.monitor.tables.kernels()
    }

    /// The kernels that `kernel` waits for.
    pub fn blockers(&self, kernel: KernelId) -> impl Iterator<Item = KernelId> {
        self.monitor.tables.blockers(kernel).map(|blocker| blocker.id)
    }

    /// The blocks on an SM.
    pub fn blocks(&self, sm: SmId) -> impl Iterator<Item = BlockEntry> {
        self.monitor.core(sm).into_iter().flat_map(|core| core.block_entries())
    }

    /// The live warps of an SM.
    pub fn warps(&self, sm: SmId) -> impl Iterator<Item = WarpEntry> {
        self.monitor.core(sm).into_iter().flat_map(|core| core.warp_entries())
    }
}
