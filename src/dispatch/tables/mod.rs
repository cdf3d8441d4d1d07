//! The dispatcher's state. Nothing here keeps time: a `place` reserves at once and a `retire` frees
//! at once.

mod choose;
mod commit;

use super::Kernel;
use super::policy::RoomKey;
use super::queue::Queue;
use super::residency::Residency;
use super::tenant::Tenant;
use crate::capacity::Row;
use crate::{
    Block, Cap, Capacity, Cycle, Device, Event, Footprint, KernelId, Placement, Resource, Rule,
    SlotId, SmId, TenantId, bits,
};

/// The dispatcher's kernels and blocks. They change only through [`commit`](Self::commit) and
/// [`warp_exited`](Self::warp_exited); the other `&mut` methods only fill caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DispatchTables<C: Capacity> {
    queue: Queue<C>,
    pub(super) residency: Residency<C>,
    tenants: C::PerTenant<Tenant<C>>,
    /// The most local memory that any kernel has run with.
    local_mark: u32,
    /// The kernel slot after the one last served.
    next_kernel: u16,
    enabled_sms: u16,
    /// The slot at the head of the queue, for the cycles in `head_holds`.
    head: Option<u16>,
    head_holds: core::ops::Range<Cycle>,
    /// The kernel slot that the rooms are kept up to date for.
    focus: Option<u16>,
    rooms: C::PerSm<RoomKey>,
    partner_rooms: C::IfPairs<C::PerSm<RoomKey>>,
}

impl<C: Capacity> Row for DispatchTables<C> {
    const EMPTY: Self = Self {
        queue: Queue::EMPTY,
        residency: Residency::EMPTY,
        tenants: Row::EMPTY,
        local_mark: 0,
        next_kernel: 0,
        enabled_sms: 0,
        head: None,
        head_holds: 0..0,
        focus: None,
        rooms: Row::EMPTY,
        partner_rooms: Row::EMPTY,
    };
}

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

    /// The most local memory that any kernel has run with.
    pub fn local_mark(&self) -> u32 {
        self.local_mark
    }

    /// The kernel that finishes next.
    #[inline]
    pub fn due_finish(&self) -> Option<KernelId> {
        self.queue.first_done().map(|kernel| kernel.id)
    }

    /// The further whole blocks of `kernel` that `sm` could take.
    pub fn room(&self, kernel: KernelId, sm: SmId) -> u8 {
        let entry = self.find(kernel).ok().filter(|(_, kernel)| !self.awaits_drain(kernel));
        entry.map_or(0, |(slot, kernel)| {
            let headroom = self.tenant(kernel.tenant).map_or(u8::MAX, |tenant| tenant.headroom(sm));
            self.residency.room(sm, slot).unwrap_or(0).min(headroom)
        })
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
        let holder = self.residency.holder(sm, slot)?;
        let kernel = self.queue.get(holder.kernel)?;
        let block = Block { kernel: kernel.id, index: holder.index, sm, slot };
        let mut placement = Placement { block, tenant: kernel.tenant, ..Placement::default() };
        self.residency.recall(holder.kernel, &mut placement)?;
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

    /// A tenant's cap on an SM.
    pub fn cap(&self, tenant: TenantId, sm: SmId) -> u8 {
        self.tenant(Some(tenant)).map_or(Cap::NONE, |tenant| tenant.cap(sm))
    }

    /// The blocks that a tenant's current kernel has to place, saved ones included.
    pub fn unplaced(&self, tenant: TenantId) -> u32 {
        self.kernels().find(|kernel| kernel.tenant == Some(tenant)).map_or(0, Kernel::unplaced)
    }

    /// The numbers of a tenant's saved blocks, in the order that they resume.
    pub fn saved(&self, tenant: TenantId) -> impl Iterator<Item = u32> {
        self.tenant(Some(tenant)).into_iter().flat_map(Tenant::saved)
    }

    /// The `place` or `resume` that brought the block in a block slot.
    #[inline]
    pub fn arrival(&self, sm: SmId, slot: SlotId) -> Option<Event> {
        let placement = self.placement(sm, slot)?;
        let resumed = self.tenant(placement.tenant).is_some_and(|t| t.is_resumed(placement.block));
        Some(if resumed { Event::Resume(placement) } else { Event::Place(placement) })
    }

    #[inline]
    fn tenant(&self, id: Option<TenantId>) -> Option<&Tenant<C>> {
        self.tenants.get(usize::from(id?.0))
    }

    #[inline]
    pub(crate) fn find(&self, id: KernelId) -> Result<(u16, &Kernel), Rule> {
        let entry = |slot| Some((slot, self.queue.get(slot)?));
        let focused = self.focus.and_then(entry).filter(|(_, kernel)| kernel.id == id);
        focused.or_else(|| entry(self.queue.find(id)?)).ok_or(Rule::UnknownKernel)
    }

    /// The kernel behind a block and its slot, unless the handle is stale.
    #[inline]
    pub(super) fn kernel_of(&self, block: Block) -> Result<(u16, &Kernel), Rule> {
        let holder = self.residency.holder(block.sm, block.slot).filter(|h| h.index == block.index);
        let entry = holder.and_then(|holder| Some((holder.kernel, self.queue.get(holder.kernel)?)));
        entry.filter(|(_, kernel)| kernel.id == block.kernel).ok_or(Rule::UnknownBlock)
    }

    #[inline]
    fn awaits_drain(&self, kernel: &Kernel) -> bool {
        self.device().local_drain && kernel.local > self.local_mark && self.residency.blocks() > 0
    }
}
