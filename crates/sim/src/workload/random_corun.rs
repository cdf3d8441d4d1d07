//! Random settings for everything that shares an SM, all at once.

use fastrand::Rng;
use strum::VariantArray;
use warpsched::device::{FreeAt, Scope, Sharing, WarpChoice};
use warpsched::{Device, Occupancy, PerResource, Resource};

use super::{Behaviour, Corun, Goal, Kernel, SharingAids, Workload};

/// `device` with tenants, short epochs and mostly with sharing, in a way that depends only on `seed`.
/// [`Workload::random`] makes use of whatever a device has.
pub fn with_random_sharing(seed: u64, device: &Device) -> Device {
    let rng = &mut Rng::with_seed(!seed);
    let sharing =
        [Sharing::None, Sharing::Registers, Sharing::Shared][rng.u8(..5).div_ceil(2) as usize];
    let can_share = |resource: Resource| {
        device.free_at == FreeAt::Retire && device.resources[resource].scope != Scope::Device
    };
    Device {
        tenants: rng.u8(2..=4),
        quota_scheme: variant(rng),
        epoch_cycles: 8 << rng.u32(..7) | rng.u32(..8),
        sharing: if sharing.resource().is_some_and(can_share) { sharing } else { Sharing::None },
        private_percent: if rng.bool() { 10 } else { rng.u8(1..=100) },
        seed: rng.u16(..),
        warp_policy: if rng.bool() { WarpChoice::OwnerFirst } else { device.warp_policy },
        ..device.clone()
    }
}

fn variant<T: VariantArray + Copy>(rng: &mut Rng) -> T {
    T::VARIANTS[rng.u32(..T::VARIANTS.len() as u32) as usize]
}

/// Reshapes most kernels so that their blocks pair up.
pub fn add_pairs(rng: &mut Rng, device: &Device, workload: &mut Workload) {
    let Some(resource) = device.sharing.resource() else { return };
    let [renumber, early_release, throttle] = [(); 3].map(|()| rng.u32(..4) > 0);
    workload.sharing = SharingAids { renumber, early_release, throttle };
    for kernel in &mut workload.kernels {
        let Kernel { threads, registers, shared, barriers, .. } = *kernel;
        let mut request = PerResource { registers, shared, barriers, ..PerResource::splat(0) };
        // Some whole blocks fit, and leave a part of one more.
        let tenths = 10 * rng.u32(1..=3) + rng.u32(2..10);
        request[resource] = device.resources[resource].size / tenths * 10;
        if resource == Resource::Registers {
            request.registers /= device.warps_for(threads) * u32::from(device.warp_size);
        }
        let blocks = Occupancy::new(device, threads, &request).blocks();
        if blocks > 0 && rng.u32(..4) > 0 {
            (kernel.registers, kernel.shared) = (request.registers, request.shared);
            kernel.blocks = rng.u32(1..=4 * blocks * u32::from(device.sms));
        }
    }
}

/// Gives most kernels a tenant, and some a cap or a goal.
pub fn add_corun(rng: &mut Rng, device: &Device, workload: &mut Workload) {
    let tenants = u16::from(device.tenants).min(device.max_kernels).min(4) as u8;
    if tenants == 0 {
        return;
    }
    let (has_goals, lanes) =
        (rng.u32(..3) > 0, f64::from(device.warp_size) * f64::from(device.sms));
    for kernel in &mut workload.kernels {
        if rng.u32(..6) == 0 {
            continue;
        }
        kernel.tenant = Some(rng.u8(..tenants));
        kernel.cap = (rng.u32(..5) == 0).then(|| rng.u8(1..=4));
        let part = f64::from(rng.u32(2..=12)) / 10.0;
        kernel.goal = match rng.u32(..8) {
            _ if matches!(kernel.behaviour, Behaviour::Fixed { .. }) => None,
            0..4 if has_goals => Some(Goal::ThreadIpc((part * lanes / 2.0).max(1.0))),
            4 if has_goals => Some(Goal::Share(part)),
            5 => Some(Goal::MaxSlowdown(1.0 + part)),
            _ => None,
        };
    }
    workload.corun = (workload.tenants() > 0).then(|| Corun {
        partition: variant(rng),
        preempt: rng.u32(..6) > 0,
        fairness: if rng.bool() { 1.0 } else { 0.0 },
        estimator: variant(rng),
        ..Corun::default()
    });
}
