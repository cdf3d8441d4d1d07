//! A violation, with all that helps to find its cause.

use std::fmt::{self, Write};

use serde::Serialize;
use warpsched::check::{BlockEntry, Finding, Kind, Record, WarpEntry, WarpState};
use warpsched::dispatch::Kernel;
use warpsched::{Cycle, Detail, KernelId, Resource, Rule, SmId};

use super::Session;

/// The most table entries of one sort in a report.
const MAX_ENTRIES: usize = 24;

/// A violation, the table entries involved, and what led to it.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// The rule that was broken.
    pub rule: Rule,
    /// When.
    pub cycle: Cycle,
    /// The log's line, if a record broke it.
    pub line: Option<u64>,
    /// In place of that, the time in a waveform.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// The rule and its figures, in one line.
    pub message: String,
    /// What should have come, as far as the rule says.
    pub expected: Option<Record>,
    /// What came.
    pub seen: Option<Record>,
    /// The cycle in which it was noticed, which is what `tables` describe.
    pub noticed_at: Cycle,
    /// The kernels, blocks and warps involved, a line each.
    pub tables: Vec<String>,
    /// The recent records of that kernel, block or warp.
    pub history: Vec<Record>,
    /// What to set if the fault is only in what the log shows.
    pub hint: Option<String>,
}

impl Evidence {
    pub(super) fn new(session: &Session, finding: &Finding) -> Self {
        let subject = finding.seen.or(finding.expected).unwrap_or(Record::new(0, Kind::End));
        let line = finding.seen.map(|seen| seen.line).filter(|&line| line > 0);
        let is_gap = finding.violation.rule == Rule::TraceGap;
        let subject = if is_gap { Record::new(0, Kind::End) } else { subject };
        Self {
            rule: finding.violation.rule,
            cycle: finding.cycle,
            line: line.filter(|_| session.time_unit.is_none()),
            time: line.zip(session.time_unit.as_ref()).map(|(time, unit)| format!("{time} {unit}")),
            message: message(session, finding),
            expected: finding.expected,
            seen: finding.seen,
            noticed_at: session.checker.cycle(),
            tables: if is_gap { Vec::new() } else { tables(session, &subject, finding) },
            history: session
                .history
                .recent(|record| record.cycle <= finding.cycle && concerns(&subject, record)),
            hint: hint(session, finding.violation.rule),
        }
    }
}

/// Names the block in the way, since a log may not show slots, and says what the figures count.
fn message(session: &Session, finding: &Finding) -> String {
    let rule = finding.violation.rule;
    let holder = |slot| {
        let sm = SmId(finding.seen?.sm.unwrap_or(0));
        session.checker.blocks(sm).find(|entry| entry.block.slot == slot)
    };
    match (rule, finding.violation.detail) {
        (_, Detail::Held { limit, slot }) if let Some(BlockEntry { block, .. }) = holder(slot) => {
            format!("{rule}: {limit} held by block {} of kernel {}", block.index, block.kernel)
        }
        (Rule::EarlyFinish, Detail::Differs { expected, seen }) => {
            format!("{rule}: {seen} of {expected} blocks have retired")
        }
        (Rule::EarlyRetire, Detail::Differs { expected, seen }) => {
            format!("{rule}: {seen} of {expected} warps have exited")
        }
        (Rule::OverCommit, Detail::Differs { expected, seen }) => {
            format!("{rule}: {seen} blocks of this kernel, but the SM's pools hold {expected}")
        }
        (Rule::TraceGap, Detail::Differs { expected, seen }) => {
            format!("{rule}: expected seq {expected}, seen {seen}")
        }
        _ => finding.violation.to_string(),
    }
}

/// Whether `record` belongs to the story of `subject`.
fn concerns(subject: &Record, record: &Record) -> bool {
    let differs =
        |own: Option<u32>, other: Option<u32>| own.zip(other).is_some_and(|(a, b)| a != b);
    let is_elsewhere = differs(subject.sm.map(u32::from), record.sm.map(u32::from));
    let is_of_warp =
        matches!(record.event, Kind::Issue | Kind::Ready | Kind::Arrive | Kind::Release);
    match subject.event {
        Kind::End => true,
        Kind::Issue | Kind::Ready | Kind::Arrive | Kind::Release | Kind::Exit => {
            !is_elsewhere && !matches!(record.event, Kind::Launch | Kind::Cancel | Kind::Finish)
        }
        Kind::Place => !is_of_warp && !matches!(record.event, Kind::Start | Kind::Exit),
        Kind::Start | Kind::Retire => !is_of_warp && !is_elsewhere,
        _ => record.kernel.is_some() && record.event != Kind::Start,
    }
}

