//! What a co-run did to each kernel.

use std::fmt;

use serde::Serialize;
use warpsched::Cycle;
use warpsched::qos::Progress;
use warpsched::slowdown::{Estimate, ONE, Piece, Sample};

use super::solo::Run;
use crate::Report;
use crate::kernel_name::short_name;
use crate::workload::{Goal, Kernel};

/// A run against runs of each of its streams alone. The last three figures count each stream once.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// By kernel, its time from being queued to its end over that time alone, if it got anywhere.
    pub slowdowns: Vec<Option<f64>>,
    /// System throughput (STP): the sum of 1 / slowdown.
    pub throughput: f64,
    /// Average normalised turnaround time (ANTT): the mean slowdown.
    pub turnaround: f64,
    /// The least slowdown over the greatest.
    pub fairness: f64,
}

/// How a kernel with a tenant fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Course {
    /// Its index among the report's kernels.
    pub kernel: usize,
    /// Its tenant.
    pub tenant: u8,
    /// Its goal, as stated.
    pub goal: Option<Goal>,
    /// That goal in thread instructions per cycle, unless it bounds the slowdown.
    pub goal_thread_ipc: Option<f64>,
    /// What came of the goal.
    pub verdict: Option<Verdict>,
    /// Its thread instructions per cycle, from being queued to its end.
    pub thread_ipc: f64,
    /// The same when alone, if it was run alone.
    pub solo_thread_ipc: Option<f64>,
    /// Its slowdown over the epochs below, from counters alone.
    pub estimated_slowdown: Option<f64>,
    /// Every epoch that ended while it ran.
    pub epochs: Vec<Epoch>,
}

/// What came of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It was met.
    #[strum(to_string = "met")]
    Met,
    /// It was missed.
    #[strum(to_string = "MISSED")]
    Missed,
    /// It was missed, and the kernel misses it alone too.
    #[strum(to_string = "CANNOT BE MET, even alone")]
    Infeasible,
}

/// One kernel in one epoch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Epoch {
    /// Its last cycle.
    pub end: Cycle,
    /// Its length.
    pub cycles: u32,
    /// The kernel's thread instructions per cycle.
    pub thread_ipc: f64,
    /// Its blocks on all SMs at the end.
    pub blocks: u32,
    /// The estimate of its IPC over its IPC alone, if it issued anything.
    pub estimated_progress: Option<f64>,
    /// The ceiling that gave that estimate.
    pub piece: Option<Piece>,
    /// What the estimate was made from.
    #[serde(skip)]
    pub sample: Option<Sample>,
}

impl Epoch {
    pub(super) fn new(
        progress: &Progress,
        sample: Option<Sample>,
        estimate: Option<Estimate>,
    ) -> Self {
        let fraction = |thousandths| f64::from(thousandths) / f64::from(ONE);
        Self {
            end: progress.measured,
            cycles: progress.cycles,
            thread_ipc: fraction(progress.last.0),
            blocks: progress.blocks,
            estimated_progress: estimate.map(|estimate| fraction(estimate.progress)),
            piece: estimate.map(|estimate| estimate.piece),
            sample,
        }
    }
}

impl Course {
    pub(super) fn new(index: usize, kernel: &Kernel, goal_thread_ipc: Option<f64>) -> Self {
        Self {
            kernel: index,
            tenant: kernel.tenant.unwrap_or(0),
            goal: kernel.goal,
            goal_thread_ipc,
            verdict: None,
            thread_ipc: 0.0,
            solo_thread_ipc: None,
            estimated_slowdown: None,
            epochs: Vec::new(),
        }
    }

    pub(super) fn judge(&mut self, run: &Run, alone: Option<&Run>) {
        (self.thread_ipc, self.solo_thread_ipc) = (run.thread_ipc(), alone.map(Run::thread_ipc));
        let total = |rate: fn(&Epoch) -> f64| -> f64 {
            self.epochs.iter().map(|epoch| rate(epoch) * f64::from(epoch.cycles)).sum()
        };
        let slowdown = total(|_| 1.0) / total(|epoch| epoch.estimated_progress.unwrap_or(0.0));
        self.estimated_slowdown = slowdown.is_finite().then_some(slowdown);
        self.verdict = self.goal.map(|goal| match (goal, self.goal_thread_ipc) {
            (Goal::MaxSlowdown(bound), _) => match alone.and_then(|alone| run.slowdown(alone)) {
                Some(slowdown) if slowdown <= bound => Verdict::Met,
                _ => Verdict::Missed,
            },
            (_, Some(ipc)) if self.thread_ipc >= ipc && self.thread_ipc > 0.0 => Verdict::Met,
            (_, ipc) if self.solo_thread_ipc.is_some_and(|solo| Some(solo) < ipc) => {
                Verdict::Infeasible
            }
            _ => Verdict::Missed,
        });
    }
}

impl Report {
    /// How many kernels met their goal, and how many had one.
    pub fn goals_met(&self) -> (usize, usize) {
        let verdicts = self.corun.iter().filter_map(|course| course.verdict);
        (verdicts.clone().filter(|&verdict| verdict == Verdict::Met).count(), verdicts.count())
    }

    /// The summary's table of slowdowns and goals, if there are any.
    pub(crate) fn write_corun(
        &self,
        f: &mut fmt::Formatter<'_>,
        digits: usize,
        width: usize,
    ) -> fmt::Result {
        if self.corun.is_empty() && self.solo.is_none() {
            return Ok(());
        }
        let shown =
            |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.2}"));
        writeln!(
            f,
            "\n{:digits$} {:width$} {:>10} {:>10} {:>10}  goal",
            "#", "kernel", "slowdown", "estimated", "thread IPC"
        )?;
        let mut courses = self.corun.iter().peekable();
        for (index, kernel) in self.kernels.iter().enumerate() {
            let course = courses.next_if(|course| course.kernel == index);
            let slowdown = self.solo.as_ref().and_then(|solo| *solo.slowdowns.get(index)?);
            write!(
                f,
                "{index:<digits$} {:width$} {:>10} {:>10} {:>10}",
                short_name(&kernel.name),
                shown(slowdown),
                shown(course.and_then(|course| course.estimated_slowdown)),
                shown(course.map(|course| course.thread_ipc)),
            )?;
            match course
                .and_then(|course| Some((course.goal?, course.goal_thread_ipc, course.verdict?)))
            {
                Some((Goal::MaxSlowdown(bound), _, verdict)) => {
                    writeln!(f, "  slowdown of {bound:.2}: {verdict}")?
                }
                Some((_, ipc, verdict)) => {
                    writeln!(f, "  thread IPC of {}: {verdict}", shown(ipc))?
                }
                None => writeln!(f)?,
            }
        }
        if let Some(Comparison { throughput, turnaround, fairness, .. }) = &self.solo {
            writeln!(
                f,
                "throughput {throughput:.3}, turnaround {turnaround:.3}, fairness {fairness:.3}"
            )?;
        }
        match self.goals_met() {
            (_, 0) => Ok(()),
            (met, all) => writeln!(f, "goals met: {met} of {all}"),
        }
    }
}
