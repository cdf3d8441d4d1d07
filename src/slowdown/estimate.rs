//! A kernel's progress, from one epoch's counters.

use super::{Bandwidth, ONE, scale};

/// What one kernel did in one epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// Its resident blocks.
    pub blocks: u32,
    /// The most that it could have alone.
    pub most: u32,
    /// The share of its warps' cycles that they lost to contention.
    pub lost: u32,
    /// Its DRAM traffic over the peak.
    pub bandwidth: u32,
    /// Its row-buffer hit rate.
    pub row_hits: u32,
    /// The share that it used of its busiest unit: the issue slots, or one pipeline.
    pub unit: u32,
}

crate::device::variants! {
    /// The ceiling that a kernel would meet first if it ran alone.
    Piece {
        /// It would run out of blocks to hide latency with.
        Residency,
        /// It would saturate the DRAM.
        Memory,
        /// It would saturate a unit of the SM.
        Pipeline,
    }

    /// How progress is estimated.
    Estimator {
        /// [`Sample::piecewise`].
        Piecewise,
        /// [`Sample::hsm`].
        Hsm,
    }
}

/// A kernel's estimated progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    /// From 1 to [`ONE`].
    pub progress: u32,
    /// The piece that gave it.
    pub piece: Piece,
}

impl Sample {
    /// The progress that each ceiling implies, in the order of [`Piece`].
    pub fn pieces(&self, usable: &Bandwidth) -> [u32; 3] {
        let residency = scale(self.blocks, ONE.saturating_sub(self.lost), self.most);
        [residency, scale(ONE, self.bandwidth, usable.at(self.row_hits)), self.unit]
    }

    /// The largest of the pieces; `None` for a kernel with no blocks.
    pub fn piecewise(&self, usable: &Bandwidth) -> Option<Estimate> {
        let names = [Piece::Residency, Piece::Memory, Piece::Pipeline];
        let pieces = self.pieces(usable).into_iter().zip(names);
        let (progress, piece) = pieces.min_by_key(|&(progress, _)| core::cmp::Reverse(progress))?;
        (self.blocks > 0).then_some(Estimate { progress: progress.clamp(1, ONE), piece })
    }

    /// The estimate of either model. HSM takes `usable` to be a straight line.
    pub fn estimate(&self, estimator: Estimator, usable: &Bandwidth) -> Option<Estimate> {
        match estimator {
            Estimator::Piecewise => self.piecewise(usable),
            Estimator::Hsm => self.hsm(&usable.straightened()),
        }
    }

    /// The baseline, which sees nothing that happens inside an SM.
    pub fn hsm(&self, usable: &Bandwidth) -> Option<Estimate> {
        Self { lost: 0, unit: 0, ..*self }.piecewise(usable)
    }
}
