//! Between the model's whole events and the log's partial records.

use super::{Kind, Record};
use crate::{
    Arrival, Block, Cap, Cycle, Device, Event, KernelId, Launch, PerResource, Quota, Resource,
    SlotId, SmId, TenantId, WarpId,
};

impl Record {
    /// All that the model knows of an event, less the fields that have their default.
    #[inline]
    pub fn from_event(cycle: Cycle, event: &Event) -> Self {
        let new = |kind| Self { sm: event.sm().map(|sm| sm.0), ..Self::new(cycle, kind) };
        let of_warp = |kind, warp: WarpId| Self { warp: Some(warp.0.into()), ..new(kind) };
        let of_block = |kind, block: Block| Self {
            kernel: Some(block.kernel.0),
            block: Some(block.index),
            slot: Some(block.slot.0),
            ..new(kind)
        };
        let of_placement = |kind, placement: crate::Placement| Self {
            warps: Some(placement.warps.into()),
            base: PerResource::from_fn(|resource| Some(placement.base[resource])),
            carveout: Some(placement.carveout),
            tenant: placement.tenant.map(|tenant| tenant.0),
            partner: placement.partner.map(|slot| slot.0),
            ..of_block(kind, placement.block)
        };
        match *event {
            Event::Launch(launch) => Self {
                kernel: Some(launch.kernel.0),
                blocks: Some(launch.blocks),
                threads: Some(launch.threads),
                registers: Some(launch.request.registers),
                shared: Some(launch.request.shared),
                barriers: nonzero(launch.request.barriers),
                scalar_registers: nonzero(launch.request.scalar_registers),
                global_shared: nonzero(launch.request.global_shared),
                local: nonzero(launch.local),
                stream: launch.stream,
                priority: nonzero(launch.priority),
                after: launch.after,
                tenant: launch.tenant.map(|tenant| tenant.0),
                carveout: nonzero(launch.carveout),
                ..new(Kind::Launch)
            },
            Event::Cancel { kernel } => Self { kernel: Some(kernel.0), ..new(Kind::Cancel) },
            Event::Finish { kernel } => Self { kernel: Some(kernel.0), ..new(Kind::Finish) },
            Event::Reset => new(Kind::Reset),
            Event::Ready { warps, long_wait, .. } => {
                Self { warps: Some(warps), long_wait: nonzero(long_wait), ..new(Kind::Ready) }
            }
            Event::Arrive(arrival) => Self {
                barrier: Some(arrival.barrier),
                count: nonzero(arrival.count),
                wait: (!arrival.wait).then_some(false),
                ..of_warp(Kind::Arrive, arrival.warp)
            },
            Event::Exit { warp, .. } => of_warp(Kind::Exit, warp),
            Event::Place(placement) => of_placement(Kind::Place, placement),
            Event::Resume(placement) => of_placement(Kind::Resume, placement),
            Event::Start { block, warp } => {
                Self { warp: Some(warp.0.into()), ..of_block(Kind::Start, block) }
            }
            Event::Issue { warp, stalled, .. } => {
                Self { stalled: nonzero(stalled), ..of_warp(Kind::Issue, warp) }
            }
            Event::Release { warps, .. } => Self { warps: Some(warps), ..new(Kind::Release) },
            Event::Retire(block) => of_block(Kind::Retire, block),
            Event::Preempt(block) => of_block(Kind::Preempt, block),
            Event::Lanes { warp, lanes, .. } => {
                Self { lanes: Some(lanes), ..of_warp(Kind::Lanes, warp) }
            }
            Event::Unlock { slot, .. } => Self { slot: Some(slot.0), ..new(Kind::Unlock) },
            Event::Needs { common, memory, .. } => {
                Self { common: Some(common), memory: nonzero(memory), ..new(Kind::Needs) }
            }
            Event::Cap(cap) => Self {
                tenant: Some(cap.tenant.0),
                blocks: Some(cap.blocks.into()),
                preempt: nonzero(cap.preempt),
                ..new(Kind::Cap)
            },
            Event::Quota(quota) => Self {
                tenant: Some(quota.tenant.0),
                share: Some(quota.share),
                guaranteed: nonzero(quota.guaranteed),
                ..new(Kind::Quota)
            },
            Event::Epoch => new(Kind::Epoch),
            Event::Throttle { tenths, .. } => Self { tenths: Some(tenths), ..new(Kind::Throttle) },
        }
    }

