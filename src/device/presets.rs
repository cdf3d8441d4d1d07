//! Ready-made devices. `docs/devices.md` says which figures are measured and which are assumed.

use super::{Charge, QuotaScheme, Resource, ResourceSpec, Scope, SlotChoice, SmOrder, WarpChoice};
use crate::{Device, PerResource};

const KIB: u32 = 1024;

/// One compute capability: its name and number, the SMs of a typical part, then per SM its warp
/// slots, block slots, barrier slots (0 where they set no limit) and carve-outs in KiB.
type Architecture = (&'static str, u16, u16, u8, u8, u8, &'static [u8]);

const UP_TO_96: &[u8] = &[0, 8, 16, 32, 64, 96];
const UP_TO_100: &[u8] = &[0, 8, 16, 32, 64, 100];
const UP_TO_164: &[u8] = &[0, 8, 16, 32, 64, 100, 132, 164];
const UP_TO_228: &[u8] = &[0, 8, 16, 32, 64, 100, 132, 164, 196, 228];

const ARCHITECTURES: [Architecture; 22] = [
    ("sm_35", 35, 15, 64, 16, 0, &[16, 32, 48]),
    ("sm_37", 37, 13, 64, 16, 0, &[80, 96, 112]),
    ("sm_50", 50, 5, 64, 32, 0, &[64]),
    ("sm_52", 52, 24, 64, 32, 0, &[96]),
    ("sm_53", 53, 2, 64, 32, 0, &[64]),
    ("sm_60", 60, 56, 64, 32, 0, &[64]),
    ("sm_61", 61, 28, 64, 32, 0, &[96]),
    ("sm_62", 62, 2, 64, 32, 0, &[64]),
    ("sm_70", 70, 80, 64, 32, 0, UP_TO_96),
    ("sm_72", 72, 8, 64, 32, 0, UP_TO_96),
    ("sm_75", 75, 68, 32, 16, 0, &[32, 64]),
    ("sm_80", 80, 108, 64, 32, 0, UP_TO_164),
    ("sm_86", 86, 82, 48, 16, 0, UP_TO_100),
    ("sm_87", 87, 16, 48, 16, 0, UP_TO_164),
    ("sm_89", 89, 128, 48, 24, 0, UP_TO_100),
    ("sm_90", 90, 132, 64, 32, 64, UP_TO_228),
    ("sm_100", 100, 148, 64, 32, 64, UP_TO_228),
    ("sm_101", 101, 20, 48, 24, 24, UP_TO_228),
    ("sm_103", 103, 160, 64, 32, 64, UP_TO_228),
    // CUDA 13 renamed sm_101.
    ("sm_110", 110, 20, 48, 24, 24, UP_TO_228),
    ("sm_120", 120, 170, 48, 24, 24, UP_TO_100),
    ("sm_121", 121, 48, 48, 24, 24, UP_TO_100),
];

/// Products that are the typical part of their compute capability.
const PRODUCTS: [(&str, &str); 4] =
    [("v100", "sm_70"), ("rtx2080ti", "sm_75"), ("a100", "sm_80"), ("h100", "sm_90")];

impl Device {
    /// The names that [`Device::preset`] knows.
    pub fn preset_names() -> impl Iterator<Item = &'static str> {
        let products = PRODUCTS.iter().map(|product| product.0);
        products
            .chain(["fpga", "fpga-tiny", "generic"])
            .chain(ARCHITECTURES.iter().map(|row| row.0))
    }

    /// The preset of that name, in any letter case.
    pub fn preset(name: &str) -> Option<Self> {
        let product = PRODUCTS.iter().find(|product| name.eq_ignore_ascii_case(product.0));
        let name = product.map_or(name, |product| product.1);
        let is = |preset| name.eq_ignore_ascii_case(preset);
        match ARCHITECTURES.iter().find(|row| is(row.0)) {
            Some(architecture) => Some(nvidia(architecture)),
            None if is("fpga") => Some(Self::fpga()),
            None if is("fpga-tiny") => Some(fpga_tiny()),
            None if is("generic") => Some(Self::generic()),
            None => None,
        }
    }

    /// The `generic` preset, which a device file without a `base` starts from: one SM with no
    /// rounding, carve-outs or launch latency.
    pub fn generic() -> Self {
        let mut device = Self {
            sms: 1,
            sms_per_tpc: 1,
            warp_slots: 64,
            block_slots: 32,
            schedulers: 1,
            max_threads: u16::MAX.into(),
            kernel_slots: 192,
            max_kernels: 192,
            local_drain: false,
            sm_order: SmOrder::Ascending,
            dispatch_latency: 1,
            free_latency: 1,
            dispatch_interval: 1,
            warp_policy: WarpChoice::Gto,
            warp_slot: SlotChoice::Lowest,
            barrier_ids: 16,
            ..family()
        };
        for spec in [&mut device.resources.registers, &mut device.resources.shared] {
            (spec.size, spec.granule) = (64 * KIB, 1);
        }
        device
    }

    /// The `fpga` preset: 4 SMs of 16 warps, with latencies that leave time to close timing.
    pub fn fpga() -> Self {
        let mut device = Self {
            sms: 4,
            warp_slots: 16,
            block_slots: 4,
            schedulers: 2,
            max_threads: 512,
            kernel_slots: 8,
            max_kernels: 8,
            launch_latency: 4,
            dispatch_latency: 7,
            free_latency: 2,
            dispatch_interval: 8,
            warp_policy: WarpChoice::Gto,
            barrier_ids: 2,
            carveouts: [8 * KIB, 16 * KIB].into(),
            ..family()
        };
        device.resources.registers.size = 16 * KIB;
        device.resources.shared.size = 16 * KIB;
        device
    }
}

