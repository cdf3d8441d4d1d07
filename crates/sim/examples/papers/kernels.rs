//! The kernels and the GPU of the QoS and slowdown experiments.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use warpsched::Device;
use warpsched::device::WarpChoice;
use warpsched_sim::corun::{Course, Epoch};
use warpsched_sim::input::Size;
use warpsched_sim::workload::{Behaviour, Corun, Kernel, Program, Workload};
use warpsched_sim::{Report, Simulation, Timing};

/// A name, threads, registers, shared bytes and a program.
pub type Synthetic = (&'static str, u32, u32, u32, &'static str);

/// The estimator and the controllers' defaults were worked out on these, and on no others.
const DEVELOPMENT: ([Synthetic; 4], [(&str, &str); 2]) = (
    [
        (
            "arithmetic",
            256,
            32,
            0,
            "r1 = load a; loop 40 { r2 = sp r1 r2; r3 = sp r1 r3; r4 = int r4 }; store b r2",
        ),
        (
            "stream",
            256,
            24,
            0,
            "loop 4 { r1 = load a; r2 = load b; r3 = int r3; r4 = sp r1 r2; store c r4 }",
        ),
        (
            "tiles",
            256,
            40,
            8192,
            "loop 3 { r1 = load a; store shared r1; barrier; loop 8 { r2 = load shared; r3 = sp r2 r3; r4 = int r4 }; barrier }; store b r3",
        ),
        (
            "chase",
            128,
            64,
            0,
            "loop 6 { r1 = load a r1 random within=64MiB block=0; loop 12 { r1 = int r1; r2 = sp r1 r2 } }",
        ),
    ],
    [
        ("adjust-weights", "backprop-sm90-v5/kernel-12-ctx_0x55dfecb31820.traceg.xz"),
        ("gemv", "pytorch-sm70-v3/kernel-102.traceg.xz"),
    ],
);

/// The figures are reported on these.
const TEST: ([Synthetic; 4], [(&str, &str); 6]) = (
    [
        (
            "stencil",
            128,
            48,
            0,
            "loop 6 { r1 = load a; r2 = load a offset=4; r3 = load a offset=128; r4 = sp r1 r2; r4 = sp r4 r3; loop 5 { r4 = sp r4 r1; r5 = int r5 }; store b r4 }",
        ),
        (
            "trigonometry",
            192,
            32,
            0,
            "r1 = load a; loop 16 { r2 = sp r1 r5; r3 = sfu r2; r4 = sfu r2; r5 = sp r3 r5; r6 = sp r4 r6 }; store b r5",
        ),
        (
            "gather",
            256,
            32,
            0,
            "r1 = load index; r2 = load table r1 scatter within=256MiB block=0; loop 10 { r3 = sp r2 r3; r4 = int r4 }; store b r3",
        ),
        (
            "double",
            128,
            80,
            4096,
            "r1 = load a width=8; store shared r1; barrier; loop 24 { r2 = load shared; r3 = dp r2 r3; r4 = dp r3 r4; r5 = int r5 }; store b r4 width=8",
        ),
    ],
    [
        ("matmul", "matmul-sm61-v4/kernel-1.traceg"),
        ("vecadd", "vecadd-sm75-v1.2/kernel-1.traceg.xz"),
        ("dot", "pytorch-sm70-v3/kernel-108.traceg.xz"),
        ("bfs", "bfs-sm80-v3/kernel-11.traceg.xz"),
        ("forward", "backprop-sm90-v5/kernel-1-ctx_0x55dfecb31820.traceg"),
        ("foreach", "pytorch-sm70-v3/kernel-104.traceg.xz"),
    ],
);

/// More blocks than any run gets through.
const ENDLESS: u32 = 1 << 30;

/// A synthetic kernel, whose name ends in a star. Kernels of one `region` share their arrays.
pub fn synthetic(
    &(name, threads, registers, shared, text): &(&str, u32, u32, u32, &str),
    region: u32,
) -> Result<Kernel> {
    let program =
        Program::parse(text, region).map_err(|error| anyhow::anyhow!("{name}: {}", error.cause))?;
    let kernel = Kernel::new(format!("{name}*"), Behaviour::Program(Arc::new(program)));
    Ok(Kernel { blocks: ENDLESS, threads, registers, shared, ..kernel })
}

/// A real kernel, with its blocks repeated.
pub fn traced(data: &Path, name: &str, file: &str) -> Result<Kernel> {
    let kernel = Workload::load(data.join("traces").join(file))?.kernels.remove(0);
    Ok(Kernel { name: name.to_owned(), blocks: ENDLESS, ..kernel })
}

/// The test kernels; or, with `PAPERS_DEVELOPMENT` set, the development ones.
pub fn kernels(data: Option<&Path>) -> Result<Vec<Kernel>> {
    let (programs, traces): (_, &[_]) = match std::env::var_os("PAPERS_DEVELOPMENT") {
        Some(_) => (DEVELOPMENT.0, &DEVELOPMENT.1),
        None => (TEST.0, &TEST.1),
    };
    let programs = programs.iter().zip(0..).map(|(kernel, region)| synthetic(kernel, region));
    let traces =
        data.iter().flat_map(|data| traces.iter().map(|(name, file)| traced(data, name, file)));
    let kernels = programs.chain(traces).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    println!(
        "Kernels (* synthetic, the others real traces with their blocks repeated): {}",
        names.join(" ")
    );
    Ok(kernels)
}

/// Four SMs of a V100, as the QoS paper's are like them, with a sixteenth of its memory system.
pub fn gpu() -> (Device, Timing) {
    let device = Device {
        sms: 4,
        tenants: 3,
        launch_latency: 0,
        warp_policy: WarpChoice::Gto,
        epoch_cycles: 4000,
        ..Device::preset("v100").expect("it is a preset")
    };
    (device, Timing { dram_channels: 2, l2_size: Size(384 << 10), ..Timing::for_capability(7, 0) })
}

/// Runs kernels side by side for `cycles`.
pub fn corun(
    device: &Device,
    corun: Corun,
    mut kernels: Vec<Kernel>,
    cycles: u64,
) -> Result<Report> {
    for (kernel, tenant) in kernels.iter_mut().zip(0..) {
        (kernel.tenant, kernel.stream) = (Some(tenant), u32::from(tenant) + 1);
    }
    // The reset comes just after the last epoch has been measured.
    let workload =
        Workload { kernels, corun: Some(corun), resets: vec![cycles + 1], ..Workload::default() };
    Simulation::new(device, &gpu().1, &workload).run()
}

/// The later half of a kernel's epochs, by which the caches are warm and the controllers have acted.
pub fn settled(course: &Course) -> &[Epoch] {
    &course.epochs[course.epochs.len() / 2..]
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), v| (sum + v, count + 1.0));
    sum / count
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    mean(values.into_iter().map(f64::ln)).exp()
}

/// Does the jobs on all cores, and returns the results in order.
pub fn in_parallel<J: Sync, R: Send>(
    jobs: &[J],
    work: impl Fn(&J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let cores = std::thread::available_parallelism()?.get();
    std::thread::scope(|scope| {
        let work = &work;
        let spawn = |chunk| scope.spawn(move || <[J]>::iter(chunk).map(work).collect::<Vec<_>>());
        let workers: Vec<_> = jobs.chunks(jobs.len().div_ceil(cores).max(1)).map(spawn).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no job panics")).collect()
    })
}
