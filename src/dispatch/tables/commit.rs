//! The safety rules that guard the dispatcher's tables.

use super::{DispatchTables, Tenant};
use crate::device::FreeAt;
use crate::dispatch::Kernel;
use crate::dispatch::residency::Reservation;
use crate::{
    Block, Cap, Capacity, ConfigError, Cycle, Device, Event, Footprint, KernelId, Launch,
    Placement, Rule, TenantId, Violation,
};

impl<C: Capacity> DispatchTables<C> {
    /// Empties the tables and takes on `device`. A refused device changes nothing.
    pub fn configure(&mut self, device: &Device) -> Result<(), ConfigError> {
        C::check(device)?;
        self.reset();
        self.residency.configure(device);
        self.enabled_sms = device.enabled_sm_count();
        Ok(())
    }

    /// Applies an event of `cycle` whole, or refuses it and changes nothing. Events that concern
    /// only an SM are ignored.
    #[inline(always)] // The caller mostly knows the event's kind, so all but one arm folds away.
    pub fn commit(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        match *event {
            Event::Launch(ref launch) => self.launch(cycle, launch),
            Event::Cancel { kernel } => Ok(self.cancel(kernel)?),
            Event::Place(ref placement) | Event::Resume(ref placement) => {
                self.place(placement, matches!(event, Event::Resume(_)))
            }
            Event::Preempt(block) => Ok(self.preempt(block)?),
            Event::Retire(block) => Ok(self.retire(block)?),
            Event::Finish { kernel } => Ok(self.finish(cycle, kernel)?),
            Event::Cap(ref cap) => Ok(self.set_cap(cap)?),
            Event::Reset => {
                self.reset();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Notes that one of a block's warps has exited, which frees room if `free_at` says so.
    pub fn warp_exited(&mut self, block: Block) -> Result<(), Violation> {
        self.kernel_of(block)?;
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
        let tenants = self.device().tenants.into();
        self.tenants.iter_mut().take(tenants).for_each(Tenant::clear);
        (self.local_mark, self.next_kernel, self.focus, self.head_holds) = (0, 0, None, 0..0);
    }

    fn launch(&mut self, cycle: Cycle, launch: &Launch) -> Result<(), Violation> {
        let footprint = Footprint::with_split(self.device(), launch, self.residency.split())?;
        let slot = self.queue.push(&self.residency.device, cycle, launch)?;
        *self.residency.footprints.get_mut(usize::from(slot)).ok_or(Rule::TableFull)? = footprint;
        self.head_holds = 0..0;
        Ok(())
    }

    fn cancel(&mut self, id: KernelId) -> Result<(), Rule> {
        let (slot, kernel) = self.find(id)?;
        // Only the tenant's running kernel has saved blocks; a later one must leave them alone.
        let owner_of_saved = kernel.tenant.filter(|_| kernel.saved > 0);
        if let Some(tenant) = self.tenant_mut(owner_of_saved) {
            tenant.drop_saved();
        }
        self.queue.update(slot, |kernel| {
            (kernel.blocks, kernel.saved, kernel.cancelled) = (kernel.placed, 0, true);
        });
        self.head_holds = 0..0;
        Ok(())
    }

    /// Whether a placement is safe.
    pub(crate) fn check_place(
        &self,
        placement: &Placement,
        resumes: bool,
    ) -> Result<(), Violation> {
        let (slot, _) = self.check_turn(placement, resumes)?;
        self.residency.check(slot, placement, &mut Reservation::default())
    }

    /// Whether a placement's kernel may have that block. If so, the kernel and its slot.
    #[inline]
    fn check_turn(&self, placement: &Placement, resumes: bool) -> Result<(u16, &Kernel), Rule> {
        let block = placement.block;
        let (slot, kernel) = self.find(block.kernel)?;
        if resumes {
            let is_saved = |tenant: &Tenant<C>| tenant.saved().any(|index| index == block.index);
            Rule::NotSaved
                .require(kernel.saved > 0 && self.tenant(kernel.tenant).is_some_and(is_saved))?;
            Rule::Pairing.require(placement.partner.is_none())?;
        } else {
            Rule::ExtraBlock.require(kernel.placed < kernel.blocks)?;
        }
        Rule::StreamOrder.require(kernel.blockers == 0)?;
        Rule::KernelLimit.require(self.queue.may_run(self.device(), kernel))?;
        Rule::LocalDrain.require(!self.awaits_drain(kernel))?;
        Rule::UnknownTenant.require(placement.tenant == kernel.tenant)?;
        Ok((slot, kernel))
    }

    fn place(&mut self, placement: &Placement, resumes: bool) -> Result<(), Violation> {
        let ((slot, kernel), block) = (self.check_turn(placement, resumes)?, placement.block);
        let mut reservation = Reservation::default();
        self.residency.check(slot, placement, &mut reservation)?;
        let is_first_or_last = kernel.placed == 0 || kernel.blocks - kernel.placed == 1;
        self.local_mark = self.local_mark.max(kernel.local);
        let sets_carveout = self.residency.is_tpc_idle(block.sm);
        self.residency.reserve(slot, placement, &reservation).ok_or(Rule::UnknownSm)?;
        self.queue.update(slot, |kernel| {
            kernel.placed += u32::from(!resumes);
            kernel.saved -= u16::from(resumes);
            kernel.resident += 1;
        });
        if let Some(tenant) = self.tenant_mut(placement.tenant) {
            tenant.add(block, resumes);
            if resumes {
                tenant.unsave(block.index);
            }
        }
        if is_first_or_last || placement.tenant.is_some() {
            self.head_holds = 0..0;
        }
        self.next_kernel = slot + 1;
        if sets_carveout || reservation.splits_hole || self.take_room(slot, block.sm).is_none() {
            self.refresh_rooms(block.sm, sets_carveout);
        }
        Ok(())
    }

    fn preempt(&mut self, block: Block) -> Result<(), Rule> {
        let tenant = self.kernel_of(block)?.1.tenant;
        let tenant = self.tenant_mut(tenant).filter(|tenant| !tenant.is_preempted(block));
        tenant.ok_or(Rule::PreemptVictim)?.mark_preempted(block);
        Ok(())
    }

    fn retire(&mut self, block: Block) -> Result<(), Rule> {
        let (slot, kernel) = self.kernel_of(block)?;
        let (tenant, mut saves) = (kernel.tenant, false);
        let cancelled = kernel.cancelled;
        if let Some(tenant) = self.tenant_mut(tenant) {
            saves = tenant.is_preempted(block) && !cancelled;
            if saves {
                tenant.save(block.index)?;
            }
            tenant.remove(block);
            self.head_holds = 0..0;
        }
        self.residency.free(block.sm, block.slot).ok_or(Rule::UnknownBlock)?;
        self.queue.update(slot, |kernel| {
            kernel.resident -= 1;
            kernel.saved += u16::from(saves);
        });
        self.refresh_rooms(block.sm, self.residency.is_tpc_idle(block.sm));
        Ok(())
    }

    fn finish(&mut self, cycle: Cycle, id: KernelId) -> Result<(), Rule> {
        let (slot, _) = self.find(id)?;
        self.queue.remove(&self.residency.device, cycle, slot)?;
        self.focus = self.focus.filter(|&focus| focus != slot);
        self.head_holds = 0..0;
        Ok(())
    }

    fn set_cap(&mut self, cap: &Cap) -> Result<(), Rule> {
        let device = self.device();
        Rule::UnknownSm.require(device.is_enabled(cap.sm))?;
        Rule::UnknownTenant.require(cap.tenant.0 < device.tenants)?;
        self.tenant_mut(Some(cap.tenant)).ok_or(Rule::UnknownTenant)?.set_cap(cap);
        self.head_holds = 0..0;
        self.refresh_rooms(cap.sm, false);
        Ok(())
    }

    #[inline]
    fn tenant_mut(&mut self, id: Option<TenantId>) -> Option<&mut Tenant<C>> {
        self.tenants.get_mut(usize::from(id?.0))
    }
}
