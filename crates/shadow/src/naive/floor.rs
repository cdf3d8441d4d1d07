//! The spec's "Room": one SM as the dispatcher sees it.

use std::ops::Range;

use warpsched::device::{Fit, Scope, SlotChoice};
use warpsched::{Device, KernelId, PerResource, Placement, Resource, SlotId};

use super::shape::{paired_resource, unit, units};
use super::{Shape, rotation};

/// A block, from its reservation until it is freed.
#[derive(Clone, Debug)]
pub struct Holder {
    /// What it was given.
    pub placement: Placement,
    /// What it is charged, but for its slot's stake.
    pub charge: Charge,
    /// Whether it is to be saved when it is freed.
    pub is_preempted: bool,
}

/// Some warps' worth of a shape.
#[derive(Clone, Debug)]
pub struct Charge {
    /// What each warp takes, and the block.
    pub shape: Shape,
    /// The pool of each warp, in the order charged.
    pub pools: Vec<usize>,
}

/// A slot's part of the resource that pairs share. It outlasts its block as a vacancy.
#[derive(Clone, Debug)]
pub struct Stake {
    /// Whose it is.
    pub kernel: KernelId,
    /// Where its range starts, if it has one.
    pub base: u32,
    /// The other slot of its pair.
    pub mate: Option<usize>,
    charge: Charge,
}