    /// Leaves out the bases of the resources that `device` does not give out as ranges.
    pub fn for_device(mut self, device: &Device) -> Self {
        for resource in Resource::ALL {
            let spec = &device.resources[resource];
            self.base[resource] = self.base[resource].filter(|_| spec.ranged && spec.size > 0);
        }
        self
    }

    /// The input that it reports, with defaults for the fields left out; `None` for a decision.
    #[inline]
    pub fn to_input(&self, device: &Device) -> Option<Event> {
        let (sm, kernel) = (self.sm_id(), KernelId(self.kernel.unwrap_or(0)));
        let warp = WarpId(self.warp.and_then(|warp| warp.try_into().ok()).unwrap_or(u8::MAX));
        let tenant = TenantId(self.tenant.unwrap_or(0));
        Some(match self.event {
            Kind::Launch => Event::Launch(self.launch(device)),
            Kind::Cancel => Event::Cancel { kernel },
            Kind::Reset => Event::Reset,
            Kind::Arrive => Event::Arrive(self.arrival(warp)),
            Kind::Exit => Event::Exit { sm, warp },
            Kind::Ready => {
                let (warps, long_wait) = (self.warps.unwrap_or(0), self.long_wait.unwrap_or(0));
                Event::Ready { sm, warps, long_wait }
            }
            Kind::Needs => Event::Needs {
                sm,
                common: self.common.unwrap_or(0),
                memory: self.memory.unwrap_or(0),
            },
            Kind::Lanes => Event::Lanes { sm, warp, lanes: self.lanes.unwrap_or(device.warp_size) },
            Kind::Unlock => Event::Unlock { sm, slot: SlotId(self.slot.unwrap_or(0)) },
            Kind::Cap => {
                let blocks =
                    self.blocks.and_then(|blocks| blocks.try_into().ok()).unwrap_or(Cap::NONE);
                Event::Cap(Cap { sm, tenant, blocks, preempt: self.preempt == Some(true) })
            }
            Kind::Quota => {
                let (share, guaranteed) = (self.share.unwrap_or(0), self.guaranteed == Some(true));
                Event::Quota(Quota { sm, tenant, share, guaranteed })
            }
            Kind::Epoch => Event::Epoch,
            Kind::Throttle => Event::Throttle { sm, tenths: self.tenths.unwrap_or(10) },
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn sm_id(&self) -> SmId {
        SmId(self.sm.unwrap_or(0))
    }

    pub(super) fn launch(&self, device: &Device) -> Launch {
        let whole_warps = self.warps.unwrap_or(0).saturating_mul(device.warp_size.into());
        Launch {
            kernel: KernelId(self.kernel.unwrap_or(0)),
            blocks: self.blocks.unwrap_or(1),
            threads: self.threads.unwrap_or(whole_warps.try_into().unwrap_or(u32::MAX)),
            request: PerResource {
                registers: self.registers.unwrap_or(0),
                shared: self.shared.unwrap_or(0),
                barriers: self.barriers.unwrap_or(0),
                scalar_registers: self.scalar_registers.unwrap_or(0),
                global_shared: self.global_shared.unwrap_or(0),
            },
            local: self.local.unwrap_or(0),
            stream: self.stream,
            priority: self.priority.unwrap_or(0),
            after: self.after,
            tenant: self.tenant.map(TenantId),
            carveout: self.carveout.unwrap_or(0),
        }
    }

    pub(super) fn arrival(&self, warp: WarpId) -> Arrival {
        let (barrier, count) = (self.barrier.unwrap_or(0), self.count.unwrap_or(0));
        Arrival { sm: self.sm_id(), warp, barrier, count, wait: self.wait.unwrap_or(true) }
    }
}

fn nonzero<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}
