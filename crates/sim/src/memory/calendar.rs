//! Reservations of a resource that serves one request per tick of its own clock.

/// Converts between core cycles and the ticks of another clock.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    ticks_per_cycle: u64,
    cycles_per_tick: u64,
}

impl Clock {
    const FRACTION_BITS: u32 = 32;

    pub fn new(core_mhz: u32, mhz: u32) -> Self {
        let ratio = |a: u32, b: u32| (u64::from(a) << Self::FRACTION_BITS) / u64::from(b);
        Self { ticks_per_cycle: ratio(mhz, core_mhz), cycles_per_tick: ratio(core_mhz, mhz) }
    }

    #[inline]
    pub fn tick(self, cycle: u64) -> u64 {
        ((u128::from(cycle) * u128::from(self.ticks_per_cycle)) >> Self::FRACTION_BITS) as u64
    }

    /// The nearest number of cycles to a span of ticks. Converting spans, never instants, keeps
    /// the rounding of the ratio from growing with the length of a run.
    #[inline]
    pub fn cycles(self, ticks: u64) -> u64 {
        let half = 1 << (Self::FRACTION_BITS - 1);
        ((u128::from(ticks) * u128::from(self.cycles_per_tick) + half) >> Self::FRACTION_BITS)
            as u64
    }
}

/// One bit for each tick to come. Requests are made in issue order, not in the order they arrive,
/// so an early one must be able to use a gap before one that was booked first.
#[derive(Clone, Debug, Default)]
pub struct Calendar {
    /// The number of the first word, in units of 64 ticks.
    first: u64,
    words: Vec<u64>,
}

impl Calendar {
    /// Books the first `count` free ticks from `from`, and returns the last. No later request will
    /// start before `now`, which is seldom needed.
    #[inline(always)]
    pub fn book(&mut self, now: impl Fn() -> u64, from: u64, count: u64) -> u64 {
        debug_assert!(now() <= from && count > 0);
        let offset = from % 64;
        if let Some(word) = self.words.get_mut((from / 64 - self.first) as usize)
            && offset + count < 64
        {
            let run = ((1 << count) - 1) << offset;
            if *word & run == 0 {
                *word |= run;
                return from + count - 1;
            }
        }
        self.book_scattered(now, from, count)
    }

    #[inline(never)]
    fn book_scattered(&mut self, now: impl Fn() -> u64, from: u64, mut count: u64) -> u64 {
        let (mut number, mut allowed) = (from / 64, u64::MAX << (from % 64));
        loop {
            if number - self.first >= self.words.len() as u64 {
                self.slide(now() / 64, number);
            }
            let word = &mut self.words[(number - self.first) as usize];
            let mut free = !*word & allowed;
            while free != 0 {
                let bit = free.trailing_zeros();
                *word |= 1 << bit;
                count -= 1;
                if count == 0 {
                    return number * 64 + u64::from(bit);
                }
                free &= free - 1;
            }
            (number, allowed) = (number + 1, u64::MAX);
        }
    }

    /// Forgets the words before `first`, and makes room well past `last`.
    #[cold]
    fn slide(&mut self, first: u64, last: u64) {
        let past = (first - self.first).min(self.words.len() as u64);
        self.words.drain(..past as usize);
        self.first = first;
        self.words.resize(2 * (last - first) as usize + 8, 0);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn books_what_a_plain_set_would() {
        let (mut calendar, mut taken) = (Calendar::default(), BTreeSet::new());
        let (mut now, mut seed) = (0, 1u64);
        let mut draw = |below: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            (seed >> 33) % below
        };
        for round in 0..20_000 {
            now += if round % 5000 == 0 { 1 << 40 } else { draw(8) };
            let (from, count) = (now + draw(300), 1 + draw(5));
            let expected = (from..).filter(|&tick| taken.insert(tick)).nth(count as usize - 1);
            assert_eq!(Some(calendar.book(|| now, from, count)), expected);
        }
        assert!(calendar.words.len() < 100);
    }
}
