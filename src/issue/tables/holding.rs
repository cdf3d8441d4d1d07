//! What holds warps back: locks, the throttle, quotas and preemption.

use super::SmTables;
use crate::bits::{self, bit};
use crate::issue::{Locks, Tenant};
use crate::{Block, Capacity, Cycle, SlotId};

impl<C: Capacity> SmTables<C> {
    /// Starts a cycle: fixes who is held back in it, then reloads quotas and grants locks. With
    /// tenants or sharing, it has to precede the events of each cycle that has any, or that
    /// [`next_change`](Self::next_change) names. A second call for one cycle does nothing.
    #[inline]
    pub fn begin(&mut self, cycle: Cycle) {
        if self.holds_back() && !(self.state.has_begun && self.state.begun == cycle) {
            self.latch(cycle);
        }
    }

    fn latch(&mut self, cycle: Cycle) {
        (self.state.begun, self.state.has_begun) = (cycle, true);
        self.state.held_back = self.tenants.begin(cycle) | self.held_by_blocks(Some(cycle));
        self.state.victim = self.victim();
        let asking = self.asking();
        self.on_locks(|locks| locks.begin(asking));
    }

    /// The first cycle from `next` on in which a warp could issue, a block is preempted, or a
    /// quota or a lock changes.
    #[inline(always)]
    pub fn next_change(&self, next: Cycle) -> Option<Cycle> {
        if !self.holds_back() {
            return (self.willing() != 0).then_some(next);
        }
        self.next_change_if_held(next)
    }

    fn next_change_if_held(&self, next: Cycle) -> Option<Cycle> {
        let free = self.willing() & !self.tenants.spent() & !self.held_by_blocks(None);
        if free | self.asking() != 0 || self.victim().is_some() {
            Some(next)
        } else {
            self.tenants.next_change(next)
        }
    }

    /// The first cycle from `next` on in which, with no event, a lock is granted, a spent quota
    /// changes or other warps are held back. The throttle's later draws are left out.
    pub(crate) fn next_latch(&self, next: Cycle) -> Option<Cycle> {
        let held = self.tenants.spent() | self.held_by_blocks(Some(next));
        let changes = self.asking() != 0 || held != self.state.held_back;
        if changes { Some(next) } else { self.tenants.next_change(next) }
    }

    /// The warps that the throttle holds back in some cycles.
    pub(crate) fn throttled_at_times(&self) -> u64 {
        self.locks().map_or(0, |locks| locks.throttled_at(u16::MAX))
    }

    /// The warps that a lock, the throttle, a quota or preemption holds back in this cycle.
    pub fn held_back(&self) -> u64 {
        self.state.held_back & self.live()
    }

    /// The pairs and locks, if the device has sharing.
    #[inline]
    pub fn locks(&self) -> Option<&Locks<C>> {
        self.locks.first().filter(|_| self.config.pairs)
    }

    /// The tenants, by id.
    pub fn tenants(&self) -> &[Tenant] {
        self.tenants.all()
    }

    /// The live warps whose quota is spent.
    pub fn out_of_quota(&self) -> u64 {
        self.tenants.spent()
    }

    /// Whether no gated tenant with a live warp has quota left. Once that holds on every SM, firmware
    /// may start an elastic epoch.
    pub fn quotas_spent(&self) -> bool {
        self.tenants.all_spent()
    }

    /// The live warps of the blocks that are being saved.
    #[inline]
    pub fn preempted_warps(&self) -> u64 {
        let blocks = self.blocks_in(self.state.preempted & self.tenanted());
        blocks.fold(0, |warps, resident| warps | resident.slots) & self.live()
    }

    /// The block that is to be preempted in this cycle.
    #[inline]
    pub fn due_preempt(&self) -> Option<Block> {
        let is_due = |&slot: &u8| bit(slot) & !self.state.preempted & self.tenanted() != 0;
        Some(self.resident(SlotId(self.state.victim.filter(is_due)?))?.block)
    }

    #[inline]
    fn victim(&self) -> Option<u8> {
        if self.state.preempted != 0 {
            return None;
        }
        self.tenants().iter().find_map(|tenant| {
            let cap = tenant.preempt_above?;
            ((tenant.blocks & !self.state.done).count_ones() > cap.into()).then_some(())?;
            let victims = tenant.blocks & self.preemptible();
            let youngest =
                |slots| Some(self.blocks_in(slots).max_by_key(|b| b.older)?.block.slot.0);
            let slot = youngest(self.among(victims, |locks, slot| locks.partner(slot).is_none()));
            slot.or_else(|| youngest(victims))
        })
    }

    /// The blocks that are running, and are not an owner with a partner.
    pub(super) fn preemptible(&self) -> u64 {
        let state = &self.state;
        let running = state.resident & !(state.starting | state.done | state.preempted);
        self.among(running, |locks, slot| locks.partner(slot).is_none() || locks.is_non_owner(slot))
    }

    /// The block slots that may have a tenant: all, or none where the tables have no room for one.
    #[inline]
    pub(super) fn tenanted(&self) -> u64 {
        if self.tenants.has_room() { u64::MAX } else { 0 }
    }

    /// Whether anything can hold a warp back; a constant where the tables have no room for it.
    #[inline]
    pub(crate) fn holds_back(&self) -> bool {
        self.config.holds_back && (!self.locks.is_empty() || self.tenants.has_room())
    }

    /// The `blocks` that pass a test of the locks; all of them if there is no sharing.
    fn among(&self, blocks: u64, test: impl Fn(&Locks<C>, u8) -> bool) -> u64 {
        let Some(locks) = self.locks() else { return blocks };
        bits::members(blocks).filter(|&slot| test(locks, slot)).fold(0, |set, slot| set | bit(slot))
    }

    /// The warps held back in `cycle`, or in every cycle, by anything but a quota.
    #[inline]
    fn held_by_blocks(&self, cycle: Option<Cycle>) -> u64 {
        let by_locks = self.locks().map_or(0, |locks| locks.locked_out() | locks.throttled(cycle));
        by_locks | self.preempted_warps()
    }

    #[inline]
    fn asking(&self) -> u64 {
        self.locks().map_or(0, |locks| locks.asking(self.willing() & !self.preempted_warps()))
    }
}
