//! What admission and co-location cost, at several sizes to show how that grows.

#![allow(missing_docs)] // Criterion's macros make undocumented items.

use std::convert::Infallible;
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use warpsched::admission::{HostAdmission, Request, Rules};
use warpsched::colocation::{
    Curve, Effort, Pair, Plan, Profiler, Prospect, Ready, Shape, Side, Subject, Version, choose,
};
use warpsched::{Cycle, Device};

/// A request and its grant, behind waiters that do not fit, and then its release.
fn admission(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("admission");
    for waiters in [10, 100, 1000, 4000] {
        let mut admission = Box::<HostAdmission>::default();
        admission
            .configure(&[1000], Rules { patience: Rules::UNBOUNDED, ..Rules::DEFAULT })
            .unwrap();
        for _ in 0..=waiters {
            let client = admission.connect(0).unwrap();
            admission.reserve(0, client, Request::bytes(600)).unwrap();
            admission.poll(0);
        }
        let client = admission.connect(0).unwrap();
        group.bench_function(format!("{waiters} waiters"), |bencher| {
            bencher.iter(|| {
                admission.reserve(0, client, Request::bytes(1)).unwrap();
                black_box(admission.poll(0).unwrap());
                admission.release(client, 0, 1).unwrap();
            })
        });
    }
}

/// Answers at once, so that only the search's own work is timed. More blocks are always better.
struct Instant;

impl Profiler for Instant {
    type Error = Infallible;

    fn alone(&mut self, _: Side, version: Version) -> Result<Cycle, Infallible> {
        Ok(1000 + 100 / u64::from(version.blocks))
    }

    fn together(&mut self, plan: Plan) -> Result<Cycle, Infallible> {
        Ok(1000 + plan.iter().map(|version| 400 / u64::from(version.blocks)).sum::<u64>())
    }
}

/// One pair on SMs that hold more and more of its blocks.
fn plan(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("plan");
    let subjects = [Shape::new(128, 64, 4096), Shape::new(128, 33, 2048)].map(Subject::new);
    for block_slots in [4, 8, 16, 32] {
        let device = Device { block_slots, ..Device::preset("a100").unwrap() };
        let pair = Pair { device: &device, subjects };
        group.bench_function(format!("options, {block_slots} block slots"), |bencher| {
            bencher.iter(|| black_box(&pair).options().count())
        });
        group.bench_function(format!("search, {block_slots} block slots"), |bencher| {
            bencher.iter(|| black_box(&pair).search(Effort::Climb, &mut Instant))
        });
    }
}

/// One tensor-core kernel's choice of a partner.
fn pick(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pick");
    let curve = Prospect::Profiled(Curve([(1000, 10400), (8800, 11500), (19000, 22300)]));
    for ready in [10, 1000] {
        let cuda: Vec<_> =
            (1..=ready).map(|task| Ready { task, alone: u64::from(task) * 7 }).collect();
        group.bench_function(format!("{ready} ready kernels"), |bencher| {
            bencher
                .iter(|| choose(&[Ready { task: 0, alone: 1000 }], &cuda, 5, |_| black_box(curve)))
        });
    }
}

criterion_group!(benches, admission, plan, pick);
criterion_main!(benches);
