//! `ready`, `issue`, `arrive`, `release` and `exit`.

use super::core_state::{Core, Port, Size};
use super::{Checked, Monitor, core_at};
use crate::bits::{self, bit};
use crate::check::replay::Change;
use crate::check::{Corner, Finding, Kind, Record};
use crate::device::{FreeAt, SmSet, WarpChoice};
use crate::{Arrival, Capacity, Cycle, Event, Rule, Violation, WarpId, WarpPolicy};

impl<C: Capacity> Monitor<C> {
    #[inline]
    pub(super) fn ready(&mut self, seen: &Record) -> Checked {
        let (warps, long_wait) = (seen.warps.unwrap_or(0), seen.long_wait.unwrap_or(0));
        let core = core_at(&mut self.cores, &self.device, seen.sm_id(), seen.cycle)?;
        core.set_ready(seen.cycle, self.settings.ready_latency, warps, long_wait);
        Ok(())
    }

    /// The slot of the warp that `seen` names, which has to be live and not at a barrier.
    #[inline]
    fn running_warp(&mut self, seen: &Record) -> Result<WarpId, Violation> {
        let core = core_at(&mut self.cores, &self.device, seen.sm_id(), seen.cycle)?;

        let tag = seen.warp.unwrap_or(0);
        let warp = core.slot_of(tag, self.tagged);
        if core.tables.live() & bit(warp.0) == 0 {
            return self.imply_start(seen, tag);
        }
        if seen.kernel.or(seen.block).is_some() && core.size_of(warp) != Size::Anonymous {
            let own = core.tables.block_of(warp);
            let is_own = core.named_by(seen).any(|row| Some(row.block) == own);
            self.judge.unless_waived(Rule::UnknownBlock.require(is_own))?;
        }
        if seen.event == Kind::Exit && core.tables.preempted_warps() & bit(warp.0) != 0 {
            core.wake(bit(warp.0), seen.cycle);
        }
        if core.tables.waiting() & bit(warp.0) != 0 {
            if !self.judge.shows(Kind::Release) {
                core.seal(warp, seen.cycle);
            }
            let (fellows, why) = (core.fellows(warp), Rule::BarrierWait.into());
            match fellows {
                0 => self.judge.unless_waived(Err(why))?,
                _ => self.judge.unless_hidden(Kind::Release, why, seen)?,
            }
            core.wake(fellows | bit(warp.0), seen.cycle);
        }
        if self.judge.shows(Kind::Start) {
            self.judge.count(&[Rule::UnknownWarp]);
        }
        // A warp of an unnamed block can only be held to a release that the log shows.
        if self.judge.shows(Kind::Arrive)
            && (self.judge.shows(Kind::Release) || core.size_of(warp) != Size::Anonymous)
        {
            self.judge.count(&[Rule::BarrierWait]);
        }
        Ok(warp)
    }

    #[inline]
    pub(super) fn issue(&mut self, seen: &Record) -> Checked {
        let (sm, warp) = (seen.sm_id(), self.running_warp(seen)?);
        let scheduler = warp.0.checked_rem(self.device.schedulers).unwrap_or(0);
        let core = core_at(&mut self.cores, &self.device, sm, seen.cycle)?;
        let port = core.port_in(scheduler, seen.cycle);
        let event = Event::Issue { sm, warp, stalled: seen.stalled == Some(true) };
        let is_crowded =
            port.issues >= self.settings.issue_width || core.crowded_at == Some(seen.cycle);
        let (refusal, holds_back) =
            (core.tables.check_issue(warp).map_err(Violation::from), core.tables.holds_back());
        match refusal {
            Ok(()) => {}
            Err(why) if why.rule == Rule::NotReady => {
                self.judge.unless_hidden(Kind::Ready, why, seen)?
            }
            Err(why) if self.may_misjudge_locks(why, seen) => {}
            Err(why) => self.judge.unless_waived(Err(why))?,
        }
        if is_crowded {
            self.excuse_extra_issue(seen, warp, port)?;
        }
        if holds_back && refusal.is_ok() {
            self.judge.count(&[Rule::HeldBack]);
        }
        if self.judge.shows(Kind::Ready) {
            self.judge.count(&[Rule::NotReady, Rule::IssueDeadline]);
            self.check_warp_choice(seen, warp, scheduler, port.issued);
        }
        let core = core_at(&mut self.cores, &self.device, sm, seen.cycle)?;
        if holds_back && refusal.is_ok() {
            // Only a quota makes an issue change the tables.
            core.tables.commit(seen.cycle, &event)?;
        }
        core.policy.observe(&event);
        *core.ports.get_mut(usize::from(scheduler)).ok_or(Rule::UnknownWarp)? = Port {
            issued_at: seen.cycle,
            issued: port.issued | bit(warp.0),
            issues: port.issues.saturating_add(1),
        };
        self.judge.count(&[Rule::IssueWidth]);
        self.judge.cover(Corner::StalledIssue, seen.stalled == Some(true));
        Ok(())
    }

