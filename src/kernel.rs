//! A kernel as the host submits it, and as the dispatcher sees it.

use crate::capacity::Row;
use crate::device::Scope;
use crate::{
    Detail, Device, KernelId, Limit, Occupancy, PerResource, Resource, Rule, TenantId, Violation,
    pools,
};

/// A kernel as the host submits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
    /// Whose caps and quotas apply. Kernels of one tenant run in turn.
    pub tenant: Option<TenantId>,
    /// The least carve-out to run with, in bytes, so that a co-run can agree on one.
    pub carveout: u32,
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
            tenant: None,
            carveout: 0,
        }
    }
}

/// What one block of a kernel takes from an SM. Hardware is handed this, not the launch.
///
/// Amounts are in each resource's [unit](Device::unit).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Footprint {
    /// Warps in a block.
    pub warps: u8,
    /// Whole blocks that an idle SM can hold.
    pub occupancy: u8,
    /// The partners that it can add to those.
    pub pairs: u8,
    /// Of each resource: per warp where it comes in pools, else for the whole block.
    pub need: PerResource<u32>,
    /// What a partner needs of the resource that pairs share, in place of `need`.
    pub private: u32,
    /// The shared memory that an SM has to offer.
    pub carveout: u32,
}

impl Row for Footprint {
    const EMPTY: Self = Self {
        warps: 0,
        occupancy: 0,
        pairs: 0,
        need: PerResource::splat(0),
        private: 0,
        carveout: 0,
    };
}

impl Footprint {
    /// Reduces a launch, or says why the device can never run it.
    pub fn new(device: &Device, launch: &Launch) -> Result<Self, Violation> {
        Self::with_split(device, launch, device.sharing.resource())
    }

    /// `split` is the resource that pairs share. Where it is a constant `None`, their code goes.
    #[inline]
    pub(crate) fn with_split(
        device: &Device,
        launch: &Launch,
        split: Option<Resource>,
    ) -> Result<Self, Violation> {
        Rule::EmptyLaunch.require(launch.blocks > 0 && launch.threads > 0)?;
        Rule::UnknownTenant.require(launch.tenant.is_none_or(|id| id.0 < device.tenants))?;
        let occupancy = Occupancy::new(device, launch.threads, &launch.request);
        if let Some(misfit) = occupancy.misfit() {
            return Err(Rule::NeverFits.with(Detail::Short(misfit)));
        }
        // The block fits, so none of these conversions cuts anything off.
        let warps = device.warps_for(launch.threads);
        let need = PerResource::from_fn(|resource| {
            let (spec, request) = (&device.resources[resource], launch.request[resource]);
            let granules = match spec.scope {
                Scope::Scheduler => spec.need(request, device.warp_size, warps),
                _ => spec.block_need(request, device.warp_size, warps),
            };
            granules as u32 * (spec.granule / device.unit(resource))
        });
        let mut footprint =
            Self { warps: warps as u8, occupancy: occupancy.blocks() as u8, need, ..Self::EMPTY };
        let mut shared = u64::from(need.shared) * u64::from(footprint.occupancy);
        if let Some(resource) = split {
            let percent = u64::from(device.private_percent);
            footprint.private = (u64::from(need[resource]) * percent).div_ceil(100) as u32;
            footprint.pairs = footprint.idle_pairs(device, &occupancy, resource).unwrap_or(0);
            let partner = footprint.with_need(resource, footprint.private);
            shared += u64::from(partner.need.shared) * u64::from(footprint.pairs);
        }
        let unit = device.unit(Resource::Shared);
        let bytes = shared.saturating_mul(unit.into()).max(launch.carveout.into());
        Ok(Self { carveout: device.carveout_for(bytes) / unit, ..footprint })
    }

    /// The blocks that an idle SM holds, partners included.
    pub fn resident_blocks(&self) -> u8 {
        self.occupancy.saturating_add(self.pairs)
    }

    /// What a whole block takes of a resource, in registers, bytes or slots.
    pub fn amount(&self, device: &Device, resource: Resource) -> u32 {
        let is_pooled = device.resources[resource].scope == Scope::Scheduler;
        let charges = if is_pooled { self.warps.into() } else { 1 };
        self.need[resource].saturating_mul(charges).saturating_mul(device.unit(resource))
    }

    /// This footprint with another need of one resource.
    #[inline]
    pub(crate) fn with_need(mut self, resource: Resource, need: u32) -> Self {
        self.need[resource] = need;
        self
    }

    /// The partners that fit in what whole blocks leave of `resource`, and under the other limits.
    fn idle_pairs(&self, device: &Device, occupancy: &Occupancy, resource: Resource) -> Option<u8> {
        let (spec, whole) = (&device.resources[resource], self.occupancy);
        let (count, charges) =
            if spec.scope == Scope::Scheduler { (device.schedulers, self.warps) } else { (1, 1) };
        let (capacity, charged) = (spec.size.checked_div(count.into())?, whole * charges);
        let free = pools::shares(0, count, charged).map(|n| capacity - n * self.need[resource]);
        let next = charged.checked_rem(count)?;
        let fit = pools::room(free, next, count, self.private.try_into().ok()?)?;
        let others = occupancy.limits().filter(|(limit, _)| *limit != Limit::Resource(resource));
        let spare = others.map(|(_, blocks)| blocks - u32::from(whole)).min()?;
        Some(fit.checked_div(charges.into())?.min(spare).min(whole.into()) as u8)
    }
}
