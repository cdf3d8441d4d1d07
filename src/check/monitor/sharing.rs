//! Caps, quotas, preemption and pairs.

use super::core_state::Core;
use super::{Checked, Monitor, core_at};
use crate::check::replay::Change;
use crate::check::{Finding, Kind, Record};
use crate::device::Sharing;
use crate::{Block, Capacity, Detail, Event, Footprint, Limit, Misfit, Rule, SlotId, Violation};

impl<C: Capacity> Monitor<C> {
    /// Follows an input that only changes what holds warps back, or how much room a tenant has.
    pub(super) fn sharing_input(&mut self, seen: &Record) -> Checked {
        let mut event = seen.to_input(&self.device).ok_or(Rule::NotAnInput)?;
        if event == Event::Epoch {
            let mut cores = self.cores.iter_mut().take(self.device.sms.into());
            return Ok(cores.try_for_each(|core| core.at(seen.cycle).commit(seen.cycle, &event))?);
        }
        let core = core_at(&mut self.cores, &self.device, seen.sm_id(), seen.cycle)?;
        match &mut event {
            Event::Lanes { warp, .. } => *warp = core.slot_of(seen.warp.unwrap_or(0), self.tagged),
            Event::Cap(_) => self.tables.commit(seen.cycle, &event)?,
            _ => {}
        }
        core.commit(seen.cycle, &event)?;
        if seen.tenant.is_some() {
            self.judge.count(&[Rule::UnknownTenant]);
        }
        if let Event::Cap(_) = event {
            self.replay(seen.cycle, Change::Commit(event));
        }
        Ok(())
    }

    pub(super) fn preempt(&mut self, seen: &Record) -> Checked {
        let block = self.find_block(seen).ok_or(Rule::UnknownBlock)?;
        let event = Event::Preempt(block);
        let core = core_at(&mut self.cores, &self.device, block.sm, seen.cycle)?;
        let (due, is_dispatched) =
            (core.tables.due_preempt(), core.guest(block.slot).is_dispatched);
        let is_unsure = core.guest(block.slot).size != super::Size::Known;
        let mut can_tell = !is_unsure;
        if let Err(why) = core.commit(seen.cycle, &event) {
            can_tell = false;
            if !is_unsure && !self.may_misjudge_locks(why, seen) {
                self.judge.unless_hidden(Kind::Start, why, seen)?;
            }
            core_at(&mut self.cores, &self.device, block.sm, seen.cycle)?.tables.stop(block.slot);
        }
        if is_dispatched {
            self.tables.commit(seen.cycle, &event)?;
            self.replay(seen.cycle, Change::Commit(event));
        }
        if can_tell {
            self.judge.count(&[Rule::PreemptVictim, Rule::VictimChoice]);
            let why = Rule::VictimChoice.into();
            if due != Some(block) && !self.may_misjudge_locks(why, seen) {
                let expected = due.map(|due| Record::from_event(seen.cycle, &Event::Preempt(due)));
                self.judge.flag(Finding { expected, ..Finding::of(why, seen) });
            }
        }
        Ok(())
    }

    /// A warp asks for the shared-memory lock while it is ready and not waiting, so a log without
    /// masks or releases does not say who holds it. If so, `why` is suspended.
    pub(super) fn may_misjudge_locks(&mut self, why: Violation, seen: &Record) -> bool {
        let finding = Finding::of(why, seen);
        self.device.sharing == Sharing::Shared
            && (self.judge.suspend(Kind::Ready, finding)
                || self.judge.shows(Kind::Arrive) && self.judge.suspend(Kind::Release, finding))
    }

    /// The partner that `seen` gives `block`.
    pub(super) fn partner_for(
        &self,
        block: Block,
        seen: &Record,
    ) -> Result<Option<SlotId>, Violation> {
        let core = self.core(block.sm).ok_or(Rule::UnknownSm)?;
        let partner = seen.partner.map(SlotId);
        let may_pair =
            |&slot: &SlotId| seen.event != Kind::Resume && core.tables.may_pair(block, slot);
        self.judge.unless_waived(Rule::Pairing.require(partner.iter().all(may_pair)))?;
        Ok(partner.filter(may_pair))
    }

    /// The dispatcher may pair a block with one that has since retired, which tables that free at
    /// once cannot follow. So this adds up the least that the SM's blocks hold of what pairs share.
    pub(super) fn check_shared_sum(
        &self,
        core: &Core<C>,
        footprint: &Footprint,
        partner: Option<SlotId>,
    ) -> Result<(), Violation> {
        let Some(resource) = self.device.sharing.resource() else { return Ok(()) };
        let spec = &self.device.resources[resource];
        let charge = |footprint: &Footprint, is_second| {
            let each = if is_second { footprint.private } else { footprint.need[resource] };
            let is_pooled = spec.scope == crate::device::Scope::Scheduler;
            u64::from(each) * if is_pooled { footprint.warps.into() } else { 1 }
        };
        let held = core.tables.residents().filter_map(|row| {
            let slot = row.block.slot.0;
            let is_second = core.tables.locks()?.partner(slot).is_some_and(|other| other < slot);
            Some(charge(&self.kernel(row.block.kernel).ok()?.1.footprint, is_second))
        });
        let free = u64::from(spec.size).saturating_sub(held.sum()) as u32;
        let wanted =
            charge(footprint, partner.and_then(|slot| core.tables.resident(slot)).is_some());
        Misfit::check(Limit::Resource(resource), wanted, free)
            .map_err(|misfit| Rule::OverCommit.with(Detail::Short(misfit)))
    }
}
