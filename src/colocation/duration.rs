//! Predicting how long a kernel takes alone, and a pair together.

use crate::Cycle;

/// A measurement: an input, and what it led to.
pub type Point = (u32, u64);

/// A straight line, kept as two of its points so that it needs no fractions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line([Point; 2]);

impl Line {
    /// The least-squares line, as of a kernel's time against its grid. It needs a sample, and is
    /// level if all have one input.
    pub fn fit(samples: &[Point]) -> Option<Self> {
        let inputs = || samples.iter().map(|sample| sample.0);
        let (count, mut x, mut y, mut xx, mut xy) =
            (samples.len() as i128, 0i128, 0i128, 0i128, 0i128);
        for (input, output) in samples.iter().map(|&(x, y)| (i128::from(x), i128::from(y))) {
            (x, y, xx) = (x + input, y + output, xx + input * input);
            xy = xy.checked_add(input * output)?;
        }
        let run = (count.checked_mul(xx)? - x.checked_mul(x)?).max(1);
        let rise = count.checked_mul(xy)? - x.checked_mul(y)?;
        let at = |input: u32| {
            let above_mean = rise.checked_mul(count * i128::from(input) - x)?.checked_div(run)?;
            Some((input, clamp(y.checked_add(above_mean)?.checked_div(count)?)))
        };
        Some(Self([at(inputs().min()?)?, at(inputs().max()?)?]))
    }

    /// Its height at `input`, not below 0.
    pub fn at(&self, input: u32) -> u64 {
        self.scaled(input.into(), 1)
    }

    /// `scale` times its height at `input / scale`.
    fn scaled(&self, input: i128, scale: u64) -> u64 {
        let ([(x0, y0), (x1, y1)], scale) = (self.0, i128::from(scale));
        let rise = (i128::from(y1) - i128::from(y0)).saturating_mul(input - i128::from(x0) * scale);
        let above = rise.checked_div(i128::from(x1) - i128::from(x0)).unwrap_or(0);
        clamp(i128::from(y0).saturating_mul(scale).saturating_add(above))
    }
}

/// A pair's time together against the second kernel's time alone, both in [`Curve::ONE`]ths of the
/// first kernel's time alone. It is two segments through three points, and its ends go straight on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Curve(pub [Point; 3]);

impl Curve {
    /// A ratio of 1.
    pub const ONE: u32 = 10_000;

    /// The point of one measured co-run.
    pub fn sample([first, second]: [Cycle; 2], together: Cycle) -> Point {
        let ratio =
            |time| clamp(i128::from(time) * i128::from(Self::ONE) / i128::from(first.max(1)));
        (ratio(second).try_into().unwrap_or(u32::MAX), ratio(together))
    }

    /// The two segments that come closest to four or more samples, in ascending order.
    pub fn fit(samples: &[Point]) -> Option<Self> {
        let curves = (2..samples.len().saturating_sub(1)).filter_map(|split| {
            let (left, right) = samples.split_at_checked(split)?;
            let (gap, lines) =
                ((left.last()?.0, right.first()?.0), [Line::fit(left)?, Line::fit(right)?]);
            Some(Self([lines[0].0[0], knee(lines, gap)?, lines[1].0[1]]))
        });
        let error = |curve: &Self| {
            let misses = samples.iter().map(|&(x, y)| curve.segment(x.into(), 1).at(x).abs_diff(y));
            misses.fold(0, u64::saturating_add)
        };
        curves.min_by_key(error)
    }

    /// The time together of kernels with these times alone; never below the longer of them.
    pub fn predict(&self, [first, second]: [Cycle; 2]) -> Cycle {
        let input = i128::from(second) * i128::from(Self::ONE);
        let time = self.segment(input, first).scaled(input, first) / u64::from(Self::ONE);
        time.max(first).max(second)
    }

    /// The segment that covers `input / scale`.
    fn segment(&self, input: i128, scale: u64) -> Line {
        let [left, knee, right] = self.0;
        let is_left = input <= i128::from(knee.0) * i128::from(scale);
        Line(if is_left { [left, knee] } else { [knee, right] })
    }
}

/// Where two lines cross, or else the end of the gap between their samples at which they are closer.
fn knee([left, right]: [Line; 2], (from, to): (u32, u32)) -> Option<Point> {
    let width = i128::from(to.checked_sub(from)?);
    let lead = |x| i128::from(left.at(x)) - i128::from(right.at(x));
    let crossing = (lead(from) * width).checked_div(lead(from) - lead(to));
    let x = from + crossing.unwrap_or(0).min(width).max(0) as u32;
    Some((x, left.at(x).midpoint(right.at(x))))
}

fn clamp(value: i128) -> u64 {
    value.max(0).try_into().unwrap_or(u64::MAX)
}
