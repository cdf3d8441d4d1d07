//! A kernel as the host submits it, and as the dispatcher sees it.

use crate::capacity::Row;
use crate::device::Scope;
use crate::{Detail, Device, KernelId, Occupancy, PerResource, Resource, Rule, Violation};

/// A kernel as the host submits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Its id.
    pub kernel: KernelId,
    /// The blocks in its grid.
    pub blocks: u32,
    /// The threads in each block.
    pub threads: u32,
    /// What it asks of each resource: per thread, warp or block, as that resource is charged.
    pub request: PerResource<u32>,
    /// Bytes of local memory per thread.
    pub local: u32,
    /// Kernels of one stream run in turn. `None` is ordered against no stream at all.
    pub stream: Option<u32>,
    /// Lower wins.
    pub priority: i32,
    /// Earlier launches that have to finish first.
    pub after: [Option<KernelId>; Self::MAX_AFTER],
}

impl Launch {
    /// The stream that waits for all earlier launches, and holds back all later ones.
    pub const NULL_STREAM: u32 = 0;
    /// The most kernels that one launch can name as dependencies.
    pub const MAX_AFTER: usize = 4;

    /// A launch in the NULL stream that asks for nothing but its warps.
    pub const fn new(kernel: KernelId, blocks: u32, threads: u32) -> Self {
        Self {
            kernel,
            blocks,
            threads,
            request: PerResource::splat(0),
            local: 0,
            stream: Some(Self::NULL_STREAM),
            priority: 0,
            after: [None; Self::MAX_AFTER],
        }
    }
}

/// What one block of a kernel takes from an SM. Hardware is handed this, not the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Warps in a block.
    pub warps: u8,
    /// Blocks that an idle SM can hold.
    pub occupancy: u8,
    /// Granules of each resource: per warp where it comes in pools, else for the whole block.
    pub need: PerResource<u32>,
    /// The granules of shared memory that an SM has to offer.
    pub carveout: u32,
}

impl Row for Footprint {
    const EMPTY: Self = Self { warps: 0, occupancy: 0, need: PerResource::splat(0), carveout: 0 };
}

impl Footprint {
    /// Reduces a launch, or says why the device can never run it.
    pub fn new(device: &Device, launch: &Launch) -> Result<Self, Violation> {
        Rule::EmptyLaunch.require(launch.blocks > 0 && launch.threads > 0)?;
        let occupancy = Occupancy::new(device, launch.threads, &launch.request);
        if let Some(misfit) = occupancy.misfit() {
            return Err(Rule::NeverFits.with(Detail::Short(misfit)));
        }
        // The block fits, so none of these conversions cuts anything off.
        let (warps, blocks) = (device.warps_for(launch.threads), occupancy.blocks());
        let need = PerResource::from_fn(|resource| {
            let spec = &device.resources[resource];
            let request = launch.request[resource];
            match spec.scope {
                Scope::Scheduler => spec.need(request, device.warp_size, warps) as u32,
                _ => spec.block_need(request, device.warp_size, warps) as u32,
            }
        });
        let shared = &device.resources[Resource::Shared];
        let full = u64::from(need.shared.saturating_mul(blocks)) * u64::from(shared.granule);
        let carveout = shared.granules(device.carveout_for(full));
        Ok(Self { warps: warps as u8, occupancy: blocks as u8, need, carveout })
    }
}
