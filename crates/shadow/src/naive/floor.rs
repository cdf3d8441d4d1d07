//! The spec's "Room": one SM as the dispatcher sees it.

use std::ops::Range;

use warpsched::device::{Fit, Scope, SlotChoice};
use warpsched::{Device, PerResource, Placement, Resource};

use super::shape::granules;
use super::{Shape, rotation};

/// A block, from its reservation until it is freed.
#[derive(Clone, Debug)]
pub struct Tenant {
    /// What it was given.
    pub placement: Placement,
    /// What it takes.
    pub shape: Shape,
    /// The pool of each warp that it is still charged for, in the order charged.
    pub pools: Vec<usize>,
}

/// One SM's blocks, and who owns what. All amounts are in granules.
#[derive(Clone, Debug)]
pub struct Floor {
    /// The block in each block slot.
    pub slots: Vec<Option<Tenant>>,
    /// The block slot that owns each granule of each ranged resource.
    owners: PerResource<Vec<Option<usize>>>,
    next_pool: usize,
    next_slot: usize,
    last_range_end: PerResource<u64>,
}

impl Floor {
    /// An SM that has never held a block.
    pub fn new(device: &Device) -> Self {
        let mut owners = PerResource::<Vec<_>>::default();
        for resource in Resource::ALL.into_iter().filter(|&r| device.resources[r].ranged) {
            owners[resource] = vec![None; granules(device, resource) as usize];
        }
        let slots = vec![None; device.block_slots.into()];
        Self { slots, owners, next_pool: 0, next_slot: 0, last_range_end: PerResource::splat(0) }
    }

