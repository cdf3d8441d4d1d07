//! The safety rules that guard one SM's tables.

use super::{Config, Resident, SmTables, State};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::device::{BarrierMembers, FreeAt};
use crate::issue::{Locks, Tenant};
use crate::{
    Arrival, Block, Capacity, ConfigError, Cycle, Device, Event, Placement, Rule, SlotId, SmId,
    TenantId, Violation, WarpId,
};

impl<C: Capacity> SmTables<C> {
    /// Empties the tables and takes on one SM of `device`.
    pub fn configure(&mut self, device: &Device, sm: SmId) -> Result<(), ConfigError> {
        C::check(device)?;
        (self.config, self.state) = (Config::new(device, sm), State::EMPTY);
        self.tenants.configure(device);
        self.locks.iter_mut().for_each(|locks| locks.configure(device, sm));
        Ok(())
    }

    /// Applies an event of `cycle` whole, or refuses it and changes nothing. Events that concern
    /// only the dispatcher are ignored.
    #[inline(always)] // The caller mostly knows the event's kind, so all but one arm folds away.
    pub fn commit(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        Rule::UnknownSm.require(event.sm().is_none_or(|sm| sm == self.config.sm))?;
        match *event {
            Event::Ready { warps, long_wait, .. } => {
                (self.state.ready, self.state.long_wait) = (warps, long_wait);
            }
            Event::Issue { warp, stalled, .. } => self.issue(warp, stalled)?,
            Event::Resume(Placement { partner: Some(_), .. }) => return Err(Rule::Pairing.into()),
            Event::Place(ref placement) | Event::Resume(ref placement) => {
                self.place(cycle, placement)?
            }
            Event::Start { block, warp } => self.start(block, warp)?,
            Event::Arrive(ref arrival) => self.arrive(arrival)?,
            Event::Release { warps, .. } => self.release(warps)?,
            Event::Exit { warp, .. } => self.exit(warp)?,
            Event::Retire(block) => self.retire(block)?,
            Event::Preempt(block) => self.preempt(block)?,
            Event::Needs { common, memory, .. } => self.on_locks(|l| l.set_needs(common, memory)),
            Event::Throttle { tenths, .. } => self.on_locks(|locks| locks.set_throttle(tenths)),
            Event::Unlock { slot, .. } => {
                self.resident(slot).ok_or(Rule::UnknownBlock)?;
                self.on_locks(|locks| locks.unlock(slot.0));
            }
            Event::Lanes { warp, lanes, .. } => {
                Rule::UnknownWarp.require(self.state.live & bit(warp.0) != 0)?;
                self.tenants.refund(warp.0, lanes);
            }
            Event::Cap(ref cap) => self.tenants.set_cap(cap)?,
            Event::Quota(ref quota) => self.tenants.set_quota(cycle, quota)?,
            Event::Epoch if self.tenants.has_room() => self.tenants.restart(cycle),
            Event::Reset => {
                self.state = State::EMPTY;
                self.tenants.clear();
                self.on_locks(|locks| locks.clear());
            }
            Event::Epoch | Event::Launch(_) | Event::Cancel { .. } | Event::Finish { .. } => {}
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_issue(&self, warp: WarpId) -> Result<(), Rule> {
        let own = bit(warp.0);
        if self.eligible() & own == 0 {
            self.require_running(warp)?;
            return Err(if self.state.ready & own == 0 { Rule::NotReady } else { Rule::HeldBack });
        }
        Ok(())
    }

    #[inline]
    fn issue(&mut self, warp: WarpId, stalled: bool) -> Result<(), Rule> {
        self.check_issue(warp)?;
        if self.holds_back() && !stalled {
            self.count_issue(warp);
        }
        Ok(())
    }

    #[inline(never)]
    fn count_issue(&mut self, WarpId(warp): WarpId) {
        let scheduler = warp.checked_rem(self.config.schedulers).unwrap_or(0);
        self.tenants.issue(warp, self.eligible() & self.slots_of(scheduler) & !bit(warp));
    }

    fn place(&mut self, cycle: Cycle, placement: &Placement) -> Result<(), Rule> {
        let Placement { block, warps, tenant, partner, .. } = *placement;
        let slot = block.slot.0;
        Rule::BlockSlot.require(self.free_block_slots() & bit(slot) != 0)?;
        Rule::WarpCount.require(warps > 0)?;
        Rule::Pairing.require(partner.is_none_or(|partner| self.may_pair(block, partner)))?;
        Rule::UnknownTenant
            .require(tenant.is_none_or(|id| usize::from(id.0) < self.tenants().len()))?;
        // The dispatcher goes first in a cycle, but its block counts only from the next.
        self.begin(cycle);
        self.on_tenant(tenant, |tenant| tenant.blocks |= bit(slot));
        self.on_locks(|locks| locks.place(slot, partner.map(|partner| partner.0)));
        let row = self.blocks.get_mut(usize::from(slot)).ok_or(Rule::BlockSlot)?;
        let older = self.state.resident.count_ones() as u8;
        *row = Resident { block, warps, unstarted: warps, older, tenant, ..Resident::EMPTY };
        self.state.resident |= bit(slot);
        self.state.starting |= bit(slot);
        Ok(())
    }

    /// The partner may have retired since the dispatcher chose it.
    pub(crate) fn may_pair(&self, block: Block, partner: SlotId) -> bool {
        let is_free = self.locks().is_some_and(|locks| locks.partner(partner.0).is_none());
        is_free
            && partner != block.slot
            && partner.0 < self.config.block_slots
            && self.resident(partner).is_none_or(|other| other.block.kernel == block.kernel)
    }

    fn start(&mut self, block: Block, WarpId(warp): WarpId) -> Result<(), Rule> {
        Rule::WarpCount.require(self.find(block)?.unstarted > 0)?;
        Rule::WarpSlot.require(self.free_warp_slots() & bit(warp) != 0)?;
        let row = self.warps.get_mut(usize::from(warp)).ok_or(Rule::WarpSlot)?;
        let resident = self.blocks.get_mut(usize::from(block.slot.0)).ok_or(Rule::UnknownBlock)?;
        row.block_slot = block.slot.0;
        resident.slots |= bit(warp);
        resident.unstarted -= 1;
        resident.live += 1;
        if resident.unstarted == 0 {
            self.state.starting &= !bit(block.slot.0);
        }
        let (rank, tenant) = (resident.warps - resident.unstarted - 1, resident.tenant);
        self.on_tenant(tenant, |tenant| tenant.warps |= bit(warp));
        self.on_locks(|locks| locks.start(block.slot.0, warp, rank));
        self.ages.push(warp);
        self.state.taken |= bit(warp);
        self.state.live |= bit(warp);
        self.state.next_scheduler = (warp + 1).checked_rem(self.config.schedulers).unwrap_or(0);
        Ok(())
    }

    fn arrive(&mut self, arrival: &Arrival) -> Result<(), Violation> {
        self.require_running(arrival.warp)?;
        Rule::BarrierId.require(arrival.barrier < self.config.barrier_ids)?;
        let row = self.warps.get_mut(usize::from(arrival.warp.0)).ok_or(Rule::UnknownWarp)?;
        let slot = row.block_slot;
        let resident = self.blocks.get_mut(usize::from(slot)).ok_or(Rule::UnknownBlock)?;
        resident.barriers.arrive(arrival, resident.warps)?;
        if arrival.wait {
            row.barrier = arrival.barrier;
            self.state.waiting |= bit(arrival.warp.0);
        }
        test_barriers(resident, &mut self.state, self.config.barrier_members);
        Ok(())
    }

    fn release(&mut self, warps: u64) -> Result<(), Violation> {
        Rule::BarrierRelease.require_equal(self.due_release().unwrap_or(0), warps)?;
        self.open_barriers();
        self.wake(warps);
        Ok(())
    }

    fn exit(&mut self, warp: WarpId) -> Result<(), Rule> {
        if self.preempted_warps() & bit(warp.0) == 0 {
            self.require_running(warp)?;
        }
        let slot = self.warps.get(usize::from(warp.0)).ok_or(Rule::UnknownWarp)?.block_slot;
        let resident = self.blocks.get_mut(usize::from(slot)).ok_or(Rule::UnknownBlock)?;
        resident.live -= 1;
        self.state.live &= !bit(warp.0);
        self.state.waiting &= !bit(warp.0);
        if self.config.free_at == FreeAt::Exit {
            self.state.taken &= !bit(warp.0);
            resident.slots &= !bit(warp.0);
        }
        if resident.unstarted == 0 && resident.live == 0 {
            self.state.done |= bit(slot);
        } else if self.config.barrier_members == BarrierMembers::Live {
            test_barriers(resident, &mut self.state, BarrierMembers::Live);
        }
        let tenant = resident.tenant;
        self.on_tenant(tenant, |tenant| tenant.warps &= !bit(warp.0));
        self.on_locks(|locks| locks.exit(slot, warp.0));
        Ok(())
    }

    fn retire(&mut self, block: Block) -> Result<(), Rule> {
        let (&Resident { slots, older, tenant, .. }, own) = (self.find(block)?, bit(block.slot.0));
        Rule::EarlyRetire.require(self.state.done & own != 0)?;
        self.state.taken &= !slots;
        self.state.resident &= !own;
        self.state.opening &= !own;
        self.state.done &= !own;
        self.state.preempted &= !own;
        self.state.victim.take_if(|victim| *victim == block.slot.0);
        for slot in bits::members(self.state.resident) {
            let Some(other) = self.blocks.get_mut(usize::from(slot)) else { break };
            other.older -= u8::from(other.older > older);
        }
        self.on_tenant(tenant, |tenant| tenant.blocks &= !own);
        self.on_locks(|locks| locks.retire(block.slot.0));
        Ok(())
    }

    fn preempt(&mut self, block: Block) -> Result<(), Rule> {
        let (has_tenant, own) = (self.find(block)?.tenant.is_some(), bit(block.slot.0));
        // A partner or a lock of this very cycle comes too late to spare the block that is due.
        let due = self.state.victim.map_or(0, bit) & !(self.state.preempted | self.state.done);
        Rule::PreemptVictim
            .require(has_tenant && (self.preemptible() | due) & own & self.tenanted() != 0)?;
        self.stop(block.slot);
        Ok(())
    }

    #[inline]
    pub(super) fn on_locks(&mut self, change: impl FnOnce(&mut Locks<C>)) {
        if let Some(locks) = self.locks.first_mut().filter(|_| self.config.pairs) {
            change(locks);
        }
    }

    #[inline]
    fn on_tenant(&mut self, id: Option<TenantId>, change: impl FnOnce(&mut Tenant)) {
        if let Some(tenant) = id.and_then(|id| self.tenants.get_mut(id).ok()) {
            change(tenant);
        }
    }

    #[inline]
    fn find(&self, block: Block) -> Result<&Resident, Rule> {
        self.resident(block.slot).filter(|row| row.block == block).ok_or(Rule::UnknownBlock)
    }

    #[inline]
    fn require_running(&self, WarpId(warp): WarpId) -> Result<(), Rule> {
        Rule::UnknownWarp.require(self.state.live & bit(warp) != 0)?;
        Rule::BarrierWait.require(self.state.waiting & bit(warp) == 0)
    }
}

/// The halves of a `release`, and what else the checker needs to follow a design that keeps its
/// own time or shows only some of its state.
impl<C: Capacity> SmTables<C> {
    /// Clears the complete barriers, and leaves their waiters waiting.
    pub(crate) fn open_barriers(&mut self) {
        for slot in bits::members(core::mem::take(&mut self.state.opening)) {
            if let Some(resident) = self.blocks.get_mut(usize::from(slot)) {
                resident.barriers.open();
            }
        }
    }

    /// Marks a block as being saved.
    pub(crate) fn stop(&mut self, SlotId(slot): SlotId) {
        self.state.preempted |= bit(slot);
        self.state.opening &= !bit(slot);
    }

    /// Ends these warps' waits.
    pub(crate) fn wake(&mut self, warps: u64) {
        self.state.waiting &= !warps;
    }

    /// Changes a block's size, so that it has this many warps yet to start.
    pub(crate) fn set_unstarted(&mut self, SlotId(slot): SlotId, unstarted: u8) {
        let (state, own) = (&mut self.state, bit(slot));
        let Some(resident) = self.blocks.get_mut(usize::from(slot)) else { return };
        resident.warps = (resident.warps - resident.unstarted).min(u8::MAX - unstarted) + unstarted;
        resident.unstarted = unstarted;
        (state.starting, state.done) = (state.starting & !own, state.done & !own);
        if unstarted > 0 {
            state.starting |= own;
        } else if resident.live == 0 {
            state.done |= own;
        } else if self.config.barrier_members != BarrierMembers::Resident {
            test_barriers(resident, state, self.config.barrier_members);
        }
    }

    /// Saves the work of quotas and preemption, for as long as no block has a tenant.
    pub(crate) fn expect_tenants(&mut self, expected: bool) {
        self.config.holds_back = expected || self.config.pairs;
    }

    /// Frees warp slots as their warps exit, whatever the device says.
    pub(crate) fn free_at_exit(&mut self) {
        self.config.free_at = FreeAt::Exit;
    }
}

#[inline]
fn test_barriers(resident: &mut Resident, state: &mut State, members: BarrierMembers) {
    let Resident { live, unstarted, warps, .. } = *resident;
    resident.barriers.test(match members {
        BarrierMembers::Live => live.saturating_add(unstarted),
        BarrierMembers::Declared => warps,
        BarrierMembers::Resident => live,
    });
    if resident.barriers.complete() != 0 {
        state.opening |= bit(resident.block.slot.0) & !state.preempted;
    }
}
