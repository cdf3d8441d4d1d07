//! Structured choices from a fuzzer's bytes. A zero byte, and so the end of the bytes, always makes
//! the plainest choice, which is what lets a failure shrink.

mod device;
mod event;

use arbitrary::Unstructured;

/// A source of choices.
pub struct Dice<'a>(Unstructured<'a>);

impl<'a> Dice<'a> {
    /// Dice that read `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    /// Whether the bytes have run out.
    pub fn is_spent(&self) -> bool {
        self.0.is_empty()
    }

    /// A number from `min` to `max`.
    pub fn within<T: arbitrary::unstructured::Int>(&mut self, min: T, max: T) -> T {
        self.0.int_in_range(min..=max).unwrap_or(min)
    }

    /// True once in `times`.
    pub fn one_in(&mut self, times: u8) -> bool {
        self.within(1, times) == times
    }

    /// One of `options`, of which there has to be at least one.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.within(0, options.len() - 1)]
    }

    /// One of `options`, if there are any.
    pub fn any_of<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        let index = self.within(0, options.len().checked_sub(1)?);
        Some(options.swap_remove(index))
    }

    /// A number up to `usual`, or now and then one of `edges`.
    fn mostly<T: arbitrary::unstructured::Int>(&mut self, min: T, usual: T, edges: &[T]) -> T {
        if self.one_in(16) { self.pick(edges) } else { self.within(min, usual) }
    }

    /// The first cycle of a run: 0, or just below where a counter would wrap.
    pub fn origin(&mut self) -> u64 {
        self.pick(&[0, 0, 0, (1 << 16) - 20, (1 << 32) - 20, (1 << 63) - 20, u64::MAX - 100])
    }
}
