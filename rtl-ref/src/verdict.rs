//! How a co-simulation ends.

use std::fmt;

use serde::Serialize;
use warpsched::check::{Kind, Record};
use warpsched::{Cycle, Device, Event, Rule};

/// The outcome of a co-simulation that ran.
pub type Verdict = Result<Agreement, Box<Mismatch>>;

/// What was compared and found equal, so that a run that checked nothing shows as such.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Agreement {
    /// Cycles, idle ones included.
    pub cycles: Cycle,
    /// Inputs given to both.
    pub inputs: u64,
    /// `place` decisions.
    pub places: u64,
    /// `resume` decisions.
    pub resumes: u64,
    /// `preempt` decisions.
    pub preempts: u64,
    /// `start` decisions.
    pub starts: u64,
    /// `issue` decisions.
    pub issues: u64,
    /// `release` decisions.
    pub releases: u64,
    /// `retire` decisions.
    pub retires: u64,
    /// `finish` decisions.
    pub finishes: u64,
}

impl Agreement {
    /// All the decisions.
    pub fn decisions(&self) -> u64 {
        self.by_kind().iter().map(|(_, count)| count).sum()
    }

    fn by_kind(&self) -> [(Kind, u64); 8] {
        [
            (Kind::Place, self.places),
            (Kind::Start, self.starts),
            (Kind::Issue, self.issues),
            (Kind::Release, self.releases),
            (Kind::Preempt, self.preempts),
            (Kind::Resume, self.resumes),
            (Kind::Retire, self.retires),
            (Kind::Finish, self.finishes),
        ]
    }

    #[inline]
    pub(crate) fn count(&mut self, event: &Event) {
        *match event {
            Event::Place(_) => &mut self.places,
            Event::Resume(_) => &mut self.resumes,
            Event::Preempt(_) => &mut self.preempts,
            Event::Start { .. } => &mut self.starts,
            Event::Issue { .. } => &mut self.issues,
            Event::Release { .. } => &mut self.releases,
            Event::Retire(_) => &mut self.retires,
            Event::Finish { .. } => &mut self.finishes,
            _ => &mut self.inputs,
        } += 1;
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cycles, decisions) = (self.cycles, self.decisions());
        write!(f, "The RTL and the model agree on all {cycles} cycles and {decisions} decisions:")?;
        let mut made = self.by_kind().into_iter().filter(|&(_, count)| count > 0);
        made.try_for_each(|(kind, count)| write!(f, "\n  {count:>10}  {kind}"))
    }
}

/// The first decision on which the RTL and the model differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// Its cycle.
    pub cycle: Cycle,
    /// The choice that went wrong, or `cycle-exact` if a whole decision is missing or extra.
    pub rule: Rule,
    /// The model's decision; none if the RTL made one too many.
    pub expected: Option<Record>,
    /// The RTL's decision; none if it left one out.
    pub seen: Option<Record>,
    /// The events before it, oldest first. Those of other SMs are left out if it is an SM's.
    pub recent: Vec<Record>,
    /// If the decisions agree but a tenant's counters do not, how those differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<String>,
}

/// The events that a mismatch shows.
const RECENT: usize = 12;

impl Mismatch {
    /// From the events that agreed, and the next decision of each side. If one of those comes
    /// earlier in the order of the specification, the other side lacks it.
    pub(crate) fn new(
        device: &Device,
        agreed: &[(Cycle, Event)],
        next: [Option<&(Cycle, Event)>; 2],
    ) -> Self {
        let position = |&(cycle, event): &(Cycle, Event)| {
            let sm = event.sm().filter(|_| !matches!(event, Event::Place(_) | Event::Resume(_)));
            let scheduler = match event {
                Event::Issue { warp, .. } => warp.0 % device.schedulers,
                _ => 0,
            };
            (cycle, sm, Record::from_event(cycle, &event).event, scheduler)
        };
        let record =
            |(cycle, event): &(Cycle, Event)| Record::from_event(*cycle, event).for_device(device);
        let first = next.into_iter().flatten().map(position).min();
        let (cycle, sm) = first.map_or((0, None), |first| (first.0, first.1));
        let [expected, seen] =
            next.map(|side| side.filter(|&event| Some(position(event)) == first));
        let rule = expected.zip(seen).map_or(Rule::CycleExact, |(a, b)| broken_rule(&a.1, &b.1));

        let is_related = |(at, event): &&(Cycle, Event)| {
            let anywhere = || !matches!(event, Event::Issue { .. } | Event::Ready { .. });
            *at <= cycle
                && if sm.is_some() {
                    event.sm().is_none_or(|id| Some(id) == sm)
                } else {
                    anywhere()
                }
        };
        let mut recent: Vec<_> =
            agreed.iter().rev().filter(is_related).take(RECENT).map(record).collect();
        recent.reverse();
        Self {
            cycle,
            rule,
            expected: expected.map(record),
            seen: seen.map(record),
            recent,
            counters: None,
        }
    }
}

fn broken_rule(expected: &Event, seen: &Event) -> Rule {
    match (expected, seen) {
        (Event::Place(a), Event::Place(b)) | (Event::Resume(a), Event::Resume(b)) => {
            let differences = [
                (a.block.kernel != b.block.kernel, Rule::KernelChoice),
                (a.block.sm != b.block.sm, Rule::SmChoice),
                (a.block.slot != b.block.slot, Rule::SlotChoice),
                ((a.base, a.carveout) != (b.base, b.carveout), Rule::AddressChoice),
                (a.partner != b.partner, Rule::Pairing),
                (a.warps != b.warps, Rule::WarpCount),
            ];
            differences.iter().find(|row| row.0).map_or(Rule::CycleExact, |row| row.1)
        }
        (Event::Start { block: a, .. }, Event::Start { block: b, .. }) if a == b => {
            Rule::SlotChoice
        }
        (Event::Issue { .. }, _) => Rule::WarpChoice,
        (Event::Release { .. }, _) => Rule::BarrierRelease,
        _ => Rule::CycleExact,
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show =
            |side: Option<Record>| side.map_or("nothing".into(), |record| record.to_string());
        if let Some(counters) = &self.counters {
            return write!(f, "The RTL breaks {} by cycle {}: {counters}", self.rule, self.cycle);
        }
        writeln!(f, "The RTL breaks {} in cycle {}.", self.rule, self.cycle)?;
        writeln!(f, "  expected  {}", show(self.expected))?;
        writeln!(f, "  seen      {}", show(self.seen))?;
        write!(f, "Recent events:")?;
        self.recent.iter().try_for_each(|record| write!(f, "\n  {:>8}  {record}", record.cycle))
    }
}

impl std::error::Error for Mismatch {}
