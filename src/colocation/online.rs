//! The online choice of the next pair to launch.

use super::Curve;
use crate::Cycle;

/// A task's next kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ready {
    /// Kernels of one task never pair.
    pub task: u32,
    /// Its predicted time alone.
    pub alone: Cycle,
}

/// What is known of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prospect {
    /// It has a plan, and this is how long that takes.
    Profiled(Curve),
    /// It was never measured, but its blocks fit together.
    Fits,
    /// It cannot share an SM, or gains nothing by it.
    Apart,
}

/// A pair to launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The places of the two in their queues.
    pub places: [usize; 2],
    /// Their predicted time together, if they were profiled.
    pub together: Option<Cycle>,
}

/// The time that a co-run saves over running the two in turn; 0 if it saves none.
pub fn gain([first, second]: [Cycle; 2], together: Cycle) -> Cycle {
    first.saturating_add(second).saturating_sub(together)
}

/// Whether a co-run saves more than `margin_percent` of the time in turn.
pub fn is_worthwhile(alone: [Cycle; 2], together: Cycle, margin_percent: u8) -> bool {
    gain(alone, together) > gain(alone, 0).saturating_mul(margin_percent.into()) / 100
}

/// The profiled pair with the largest predicted gain, else the first unprofiled one that fits.
///
/// Both queues are oldest first, and ties go to the older tensor-core kernel. A gain counts only if
/// it exceeds `margin_percent` of the two times alone, which allows for the prediction's error.
/// `prospect` is asked at most once about each pair of places.
pub fn choose(
    tensor: &[Ready],
    cuda: &[Ready],
    margin_percent: u8,
    mut prospect: impl FnMut([usize; 2]) -> Prospect,
) -> Option<Choice> {
    let pairs =
        tensor.iter().enumerate().flat_map(|a| cuda.iter().enumerate().map(move |b| (a, b)));
    let offers =
        pairs.filter(|((_, a), (_, b))| a.task != b.task).filter_map(|((i, a), (j, b))| {
            let (places, alone) = ([i, j], [a.alone, b.alone]);
            match prospect(places) {
                Prospect::Profiled(curve) => {
                    let together = curve.predict(alone);
                    let offer =
                        (gain(alone, together), Choice { places, together: Some(together) });
                    is_worthwhile(alone, together, margin_percent).then_some(offer)
                }
                Prospect::Fits => Some((0, Choice { places, together: None })),
                Prospect::Apart => None,
            }
        });
    offers.min_by_key(|&(gain, _)| core::cmp::Reverse(gain)).map(|(_, choice)| choice)
}
