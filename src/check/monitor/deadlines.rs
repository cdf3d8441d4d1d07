//! Noticing that something which could happen does not.

use super::core_state::{Core, Size};
use super::{Checked, Monitor};
use crate::check::{Finding, Kind, Record};
use crate::device::Fit;
use crate::{Block, Capacity, Cycle, Detail, Event, Rule, WarpId, bits};

/// Something that the design could have done from `since` on.
#[derive(Clone, Copy)]
struct Duty {
    rule: Rule,
    since: Cycle,
    /// The cycles that it may take.
    allowed: u64,
    kind: Kind,
    subject: Subject,
}

#[derive(Clone, Copy)]
enum Subject {
    Kernel(u32),
    Block(Block),
    Warps(u16, u64),
}

impl Duty {
    fn last_cycle(&self) -> Cycle {
        self.since.saturating_add(self.allowed)
    }

    fn missed(&self) -> Finding {
        let cycle = self.last_cycle().saturating_add(1);
        let blank = Record::new(cycle, self.kind);
        let expected = match self.subject {
            Subject::Kernel(kernel) => Record { kernel: Some(kernel), ..blank },
            Subject::Block(block) => {
                let whole = Record::from_event(cycle, &Event::Retire(block));
                Record { event: self.kind, slot: None, ..whole }
            }
            Subject::Warps(sm, warps) if self.kind == Kind::Release => {
                Record { sm: Some(sm), warps: Some(warps), ..blank }
            }
            Subject::Warps(sm, warps) => {
                Record { sm: Some(sm), warp: bits::lowest(warps).map(u32::from), ..blank }
            }
        };
        let late = Detail::Late { since: self.since, allowed: self.allowed };
        Finding::at(self.rule.with(late), cycle).expecting(expected)
    }
}

impl<C: Capacity> Monitor<C> {
    /// Checks that no deadline has passed before `cycle`.
    #[inline]
    pub(in crate::check) fn check_deadlines(&mut self, cycle: Cycle) -> Checked {
        if cycle <= self.next_audit { Ok(()) } else { self.audit(cycle) }
    }

    #[cold]
    fn audit(&mut self, cycle: Cycle) -> Checked {
        self.cores.iter_mut().take(self.device.sms.into()).for_each(|core| _ = core.at(cycle));
        loop {
            self.replays.iter_mut().for_each(|replay| replay.advance(cycle));
            let first = self.first_duty();
            let Some(late) = first.filter(|duty| duty.last_cycle() < cycle) else {
                // A duty that arises from now on has at least the shortest deadline.
                let soonest = cycle.saturating_add(self.settings.deadlines.shortest().into());
                self.next_audit = first.map_or(soonest, |duty| duty.last_cycle().min(soonest));
                return Ok(());
            };
            let may_be_hidden = match late.kind {
                Kind::Start | Kind::Release | Kind::Finish => true,
                Kind::Retire => self.retire_may_be_hidden(),
                _ => false,
            };
            if !(may_be_hidden && self.judge.suspend(late.kind, late.missed())) {
                return Err(late.missed());
            }
            if late.kind == Kind::Finish {
                self.imply_finishes(late.last_cycle());
            }
        }
    }

    fn first_duty(&self) -> Option<Duty> {
        let busy = self.cores().filter(|core| !core.tables.is_idle());
        let duties = busy.flat_map(|core| self.block_duties(core).chain(self.warp_duties(core)));
        let duties = duties.chain(self.place_duty()).chain(self.finish_duties());
        let is_visible = |kind| kind == Kind::Place || !self.judge.hides(kind);
        let binding = duties.filter(|duty| self.judge.applies(duty.rule) && is_visible(duty.kind));
        binding.min_by_key(Duty::last_cycle)
    }

    /// A block is due only if it has room however the log's hidden addresses lie.
    fn place_duty(&self) -> Option<Duty> {
        let alive = || self.replays.iter().filter(|replay| replay.alive);
        let latest = alive()
            .map(|replay| replay.placeable)
            .reduce(|a, b| a.zip(b).map(|(a, b)| if a.0 >= b.0 { a } else { b }));
        let (since, block) = latest??;
        let is_guess = self.device.fit == Fit::Any && self.replays.last()?.alive;
        let is_sure = !is_guess || self.core(block.sm)?.tables.is_idle();
        let latency = alive().next()?.lag() + u64::from(self.device.dispatch_interval);
        is_sure.then_some(Duty {
            rule: Rule::PlaceDeadline,
            since,
            allowed: latency + u64::from(self.settings.deadlines.place),
            kind: Kind::Place,
            subject: Subject::Block(block),
        })
    }

    fn finish_duties(&self) -> impl Iterator<Item = Duty> {
        let latency = u64::from(self.device.free_latency) + u64::from(self.device.dispatch_latency);
        let over = self.tables.kernels().filter(|kernel| self.is_over(kernel));
        over.filter_map(move |kernel| {
            Some(Duty {
                rule: Rule::FinishDeadline,
                since: self.kernel(kernel.id).ok()?.1.changed_at,
                allowed: latency + u64::from(self.settings.deadlines.finish),
                kind: Kind::Finish,
                subject: Subject::Kernel(kernel.id.0),
            })
        })
    }

    fn block_duties(&self, core: &Core<C>) -> impl Iterator<Item = Duty> {
        let deadlines = self.settings.deadlines;
        let sized = core.residents().filter(|(_, guest)| guest.size == Size::Known);
        sized.filter_map(move |(row, guest)| {
            let subject = Subject::Block(row.block);
            if core.is_drained(row) {
                let (since, allowed) = (guest.changed_at, deadlines.retire.into());
                let (rule, kind) = (Rule::RetireDeadline, Kind::Retire);
                return Some(Duty { rule, since, allowed, kind, subject });
            }
            (row.unstarted > 0 && core.tables.free_warp_slots() != 0).then_some(Duty {
                rule: Rule::StartDeadline,
                since: guest.placed_at.max(core.started_at.unwrap_or(0)).max(core.unfilled_at),
                allowed: u64::from(deadlines.start) + u64::from(self.device.start_interval),
                kind: Kind::Start,
                subject,
            })
        })
    }

    fn warp_duties(&self, core: &Core<C>) -> impl Iterator<Item = Duty> {
        let (sm, deadlines) = (core.tables.id().0, self.settings.deadlines);
        let longest = |warps| bits::members(warps).min_by_key(|&warp| core.warp(warp).since);
        let release = longest(core.held).filter(|&w| core.size_of(WarpId(w)) == Size::Known);
        let release = release.map(|warp| Duty {
            rule: Rule::ReleaseDeadline,
            since: core.warp(warp).since,
            allowed: deadlines.release.into(),
            kind: Kind::Release,
            subject: Subject::Warps(sm, core.fellows(WarpId(warp))),
        });
        let thinned_at = if self.device.warp_limit > 0 { core.thinned_at } else { 0 };
        let issues = (0..self.device.schedulers).zip(&core.ports).filter_map(move |(id, port)| {
            let warp = longest(core.tables.view(id)?.eligible)?;
            Some(Duty {
                rule: Rule::IssueDeadline,
                since: core.warp(warp).since.max(port.issued_at).max(thinned_at),
                allowed: deadlines.issue.into(),
                kind: Kind::Issue,
                subject: Subject::Warps(sm, bits::bit(warp)),
            })
        });
        issues.chain(release)
    }
}
