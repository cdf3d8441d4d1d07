//! The spec's "Footprint".

use warpsched::device::Charge;
use warpsched::{Device, Launch, PerResource, Resource, Rule};

use super::Floor;

/// What one block of a kernel takes. All amounts are in granules.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Its warps.
    pub warps: u64,
    /// What each of them is charged.
    pub per_warp: PerResource<u64>,
    /// What the block is charged besides.
    pub per_block: PerResource<u64>,
    /// The blocks that an idle SM holds.
    pub occupancy: u64,
    /// The shared memory that it asks its TPC for.
    pub carveout: u64,
}

impl Shape {
    /// The shape of a launch, or the rule that refuses it.
    pub fn new(device: &Device, launch: &Launch) -> Result<Self, Rule> {
        if launch.blocks == 0 || launch.threads == 0 {
            return Err(Rule::EmptyLaunch);
        }
        let warps = u64::from(launch.threads).div_ceil(device.warp_size.into());
        if launch.threads > device.max_threads || warps > device.warp_slots.into() {
            return Err(Rule::NeverFits);
        }
        let none = PerResource::splat(0);
        let mut shape = Self { warps, per_warp: none, per_block: none, occupancy: 0, carveout: 0 };
        for resource in Resource::ALL {
            let spec = &device.resources[resource];
            if spec.size == 0 {
                continue;
            }
            let (request, granule) = (u64::from(launch.request[resource]), u64::from(spec.granule));
            let need = |amount: u64| (amount + u64::from(spec.reserved)).div_ceil(granule);
            (shape.per_warp[resource], shape.per_block[resource]) = match spec.per {
                Charge::Thread => (need(request * u64::from(device.warp_size)), 0),
                Charge::Warp => (need(request), 0),
                Charge::MultiWarpBlock if warps == 1 => (0, 0),
                Charge::Block | Charge::MultiWarpBlock => (0, need(request)),
            };
            let padded = shape.total(resource, warps.next_multiple_of(4)) * granule;
            let exceeds = |amount: u64, limit: u32| limit != 0 && amount > limit.into();
            if exceeds(request, spec.max_request) || exceeds(padded, spec.max_block) {
                return Err(Rule::NeverFits);
            }
        }
        let whole = granules(device, Resource::Shared);
        shape.occupancy = Floor::new(device).room(device, &shape, whole, &none);
        let full = shape.occupancy * shape.need(Resource::Shared);
        let carveouts = device.carveouts.iter().map(|&bytes| shared_granules(device, bytes));
        shape.carveout = carveouts.filter(|&size| size >= full).min().unwrap_or(whole);
        if shape.occupancy == 0 { Err(Rule::NeverFits) } else { Ok(shape) }
    }

    /// What a whole block takes of a resource.
    pub fn need(&self, resource: Resource) -> u64 {
        self.total(resource, self.warps)
    }

    /// What a block takes while it is charged for `warps`.
    pub fn total(&self, resource: Resource, warps: u64) -> u64 {
        self.per_warp[resource] * warps + self.per_block[resource]
    }
}

/// The whole granules of a resource.
pub fn granules(device: &Device, resource: Resource) -> u64 {
    let spec = &device.resources[resource];
    spec.size.checked_div(spec.granule).unwrap_or(0).into()
}

/// The whole granules in `bytes` of shared memory.
pub fn shared_granules(device: &Device, bytes: u32) -> u64 {
    bytes.checked_div(device.resources.shared.granule).unwrap_or(0).into()
}
