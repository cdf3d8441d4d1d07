//! Resource sharing, after Jatala et al.: the IPC that extra, paired blocks add.

use std::path::Path;

use anyhow::Result;
use warpsched::device::{Scope, Sharing, WarpChoice};
use warpsched::{Device, Footprint, KernelId, Launch, Resource};
use warpsched_sim::input::Size;
use warpsched_sim::workload::{Kernel, Workload};
use warpsched_sim::{Simulation, Timing};

use crate::kernels::{geometric_mean, in_parallel, synthetic, traced};

const CYCLES: u64 = 80_000;

/// The paper's kernels: a name, threads, registers or shared bytes, and its gain in percent.
type Published = (&'static str, u32, u32, f64);

const BY_REGISTERS: [Published; 8] = [
    ("backprop", 256, 24, 5.82),
    ("b+tree", 508, 24, 11.98),
    ("hotspot", 256, 36, 21.76),
    ("LIB", 192, 36, 0.84),
    ("MUM", 256, 28, 24.14),
    ("mri-q", 256, 24, -0.72),
    ("sgemm", 128, 48, 4.06),
    ("stencil", 512, 28, 23.45),
];
const BY_SHARED: [Published; 7] = [
    ("CONV1", 64, 2560, 4.33),
    ("CONV2", 128, 5184, 15.85),
    ("lavaMD", 128, 7200, 29.96),
    ("NW1", 16, 2180, 5.62),
    ("NW2", 16, 2180, 9.03),
    ("SRAD1", 256, 6144, 25.73),
    ("SRAD2", 256, 5120, 0.1),
];

/// Finds an index with two registers, fetches through it, and then computes with many.
const REGISTER_PROGRAM: &str = "r20 = int; r21 = int r20; r21 = load index r21; r20 = int r21 r20
    loop 3 { r1 = load a r20; r2 = load b r20; loop 8 { r3 = sp r1 r3; r4 = sp r2 r3; r5 = int r5 } }
    store c r4";

/// Fetches a tile, works on it in shared memory, and finishes in registers.
fn shared_program(offset: u32) -> String {
    format!(
        "r1 = int; r2 = load a r1; r3 = load b r1; store shared r2 within=256
         store shared r3 offset={offset} warp=0; barrier
         loop 8 {{ r4 = load shared offset={offset} warp=0; r5 = sp r4 r5; r6 = int r6 }}
         loop 12 {{ r5 = sp r5 r2; r6 = int r6 }}; store c r5"
    )
}

pub fn run(data: Option<&Path>) -> Result<()> {
    println!("Resource sharing, after Jatala et al.");
    println!(
        "* synthetic, with the footprint of the paper's kernel; the others are real traces, their blocks repeated."
    );
    let mut by_registers = Vec::new();
    for (name, threads, registers, gain) in BY_REGISTERS {
        by_registers
            .push((synthetic(&(name, threads, registers, 0, REGISTER_PROGRAM), 0)?, Some(gain)));
    }
    let mut by_shared = Vec::new();
    for (name, threads, shared, gain) in BY_SHARED {
        // The paper says that lavaMD never touches the common part.
        let program = shared_program(if name == "lavaMD" { 256 } else { 2048 });
        by_shared.push((synthetic(&(name, threads, 16, shared, &program), 0)?, Some(gain)));
    }
    if let Some(data) = data {
        // Only bfs leaves room for a partner as it is. The others are padded to the paper's sizes.
        let bfs = traced(data, "bfs", "bfs-sm80-v3/kernel-11.traceg.xz")?;
        let gemv = traced(data, "gemv, padded", "pytorch-sm70-v3/kernel-102.traceg.xz")?;
        let dot = traced(data, "dot, padded", "pytorch-sm70-v3/kernel-108.traceg.xz")?;
        let padded =
            [Kernel { registers: 36, ..gemv.clone() }, Kernel { registers: 48, ..dot.clone() }];
        by_registers.extend([bfs].into_iter().chain(padded).map(|kernel| (kernel, None)));
        by_shared.extend([
            (Kernel { shared: 6144, ..gemv }, None),
            (Kernel { shared: 5184, ..dot }, None),
        ]);
    }
    table(Sharing::Registers, 48 << 10, &by_registers, 11.0)?;
    table(Sharing::Shared, 16 << 10, &by_shared, 12.5)
}

/// Four of the paper's 14 SMs, with the pipelines and the share of memory of a K40's.
fn gpu(shared: u32) -> (Device, Timing) {
    let mut device =
        Device { sms: 4, warp_slots: 48, block_slots: 8, schedulers: 2, ..Device::generic() };
    device.resize(Resource::Shared, shared);
    let registers = &mut device.resources.registers;
    (registers.size, registers.granule, registers.scope) = (32 << 10, 128, Scope::Sm);
    let k40 = Timing::for_capability(3, 5);
    (device, Timing { dram_channels: 4, l2_size: Size(512 << 10), dual_issue: false, ..k40 })
}

fn table(
    sharing: Sharing,
    shared: u32,
    kernels: &[(Kernel, Option<f64>)],
    published: f64,
) -> Result<()> {
    let (plain, timing) = gpu(shared);
    let paired = Device { sharing, warp_policy: WarpChoice::OwnerFirst, ..plain.clone() };
    let gains = in_parallel(kernels, |(kernel, _)| {
        let workload =
            Workload { kernels: vec![kernel.clone()], resets: vec![CYCLES], ..Workload::default() };
        let work = |device: &Device, warp_policy| -> Result<f64> {
            let device = Device { warp_policy, ..device.clone() };
            Ok(Simulation::new(&device, &timing, &workload).run()?.thread_instructions as f64)
        };
        let with_sharing = work(&paired, WarpChoice::OwnerFirst)?;
        Ok([
            with_sharing / work(&plain, WarpChoice::Lrr)?,
            with_sharing / work(&plain, WarpChoice::Gto)?,
        ])
    })?;

    let percent = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
    let row = |name: &str, blocks: &str, gains: [f64; 2], published: Option<f64>| {
        let ([lrr, gto], published) =
            (gains.map(percent), published.map(|gain| format!("{gain:+.1}%")));
        println!("{name:26}{blocks:>8}{lrr:>10}{gto:>10}{:>17}", published.unwrap_or_default());
    };
    println!(
        "\n{:26}{:>8}{:>10}{:>10}{:>17}",
        format!("sharing = {sharing}"),
        "blocks",
        "over LRR",
        "over GTO",
        "paper, over LRR"
    );
    for ((kernel, published), &gains) in kernels.iter().zip(&gains) {
        let mut launch = Launch::new(KernelId(0), 1, kernel.threads);
        (launch.request.registers, launch.request.shared) = (kernel.registers, kernel.shared);
        let footprint = Footprint::new(&paired, &launch)?;
        row(
            &kernel.name,
            &format!("{} to {}", footprint.occupancy, footprint.resident_blocks()),
            gains,
            *published,
        );
    }
    for (name, published) in
        [("geometric mean, synthetic", Some(published)), ("geometric mean, traces", None)]
    {
        let of_kind =
            || kernels.iter().zip(&gains).filter(|(k, _)| k.1.is_some() == published.is_some());
        if of_kind().next().is_some() {
            row(
                name,
                "",
                [0, 1].map(|i| geometric_mean(of_kind().map(|(_, gains)| gains[i]))),
                published,
            );
        }
    }
    Ok(())
}