/// What all presets have in common: NVIDIA's rules, without any sizes.
fn family() -> Device {
    let plain = ResourceSpec::default();
    let per_warp = ResourceSpec { per: Charge::Warp, ..plain };
    Device {
        sms_per_tpc: 2,
        warp_size: 32,
        resources: PerResource {
            registers: ResourceSpec {
                granule: 256,
                scope: Scope::Scheduler,
                per: Charge::Thread,
                ..plain
            },
            shared: ResourceSpec { granule: 256, ranged: true, ..plain },
            barriers: plain,
            scalar_registers: per_warp,
            global_shared: ResourceSpec { scope: Scope::Device, ..plain },
        },
        share_sms: true,
        local_drain: true,
        sm_order: SmOrder::EvenOdd,
        dispatch_blocks: 1,
        active_warps: 4,
        warp_slot: SlotChoice::Rotate,
        start_interval: 1,
        quota_scheme: QuotaScheme::Rollover,
        epoch_cycles: 10_000,
        private_percent: 10,
        ..Device::EMPTY
    }
}

fn fpga_tiny() -> Device {
    let mut device = Device {
        sms: 2,
        warp_slots: 8,
        block_slots: 2,
        schedulers: 1,
        max_threads: 256,
        kernel_slots: 4,
        max_kernels: 4,
        ..Device::fpga()
    };
    device.resize(Resource::Registers, 8 * KIB);
    device
}

fn nvidia(&(_, cc, sms, warp_slots, block_slots, barriers, carveouts): &Architecture) -> Device {
    let mut device = Device {
        compute_capability: cc,
        sms,
        sms_per_tpc: if cc >= 70 || cc == 60 { 2 } else { 1 },
        warp_slots,
        block_slots,
        schedulers: if cc == 60 { 2 } else { 4 },
        max_threads: 1024,
        kernel_slots: 192,
        max_kernels: match cc {
            53 | 62 | 72 => 16,
            35..=52 | 61 => 32,
            _ => 128,
        },
        sm_order: if cc >= 70 { SmOrder::EvenOdd } else { SmOrder::Ascending },
        launch_latency: 2340,
        dispatch_latency: 2,
        free_latency: 2,
        dispatch_interval: 1,
        warp_policy: WarpChoice::Gty,
        barrier_ids: 16,
        ..family()
    };
    if cc >= 90 {
        // An H100 takes 2,350 cycles for an empty kernel and 1.15 for each further block. Where only
        // two or three blocks fit an SM, it is slower, by as much as 500 idle cycles a slot explain.
        (device.launch_latency, device.free_latency) = (1840, 500);
        (device.dispatch_interval, device.dispatch_blocks) = (23, 20);
    }
    for &kib in carveouts {
        // The longest list is shorter than the vector.
        let _ = device.carveouts.push(u32::from(kib) * KIB);
    }
    let PerResource { registers, shared, barriers: barrier_slots, .. } = &mut device.resources;
    registers.size = if cc == 37 { 128 * KIB } else { 64 * KIB };
    registers.max_block = if matches!(cc, 53 | 62) { 32 * KIB } else { 64 * KIB };
    registers.max_request = if cc >= 70 { 256 } else { 255 };
    shared.size = device.carveouts.last().copied().unwrap_or(0);
    if cc >= 80 {
        (shared.granule, shared.reserved) = (128, KIB);
    } else if cc < 70 {
        shared.max_request = 48 * KIB;
    }
    barrier_slots.size = barriers.into();
    device
}
