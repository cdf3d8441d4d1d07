//! The rules that guard the dispatcher's tables.

use warpsched::{Block, Event, Placement, Resource, Rule};

use super::{Kernel, Ledger};
use crate::naive::floor::{ranges, usable};
use crate::naive::shape::{paired_resource, shared_units, unit, units};
use crate::naive::{Broken, Floor, Shape, broken, has_sm, lacks_tenant};

impl Ledger {
    /// The rules that an event would break.
    pub fn check(&self, event: &Event) -> Broken {
        let device = &self.device;
        match *event {
            Event::Launch(launch) => {
                let mut rules = broken([
                    (Rule::DuplicateKernel, self.kernel(launch.kernel).is_some()),
                    (Rule::TableFull, self.kernels.len() == device.kernel_slots.into()),
                    (Rule::UnknownTenant, lacks_tenant(device, launch.tenant)),
                ]);
                rules.extend(Shape::new(device, &launch).err());
                rules
            }
            Event::Cancel { kernel } => {
                broken([(Rule::UnknownKernel, self.kernel(kernel).is_none())])
            }
            Event::Cap(cap) => broken([
                (Rule::UnknownSm, !has_sm(device, cap.sm)),
                (Rule::UnknownTenant, lacks_tenant(device, Some(cap.tenant))),
            ]),
            Event::Finish { kernel } => match self.kernel(kernel) {
                Some(kernel) => broken([(Rule::EarlyFinish, !self.is_done(kernel))]),
                None => vec![Rule::UnknownKernel],
            },
            Event::Place(placement) => self.check_place(&placement, false),
            Event::Resume(placement) => self.check_place(&placement, true),
            Event::Retire(block) => self.check_block(block),
            Event::Preempt(block) => match self.holders().find(|h| h.placement.block == block) {
                Some(holder) => {
                    let is_exempt = holder.is_preempted || holder.placement.tenant.is_none();
                    broken([(Rule::PreemptVictim, is_exempt)])
                }
                None => self.check_block(block),
            },
            _ => Broken::new(),
        }
    }

    /// The rules broken by naming `block` as an unfreed one.
    fn check_block(&self, block: Block) -> Broken {
        broken([
            (Rule::UnknownKernel, self.kernel(block.kernel).is_none()),
            (Rule::UnknownSm, !has_sm(&self.device, block.sm)),
            (Rule::UnknownBlock, self.holders().all(|holder| holder.placement.block != block)),
        ])
    }

    fn check_place(&self, placement: &Placement, resumes: bool) -> Broken {
        let block = placement.block;
        let Some(kernel) = self.kernel(block.kernel) else {
            return self.check_block(block);
        };
        let mut rules = broken([
            (Rule::UnknownSm, !has_sm(&self.device, block.sm)),
            (Rule::ExtraBlock, !resumes && kernel.fresh() == 0),
            (Rule::NotSaved, resumes && !kernel.saved.contains(&block.index)),
            (Rule::Pairing, resumes && placement.partner.is_some()),
            (Rule::UnknownTenant, placement.tenant != kernel.launch.tenant),
            (Rule::StreamOrder, !kernel.blockers.is_empty()),
            (Rule::KernelLimit, !self.may_run(kernel)),
            (Rule::LocalDrain, self.must_drain(kernel)),
            (Rule::WarpCount, u64::from(placement.warps) != kernel.shape.warps),
        ]);
        if let Some(floor) = self.floors.get(usize::from(block.sm.0)) {
            rules.extend(self.check_slot(floor, placement));
            rules.extend(self.check_resources(floor, kernel, placement));
        }
        rules
    }

    /// A block takes a free slot, unless its partner has a vacancy, which it then takes as it is.
    fn check_slot(&self, floor: &Floor, placement: &Placement) -> Broken {
        let slot = usize::from(placement.block.slot.0);
        let is_free = matches!(floor.stakes.get(slot), Some(None));
        let Some(partner) = placement.partner.map(|partner| usize::from(partner.0)) else {
            return broken([(Rule::BlockSlot, !is_free)]);
        };
        let is_single = floor.singles(placement.block.kernel).any(|single| single == partner);
        let Some(resource) = paired_resource(&self.device).filter(|_| is_single) else {
            return broken([(Rule::Pairing, true), (Rule::BlockSlot, !is_free)]);
        };
        match floor.stakes[partner].as_ref().and_then(|stake| stake.mate) {
            None => broken([(Rule::BlockSlot, !is_free)]),
            Some(vacancy) if vacancy != slot => vec![Rule::Pairing, Rule::BlockSlot],
            Some(_) => {
                let kept = floor.vacancy(slot).map(|stake| stake.base);
                broken([(Rule::Pairing, kept != Some(placement.base[resource]))])
            }
        }
    }

    fn check_resources(&self, floor: &Floor, kernel: &Kernel, placement: &Placement) -> Broken {
        let (device, everywhere) = (&self.device, self.everywhere());
        let shape = &self.charged_shape(kernel, placement);
        let carveout = shared_units(device, placement.carveout);
        let busy = self.busy_carveout(placement.block.sm);
        let is_short = |resource: Resource| {
            !device.resources[resource].ranged
                && floor.room_in(device, shape, resource, carveout, everywhere[resource]) == 0
        };
        let mut rules = broken([
            (Rule::SmExclusive, self.is_kept_out(kernel, floor)),
            (Rule::CarveOut, busy.is_some_and(|busy| busy != carveout)),
            (Rule::CarveOut, carveout < shape.carveout),
            (Rule::CarveOut, carveout > units(device, Resource::Shared)),
            (Rule::WarpSlot, floor.warps() + shape.warps > device.warp_slots.into()),
            (Rule::OverCommit, Resource::ALL.into_iter().any(is_short)),
        ]);
        for (resource, range) in ranges(device, shape, placement) {
            rules.extend(broken([
                (
                    Rule::RangeBounds,
                    !placement.base[resource].is_multiple_of(unit(device, resource)),
                ),
                (Rule::RangeBounds, range.end > usable(device, resource, carveout)),
                (Rule::RangeOverlap, floor.overlaps(resource, range)),
            ]));
        }
        rules
    }
}
