//! Finding the next placement, from a cached head of the queue and cached rooms.

use core::ops::Range;

use super::{DispatchTables, Tenant};
use crate::device::Overtaking;
use crate::dispatch::policy::room_key;
use crate::dispatch::queue::Rank;
use crate::dispatch::{Kernel, PlacementPolicy, PlacementView};
use crate::{Block, Capacity, Cycle, Event, KernelId, Placement, SlotId, SmId};

impl<C: Capacity> DispatchTables<C> {
    /// The placement that the device's rules and `policy` would make in `cycle`.
    #[inline]
    pub fn choose(&mut self, cycle: Cycle, policy: &impl PlacementPolicy) -> Option<Placement> {
        let mut slot = self.head_slot(cycle)?;
        let (overtaking, mut untried) = (self.device().overtaking, Rank::FIRST);
        loop {
            if overtaking != Overtaking::None {
                let rank = self.first_queued(cycle, untried, overtaking == Overtaking::Rotate).0?;
                (slot, untried) = (rank.slot(), rank.next());
            }
            let placement = self.choose_for_slot(slot, policy);
            if placement.is_some() || overtaking == Overtaking::None {
                return placement;
            }
        }
    }

    /// The placement that `kernel` would get if it were its turn.
    pub fn choose_for(
        &mut self,
        kernel: KernelId,
        policy: &impl PlacementPolicy,
    ) -> Option<Placement> {
        self.choose_for_slot(self.find(kernel).ok()?.0, policy)
    }

    /// The slot, addresses and carve-out that the next block of `kernel` would get on `sm`, as a
    /// whole block. It can still be unsafe there, which `commit` will say.
    pub fn allot(&self, kernel: KernelId, sm: SmId) -> Option<Placement> {
        let (slot, kernel) = self.find(kernel).ok()?;
        let mut placement = self.next_block(kernel, sm);
        self.residency.allot(slot, &mut placement).map(|()| placement)
    }

    /// The event that makes a chosen placement: `resume` if its kernel has saved blocks.
    #[inline]
    pub fn event_for(&self, placement: Placement) -> Event {
        let resumes = self.tenant(placement.tenant).is_some_and(|t| t.saved().next().is_some());
        if resumes { Event::Resume(placement) } else { Event::Place(placement) }
    }

    /// The first kernel in the queue in `cycle`.
    pub fn head(&mut self, cycle: Cycle) -> Option<KernelId> {
        let slot = self.head_slot(cycle)?;
        Some(self.queue.get(slot)?.id)
    }

    /// The first cycle at which the queue may differ from when it was last looked at.
    #[inline]
    pub(crate) fn queue_changes_at(&self) -> Cycle {
        self.head_holds.end
    }

    /// The first kernel in the queue in `cycle`, of those ranked `from` on, and the cycle in which
    /// the next launch latency ends. With `in_rotation` they are ranked by their slots.
    fn first_queued(&self, cycle: Cycle, from: Rank, in_rotation: bool) -> (Option<Rank>, Cycle) {
        let (mut first, mut until) = (None, Cycle::MAX);
        for (age, slot, kernel) in self.queue.unblocked() {
            let is_capped = |tenant: &Tenant<C>| tenant.capped_sms() == self.enabled_sms;
            let wants = kernel.has_unplaced() && self.queue.may_run(self.device(), kernel);
            if !wants || self.tenant(kernel.tenant).is_some_and(is_capped) {
                continue;
            }
            let rank = match in_rotation {
                true => Rank::new(0, 0, slot.wrapping_sub(self.next_kernel), slot),
                false => Rank::new(kernel.priority, kernel.queued_at, age, slot),
            };
            if kernel.queued_at > cycle {
                until = until.min(kernel.queued_at);
            } else if rank >= from && first.is_none_or(|first| rank < first) {
                first = Some(rank);
            }
        }
        (first, until)
    }

    #[inline]
    fn head_slot(&mut self, cycle: Cycle) -> Option<u16> {
        if !self.head_holds.contains(&cycle) {
            let (head, until) = self.first_queued(cycle, Rank::FIRST, false);
            (self.head, self.head_holds) = (head.map(Rank::slot), cycle..until);
        }
        self.head
    }