    /// Its blocks, by slot.
    pub fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.slots.iter().flatten()
    }

    /// The warps that it is charged for.
    pub fn warps(&self) -> u64 {
        self.tenants().map(|tenant| tenant.pools.len() as u64).sum()
    }

    /// How much of a resource its blocks hold.
    pub fn held(&self, device: &Device, resource: Resource) -> u64 {
        if device.resources[resource].ranged {
            return self.owners[resource].iter().flatten().count() as u64;
        }
        self.tenants().map(|tenant| tenant.shape.total(resource, tenant.pools.len() as u64)).sum()
    }

    /// The further blocks that it could take, with shared memory ending at `carveout` and
    /// `everywhere` held on the whole device.
    pub fn room(
        &self,
        device: &Device,
        shape: &Shape,
        carveout: u64,
        everywhere: &PerResource<u64>,
    ) -> u64 {
        let by_slots = self.slots.iter().filter(|slot| slot.is_none()).count() as u64;
        let by_warps = (u64::from(device.warp_slots) - self.warps()) / shape.warps;
        let by_resource = Resource::ALL
            .map(|resource| self.room_in(device, shape, resource, carveout, everywhere[resource]));
        by_resource.into_iter().fold(by_slots.min(by_warps), u64::min)
    }

    /// The further blocks that one resource allows.
    pub fn room_in(
        &self,
        device: &Device,
        shape: &Shape,
        resource: Resource,
        carveout: u64,
        everywhere: u64,
    ) -> u64 {
        let (spec, need) = (&device.resources[resource], shape.need(resource));
        if need == 0 {
            return u64::MAX;
        }
        let size = usable(device, resource, carveout);
        match spec.scope {
            _ if spec.ranged => self.holes(resource, size).map(|hole| length(&hole) / need).sum(),
            Scope::Sm => size.saturating_sub(self.held(device, resource)) / need,
            Scope::Device => size.saturating_sub(everywhere) / need,
            Scope::Scheduler => self.warps_in_pools(device, shape, resource) / shape.warps,
        }
    }

    /// Deals warps to the pools in turn, until one does not fit or no SM could hold more.
    fn warps_in_pools(&self, device: &Device, shape: &Shape, resource: Resource) -> u64 {
        let pools = usize::from(device.schedulers);
        let mut free = vec![granules(device, resource) / pools as u64; pools];
        for tenant in self.tenants() {
            for &pool in &tenant.pools {
                free[pool] -= tenant.shape.per_warp[resource];
            }
        }
        let mut warps = 0;
        while warps < device.warp_slots.into() {
            let pool = &mut free[(self.next_pool + warps) % pools];
            let Some(left) = pool.checked_sub(shape.per_warp[resource]) else { break };
            (*pool, warps) = (left, warps + 1);
        }
        warps as u64
    }

    /// The runs of granules below `end` that have no owner.
    fn holes(&self, resource: Resource, end: u64) -> impl Iterator<Item = Range<u64>> {
        let mut start = 0;
        self.owners[resource][..end as usize].split(Option::is_some).map(move |run| {
            let hole = start..start + run.len() as u64;
            start = hole.end + 1;
            hole
        })
    }

    /// Whether any granule of `range` has an owner.
    pub fn overlaps(&self, resource: Resource, range: Range<u64>) -> bool {
        let mut owners = self.owners[resource].iter().zip(0..);
        owners.any(|(owner, granule)| owner.is_some() && range.contains(&granule))
    }

    /// The block slot that the next block takes.
    pub fn choose_slot(&self, device: &Device) -> Option<usize> {
        let first = if device.block_slot == SlotChoice::Rotate { self.next_slot } else { 0 };
        rotation(first, self.slots.len()).find(|&slot| self.slots[slot].is_none())
    }

    /// Where a range of `need` starts, for a block in `slot`.
    pub fn choose_base(
        &self,
        device: &Device,
        resource: Resource,
        need: u64,
        slot: usize,
        carveout: u64,
    ) -> Option<u64> {
        let end = usable(device, resource, carveout);
        let holes: Vec<_> = self.holes(resource, end).filter(|hole| length(hole) >= need).collect();
        let fits = |&base: &u64| holes.iter().any(|h| h.start <= base && base + need <= h.end);
        let lowest_of = |size| holes.iter().find(|h| Some(length(h)) == size).map(|h| h.start);
        let preferred = match device.fit {
            Fit::First | Fit::Any => None,
            Fit::Best => lowest_of(holes.iter().map(length).min()),
            Fit::Largest => lowest_of(holes.iter().map(length).max()),
            Fit::Ring => (self.last_range_end[resource]..end).find(fits),
            Fit::Slot => Some(slot as u64 * need).filter(fits),
        };
        preferred.or(holes.first().map(|hole| hole.start))
    }

    /// Takes in a block whose placement breaks no rule.
    pub fn reserve(&mut self, device: &Device, shape: Shape, placement: Placement) {
        let slot = usize::from(placement.block.slot.0);
        for (resource, range) in ranges(device, &shape, &placement) {
            self.last_range_end[resource] = range.end;
            self.owners[resource][range.start as usize..range.end as usize].fill(Some(slot));
        }
        let mut pools = Vec::new();
        for _ in 0..shape.warps {
            pools.push(self.next_pool);
            self.next_pool = (self.next_pool + 1) % usize::from(device.schedulers);
        }
        self.next_slot = slot + 1;
        self.slots[slot] = Some(Tenant { placement, shape, pools });
    }

    /// Takes back all that the block in `slot` holds.
    pub fn free(&mut self, slot: usize) {
        self.slots[slot] = None;
        for resource in Resource::ALL {
            for owner in &mut self.owners[resource] {
                owner.take_if(|&mut owner| owner == slot);
            }
        }
    }
}

/// The granules that a placement claims of each ranged resource that it uses.
pub fn ranges(
    device: &Device,
    shape: &Shape,
    placement: &Placement,
) -> impl Iterator<Item = (Resource, Range<u64>)> {
    let used = |&resource: &Resource| device.resources[resource].ranged && shape.need(resource) > 0;
    Resource::ALL.into_iter().filter(used).map(|resource| {
        let start = u64::from(placement.base[resource] / device.resources[resource].granule);
        (resource, start..start + shape.need(resource))
    })
}

/// Where a resource ends: shared memory at the carve-out, any other at its size.
pub fn usable(device: &Device, resource: Resource, carveout: u64) -> u64 {
    let size = granules(device, resource);
    if resource == Resource::Shared { size.min(carveout) } else { size }
}

fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}
