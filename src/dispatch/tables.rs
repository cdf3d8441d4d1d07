//! The dispatcher's state, and the safety rules that guard it. Nothing here keeps time: a `place`
//! reserves at once and a `retire` frees at once.

use super::policy::{RoomKey, room_key};
use super::queue::Queue;
use super::residency::Residency;
use super::{Kernel, PlacementPolicy, PlacementView};
use crate::capacity::Row;
use crate::device::{FreeAt, Overtaking};
use crate::{
    Block, Capacity, ConfigError, Cycle, Device, Event, Footprint, KernelId, Launch, Placement,
    Resource, Rule, SlotId, SmId, Violation, bits,
};

/// The dispatcher's kernels and blocks. They change only through [`commit`](Self::commit) and
/// [`warp_exited`](Self::warp_exited); the other `&mut` methods only fill caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DispatchTables<C: Capacity> {
    queue: Queue<C>,
    pub(super) residency: Residency<C>,
    /// The most local memory that any kernel has run with.
    local_mark: u32,
    /// The kernel slot after the one last served.
    next_kernel: u16,
    /// The slot at the head of the queue, for the cycles in `head_holds`.
    head: Option<u16>,
    head_holds: core::ops::Range<Cycle>,
    /// The kernel slot that `rooms` is kept up to date for.
    focus: Option<u16>,
    rooms: C::PerSm<RoomKey>,
}

impl<C: Capacity> Row for DispatchTables<C> {
    const EMPTY: Self = Self {
        queue: Queue::EMPTY,
        residency: Residency::EMPTY,
        local_mark: 0,
        next_kernel: 0,
        head: None,
        head_holds: 0..0,
        focus: None,
        rooms: Row::EMPTY,
    };
}

/// Committing.
impl<C: Capacity> DispatchTables<C> {
    /// Empties the tables and takes on `device`. A refused device changes nothing.
    pub fn configure(&mut self, device: &Device) -> Result<(), ConfigError> {
        C::check(device)?;
        self.residency.configure(device);
        self.reset();
        Ok(())
    }