fn tables(session: &Session, subject: &Record, finding: &Finding) -> Vec<String> {
    let checker = &session.checker;
    let named = [subject.sm, finding.expected.and_then(|expected| expected.sm)];
    // Where else a block could have gone matters too, if that is a short story.
    let shows_all =
        named == [None; 2] || subject.event == Kind::Place && session.machine.device.sms <= 4;
    let is_named = |sm: &u16| shows_all || named.contains(&Some(*sm));
    let sms = || (0..session.machine.device.sms).filter(is_named).map(SmId);
    let is_own = |kernel: KernelId| subject.kernel.is_none_or(|own| own == kernel.0);

    let shows_kernels = subject.warp.is_none() || subject.event == Kind::Start;
    let shows_kernels = shows_kernels && subject.event != Kind::Release;
    // In a log without `finish`, kernels that are done linger until their slot is needed.
    let is_over = |kernel: &Kernel| kernel.is_done() && !checker.has_shown(Kind::Finish);
    let mut kernels: Vec<&Kernel> =
        checker.kernels().filter(|k| shows_kernels && !is_over(k)).collect();
    kernels
        .retain(|kernel| is_own(kernel.id) || !matches!(subject.event, Kind::Start | Kind::Retire));
    kernels.sort_by_key(|kernel| !is_own(kernel.id));
    let blocks = sms().flat_map(|sm| checker.blocks(sm));
    let blocks = blocks.filter(|entry| subject.sm.is_some() || is_own(entry.block.kernel));
    let warps = sms().flat_map(|sm| checker.warps(sm).map(move |warp| (sm, warp)));
    let warps = warps.filter(|(_, entry)| match subject.event {
        Kind::Place | Kind::Launch | Kind::Finish | Kind::Cancel => false,
        Kind::Retire => entry.block.is_none_or(|block| is_own(block.kernel)),
        _ => true,
    });
    let shows_ready = checker.has_shown(Kind::Ready);
    let empty = sms().filter(|&sm| subject.sm.is_some() && checker.blocks(sm).next().is_none());
    [
        capped(kernels.into_iter().map(|kernel| kernel_line(session, kernel)), "kernels"),
        empty.filter(|_| shows_kernels).map(|sm| format!("SM {sm}: no blocks")).collect(),
        capped(blocks.map(|entry| block_line(&entry)), "blocks"),
        capped(warps.map(|(sm, entry)| warp_line(sm, &entry, shows_ready)), "warps"),
    ]
    .concat()
}

fn capped(mut lines: impl Iterator<Item = String>, what: &str) -> Vec<String> {
    let mut kept: Vec<String> = lines.by_ref().take(MAX_ENTRIES).collect();
    let more = lines.count();
    kept.extend((more > 0).then(|| format!("and {more} more {what}")));
    kept
}

fn kernel_line(session: &Session, kernel: &Kernel) -> String {
    let Kernel { id, placed, blocks, resident, .. } = kernel;
    let line = format!("kernel {id}: {placed} of {blocks} blocks placed, {resident} resident");
    let blockers: Vec<String> = session.checker.blockers(*id).map(|id| id.to_string()).collect();
    match blockers.as_slice() {
        [] => line,
        [few @ .., _] if few.len() < 8 => {
            format!("{line}; waits for kernel {}", blockers.join(", "))
        }
        many => format!("{line}; waits for {} kernels", many.len()),
    }
}

fn block_line(entry: &BlockEntry) -> String {
    let BlockEntry { block, placed_at, started, live, .. } = entry;
    let warps = entry.warps.map_or(String::new(), |warps| format!(" of {warps}"));
    let mut line = format!(
        "SM {}: block {} of kernel {}, placed in cycle {placed_at}; {started}{warps} warps started, \
         {live} live",
        block.sm, block.index, block.kernel,
    );
    for resource in Resource::ALL {
        if let Some((start, end)) = entry.ranges[resource] {
            let _ = write!(line, "; {resource} {start}..{end}");
        }
    }
    line
}

fn warp_line(sm: SmId, entry: &WarpEntry, shows_ready: bool) -> String {
    let state = match entry.state {
        WarpState::Eligible => "is eligible".to_owned(),
        WarpState::NotReady if shows_ready => "is not ready".to_owned(),
        WarpState::NotReady => "is live".to_owned(),
        WarpState::HeldBack => {
            "is held back by a lock, the throttle, a quota or preemption".to_owned()
        }
        WarpState::AtBarrier(barrier) => format!("waits for other warps at barrier {barrier}"),
        WarpState::AwaitsRelease(barrier) => format!("awaits the release of barrier {barrier}"),
    };
    let of_block =
        |block: warpsched::Block| format!(" (block {} of kernel {})", block.index, block.kernel);
    format!("SM {sm}: warp {}{} {state}", entry.warp, entry.block.map(of_block).unwrap_or_default())
}

fn hint(session: &Session, rule: Rule) -> Option<String> {
    let lacks =
        |kind| !session.checker.has_shown(kind) && !session.machine.check.hidden.contains(&kind);
    let has_blocks =
        session.checker.has_shown(Kind::Place) || session.checker.has_shown(Kind::Start);
    let kind = match rule {
        Rule::UnknownWarp => Kind::Start,
        Rule::EarlyRetire => Kind::Exit,
        Rule::EarlyFinish | Rule::RetireDeadline | Rule::Unfinished
            if session.checker.has_shown(Kind::Launch) =>
        {
            Kind::Retire
        }
        _ => return None,
    };
    (lacks(kind) && has_blocks).then(|| {
        format!("the log has no `{kind}`; if the design cannot show it, add it to `check.hidden`")
    })
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!("line {line}")).or(self.time.clone());
        let line = line.map_or(String::new(), |line| format!(" ({line})"));
        writeln!(f, "cycle {}{line}: {}", self.cycle, self.message)?;
        writeln!(f, "  rule      {}", self.rule.description())?;
        if let Some(expected) = &self.expected {
            writeln!(f, "  expected  {expected}")?;
        }
        match &self.seen {
            Some(seen) => writeln!(f, "  seen      {seen}")?,
            None if self.expected.is_some() => writeln!(f, "  seen      nothing")?,
            None => {}
        }
        if let Some(hint) = &self.hint {
            writeln!(f, "  hint      {hint}")?;
        }
        if !self.tables.is_empty() {
            writeln!(f, "\nTables in cycle {}:", self.noticed_at)?;
            self.tables.iter().try_for_each(|entry| writeln!(f, "  {entry}"))?;
        }
        if !self.history.is_empty() {
            writeln!(f, "\nRecent events:")?;
        }
        self.history.iter().try_for_each(|record| {
            let mark = if Some(*record) == self.seen { '>' } else { ' ' };
            writeln!(f, "{mark} {:>8}  {record}", record.cycle)
        })
    }
}
