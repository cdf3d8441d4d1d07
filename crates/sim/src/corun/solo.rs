//! True slowdown: each stream is run again with the GPU to itself.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use warpsched::slowdown::{Metrics, ONE};
use warpsched::{Cycle, Launch};

use super::Comparison;
use crate::engine::Setup;
use crate::workload::{HostCopy, Kernel, Workload};
use crate::{Outcome, Report, Simulation};

/// What a kernel did, from when it was queued to its end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    cycles: u64,
    threads: u64,
    finished: bool,
}

impl Run {
    /// Those of the listed kernels of a run.
    pub fn all(setup: Setup, report: &Report) -> Vec<Self> {
        let (mut streams, mut tenants) = (HashMap::new(), HashMap::new());
        let mut latest = 0;
        let run = |(kernel, own): (&Kernel, &crate::KernelReport)| {
            let end_of = |stream| streams.get(&stream).copied();
            let is_null = kernel.stream == Launch::NULL_STREAM;
            let in_order = if is_null {
                Some(latest)
            } else {
                end_of(kernel.stream).max(end_of(Launch::NULL_STREAM))
            };
            let after = kernel.after.iter().map(|&earlier| report.kernels[earlier].end);
            let tenant = kernel.tenant.and_then(|tenant| tenants.get(&tenant).copied());
            let unblocked = after.chain(in_order).chain(tenant).fold(kernel.launch, Cycle::max);

            let extend = |end: &mut Cycle| *end = own.end.max(*end);
            extend(&mut latest);
            extend(streams.entry(kernel.stream).or_default());
            kernel.tenant.inspect(|&tenant| extend(tenants.entry(tenant).or_default()));
            Self {
                cycles: own.end.saturating_sub(unblocked + u64::from(setup.device.launch_latency)),
                threads: own.thread_instructions,
                finished: own.outcome == Outcome::Finished,
            }
        };
        setup.workload.kernels.iter().zip(&report.kernels).map(run).collect()
    }

    pub fn thread_ipc(&self) -> f64 {
        self.threads as f64 / self.cycles.max(1) as f64
    }

    /// The time that its work would take `alone`. If either run was cut short, that goes by IPC.
    fn cycles_alone(&self, alone: &Self) -> Option<f64> {
        let cycles = if self.finished && alone.finished {
            alone.cycles as f64
        } else {
            self.threads as f64 / alone.thread_ipc()
        };
        (self.cycles > 0 && cycles.is_finite()).then_some(cycles)
    }

    pub fn slowdown(&self, alone: &Self) -> Option<f64> {
        Some(self.cycles as f64 / self.cycles_alone(alone)?).filter(|slowdown| slowdown.is_finite())
    }
}

/// Each listed kernel's run when only its own stream is there, with no tenant, cap or goal.
pub fn run_each_stream(setup: Setup) -> Result<Vec<Run>> {
    let Setup { device, timing, workload, memory, .. } = setup;
    let mut runs = vec![Run::default(); workload.kernels.len()];
    for indices in by_stream(workload).values() {
        let Workload { resets, sharing, .. } = workload;
        let mut alone =
            Workload { resets: resets.clone(), sharing: sharing.clone(), ..Workload::default() };
        for (before, &index) in indices.iter().enumerate() {
            let copies = &workload.copies[workload.copies.partition_point(|c| c.before < index)..];
            let copies = copies.iter().take_while(|copy| copy.before == index);
            alone.copies.extend(copies.map(|&copy| HostCopy { before, ..copy }));
            let kernel = workload.kernels[index].clone();
            alone.kernels.push(Kernel {
                after: Vec::new(),
                tenant: None,
                cap: None,
                goal: None,
                ..kernel
            });
        }
        let report = Simulation::new(device, timing, &alone).memory(memory).run()?;
        for (&index, run) in
            indices.iter().zip(Run::all(Setup { workload: &alone, ..setup }, &report))
        {
            runs[index] = run;
        }
    }
    Ok(runs)
}

/// `None` if no kernel got anywhere.
pub fn compare(workload: &Workload, together: &[Run], alone: &[Run]) -> Option<Comparison> {
    let mut streams = by_stream(workload);
    // The NULL stream shares the GPU with nothing.
    if streams.len() > 1 {
        streams.remove(&Launch::NULL_STREAM);
    }
    let progress = streams.values().filter_map(|indices| {
        let times = indices.iter().filter_map(|&index| {
            Some((together[index].cycles_alone(&alone[index])?, together[index].cycles as f64))
        });
        let (needed, taken) = times.reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
        Some((f64::from(ONE) * needed / taken).round() as u32)
    });
    let metrics = Metrics::of(progress)?;
    let fraction = |thousandths| f64::from(thousandths) / f64::from(ONE);
    Some(Comparison {
        slowdowns: together.iter().zip(alone).map(|(run, alone)| run.slowdown(alone)).collect(),
        throughput: fraction(metrics.throughput),
        turnaround: fraction(metrics.turnaround),
        fairness: fraction(metrics.fairness),
    })
}

fn by_stream(workload: &Workload) -> BTreeMap<u32, Vec<usize>> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for (index, kernel) in workload.kernels.iter().enumerate() {
        streams.entry(kernel.stream).or_default().push(index);
    }
    streams
}
