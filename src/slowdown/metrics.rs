//! The figures of merit of a co-run.

use super::{ONE, scale};

/// A co-run's figures of merit, in thousandths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metrics {
    /// System throughput (STP): the sum of the kernels' progress.
    pub throughput: u32,
    /// Average normalised turnaround time (ANTT): their mean slowdown.
    pub turnaround: u32,
    /// The least progress over the most.
    pub fairness: u32,
}

impl Metrics {
    /// The metrics of kernels with this `progress`, if there are any. A 0 counts as 1.
    pub fn of(progress: impl IntoIterator<Item = u32>) -> Option<Self> {
        let (mut count, mut throughput, mut slowdowns) = (0u64, 0u32, 0u64);
        let (mut least, mut most) = (u32::MAX, 0);
        for progress in progress.into_iter().map(|progress| progress.max(1)) {
            count = count.saturating_add(1);
            throughput = throughput.saturating_add(progress);
            slowdowns = slowdowns.saturating_add(scale(ONE, ONE, progress).into());
            (least, most) = (least.min(progress), most.max(progress));
        }
        let turnaround = slowdowns.checked_div(count)? as u32;
        Some(Self { throughput, turnaround, fairness: scale(ONE, least, most) })
    }
}