    #[inline]
    fn choose_for_slot(&mut self, slot: u16, policy: &impl PlacementPolicy) -> Option<Placement> {
        if self.focus != Some(slot) {
            self.focus = Some(slot);
            self.recount_rooms(0..self.device().sms.into());
        }
        let kernel = self.queue.get(slot).filter(|kernel| !self.awaits_drain(kernel))?;
        let mut placement = self.next_block(kernel, SmId(0));
        let sms = ..usize::from(self.device().sms);
        let mut view = PlacementView {
            kernel: kernel.id,
            block: placement.block.index,
            order: self.device().sm_order,
            keys: self.rooms.get(sms)?,
        };
        let pairs =
            self.residency.split().is_some() && kernel.saved == 0 && view.most_room().is_none();
        if pairs {
            view.keys = self.partner_rooms.first()?.get(sms)?;
        }
        let sm = policy.choose(&view)?;
        placement.block.sm = sm;
        placement.partner = pairs.then(|| Some(self.residency.offer(slot, sm)?.0)).flatten();
        // An SM without room is left for `commit` to refuse, so that a faulty policy is named.
        let _ = self.residency.allot(slot, &mut placement);
        Some(placement)
    }

    /// A kernel's next block, saved or new, with nothing allotted yet.
    #[inline]
    fn next_block(&self, kernel: &Kernel, sm: SmId) -> Placement {
        let saved = self.tenant(kernel.tenant).and_then(|tenant| tenant.saved().next());
        let index = saved.filter(|_| kernel.saved > 0).unwrap_or(kernel.placed);
        let block = Block { kernel: kernel.id, index, sm, slot: SlotId(u8::MAX) };
        Placement { block, tenant: kernel.tenant, ..Placement::default() }
    }

    /// Brings the cached rooms up to date after a change on `sm`.
    #[inline]
    pub(super) fn refresh_rooms(&mut self, sm: SmId, carveout_changed: bool) {
        if self.residency.has_global() {
            self.focus = None;
        } else {
            let own = usize::from(sm.0)..usize::from(sm.0) + 1;
            self.recount_rooms(if carveout_changed { self.residency.tpc(sm) } else { own });
        }
    }

    /// Lowers an SM's cached room by a block of kernel `slot` that split no hole, where that is enough.
    #[inline]
    pub(super) fn take_room(&mut self, slot: u16, sm: SmId) -> Option<()> {
        let residency = &self.residency;
        let is_simple = residency.split().is_none() && !residency.has_global();
        (is_simple && self.focus == Some(slot)).then_some(())?;
        let key = self.rooms.get_mut(usize::from(sm.0))?;
        *key = room_key(residency.device.sm_order, sm, ((*key >> 8) as u8).checked_sub(1)?);
        Some(())
    }

    fn recount_rooms(&mut self, sms: Range<usize>) {
        let (Some(focus), order) = (self.focus, self.device().sm_order) else { return };
        let are_alike = self.residency.blocks() == 0 && self.enabled_sms == self.device().sms;
        let Self { queue, residency, tenants, rooms, partner_rooms, .. } = self;
        let tenant = queue.get(focus).and_then(|kernel| tenants.get(usize::from(kernel.tenant?.0)));
        let headroom = |sm| tenant.map_or(u8::MAX, |tenant| tenant.headroom(sm));
        let ids = sms.clone().map(|sm| SmId(sm as u16));
        let keys = ids.clone().zip(rooms.get_mut(sms.clone()).unwrap_or_default());
        match residency.footprint(focus) {
            // This is what each of a run of tiny kernels meets.
            Some(footprint) if are_alike && tenant.is_none() => {
                keys.for_each(|(sm, key)| *key = room_key(order, sm, footprint.occupancy));
            }
            _ => keys.for_each(|(sm, key)| {
                *key =
                    room_key(order, sm, residency.room(sm, focus).unwrap_or(0).min(headroom(sm)));
            }),
        }
        let keys = partner_rooms.first_mut().filter(|_| residency.split().is_some());
        for (sm, key) in ids.zip(keys.and_then(|keys| keys.get_mut(sms)).unwrap_or_default()) {
            let offer = residency.offer(focus, sm).filter(|_| headroom(sm) > 0);
            *key = room_key(order, sm, offer.map_or(0, |(_, singles)| singles));
        }
    }
}
