//! Which of a kernel's block numbers have been placed, in constant memory.

use heapless::Vec;

/// Blocks mostly come in order, so the numbers form a few runs. Those that find no run are only
/// added to a hash, and a repeat among them shows when the kernel's last block is placed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BlockNumbers {
    /// Disjoint, ascending, each with its end left out.
    runs: Vec<(u32, u32), 32>,
    strays: u32,
    stray_hash: u64,
}

impl BlockNumbers {
    pub const EMPTY: Self = Self { runs: Vec::new(), strays: 0, stray_hash: 0 };

    pub fn lowest_unplaced(&self) -> u32 {
        self.runs.first().filter(|run| run.0 == 0).map_or(0, |run| run.1)
    }

    /// Whether placing `number` is sure to repeat one. With `last_of`, it ends a grid of that size.
    pub fn repeats(&self, number: u32, last_of: Option<u32>) -> bool {
        let in_a_run = self.runs.iter().any(|&(start, end)| (start..end).contains(&number));
        let Some(blocks) = last_of.filter(|_| self.strays > 0) else { return in_a_run };
        let starts = [0].into_iter().chain(self.runs.iter().map(|run| run.1));
        let ends = self.runs.iter().map(|run| run.0).chain([blocks]);
        let outside = starts.zip(ends).flat_map(|(start, end)| start..end);
        outside.map(hash).fold(0, u64::wrapping_add) != self.stray_hash.wrapping_add(hash(number))
    }

    /// Adds a number that is below `u32::MAX`.
    pub fn insert(&mut self, number: u32) {
        let end = number.saturating_add(1);
        let at = self.runs.partition_point(|run| run.1 < number);
        match self.runs.get_mut(at..) {
            Some([run, next, ..]) if run.1 == number && next.0 == end => {
                next.0 = run.0;
                self.runs.retain(|run| run.1 != number);
            }
            Some([run, ..]) if run.0 <= end => *run = (run.0.min(number), run.1.max(end)),
            _ => match self.runs.push((number, end)) {
                Ok(()) => super::sort::by_key(&mut self.runs, |&run| run),
                Err(_) => {
                    self.strays = self.strays.saturating_add(1);
                    self.stray_hash = self.stray_hash.wrapping_add(hash(number));
                }
            },
        }
    }
}

fn hash(number: u32) -> u64 {
    let mix = |x: u64| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(u64::from(number) + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_repeat(order: impl Iterator<Item = u32>) -> Option<u32> {
        let mut numbers = BlockNumbers::EMPTY;
        order.zip(1..).find_map(|(number, placed)| {
            let repeats = numbers.repeats(number, (placed == 1000).then_some(1000));
            numbers.insert(number);
            repeats.then_some(placed)
        })
    }

    #[test]
    fn any_order_passes_and_any_repeat_shows() {
        for stride in [1, 999, 7, 333, 501] {
            let number = |index: u32| index * stride % 1000;
            assert_eq!(first_repeat((0..1000).map(number)), None);
            for (at, copy) in [(1, 0), (500, 499), (999, 400)] {
                let order = (0..1000).map(|index| number(if index == at { copy } else { index }));
                assert!(first_repeat(order).is_some_and(|placed| placed > at), "{stride} {at}");
            }
        }
    }
}