    /// A tag does not say which scheduler has the warp, so then only the SM's total counts.
    #[cold]
    fn excuse_extra_issue(
        &mut self,
        seen: &Record,
        warp: WarpId,
        port: Port,
    ) -> Result<(), Violation> {
        let core = core_at(&mut self.cores, &self.device, seen.sm_id(), seen.cycle)?;
        core.crowded_at = Some(seen.cycle);
        let (schedulers, width) = (self.device.schedulers, u64::from(self.settings.issue_width));
        let total: u64 =
            (0..schedulers).map(|s| u64::from(core.port_in(s, seen.cycle).issues)).sum();
        let why = Rule::IssueWidth.into();
        if total >= width * u64::from(schedulers) || width == 1 && port.issued & bit(warp.0) != 0 {
            return self.judge.unless_waived(Err(why));
        }
        self.unless_tags(why, seen)
    }

    #[inline]
    fn check_warp_choice(&mut self, seen: &Record, warp: WarpId, scheduler: u8, issued: u64) {
        let Some(core) = self.cores.get(usize::from(seen.sm_id().0)) else { return };
        let Some(mut view) = core.tables.view(scheduler) else { return };
        self.judge.cover(Corner::ContendedIssue, view.eligible & (view.eligible - 1) != 0);
        let can_tell = match self.device.warp_policy {
            WarpChoice::Any => false,
            WarpChoice::Gto | WarpChoice::Gty | WarpChoice::Oldest => self.judge.shows(Kind::Start),
            _ => true,
        };
        if !self.judge.applies(Rule::WarpChoice) || !can_tell {
            return;
        }
        self.judge.count(&[Rule::WarpChoice]);
        if core.policy.choose(&view) == Some(warp) {
            return;
        }
        // Leave out the rivals that the design may not have seen yet, or has issued already.
        let window = self.settings.issue_window.into();
        let is_new = |&rival: &u8| core.warp(rival).since.saturating_add(window) > seen.cycle;
        let new = bits::members(view.eligible).filter(is_new).fold(0, |set, w| set | bit(w));
        view.eligible &= !(new | issued) | bit(warp.0);
        let own = Some(view).filter(|view| view.eligible != 0).and_then(|v| core.policy.choose(&v));
        if let Some(own) = own.filter(|&own| own != warp) {
            let expected = Record { warp: Some(own.0.into()), ..*seen };
            self.judge.flag(Finding::of(Rule::WarpChoice, seen).expecting(expected));
        }
    }

    pub(super) fn arrive(&mut self, seen: &Record) -> Checked {
        let mut arrival = seen.arrival(self.running_warp(seen)?);
        let core = core_at(&mut self.cores, &self.device, arrival.sm, seen.cycle)?;
        let size = core.size_of(arrival.warp);
        if size == Size::Anonymous {
            // Whom it waits for is unknown, so the design may release it at any time.
            arrival = Arrival { count: 1, ..arrival };
        }
        core.commit(seen.cycle, &Event::Arrive(arrival))?;
        core.thinned_at = seen.cycle;
        self.opening.set(arrival.sm, true);
        self.judge.count(&[Rule::BarrierId]);
        let block = core.tables.block_of(arrival.warp);
        if let Some(row) = block.and_then(|block| core.tables.resident(block.slot))
            && size != Size::Anonymous
        {
            let others = core.tables.waiting() & !core.held & !row.slots;
            self.judge.count(&[Rule::BarrierCount]);
            self.judge.cover(Corner::EarlyArrival, size == Size::Known && row.unstarted > 0);
            self.judge.cover(Corner::InterleavedBarriers, others != 0);
            self.judge.cover(Corner::CountedBarrier, arrival.count > 0);
        }
        Ok(())
    }

