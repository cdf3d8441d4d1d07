//! Finding the next placement, from a cached head of the queue and cached rooms.

use core::ops::Range;

use super::DispatchTables;
use crate::device::Overtaking;
use crate::dispatch::policy::room_key;
use crate::dispatch::queue::Rank;
use crate::dispatch::{Kernel, PlacementPolicy, PlacementView};
use crate::{Block, Capacity, Cycle, Event, KernelId, Placement, SlotId, SmId};

impl<C: Capacity> DispatchTables<C> {
    /// The placement that the device's rules and `policy` would make in `cycle`.
    #[inline]
    pub fn choose(&mut self, cycle: Cycle, policy: &impl PlacementPolicy) -> Option<Placement> {
        let head = self.head_slot(cycle)?;
        match self.device().overtaking {
            Overtaking::None => self.choose_for_slot(head, policy),
            Overtaking::InOrder => self.overtake(cycle, policy, |rank, _| rank),
            Overtaking::Rotate => {
                let next = self.next_kernel;
                self.overtake(cycle, policy, |_, slot| (0, 0, slot.wrapping_sub(next).into()))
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
    pub(crate) fn queue_changes_at(&self) -> Cycle {
        self.head_holds.end
    }

    /// The kernels that are queued, or will be once their launch latency is over.
    fn candidates(&self) -> impl Iterator<Item = (Rank, u16)> {
        self.queue.wanting(self.device()).filter_map(|(rank, slot, kernel)| {
            let capped =
                self.tenant(kernel.tenant).is_some_and(|t| t.capped_sms() == self.enabled_sms);
            (!capped).then_some((rank, slot))
        })
    }

    #[inline]
    fn head_slot(&mut self, cycle: Cycle) -> Option<u16> {
        if !self.head_holds.contains(&cycle) {
            let (mut head, mut until) = (None, Cycle::MAX);
            for entry @ ((_, queued_at, _), _) in self.candidates() {
                if queued_at > cycle {
                    until = until.min(queued_at);
                } else if head.is_none_or(|head| entry < head) {
                    head = Some(entry);
                }
            }
            (self.head, self.head_holds) = (head.map(|(_, slot)| slot), cycle..until);
        }
        self.head
    }

    /// Tries the queued kernels in the order of `key`.
    fn overtake(
        &mut self,
        cycle: Cycle,
        policy: &impl PlacementPolicy,
        key: impl Fn(Rank, u16) -> Rank,
    ) -> Option<Placement> {
        let mut tried = None;
        loop {
            let queued = self.candidates().filter(|(rank, _)| rank.1 <= cycle);
            let keyed = queued.map(|(rank, slot)| (key(rank, slot), slot));
            let (rank, slot) = keyed.filter(|&(rank, _)| Some(rank) > tried).min()?;
            if let Some(placement) = self.choose_for_slot(slot, policy) {
                return Some(placement);
            }
            tried = Some(rank);
        }
    }

    #[inline]
    fn choose_for_slot(&mut self, slot: u16, policy: &impl PlacementPolicy) -> Option<Placement> {
        if self.focus != Some(slot) {
            self.focus = Some(slot);
            self.recount_rooms(0..self.device().sms);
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
        } else if carveout_changed {
            self.recount_rooms(self.residency.tpc(sm));
        } else {
            self.recount_rooms(sm.0..sm.0 + 1);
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

    fn recount_rooms(&mut self, sms: Range<u16>) {
        let (Some(focus), order) = (self.focus, self.device().sm_order) else { return };
        for sm in sms.map(SmId) {
            let room = self.whole_room(sm, focus);
            if let Some(key) = self.rooms.get_mut(usize::from(sm.0)) {
                *key = room_key(order, sm, room);
            }
            if self.residency.split().is_some() {
                let offer =
                    self.residency.offer(focus, sm).filter(|_| self.headroom(sm, focus) > 0);
                let keys = self.partner_rooms.first_mut();
                if let Some(key) = keys.and_then(|keys| keys.get_mut(usize::from(sm.0))) {
                    *key = room_key(order, sm, offer.map_or(0, |(_, singles)| singles));
                }
            }
        }
    }

    #[inline]
    pub(super) fn whole_room(&self, sm: SmId, kernel: u16) -> u8 {
        self.residency.room(sm, kernel).unwrap_or(0).min(self.headroom(sm, kernel))
    }

    #[inline]
    fn headroom(&self, sm: SmId, kernel: u16) -> u8 {
        let tenant = self.queue.get(kernel).and_then(|kernel| self.tenant(kernel.tenant));
        tenant.map_or(u8::MAX, |tenant| tenant.headroom(sm))
    }
}
