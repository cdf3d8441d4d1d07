//! How much each kernel of a co-run is slowed, estimated from counters alone, and the firmware that
//! re-partitions SMs on that basis. `docs/sharing.md` has the rules.
//!
//! Every fraction is an integer in thousandths, and divisions round down. A kernel's *progress* is
//! its IPC over the IPC that it would have alone; its slowdown is the inverse.
//!
//! ```
//! use warpsched::slowdown::{Bandwidth, Metrics, Piece, Sample};
//!
//! let sample = Sample { blocks: 2, most: 8, lost: 100, bandwidth: 55, row_hits: 500, unit: 700 };
//! let estimate = sample.piecewise(&Bandwidth::default()).unwrap();
//! assert_eq!((estimate.progress, estimate.piece), (700, Piece::Pipeline));
//! assert_eq!(Metrics::of([estimate.progress, 350]).unwrap().fairness, 500);
//! ```

mod balance;
mod bandwidth;
mod estimate;
mod metrics;
mod water;

pub use balance::{Balancer, Standing};
pub use bandwidth::Bandwidth;
pub use estimate::{Estimate, Estimator, Piece, Sample};
pub use metrics::Metrics;
pub use water::water_fill;

/// The fraction 1.
pub const ONE: u32 = 1000;

/// `value` x `numerator` / `denominator`, where a `denominator` of 0 counts as 1.
fn scale(value: u32, numerator: u32, denominator: u32) -> u32 {
    let scaled = u64::from(value) * u64::from(numerator) / u64::from(denominator.max(1));
    scaled.try_into().unwrap_or(u32::MAX)
}
