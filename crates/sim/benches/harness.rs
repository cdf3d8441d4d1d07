//! The harness as a library, in CPU time. `DATA` may name a folder of traces and Accel-Sim configs.

#![allow(missing_docs)] // Criterion's macros make undocumented items.

use std::path::PathBuf;
use std::time::Duration;

use cpu_time::ProcessTime;
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use warpsched::Device;
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Memory, Report, Simulation};

/// Times `run`, and divides by the `elements` of its report.
fn bench(
    criterion: &mut Criterion,
    (group, name): (&str, &str),
    elements: fn(&Report) -> u64,
    run: impl Fn() -> Report,
) {
    let mut group = criterion.benchmark_group(group);
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(500));
    group.throughput(Throughput::Elements(elements(&run())));
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|runs| {
            let start = ProcessTime::now();
            (0..runs).for_each(|_| drop(run()));
            start.elapsed()
        });
    });
}

fn instructions(report: &Report) -> u64 {
    report.warp_instructions
}

/// Runs a built-in workload on an H100 with `sms` SMs.
fn on_h100(name: &str, sms: u16, memory: Memory) -> impl Fn() -> Report {
    let Machine { device, timing, .. } = Machine::load("h100").unwrap();
    let (device, workload) = (Device { sms, ..device }, Workload::builtin(name).unwrap());
    move || Simulation::new(&device, &timing, &workload).memory(memory).run().unwrap()
}

fn simulate(criterion: &mut Criterion) {
    for name in ["compute", "bandwidth", "cache", "barriers", "tensor"] {
        bench(criterion, ("simulate", name), instructions, on_h100(name, 132, Memory::Cached));
    }
}

fn scale(criterion: &mut Criterion) {
    for name in ["compute", "bandwidth"] {
        for memory in [Memory::Ideal, Memory::Cached] {
            for sms in [8, 132] {
                let (group, case) = (format!("{sms} SMs"), format!("{name}/{memory}"));
                bench(criterion, (&group, &case), instructions, on_h100(name, sms, memory));
            }
        }
    }
}

fn dispatch(criterion: &mut Criterion) {
    let run = |name| on_h100(name, 132, Memory::Cached);
    let kernels = |report: &Report| report.kernels.len() as u64;
    bench(criterion, ("dispatch", "tiny-kernels"), kernels, run("tiny-kernels"));
    let blocks = |report: &Report| report.kernels[0].blocks.into();
    bench(criterion, ("dispatch", "million-blocks"), blocks, run("million-blocks"));
}

/// From files to the report: the config, decompression and parsing are all timed.
fn replay(criterion: &mut Criterion) {
    let Some(data) = std::env::var_os("DATA").filter(|data| !data.is_empty()) else { return };
    let data = PathBuf::from(data);
    for (set, config) in [
        ("backprop-sm90-v5", "A100"),
        ("bfs-sm80-v3", "A100"),
        ("pytorch-sm70-v3", "QV100"),
        ("vecadd-sm61-v3-raw", "TITANX"),
        ("vecadd-sm75-v1.2", "RTX2060"),
    ] {
        bench(criterion, ("replay", set), instructions, || {
            let config = data.join("accelsim/configs").join(config);
            let (device, timing) = warpsched_sim::accelsim::read_config(&config).unwrap();
            let workload = Workload::load(data.join("traces").join(set)).unwrap();
            Simulation::new(&device, &timing, &workload).run().unwrap()
        });
    }
}

criterion_group!(benches, simulate, scale, dispatch, replay);
criterion_main!(benches);
