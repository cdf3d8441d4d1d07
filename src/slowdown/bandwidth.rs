//! The DRAM bandwidth that a kernel could reach alone.

use super::ONE;

/// The share of peak bandwidth that is usable at each row-buffer hit rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bandwidth {
    points: heapless::Vec<(u32, u32), 4>,
}

/// A placeholder, for a device that has not been measured.
impl Default for Bandwidth {
    fn default() -> Self {
        Self { points: [(0, 200), (ONE, 900)].into() }
    }
}

impl Bandwidth {
    /// The curve through one to four points (hit rate, bandwidth), in ascending order and none
    /// above 1. It is level beyond them.
    pub fn through(points: &[(u32, u32)]) -> Option<Self> {
        let in_range = points.iter().all(|&(hits, usable)| hits.max(usable) <= ONE);
        let valid = in_range && !points.is_empty() && points.is_sorted_by_key(|point| point.0);
        Some(Self { points: points.try_into().ok().filter(|_| valid)? })
    }

    /// HSM's straight line: the least-squares fit to this curve's points, over their range.
    pub fn straightened(&self) -> Self {
        let sum = |term: fn(i64, i64) -> i64| -> i64 {
            self.points.iter().map(|&(x, y)| term(x.into(), y.into())).sum()
        };
        let (n, x, y) = (sum(|_, _| 1), sum(|x, _| x), sum(|_, y| y));
        let (rise, run) = (n * sum(|x, y| x * y) - x * y, n * sum(|x, _| x * x) - x * x);
        let mut line = self.clone();
        for (hits, usable) in &mut line.points {
            let above_mean = (rise * (n * i64::from(*hits) - x)).checked_div(run).unwrap_or(0);
            *usable = (y + above_mean).checked_div(n).unwrap_or(0).clamp(0, ONE.into()) as u32;
        }
        line
    }

    /// The usable bandwidth at a hit rate; at least 1.
    pub fn at(&self, row_hits: u32) -> u32 {
        let below = self.points.iter().rfind(|point| point.0 <= row_hits);
        let above = self.points.iter().find(|point| point.0 > row_hits);
        let usable = match (below, above) {
            (Some(&(x0, y0)), Some(&(x1, y1))) => {
                (y0 * (x1 - row_hits) + y1 * (row_hits - x0)).checked_div(x1 - x0).unwrap_or(y0)
            }
            (one, other) => one.or(other).map_or(0, |point| point.1),
        };
        usable.max(1)
    }
}