/// One SM's blocks, and who owns what. All amounts are in units.
#[derive(Clone, Debug)]
pub struct Floor {
    /// The block in each block slot.
    pub slots: Vec<Option<Holder>>,
    /// The stake of each block slot that is not free.
    pub stakes: Vec<Option<Stake>>,
    /// The block slot that owns each unit of each ranged resource.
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
            owners[resource] = vec![None; units(device, resource) as usize];
        }
        Self {
            slots: vec![None; device.block_slots.into()],
            stakes: vec![None; device.block_slots.into()],
            owners,
            next_pool: 0,
            next_slot: 0,
            last_range_end: PerResource::splat(0),
        }
    }

    /// The partners that an idle SM adds to its whole blocks, found by placing them all.
    pub fn idle_pairs(device: &Device, shape: &Shape) -> u64 {
        if paired_resource(device).is_none() {
            return 0;
        }
        let device = &Device { fit: Fit::First, ..device.clone() };
        let (mut floor, whole) = (Self::new(device), units(device, Resource::Shared));
        let mut add = |shape: Shape| {
            let held = PerResource::from_fn(|resource| floor.held(device, resource));
            let fits = floor.room(device, &shape, whole, &held) > 0;
            if fits {
                let mut placement = Placement::default();
                floor.allot(device, &shape, whole, None, &mut placement);
                floor.reserve(device, shape, placement);
            }
            fits
        };
        (0..shape.occupancy).for_each(|_| assert!(add(*shape), "an SM holds its occupancy"));
        (0..shape.occupancy).take_while(|_| add(shape.private(device))).count() as u64
    }

    /// Its blocks, by slot.
    pub fn holders(&self) -> impl Iterator<Item = &Holder> {
        self.slots.iter().flatten()
    }

    fn charges(&self) -> impl Iterator<Item = &Charge> {
        let stakes = self.stakes.iter().flatten().map(|stake| &stake.charge);
        self.holders().map(|holder| &holder.charge).chain(stakes)
    }

    /// The warps that it is charged for.
    pub fn warps(&self) -> u64 {
        self.holders().map(|holder| holder.charge.pools.len() as u64).sum()
    }

    /// How much of a resource its blocks hold.
    pub fn held(&self, device: &Device, resource: Resource) -> u64 {
        if device.resources[resource].ranged {
            return self.owners[resource].iter().flatten().count() as u64;
        }
        self.charges().map(|charge| charge.shape.total(resource, charge.pools.len() as u64)).sum()
    }

    /// The slot of the block that is the partner of the one in `slot`.
    pub fn partner(&self, slot: usize) -> Option<usize> {
        self.stakes[slot].as_ref()?.mate.filter(|&mate| self.slots[mate].is_some())
    }

    /// The slots of a kernel's blocks that have no partner.
    pub fn singles(&self, kernel: KernelId) -> impl Iterator<Item = usize> {
        let is_own = move |holder: &Holder| holder.placement.block.kernel == kernel;
        (0..self.slots.len()).filter(move |&slot| {
            self.slots[slot].as_ref().is_some_and(is_own) && self.partner(slot).is_none()
        })
    }

    /// The stake in a slot that is a vacancy.
    pub fn vacancy(&self, slot: usize) -> Option<&Stake> {
        self.stakes.get(slot)?.as_ref().filter(|_| self.slots[slot].is_none())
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
        let by_slots = self.stakes.iter().filter(|stake| stake.is_none()).count() as u64;
        by_slots.min(self.room_but_for_slots(device, shape, carveout, everywhere))
    }

    /// The same, if there were block slots enough.
    pub fn room_but_for_slots(
        &self,
        device: &Device,
        shape: &Shape,
        carveout: u64,
        everywhere: &PerResource<u64>,
    ) -> u64 {
        let by_warps = (u64::from(device.warp_slots) - self.warps()) / shape.warps;
        let by_resource = Resource::ALL
            .map(|resource| self.room_in(device, shape, resource, carveout, everywhere[resource]));
        by_resource.into_iter().fold(by_warps, u64::min)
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
        let mut free = vec![units(device, resource) / pools as u64; pools];
        for charge in self.charges() {
            for &pool in &charge.pools {
                free[pool] -= charge.shape.per_warp[resource];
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

    /// The runs of units below `end` that have no owner.
    fn holes(&self, resource: Resource, end: u64) -> impl Iterator<Item = Range<u64>> {
        let mut start = 0;
        self.owners[resource][..end as usize].split(Option::is_some).map(move |run| {
            let hole = start..start + run.len() as u64;
            start = hole.end + 1;
            hole
        })
    }

    /// Whether any unit of `range` has an owner.
    pub fn overlaps(&self, resource: Resource, range: Range<u64>) -> bool {
        let mut owners = self.owners[resource].iter().zip(0..);
        owners.any(|(owner, unit)| owner.is_some() && range.contains(&unit))
    }

    /// Fills in the addresses of a block that fits, and its slot unless it is given one.
    pub fn allot(
        &self,
        device: &Device,
        shape: &Shape,
        carveout: u64,
        slot: Option<usize>,
        placement: &mut Placement,
    ) {
        let first = if device.block_slot == SlotChoice::Rotate { self.next_slot } else { 0 };
        let free = rotation(first, self.slots.len()).find(|&slot| self.stakes[slot].is_none());
        let slot = slot.or(free).expect("a free block slot");
        placement.block.slot = SlotId(slot as u8);
        for (resource, range) in ranges(device, shape, &Placement::default()) {
            let end = usable(device, resource, carveout);
            let base = self.choose_base(device.fit, resource, length(&range), slot, end);
            placement.base[resource] = base.expect("a hole") as u32 * unit(device, resource);
        }
    }

    fn choose_base(
        &self,
        fit: Fit,
        resource: Resource,
        need: u64,
        slot: usize,
        end: u64,
    ) -> Option<u64> {
        let holes: Vec<_> = self.holes(resource, end).filter(|hole| length(hole) >= need).collect();
        let fits = |&base: &u64| holes.iter().any(|h| h.start <= base && base + need <= h.end);
        let lowest_of = |size| holes.iter().find(|h| Some(length(h)) == size).map(|h| h.start);
        let preferred = match fit {
            Fit::First | Fit::Any => None,
            Fit::Best => lowest_of(holes.iter().map(length).min()),
            Fit::Largest => lowest_of(holes.iter().map(length).max()),
            Fit::Ring => (self.last_range_end[resource]..end).find(fits),
            Fit::Slot => Some(slot as u64 * need).filter(fits),
        };
        preferred.or(holes.first().map(|hole| hole.start))
    }

    /// Takes in a block whose placement breaks no rule, and charges it `shape`.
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

        let none = PerResource::splat(0);
        let (mut staked, mut base) = (Shape { per_warp: none, per_block: none, ..shape }, 0);
        if let Some(resource) = paired_resource(device) {
            staked.per_warp[resource] = shape.per_warp[resource];
            staked.per_block[resource] = shape.per_block[resource];
            base = placement.base[resource];
        }
        let mate = placement.partner.map(|partner| usize::from(partner.0));
        let charge = Charge { shape: staked, pools: pools.clone() };
        self.stakes[slot].get_or_insert(Stake {
            kernel: placement.block.kernel,
            base,
            mate,
            charge,
        });
        if let Some(mate) = mate {
            self.stakes[mate].as_mut().expect("a partner").mate = Some(slot);
        }
        let charge = Charge { shape: shape.scaled(device, 0), pools };
        self.slots[slot] = Some(Holder { placement, charge, is_preempted: false });
    }

    /// Takes back what the block in `slot` holds, but for a vacancy if it has a partner.
    pub fn free(&mut self, device: &Device, slot: usize) -> Holder {
        if self.partner(slot).is_none()
            && let Some(mate) = self.stakes[slot].take().and_then(|stake| stake.mate)
        {
            self.stakes[mate] = None;
        }
        for resource in Resource::ALL {
            let is_staked = paired_resource(device) == Some(resource);
            for owner in &mut self.owners[resource] {
                owner.take_if(
                    |&mut by| if is_staked { self.stakes[by].is_none() } else { by == slot },
                );
            }
        }
        self.slots[slot].take().expect("an unfreed block")
    }
}

/// The units that a placement claims of each ranged resource that it uses.
pub fn ranges(
    device: &Device,
    shape: &Shape,
    placement: &Placement,
) -> impl Iterator<Item = (Resource, Range<u64>)> {
    let used = |&resource: &Resource| device.resources[resource].ranged && shape.need(resource) > 0;
    Resource::ALL.into_iter().filter(used).map(|resource| {
        let start = u64::from(placement.base[resource] / unit(device, resource));
        (resource, start..start + shape.need(resource))
    })
}

/// Where a resource ends: shared memory at the carve-out, any other at its size.
pub fn usable(device: &Device, resource: Resource, carveout: u64) -> u64 {
    let size = units(device, resource);
    if resource == Resource::Shared { size.min(carveout) } else { size }
}

fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}