    /// Applies an event of `cycle` whole, or refuses it and changes nothing. Events that concern
    /// only an SM are ignored.
    #[inline(always)] // The caller mostly knows the event's kind, so all but one arm folds away.
    pub fn commit(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        match *event {
            Event::Launch(ref launch) => self.launch(cycle, launch),
            Event::Cancel { kernel } => self.cancel(kernel),
            Event::Place(ref placement) => self.place(placement),
            Event::Retire(block) => self.retire(block),
            Event::Finish { kernel } => self.finish(cycle, kernel),
            Event::Reset => {
                self.reset();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Notes that one of a block's warps has exited, which frees room if `free_at` says so.
    pub fn warp_exited(&mut self, block: Block) -> Result<(), Violation> {
        self.kernel_slot_of(block)?;
        if self.device().free_at == FreeAt::Exit {
            self.residency.free_warp(block.sm, block.slot).ok_or(Rule::WarpCount)?;
            self.refresh_rooms(block.sm, false);
        }
        Ok(())
    }

    /// Takes `id` to have been launched before all the kernels that block it.
    pub(crate) fn launch_earlier(&mut self, id: KernelId) {
        if let Some(slot) = self.queue.find(id) {
            self.queue.move_ahead(slot);
            self.head_holds = 0..0;
        }
    }

    fn reset(&mut self) {
        self.queue.clear();
        self.residency.clear();
        (self.local_mark, self.next_kernel, self.focus, self.head_holds) = (0, 0, None, 0..0);
    }

    fn launch(&mut self, cycle: Cycle, launch: &Launch) -> Result<(), Violation> {
        let footprint = Footprint::new(self.device(), launch)?;
        let slot = self.queue.push(&self.residency.device, cycle, launch)?;
        *self.residency.footprints.get_mut(usize::from(slot)).ok_or(Rule::TableFull)? = footprint;
        self.head_holds = 0..0;
        Ok(())
    }

    fn cancel(&mut self, id: KernelId) -> Result<(), Violation> {
        let (slot, _) = self.find(id)?;
        self.queue.update(slot, |kernel| kernel.blocks = kernel.placed);
        self.head_holds = 0..0;
        Ok(())
    }

    /// Whether a placement is safe. If so, its kernel and that kernel's slot.
    #[inline(always)]
    pub(crate) fn check_place(&self, placement: &Placement) -> Result<(u16, &Kernel), Violation> {
        let (slot, kernel) = self.find(placement.block.kernel)?;
        Rule::ExtraBlock.require(kernel.placed < kernel.blocks)?;
        Rule::StreamOrder.require(kernel.blockers == 0)?;
        Rule::KernelLimit.require(self.queue.may_run(self.device(), kernel))?;
        Rule::LocalDrain.require(!self.awaits_drain(kernel))?;
        self.residency.check(slot, placement)?;
        Ok((slot, kernel))
    }

    fn place(&mut self, placement: &Placement) -> Result<(), Violation> {
        let (slot, kernel) = self.check_place(placement)?;
        let (local, is_first_or_last) =
            (kernel.local, kernel.placed == 0 || kernel.placed + 1 == kernel.blocks);
        let sm = placement.block.sm;
        let sets_carveout = self.residency.is_tpc_idle(sm);
        self.residency.reserve(slot, placement).ok_or(Rule::UnknownSm)?;
        self.queue.update(slot, |kernel| {
            kernel.placed += 1;
            kernel.resident += 1;
        });
        (self.local_mark, self.next_kernel) = (self.local_mark.max(local), slot + 1);
        if is_first_or_last {
            self.head_holds = 0..0;
        }
        self.refresh_rooms(sm, sets_carveout);
        Ok(())
    }

    fn retire(&mut self, block: Block) -> Result<(), Violation> {
        let slot = self.kernel_slot_of(block)?;
        self.residency.free(block.sm, block.slot).ok_or(Rule::UnknownBlock)?;
        self.queue.update(slot, |kernel| kernel.resident -= 1);
        self.refresh_rooms(block.sm, self.residency.is_tpc_idle(block.sm));
        Ok(())
    }

    fn finish(&mut self, cycle: Cycle, id: KernelId) -> Result<(), Violation> {
        let (slot, _) = self.find(id)?;
        self.queue.remove(&self.residency.device, cycle, slot)?;
        self.focus = self.focus.filter(|&focus| focus != slot);
        self.head_holds = 0..0;
        Ok(())
    }

    #[inline]
    pub(crate) fn find(&self, id: KernelId) -> Result<(u16, &Kernel), Rule> {
        let entry = |slot| Some((slot, self.queue.get(slot)?));
        let focused = self.focus.and_then(entry).filter(|(_, kernel)| kernel.id == id);
        focused.or_else(|| entry(self.queue.find(id)?)).ok_or(Rule::UnknownKernel)
    }

    /// The kernel slot behind a block, unless the handle is stale.
    #[inline]
    pub(super) fn kernel_slot_of(&self, block: Block) -> Result<u16, Rule> {
        let holder = self.residency.holder(block.sm, block.slot);
        let holder = holder.filter(|_| self.block(block.sm, block.slot) == Some(block));
        Ok(holder.ok_or(Rule::UnknownBlock)?.kernel)
    }

    #[inline]
    fn awaits_drain(&self, kernel: &Kernel) -> bool {
        self.device().local_drain && kernel.local > self.local_mark && self.residency.blocks() > 0
    }
}

/// Choosing.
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

    /// The slot, addresses and carve-out that the next block of `kernel` would get on `sm`. It can
    /// still be unsafe there, which `commit` will say.
    pub fn allot(&self, kernel: KernelId, sm: SmId) -> Option<Placement> {
        let (slot, row) = self.find(kernel).ok()?;
        let block = Block { kernel, index: row.placed, sm, slot: SlotId(0) };
        let mut placement = Placement { block, ..Placement::default() };
        self.residency.allot(slot, &mut placement).map(|()| placement)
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

    #[inline]
    fn head_slot(&mut self, cycle: Cycle) -> Option<u16> {
        if !self.head_holds.contains(&cycle) {
            let (mut head, mut until) = (None, Cycle::MAX);
            for entry @ ((_, queued_at, _), _) in self.queue.wanting(self.device()) {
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
        key: impl Fn(super::queue::Rank, u16) -> super::queue::Rank,
    ) -> Option<Placement> {
        let mut tried = None;
        loop {
            let queued = self.queue.wanting(self.device()).filter(|(rank, _)| rank.1 <= cycle);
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
        let view = PlacementView {
            kernel: kernel.id,
            block: kernel.placed,
            order: self.device().sm_order,
            keys: self.rooms.get(..self.device().sms.into())?,
        };
        let sm = policy.choose(&view)?;
        // An SM without room is left for `commit` to refuse, so that a faulty policy is named.
        let block = Block { kernel: view.kernel, index: view.block, sm, slot: SlotId(u8::MAX) };
        let mut placement = Placement { block, ..Placement::default() };
        let _ = self.residency.allot(slot, &mut placement);
        Some(placement)
    }

    /// Brings the cached rooms up to date after a change on `sm`.
    #[inline]
    fn refresh_rooms(&mut self, sm: SmId, carveout_changed: bool) {
        if self.residency.has_global() {
            self.focus = None;
        } else if carveout_changed {
            self.recount_rooms(self.residency.tpc(sm));
        } else {
            self.recount_rooms(sm.0..sm.0 + 1);
        }
    }

    fn recount_rooms(&mut self, sms: core::ops::Range<u16>) {
        let Some(focus) = self.focus else { return };
        for sm in sms.map(SmId) {
            let room = self.residency.room(sm, focus).unwrap_or(0);
            if let Some(key) = self.rooms.get_mut(usize::from(sm.0)) {
                *key = room_key(self.residency.device.sm_order, sm, room);
            }
        }
    }
}

/// What the tables hold.
impl<C: Capacity> DispatchTables<C> {
    /// The device.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.residency.device
    }

    /// The unfinished kernels, in launch order.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.queue.iter().map(|(_, kernel)| kernel)
    }

    /// An unfinished kernel.
    pub fn kernel(&self, id: KernelId) -> Option<&Kernel> {
        Some(self.find(id).ok()?.1)
    }

    /// What one block of an unfinished kernel takes.
    pub fn footprint(&self, id: KernelId) -> Option<&Footprint> {
        self.residency.footprint(self.find(id).ok()?.0)
    }

    /// The kernels that have to finish before `id` is queued.
    pub fn blockers(&self, id: KernelId) -> impl Iterator<Item = &Kernel> {
        self.queue.find(id).into_iter().flat_map(|slot| self.queue.blockers(slot))
    }

    /// Whether a launch would find no free kernel slot.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.queue.len() >= self.device().kernel_slots
    }

    /// The kernel that finishes next.
    #[inline]
    pub fn due_finish(&self) -> Option<KernelId> {
        self.queue.first_done().map(|kernel| kernel.id)
    }

    /// The further blocks of `kernel` that `sm` could take.
    pub fn room(&self, kernel: KernelId, sm: SmId) -> u8 {
        let entry = self.find(kernel).ok().filter(|(_, kernel)| !self.awaits_drain(kernel));
        entry.and_then(|(slot, _)| self.residency.room(sm, slot)).unwrap_or(0)
    }

    /// The block in a block slot.
    #[inline]
    pub fn block(&self, sm: SmId, slot: SlotId) -> Option<Block> {
        let holder = self.residency.holder(sm, slot)?;
        Some(Block { kernel: self.queue.get(holder.kernel)?.id, index: holder.index, sm, slot })
    }

    /// The block in a block slot, with what it was given.
    #[inline]
    pub fn placement(&self, sm: SmId, slot: SlotId) -> Option<Placement> {
        let mut placement = Placement { block: self.block(sm, slot)?, ..Placement::default() };
        self.residency.recall(self.residency.holder(sm, slot)?.kernel, &mut placement)?;
        Some(placement)
    }

    /// The blocks on an SM, by slot.
    pub fn blocks(&self, sm: SmId) -> impl Iterator<Item = Block> {
        bits::members(self.residency.taken(sm)).filter_map(move |slot| self.block(sm, SlotId(slot)))
    }

    /// The warp slots that an SM is charged for.
    pub fn warps_held(&self, sm: SmId) -> u8 {
        self.residency.warps(sm)
    }

    /// How much of a resource is in use on `sm`, or on the device if that is its scope.
    pub fn held(&self, sm: SmId, resource: Resource) -> u32 {
        self.residency.held(sm, resource)
    }
}
