//! Samples for the duration model.

use anyhow::{Context, Result};
use warpsched::Cycle;
use warpsched::colocation::{Curve, Line, Plan};

use super::{Candidate, Testbed};

/// The second kernel's time alone, in percent of the first's, at which a pair is sampled.
const RATIOS: [u64; 6] = [15, 35, 65, 100, 150, 250];
/// The most grids at which one kernel is timed.
const GRIDS: usize = 4;

impl Testbed<'_> {
    /// A kernel's time alone against its grid, from a few of `grids`, the extremes among them.
    pub fn line(&self, candidate: &Candidate, grids: &[u32]) -> Result<Line> {
        let mut grids = grids.to_vec();
        grids.sort_unstable();
        grids.dedup();
        let count = grids.len().min(GRIDS);
        let spread = (0..count).map(|step| grids[step * (grids.len() - 1) / (count - 1).max(1)]);
        let samples = spread.map(|grid| Ok((grid, self.alone(&candidate.with_grid(grid).kernel)?)));
        Line::fit(&samples.collect::<Result<Vec<_>>>()?).context("a line needs a grid")
    }

    /// A plan's curve, from co-runs with several grids of the second kernel. `alone` holds the times
    /// of the kernels as they are given.
    pub fn curve(
        &self,
        [first, second]: [&Candidate; 2],
        alone: [Cycle; 2],
        plan: Plan,
    ) -> Result<Curve> {
        let sample = |percent: u64| {
            let grid = second.kernel.blocks as f64 * (alone[0] * percent) as f64
                / (alone[1].max(1) * 100) as f64;
            let second = second.with_grid((grid as u32).clamp(1, crate::workload::MAX_BLOCKS / 4));
            let times = [alone[0], self.alone(&second.kernel)?];
            Ok(Curve::sample(times, self.together([first, &second], plan)?))
        };
        let mut samples = RATIOS.into_iter().map(sample).collect::<Result<Vec<_>>>()?;
        samples.sort_unstable();
        Curve::fit(&samples).context("the times are too long to fit a curve to")
    }
}
