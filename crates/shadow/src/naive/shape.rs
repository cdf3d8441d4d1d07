//! The spec's "Footprint".

use warpsched::device::{Charge, Scope, Sharing};
use warpsched::{Device, Launch, PerResource, Resource, Rule};

use super::Floor;

/// What one block of a kernel takes. All amounts are in [units](unit).
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Its warps.
    pub warps: u64,
    /// What each of them is charged.
    pub per_warp: PerResource<u64>,
    /// What the block is charged besides.
    pub per_block: PerResource<u64>,
    /// The whole blocks that an idle SM holds.
    pub occupancy: u64,
    /// The partners that it adds to those.
    pub pairs: u64,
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
        let mut shape =
            Self { warps, per_warp: none, per_block: none, occupancy: 0, pairs: 0, carveout: 0 };
        for resource in Resource::ALL {
            let (spec, unit) = (&device.resources[resource], u64::from(unit(device, resource)));
            if spec.size == 0 {
                continue;
            }
            let (request, granule) = (u64::from(launch.request[resource]), u64::from(spec.granule));
            let need =
                |amount: u64| (amount + u64::from(spec.reserved)).next_multiple_of(granule) / unit;
            (shape.per_warp[resource], shape.per_block[resource]) = match spec.per {
                Charge::Thread => (need(request * u64::from(device.warp_size)), 0),
                Charge::Warp => (need(request), 0),
                Charge::MultiWarpBlock if warps == 1 => (0, 0),
                Charge::Block | Charge::MultiWarpBlock => (0, need(request)),
            };
            let padded = shape.total(resource, warps.next_multiple_of(4)) * unit;
            let exceeds = |amount: u64, limit: u32| limit != 0 && amount > limit.into();
            if exceeds(request, spec.max_request) || exceeds(padded, spec.max_block) {
                return Err(Rule::NeverFits);
            }
        }
        let whole = units(device, Resource::Shared);
        shape.occupancy = Floor::new(device).room(device, &shape, whole, &none);
        if shape.occupancy == 0 {
            return Err(Rule::NeverFits);
        }
        shape.pairs = Floor::idle_pairs(device, &shape);
        let full = shape.occupancy * shape.need(Resource::Shared)
            + shape.pairs * shape.private(device).need(Resource::Shared);
        let allowed = device.carveouts.iter().filter(|&&bytes| bytes >= launch.carveout);
        let sizes = allowed.map(|&bytes| shared_units(device, bytes));
        shape.carveout = sizes.filter(|&size| size >= full).min().unwrap_or(whole);
        Ok(shape)
    }

    /// What a whole block takes of a resource.
    pub fn need(&self, resource: Resource) -> u64 {
        self.total(resource, self.warps)
    }

    /// What a block takes while it is charged for `warps`.
    pub fn total(&self, resource: Resource, warps: u64) -> u64 {
        self.per_warp[resource] * warps + self.per_block[resource]
    }

    /// The shape of a partner in a slot of its own.
    pub fn private(self, device: &Device) -> Self {
        self.scaled(device, device.private_percent.into())
    }

    /// The same, with only `percent` of the resource that pairs share.
    pub fn scaled(mut self, device: &Device, percent: u64) -> Self {
        if let Some(resource) = paired_resource(device) {
            let part = |need: u64| (need * percent).div_ceil(100);
            (self.per_warp[resource], self.per_block[resource]) =
                match device.resources[resource].scope {
                    Scope::Scheduler => (part(self.per_warp[resource]), 0),
                    _ => (0, part(self.need(resource))),
                };
        }
        self
    }
}

/// The resource that pairs share.
pub fn paired_resource(device: &Device) -> Option<Resource> {
    match device.sharing {
        Sharing::None => None,
        Sharing::Registers => Some(Resource::Registers),
        Sharing::Shared => Some(Resource::Shared),
    }
}

/// What a resource is accounted in: its granule, or 1 if pairs share it.
pub fn unit(device: &Device, resource: Resource) -> u32 {
    if paired_resource(device) == Some(resource) { 1 } else { device.resources[resource].granule }
}

/// The whole units of a resource.
pub fn units(device: &Device, resource: Resource) -> u64 {
    (device.resources[resource].size / unit(device, resource)).into()
}

/// The whole units in `bytes` of shared memory.
pub fn shared_units(device: &Device, bytes: u32) -> u64 {
    (bytes / unit(device, Resource::Shared)).into()
}
