//! Devices and policies that the tests share.

use warpsched::Device;
use warpsched::device::{QuotaScheme, SlotChoice, SmChoice, SmOrder, WarpChoice};

/// Combinations of warp policy and placement.
pub const POLICIES: u64 = 14;

/// `device` with the policies that `seed` selects. Any `POLICIES` seeds in a row cover them all.
pub fn with_policies(device: &Device, seed: u64) -> Device {
    use QuotaScheme::*;
    use WarpChoice::*;
    let mut rng = fastrand::Rng::with_seed(seed);
    Device {
        warp_policy: [Lrr, Gto, Gty, Oldest, Lowest, TwoLevel, OwnerFirst][seed as usize % 7],
        placement: [SmChoice::MostRoom, SmChoice::RoundRobin][seed as usize % 2],
        sm_order: [SmOrder::Ascending, SmOrder::EvenOdd][rng.usize(..2)],
        warp_slot: [SlotChoice::Lowest, SlotChoice::Rotate][rng.usize(..2)],
        local_drain: rng.u8(..4) > 0,
        active_warps: rng.u8(1..5),
        max_kernels: if rng.bool() { rng.u16(1..4) } else { device.max_kernels },
        quota_scheme: [Naive, History, Elastic, Rollover][rng.usize(..4)],
        epoch_cycles: rng.u32(2..200),
        private_percent: [1, 10, 30, 100][rng.usize(..4)],
        seed: rng.u16(..),
        ..device.clone()
    }
}

/// Nothing is a power of two, the choice is partly pipelined, and frees take a ring buffer.
pub fn awkward() -> Device {
    let mut device = Device {
        sms: 5,
        warp_slots: 14,
        block_slots: 5,
        schedulers: 3,
        barrier_ids: 3,
        kernel_slots: 6,
        launch_latency: 3,
        dispatch_latency: 5,
        dispatch_blocks: 2,
        dispatch_interval: 9,
        free_latency: 11,
        start_interval: 2,
        ..Device::fpga()
    };
    device.resources.barriers.size = 7;
    device
}
