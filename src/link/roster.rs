//! What the trace has shown of the design's tables.

use super::registers::{MAX_KERNELS, MAX_SMS, MAX_TENANTS};
use crate::qos::Reading;
use crate::{Device, Event, KernelId, Launch, Rule, SmId, TenantId, Violation, bits};

#[derive(Clone, Copy, Debug)]
struct Kernel {
    id: KernelId,
    /// The design's name for it. A few bits do, and make the design's comparators small.
    tag: u8,
    tenant: Option<TenantId>,
    /// None once it is cancelled.
    unplaced: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Roster {
    /// In launch order.
    kernels: heapless::Vec<Kernel, MAX_KERNELS>,
    pub readings: [[Reading; MAX_TENANTS]; MAX_SMS],
}

impl Roster {
    pub fn tag(&self, id: KernelId) -> Option<u8> {
        self.kernels.iter().find(|kernel| kernel.id == id).map(|kernel| kernel.tag)
    }

    pub fn id(&self, tag: u32) -> Option<KernelId> {
        self.kernels.iter().find(|kernel| u32::from(kernel.tag) == tag).map(|kernel| kernel.id)
    }

    /// A free tag for a launch of `id`, unless the kernel table could not take that.
    pub fn tag_for(&self, device: &Device, id: KernelId) -> Result<u8, Violation> {
        Rule::DuplicateKernel.require(self.tag(id).is_none())?;
        let taken = self.kernels.iter().fold(0, |set, kernel| set | bits::bit(kernel.tag));
        let tag = bits::lowest(!taken).filter(|&tag| u16::from(tag) < device.kernel_slots);
        Ok(tag.ok_or(Rule::TableFull)?)
    }

    pub fn add(&mut self, launch: &Launch, tag: u8) {
        let (id, tenant, unplaced) = (launch.kernel, launch.tenant, Some(launch.blocks));
        // There are no more tags than rows.
        let _ = self.kernels.push(Kernel { id, tag, tenant, unplaced });
    }

    /// Takes any event but a launch. One that makes no sense is left for the checker to name.
    pub fn follow(&mut self, event: &Event) -> Option<()> {
        match *event {
            Event::Cancel { kernel } => self.kernel(kernel)?.unplaced = None,
            Event::Reset => *self = Self::default(),
            Event::Finish { kernel } => {
                let position = self.kernels.iter().position(|listed| listed.id == kernel)?;
                let mut carried = self.kernels.pop()?;
                for listed in self.kernels.iter_mut().skip(position).rev() {
                    core::mem::swap(listed, &mut carried);
                }
            }
            Event::Place(placement) | Event::Resume(placement) => {
                let kernel = self.kernel(placement.block.kernel)?;
                kernel.unplaced = kernel.unplaced.map(|blocks| blocks.saturating_sub(1));
                let reading = self.reading(placement.block.sm, placement.tenant?)?;
                reading.blocks = reading.blocks.saturating_add(1);
            }
            Event::Preempt(block) => {
                let kernel = self.kernel(block.kernel)?;
                kernel.unplaced = kernel.unplaced.map(|blocks| blocks.saturating_add(1));
            }
            Event::Retire(block) => {
                let tenant = self.kernel(block.kernel)?.tenant?;
                let reading = self.reading(block.sm, tenant)?;
                reading.blocks = reading.blocks.saturating_sub(1);
            }
            _ => {}
        }
        Some(())
    }

    pub fn ids(&self) -> impl Iterator<Item = KernelId> {
        self.kernels.iter().map(|kernel| kernel.id)
    }

    pub fn unplaced(&self, tenant: TenantId) -> Option<u32> {
        self.kernels.iter().find(|kernel| kernel.tenant == Some(tenant))?.unplaced
    }

    pub fn read(&self, sm: SmId, tenant: TenantId) -> Option<Reading> {
        self.readings.get(usize::from(sm.0))?.get(usize::from(tenant.0)).copied()
    }

    fn reading(&mut self, sm: SmId, tenant: TenantId) -> Option<&mut Reading> {
        self.readings.get_mut(usize::from(sm.0))?.get_mut(usize::from(tenant.0))
    }

    fn kernel(&mut self, id: KernelId) -> Option<&mut Kernel> {
        self.kernels.iter_mut().find(|kernel| kernel.id == id)
    }
}
