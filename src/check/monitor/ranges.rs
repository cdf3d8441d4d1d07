//! The parts of a placement that a log may leave out: addresses and the carve-out.

use super::Monitor;
use super::core_state::{Core, Guest};
use crate::check::{Corner, Record};
use crate::{Capacity, Detail, Footprint, Limit, Misfit, Resource, Rule, SmId, Violation};

impl<C: Capacity> Monitor<C> {
    /// The amount of a ranged resource that a block takes; 0 for any other.
    fn range_length(&self, footprint: &Footprint, resource: Resource) -> u32 {
        let is_ranged = self.device.resources[resource].ranged;
        footprint.need[resource].saturating_mul(self.device.unit(resource)) * u32::from(is_ranged)
    }

    /// Checks what `seen` shows, and notes it in `guest`.
    pub(super) fn check_addresses(
        &self,
        seen: &Record,
        footprint: &Footprint,
        guest: &mut Guest,
    ) -> Result<(), Violation> {
        let core = self.core(seen.sm_id()).ok_or(Rule::UnknownSm)?;
        guest.carveout = seen.carveout.filter(|_| !self.device.carveouts.is_empty());
        if let Some(carveout) = guest.carveout {
            self.judge.unless_waived(self.check_carveout(seen.sm_id(), footprint, carveout))?;
        }
        for (resource, start) in seen.bases() {
            let (spec, limit) = (&self.device.resources[resource], Limit::Resource(resource));
            let is_partner =
                seen.partner.is_some() && self.device.sharing.resource() == Some(resource);
            let need = if is_partner { footprint.private } else { footprint.need[resource] };
            let length = self.range_length(&footprint.with_need(resource, need), resource);
            if length == 0 {
                continue;
            }
            let size = guest.carveout.filter(|_| resource == Resource::Shared).unwrap_or(spec.size);
            let aligned = start - start % self.device.unit(resource).max(1);
            let within = Misfit::check(limit, u64::from(start) + u64::from(length), size)
                .map_err(|misfit| Rule::RangeBounds.with(Detail::Short(misfit)));
            let is_aligned = Rule::RangeBounds.require_equal(aligned.into(), start.into());
            self.judge.unless_waived(within.and(is_aligned))?;
            let end = start.saturating_add(length);
            let overlaps =
                |own: &Guest| own.ranges[resource].is_some_and(|r| r.0 < end && start < r.1);
            if let Some((row, _)) = core.residents().find(|(_, own)| overlaps(own)) {
                let held = Detail::Held { limit, slot: row.block.slot };
                self.judge.unless_waived(Err(Rule::RangeOverlap.with(held)))?;
            }
            guest.ranges[resource] = Some((start, end));
        }
        Ok(())
    }

    fn check_carveout(&self, sm: SmId, footprint: &Footprint, seen: u32) -> Result<(), Violation> {
        let (shared, width) = (&self.device.resources.shared, self.device.sms_per_tpc.max(1));
        let tpc = self.cores().skip(usize::from(sm.0 - sm.0 % width)).take(width.into());
        let current = tpc.flat_map(Core::residents).find_map(|(_, guest)| guest.carveout);
        let least = footprint.carveout.saturating_mul(self.device.unit(Resource::Shared));
        let expected = current.unwrap_or(seen).max(least).min(shared.size);
        Rule::CarveOut.require_equal(expected.into(), seen.into())?;
        Ok(Rule::CarveOut.require(current.is_none_or(|current| current == seen))?)
    }

    /// Counts the checks behind a new block's `guest`.
    pub(super) fn count_addresses(&mut self, sm: SmId, guest: &Guest) {
        if guest.carveout.is_some() {
            self.judge.count(&[Rule::CarveOut]);
        }
        for resource in Resource::ALL {
            let size = self.device.resources[resource].size;
            self.judge
                .cover(Corner::ResourceFull, size > 0 && self.tables.held(sm, resource) == size);
            let Some((_, end)) = guest.ranges[resource] else { continue };
            let mut others = self.core(sm).into_iter().flat_map(Core::residents);
            let is_below = others.any(|(_, own)| own.ranges[resource].is_some_and(|r| r.0 >= end));
            drop(others);
            self.judge.cover(Corner::HoleFilled, is_below);
            self.judge.count(&[Rule::RangeBounds, Rule::RangeOverlap]);
        }
    }

    /// Notes whether the head of the queue is left waiting, and whether for want of one hole on `sm`.
    pub(super) fn cover_waiting_head(&mut self, sm: SmId) {
        let Some(head) = self.replays.iter_mut().find_map(|replay| replay.stuck_head()) else {
            return;
        };
        self.judge.cover(Corner::NoRoom, true);
        let (Ok((_, launched)), Some(core)) = (self.kernel(head), self.core(sm)) else { return };
        let is_split = |&resource: &Resource| {
            let length = self.range_length(&launched.footprint, resource);
            let size = self.device.resources[resource].size;
            let held = core.residents().filter_map(|(_, guest)| guest.ranges[resource]);
            let is_hole = |start: u32| {
                let end = start.saturating_add(length);
                end <= size && held.clone().all(|range| range.1 <= start || end <= range.0)
            };
            length > 0 && !is_hole(0) && !held.clone().any(|range| is_hole(range.1))
        };
        let is_fragmented = self.tables.room(head, sm) > 0 && Resource::ALL.iter().any(is_split);
        self.judge.cover(Corner::Fragmentation, is_fragmented);
    }
}
