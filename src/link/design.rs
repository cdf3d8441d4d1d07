//! A device as the RTL takes it: parameters for its sizes, and a register for its policies.

use super::registers::{MAX_KERNELS, MAX_SLOTS, MAX_SMS, MAX_TENANTS};
use crate::device::{
    BarrierMembers, Charge, Fit, FreeAt, Overtaking, QuotaScheme, Scope, Sharing, SlotChoice,
    SmChoice, SmOrder, WarpChoice,
};
use crate::{Device, Resource};

/// The keys of `device` whose values the reference RTL leaves out.
pub fn model_only(device: &Device) -> impl Iterator<Item = &'static str> + use<> {
    let is = |resource, scope, ranged| {
        let spec = &device.resources[resource];
        let is_usual = spec.scope == scope && spec.ranged == ranged;
        spec.size == 0 || is_usual && spec.per != Charge::MultiWarpBlock
    };
    let keys = [
        ("placement", matches!(device.placement, SmChoice::MostRoom | SmChoice::RoundRobin)),
        ("fit", matches!(device.fit, Fit::First | Fit::Any)),
        ("overtaking", device.overtaking == Overtaking::None),
        ("block_slot", device.block_slot == SlotChoice::Lowest),
        ("free_at", device.free_at == FreeAt::Retire),
        ("warp_limit", device.warp_limit == 0),
        ("start_interval", device.start_interval > 0),
        ("barrier_members", device.barrier_members == BarrierMembers::Live),
        ("share_sms", device.share_sms),
        ("disabled_sms", device.disabled_sms.iter().next().is_none()),
        ("dispatch_blocks", device.dispatch_blocks <= device.dispatch_interval),
        ("registers", is(Resource::Registers, Scope::Scheduler, false)),
        ("shared", is(Resource::Shared, Scope::Sm, true)),
        ("barriers", is(Resource::Barriers, Scope::Sm, false)),
        ("scalar_registers", device.resources.scalar_registers.size == 0),
        ("global_shared", device.resources.global_shared.size == 0),
    ];
    keys.into_iter().filter_map(|(key, is_built)| (!is_built).then_some(key))
}

/// The keys of `device` that are larger than the FPGA top has bits for.
pub fn too_large(device: &Device) -> impl Iterator<Item = &'static str> + use<> {
    let keys = [
        ("sms", usize::from(device.sms) > MAX_SMS),
        ("warp_slots", usize::from(device.warp_slots) > MAX_SLOTS),
        ("block_slots", usize::from(device.block_slots) > MAX_SLOTS),
        ("kernel_slots", usize::from(device.kernel_slots) > MAX_KERNELS),
        ("tenants", usize::from(device.tenants) > MAX_TENANTS),
    ];
    keys.into_iter().filter_map(|(key, is_too_large)| is_too_large.then_some(key))
}

/// The sizes and latencies that the RTL of `device` is built with, by their names there.
pub fn parameters(device: &Device) -> [(&'static str, u32); 19] {
    let granules = |resource, pools: u8| {
        let size = device.resources[resource].size / u32::from(pools.max(1));
        size / device.unit(resource).max(1)
    };
    let sharing = match device.sharing {
        Sharing::None => 0,
        Sharing::Registers => 1,
        Sharing::Shared => 2,
    };
    [
        ("Sms", device.sms.into()),
        ("SmsPerTpc", device.sms_per_tpc.into()),
        ("WarpSlots", device.warp_slots.into()),
        ("BlockSlots", device.block_slots.into()),
        ("Schedulers", device.schedulers.into()),
        ("BarrierIds", device.barrier_ids.into()),
        ("KernelSlots", device.kernel_slots.into()),
        ("PoolGranules", granules(Resource::Registers, device.schedulers)),
        ("SharedGranules", granules(Resource::Shared, 1)),
        ("BarrierGranules", granules(Resource::Barriers, 1)),
        ("LaunchLatency", device.launch_latency),
        ("DispatchLatency", device.dispatch_latency.into()),
        ("DispatchBlocks", device.dispatch_blocks.into()),
        ("DispatchInterval", device.dispatch_interval.into()),
        ("FreeLatency", device.free_latency.into()),
        ("StartInterval", device.start_interval.into()),
        ("WarpSize", device.warp_size.into()),
        ("Tenants", device.tenants.into()),
        ("Sharing", sharing),
    ]
}

/// The policies of `device`: the fields of the `Policy` register, from bit 0 up.
pub fn policy(device: &Device) -> [u32; 8] {
    let order = match device.warp_policy {
        WarpChoice::Lrr => 0,
        WarpChoice::Gto => 1,
        WarpChoice::Gty => 2,
        WarpChoice::Oldest => 3,
        WarpChoice::Lowest | WarpChoice::Any => 4,
        WarpChoice::TwoLevel => 5,
        WarpChoice::OwnerFirst => 6,
    };
    let quota_scheme = match device.quota_scheme {
        QuotaScheme::Naive | QuotaScheme::History => 0,
        QuotaScheme::Elastic => 1,
        QuotaScheme::Rollover => 2,
    };
    [
        (device.placement == SmChoice::RoundRobin).into(),
        (device.sm_order == SmOrder::EvenOdd).into(),
        device.local_drain.into(),
        device.max_kernels.min(device.kernel_slots).into(),
        order,
        (device.warp_slot == SlotChoice::Rotate).into(),
        device.active_warps.min(device.warp_slots).into(),
        quota_scheme,
    ]
}
