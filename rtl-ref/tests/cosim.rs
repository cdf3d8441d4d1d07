//! The RTL against the model, on random workloads and random inputs, under every policy.

mod common;

use common::{POLICIES, awkward, with_policies};
use warpsched::device::Sharing;
use warpsched::{Cycle, Device, Resource};
use warpsched_rtl::{Agreement, Cosim, RandomInputs, Replay, Sources, Stimulus, Widths};
use warpsched_sim::workload::Workload;
use warpsched_sim::{Memory, Timing};

fn agree(device: &Device, widths: Widths, stimulus: &dyn Stimulus, seed: u64) -> Agreement {
    let cosim = Cosim::of(Sources::reference(), device, widths).unwrap();
    let verdict = cosim.run(stimulus).unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
    verdict.unwrap_or_else(|mismatch| panic!("seed {seed} on {device:?}\n{mismatch}"))
}

/// Runs random workloads until there have been `cycles` and every policy has had its turn.
fn workloads(name: &str, device: &Device, cycles: Cycle) {
    let (mut seed, mut compared, mut decisions) = (0, 0, 0);
    while compared < cycles || seed < POLICIES {
        let device = with_policies(device, seed);
        let (workload, timing) = (&Workload::random(seed, &device), &Timing::default());
        let replay = Replay { workload, timing, memory: Memory::Cached };
        let agreement = agree(&device, Widths::FULL, &replay, seed);
        (seed, compared) = (seed + 1, compared + agreement.cycles);
        decisions += agreement.decisions();
    }
    assert!(decisions > seed);
    println!("{name}: {seed} workloads, {compared} cycles, {decisions} decisions");
}

/// Runs random inputs for `cycles`, split evenly among the policies.
fn inputs(name: &str, device: &Device, widths: Widths, cycles: Cycle) {
    let run = |seed| {
        let stimulus = RandomInputs { seed, cycles: cycles / POLICIES };
        agree(&with_policies(device, seed), widths, &stimulus, seed)
    };
    let runs: Vec<Agreement> = (0..POLICIES).map(run).collect();
    assert!(runs.iter().any(|run| run.issues > 0 && run.releases > 0 && run.finishes > 0));
    assert!(device.tenants == 0 || runs.iter().any(|run| run.resumes > 0));
    let total = |count: fn(&Agreement) -> u64| runs.iter().map(count).sum::<u64>();
    let (cycles, decisions) = (total(|run| run.cycles), total(Agreement::decisions));
    println!("{name}: random inputs, {cycles} cycles, {decisions} decisions");
}

fn both(name: &str, device: &Device, cycles: Cycle) {
    workloads(name, device, cycles);
    inputs(name, device, Widths::FULL, cycles);
}

fn h100() -> Device {
    Device::preset("h100").unwrap()
}

fn sharing(sharing: Sharing) -> Device {
    Device { tenants: 3, sharing, ..awkward() }
}

/// One of everything, no resources, and no latency that can be done without.
fn smallest() -> Device {
    let mut device = Device {
        sms: 1,
        warp_slots: 1,
        block_slots: 1,
        schedulers: 1,
        barrier_ids: 1,
        kernel_slots: 1,
        launch_latency: 0,
        dispatch_latency: 0,
        dispatch_interval: 1,
        free_latency: 1,
        ..Device::fpga()
    };
    device.resize(Resource::Registers, 0);
    device.resize(Resource::Shared, 0);
    device
}

fn random_size(seed: u64) -> Device {
    let mut rng = fastrand::Rng::with_seed(seed);
    let warp_slots = rng.u8(1..=64);
    let dispatch_interval = rng.u16(1..12);
    let mut device = Device {
        sms: rng.u16(1..8),
        sms_per_tpc: rng.u16(1..4),
        warp_slots,
        block_slots: if rng.bool() { rng.u8(1..8) } else { rng.u8(1..=64) },
        schedulers: rng.u8(1..=warp_slots.min(8)),
        barrier_ids: rng.u8(1..=16),
        kernel_slots: if rng.bool() { rng.u16(1..8) } else { rng.u16(1..80) },
        launch_latency: rng.u32(..6),
        dispatch_latency: rng.u16(..20),
        dispatch_interval,
        dispatch_blocks: rng.u16(1..=dispatch_interval.min(3)),
        free_latency: rng.u16(1..14),
        start_interval: rng.u16(1..4),
        tenants: rng.u8(..=4),
        sharing: [Sharing::None, Sharing::Registers, Sharing::Shared][rng.usize(..3)],
        ..Device::fpga()
    };
    device.resize(Resource::Registers, rng.u32(8_000..70_000));
    device.resize(Resource::Shared, rng.u32(4_000..70_000));
    device.resize(Resource::Barriers, if rng.bool() { 0 } else { rng.u32(4..40) });
    device
}

#[test]
fn the_fpga_preset_agrees() {
    both("fpga", &Device::fpga(), 240_000);
}

#[test]
fn the_design_that_is_placed_and_routed_agrees() {
    inputs("fpga, narrow", &Device::fpga(), Widths::FPGA, 240_000);
}

#[test]
fn the_smallest_device_agrees() {
    both("smallest", &smallest(), 120_000);
}

#[test]
fn tenants_agree_in_the_deepest_pipeline() {
    both("fpga, tenants", &Device { tenants: 2, ..Device::fpga() }, 240_000);
}

#[test]
fn tenants_that_share_registers_agree() {
    both("registers", &sharing(Sharing::Registers), 240_000);
}

#[test]
fn tenants_that_share_memory_agree() {
    both("shared", &sharing(Sharing::Shared), 240_000);
}

#[test]
fn a_full_gpu_agrees() {
    both("h100", &h100(), 120_000);
}

#[test]
#[ignore = "takes minutes: make cosim-campaign"]
fn campaign() {
    both("fpga", &Device::fpga(), 5_000_000);
    both("tenants", &Device { tenants: 2, ..Device::fpga() }, 1_500_000);
    both("registers", &sharing(Sharing::Registers), 1_500_000);
    both("shared", &sharing(Sharing::Shared), 1_500_000);
    both("h100", &h100(), 500_000);
}

#[test]
#[ignore = "takes minutes: make cosim-campaign"]
fn random_sizes() {
    for seed in 0..4 {
        both(&format!("random size {seed}"), &random_size(seed), 140_000);
    }
}