    pub(super) fn open_barriers(&mut self, cycle: Cycle) {
        for sm in core::mem::replace(&mut self.opening, SmSet::EMPTY).iter() {
            self.cores.get_mut(usize::from(sm.0)).into_iter().for_each(|c| c.open_barriers(cycle));
        }
    }

    /// A mask has to hold whole barriers. A single `warp` may be released on its own.
    pub(super) fn release(&mut self, seen: &Record) -> Checked {
        if self.judge.suspend(Kind::Arrive, Finding::of(Rule::BarrierRelease, seen)) {
            return Ok(());
        }
        let core = core_at(&mut self.cores, &self.device, seen.sm_id(), seen.cycle)?;
        let single = seen.warp.map(|tag| core.slot_of(tag, self.tagged));
        Rule::UnknownWarp
            .require(single.is_none_or(|warp| core.tables.live() & bit(warp.0) != 0))?;
        let mask = seen.warps.unwrap_or(0);
        Rule::WarpSlot.require(mask == 0 || !self.tagged)?;
        let mut warps = mask | single.map_or(0, |warp| bit(warp.0));
        if !self.judge.applies(Rule::BarrierWait) {
            warps &= core.tables.waiting();
        }
        bits::members(warps).for_each(|warp| core.seal(WarpId(warp), seen.cycle));
        let whole = bits::members(mask).fold(0, |set, warp| {
            if set & bit(warp) == 0 { set | core.fellows(WarpId(warp)) } else { set }
        });
        let expected = whole | warps & core.held;
        if expected != warps && self.judge.applies(Rule::BarrierRelease) {
            let warps = Some(if expected == 0 { core.held } else { expected });
            let expected = Record { warps, warp: None, ..*seen };
            return Err(Finding::from(Rule::BarrierRelease).expecting(expected));
        }
        core.wake(warps, seen.cycle.saturating_add(1));
        self.judge.count(&[Rule::BarrierRelease, Rule::ReleaseDeadline]);
        Ok(())
    }

    pub(super) fn exit(&mut self, seen: &Record) -> Checked {
        let (sm, warp) = (seen.sm_id(), self.running_warp(seen)?);
        let core = core_at(&mut self.cores, &self.device, sm, seen.cycle)?;
        let block = core.tables.block_of(warp).ok_or(Rule::UnknownWarp)?;
        core.commit(seen.cycle, &Event::Exit { sm, warp })?;
        core.thinned_at = seen.cycle;
        let guest = core.guests.get_mut(usize::from(block.slot.0)).ok_or(Rule::UnknownBlock)?;
        guest.changed_at = seen.cycle;
        let guest = *guest;
        let row = core.tables.resident(block.slot).ok_or(Rule::UnknownBlock)?;
        let has_waiters = row.slots & core.tables.waiting() & !core.held != 0;
        let is_done = guest.size == Size::Known && core.is_drained(row);
        self.judge.cover(Corner::ExitAtBarrier, has_waiters && guest.size != Size::Anonymous);
        self.judge.cover(Corner::StartAndExit, core.started_at == Some(seen.cycle));
        if row.barriers.complete() != 0 {
            self.opening.set(sm, true);
        }
        if guest.is_dispatched && self.device.free_at == FreeAt::Exit {
            self.tables.warp_exited(block)?;
            self.replay(seen.cycle, Change::Exit(block));
        }
        if is_done && self.settings.hidden.contains(&Kind::Retire) {
            self.remove_block(block, seen.cycle)?;
        }
        Ok(())
    }
}

impl<C: Capacity> Core<C> {
    /// What a scheduler has issued so far in `cycle`.
    #[inline]
    fn port_in(&self, scheduler: u8, cycle: Cycle) -> Port {
        let port = self.ports.get(usize::from(scheduler)).filter(|port| port.issued_at == cycle);
        port.copied().unwrap_or(Port { issued_at: cycle, issued: 0, issues: 0 })
    }
}
