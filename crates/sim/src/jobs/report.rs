//! What became of the jobs.

use std::fmt;

use serde::Serialize;
use warpsched::Cycle;
use warpsched::colocation::Plan;

use super::pairs::Choice;
use crate::Report;
use crate::kernel_name::short_name;
use crate::workload::{Job, Jobs};

/// The jobs' part of a report.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JobsReport {
    /// Every job, as the scenario lists them.
    pub jobs: Vec<JobReport>,
    /// The most bytes that were reserved at once.
    pub peak_memory: u64,
    /// The pairs that were launched together.
    pub pairs: Vec<PairReport>,
}

/// How a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobOutcome {
    /// All its phases ran.
    Finished,
    /// It wants more memory than the device has.
    Refused,
    /// It gave up waiting for memory.
    TimedOut,
    /// Its process died, and its memory was reclaimed.
    Died,
    /// A reset of the device ended its kernel, and with that the job.
    Reset,
}

/// One job's part in a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JobReport {
    /// Its name.
    pub name: String,
    /// How it ended.
    pub outcome: JobOutcome,
    /// The cycle in which it asked for memory.
    pub arrival: Cycle,
    /// The cycle in which it was admitted, if it was.
    pub start: Option<Cycle>,
    /// The cycle in which it ended.
    pub end: Cycle,
    /// The bytes that it held from `start` to `end`.
    pub memory: u64,
    /// Its launches, as indices into the report's kernels.
    pub kernels: Vec<usize>,
}

/// One co-run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PairReport {
    /// The tensor-core kernel and the other, as indices into the report's kernels.
    pub kernels: [usize; 2],
    /// How each was reshaped.
    pub plan: Plan,
    /// Their predicted time in turn, if they were profiled.
    pub predicted_in_turn: Option<Cycle>,
    /// Their predicted time together.
    pub predicted: Option<Cycle>,
    /// Their time together, from the first block to the last finish.
    pub cycles: Cycle,
}

impl PairReport {
    pub(super) fn new(kernels: [usize; 2], choice: &Choice) -> Self {
        let [predicted_in_turn, predicted] = [0, 1].map(|index| Some(choice.predicted?[index]));
        Self { kernels, plan: choice.plan, predicted_in_turn, predicted, cycles: 0 }
    }
}

impl JobsReport {
    pub(super) fn new(jobs: &Jobs) -> Self {
        let waiting = |job: &Job| JobReport {
            name: job.name.clone(),
            outcome: JobOutcome::Finished,
            arrival: job.arrival,
            start: None,
            end: job.arrival,
            memory: 0,
            kernels: Vec::new(),
        };
        Self { jobs: jobs.list.iter().map(waiting).collect(), peak_memory: 0, pairs: Vec::new() }
    }

    /// Completes the report of a run, which lasts until its last job has ended.
    pub(crate) fn add_to(mut self, report: &mut Report) {
        for pair in &mut self.pairs {
            let [a, b] = pair.kernels.map(|index| &report.kernels[index]);
            pair.cycles = a.end.max(b.end) - a.start.min(b.start);
        }
        report.cycles = self.jobs.iter().map(|job| job.end).fold(report.cycles, Cycle::max);
        report.host = Some(self);
    }
}

impl fmt::Display for JobsReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.jobs.iter().map(|job| short_name(&job.name)).collect();
        let width = names.iter().map(|name| name.chars().count()).fold(3, usize::max);
        let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        writeln!(
            f,
            "{:width$} {:>10} {:>10} {:>10} {:>10} {:>8}",
            "job", "arrival", "waited", "end", "MiB", "kernels"
        )?;
        for (job, name) in self.jobs.iter().zip(names) {
            let JobReport { arrival, end, .. } = job;
            let (waited, held, kernels) =
                (job.start.unwrap_or(*end) - arrival, mib(job.memory), job.kernels.len());
            let note = match job.outcome {
                JobOutcome::Finished => "",
                JobOutcome::Refused => "  refused: it can never fit",
                JobOutcome::TimedOut => "  timed out",
                JobOutcome::Died => "  died",
                JobOutcome::Reset => "  ended by a reset",
            };
            writeln!(
                f,
                "{name:width$} {arrival:>10} {waited:>10} {end:>10} {held:>10.1} {kernels:>8}{note}"
            )?;
        }
        writeln!(f, "at most {:.1} MiB were reserved at once", mib(self.peak_memory))?;
        for PairReport { kernels: [a, b], plan, predicted_in_turn, predicted, cycles } in
            &self.pairs
        {
            let [first, second] = plan.map(|version| version.blocks);
            write!(
                f,
                "kernels {a} and {b} shared SMs, {first} + {second} blocks, for {cycles} cycles"
            )?;
            match predicted.zip(*predicted_in_turn) {
                Some((together, in_turn)) => {
                    writeln!(f, " (predicted: {together}, or {in_turn} in turn)")?
                }
                None => writeln!(f)?,
            }
        }
        Ok(())
    }
}
