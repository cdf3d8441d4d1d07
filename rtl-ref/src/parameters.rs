//! A device as the RTL takes it: parameters for its sizes, and a register for its policies.

use std::fmt;

use anyhow::{Result, bail, ensure};
use warpsched::device::{
    BarrierMembers, Charge, Fit, FreeAt, Overtaking, QuotaScheme, Scope, Sharing, SlotChoice,
    SmChoice, SmOrder, WarpChoice,
};
use warpsched::{Cycle, Device, Resource};

/// The bits in each value that the host chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    /// A kernel id.
    pub id: u32,
    /// A block number.
    pub block: u32,
    /// A stream.
    pub stream: u32,
    /// A priority, which the RTL holds with half its range added.
    pub priority: u32,
    /// Bytes of local memory.
    pub local: u32,
    /// A quota, or the length of an epoch.
    pub quota: u32,
}

impl Widths {
    /// Enough for any launch.
    pub const FULL: Self =
        Self { id: 32, block: 32, stream: 32, priority: 32, local: 32, quota: 32 };
    /// Those of the design that is placed and routed.
    pub const FPGA: Self = Self { id: 16, block: 16, stream: 8, priority: 4, local: 16, quota: 20 };
}

/// The parameters of the RTL. It prints as `ws_config_pkg.sv`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters(Vec<(&'static str, u32)>);

impl Parameters {
    /// Those of `device`. Fails, naming the key, if it has a variant that the RTL leaves out.
    pub fn new(device: &Device, widths: Widths) -> Result<Self> {
        device.validate()?;
        refuse_model_only(device)?;
        let granules = |resource, pools: u8| {
            device.resources[resource].size / u32::from(pools) / device.unit(resource)
        };
        let sharing = match device.sharing {
            Sharing::None => 0,
            Sharing::Registers => 1,
            Sharing::Shared => 2,
        };
        let parameters = vec![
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
            ("IdBits", widths.id),
            ("BlockBits", widths.block),
            ("StreamBits", widths.stream),
            ("PriorityBits", widths.priority),
            ("LocalBits", widths.local),
            ("QuotaBits", widths.quota),
        ];
        for &(name, value) in &parameters {
            ensure!(value <= LARGEST, "the RTL's {name} would be {value}; the limit is {LARGEST}");
        }
        Ok(Self(parameters))
    }
}

/// Keeps a count of granules times 64 warps or blocks within the RTL's 32-bit arithmetic.
const LARGEST: u32 = 1 << 24;

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// The sizes and latencies of one device; docs/rtl.md explains each.")?;
        writeln!(
            f,
            "// `warpsched cosim --device D --write-rtl DIR` writes this file for any other."
        )?;
        writeln!(f, "package ws_config_pkg;")?;
        for (name, value) in &self.0 {
            writeln!(f, "  parameter int {name} = {value};")?;
        }
        writeln!(f, "endpackage")
    }
}

/// `ws_pkg::DrawStep`.
const DRAW_STEP: u16 = 40503;

/// The fields of `ws_pkg::policy_t`, in order, for a reset that `next` follows.
pub(crate) fn policy(device: &Device, next: Cycle) -> [u32; 10] {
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
        device.epoch_cycles,
        device.seed.wrapping_add(DRAW_STEP.wrapping_mul(next as u16)).into(),
    ]
}

fn refuse_model_only(device: &Device) -> Result<()> {
    let mut found = Vec::new();
    macro_rules! only {
        ($($key:ident: $allowed:pat),* $(,)?) => {$(
            if !matches!(device.$key, $allowed) {
                found.push(format!("`{}` = {}", stringify!($key), device.$key));
            }
        )*};
    }
    only! {
        placement: SmChoice::MostRoom | SmChoice::RoundRobin,
        fit: Fit::First | Fit::Any,
        overtaking: Overtaking::None,
        block_slot: SlotChoice::Lowest,
        free_at: FreeAt::Retire,
        warp_limit: 0,
        start_interval: 1..,
        barrier_members: BarrierMembers::Live,
    }
    if !device.share_sms {
        found.push("`share_sms` = false".into());
    }
    if device.disabled_sms.iter().next().is_some() {
        found.push("`disabled_sms`".into());
    }
    if device.dispatch_blocks > device.dispatch_interval {
        found.push("`dispatch_blocks` above `dispatch_interval`".into());
    }
    for resource in Resource::ALL.into_iter().filter(|&kind| device.resources[kind].size > 0) {
        let spec = &device.resources[resource];
        let (scope, ranged) = match resource {
            Resource::Registers => (Scope::Scheduler, false),
            Resource::Shared => (Scope::Sm, true),
            Resource::Barriers => (Scope::Sm, false),
            _ => {
                found.push(format!("the resource `{resource}`"));
                continue;
            }
        };
        if spec.scope != scope {
            found.push(format!("`{resource}.scope` = {}", spec.scope));
        }
        if spec.ranged != ranged {
            found.push(format!("`{resource}.ranged` = {}", spec.ranged));
        }
        if spec.per == Charge::MultiWarpBlock {
            found.push(format!("`{resource}.per` = {}", spec.per));
        }
    }
    if !found.is_empty() {
        bail!("the reference RTL leaves out {}, which only the model has", found.join(", "));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Sources;

    #[test]
    fn the_checked_in_parameters_are_the_fpga_preset() {
        let parameters = Parameters::new(&Device::fpga(), Widths::FPGA).unwrap();
        assert_eq!(include_str!("../rtl/ws_config_pkg.sv"), parameters.to_string());
        assert_eq!(Sources::reference().configured(&parameters), Sources::reference());
    }

    #[test]
    fn every_preset_has_rtl() {
        for name in Device::preset_names() {
            Parameters::new(&Device::preset(name).unwrap(), Widths::FULL).unwrap();
        }
    }

    #[test]
    fn model_only_variants_are_refused_by_name() {
        let mut device = Device { fit: Fit::Best, start_interval: 0, ..Device::fpga() };
        device.resources.scalar_registers.size = 64;
        assert_eq!(
            Parameters::new(&device, Widths::FULL).unwrap_err().to_string(),
            "the reference RTL leaves out `fit` = best, `start_interval` = 0, \
             the resource `scalar_registers`, which only the model has"
        );
    }
}
