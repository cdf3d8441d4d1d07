//! When things are due: an agenda of SMs for the next cycles, and a wheel of alarms for later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use warpsched::SmId;
use warpsched::device::MAX_SMS;

/// Waits shorter than this, which most are, are kept as masks and need no alarm.
pub const SOON: u64 = u16::BITS as u64;

/// The SMs that step in each of the next few cycles.
#[derive(Debug, Default)]
pub struct Agenda {
    sms: [[u64; MAX_SMS as usize / 64]; SOON as usize],
    cycles: u16,
}

impl Agenda {
    /// Has an SM step in `cycle`, which is this one or less than [`SOON`] cycles away.
    #[inline(always)]
    pub fn add(&mut self, SmId(sm): SmId, cycle: u64) {
        self.sms[(cycle % SOON) as usize][usize::from(sm % MAX_SMS / 64)] |= 1 << (sm % 64);
        self.cycles |= 1 << (cycle % SOON);
    }

    /// Removes the SMs of `now`, and returns them as words of 64.
    #[inline(always)]
    pub fn take(&mut self, now: u64) -> [u64; MAX_SMS as usize / 64] {
        self.cycles &= !(1 << (now % SOON));
        std::mem::take(&mut self.sms[(now % SOON) as usize])
    }

    /// The first cycle after `now` that has an SM.
    #[inline(always)]
    pub fn next(&self, now: u64) -> Option<u64> {
        let ahead = self.cycles.rotate_right(now as u32);
        (ahead != 0).then(|| now + u64::from(ahead.trailing_zeros()))
    }
}

/// Alarms nearer than this cost constant time; even a saturated DRAM seldom answers later.
const SPAN: usize = 1 << 13;
/// Ends a list. Lists hold an alarm's number plus one, so that zeroed memory is an empty wheel.
const END: u32 = 0;

/// Numbered alarms, each set for at most one cycle at a time.
#[derive(Debug)]
pub struct Wheel {
    heads: Box<[u32; SPAN]>,
    occupied: [u64; SPAN / 64],
    near: usize,
    links: Vec<u32>,
    far: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Wheel {
    pub fn new(alarms: usize) -> Self {
        Self {
            heads: Box::new([END; SPAN]),
            occupied: [0; SPAN / 64],
            near: 0,
            links: vec![END; alarms],
            far: BinaryHeap::new(),
        }
    }

    /// Sets an alarm that is not set, for a cycle after `now`.
    #[inline]
    pub fn set(&mut self, now: u64, cycle: u64, alarm: u32) {
        debug_assert!(cycle > now);
        if cycle - now >= SPAN as u64 {
            return self.set_again(cycle, alarm);
        }
        let slot = cycle as usize % SPAN;
        self.links[alarm as usize] = std::mem::replace(&mut self.heads[slot], alarm + 1);
        self.occupied[slot / 64] |= 1 << (slot % 64);
        self.near += 1;
    }

    /// Sets an alarm that may be set already; it then rings twice.
    #[cold]
    pub fn set_again(&mut self, cycle: u64, alarm: u32) {
        self.far.push(Reverse((cycle, alarm)));
    }

    /// Takes back an alarm, if it is set for `cycle`.
    #[cold]
    pub fn cancel(&mut self, cycle: u64, alarm: u32) {
        let slot = cycle as usize % SPAN;
        let (mut before, mut next) = (None, self.heads[slot]);
        while next != END && next != alarm + 1 {
            (before, next) = (Some(next as usize - 1), self.links[next as usize - 1]);
        }
        if next == END {
            return self.far.retain(|&Reverse(set)| set != (cycle, alarm));
        }
        let after = self.links[alarm as usize];
        *before.map_or(&mut self.heads[slot], |before| &mut self.links[before]) = after;
        self.occupied[slot / 64] &= !(u64::from(self.heads[slot] == END) << (slot % 64));
        self.near -= 1;
    }

    /// Rings the alarms of `now`, in no particular order. `ring` may return a later cycle for which
    /// to set one again.
    #[inline(always)]
    pub fn ring(&mut self, now: u64, mut ring: impl FnMut(u32) -> Option<u64>) {
        let slot = now as usize % SPAN;
        self.occupied[slot / 64] &= !(1 << (slot % 64));
        let mut next = std::mem::replace(&mut self.heads[slot], END);
        loop {
            let alarm = if next != END {
                self.near -= 1;
                let alarm = next - 1;
                next = self.links[alarm as usize];
                alarm
            } else if let Some(&Reverse((cycle, alarm))) = self.far.peek()
                && cycle <= now
            {
                self.far.pop();
                alarm
            } else {
                return;
            };
            if let Some(later) = ring(alarm) {
                self.set(now, later, alarm);
            }
        }
    }

    /// The first cycle after `now` that has an alarm, or `limit` if that is sooner.
    #[inline]
    pub fn next(&self, now: u64, limit: u64) -> u64 {
        let limit = self.far.peek().map_or(limit, |&Reverse((cycle, _))| cycle.min(limit));
        let mut cycle = now + 1;
        while self.near > 0 && cycle < limit {
            let slot = cycle as usize % SPAN;
            let ahead = self.occupied[slot / 64] >> (slot % 64);
            if ahead != 0 {
                return limit.min(cycle + u64::from(ahead.trailing_zeros()));
            }
            cycle = (cycle | 63) + 1;
        }
        limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_and_far_alarms_ring_on_their_cycles() {
        let start = 3 * SPAN as u64 - 5;
        let delays = [1, 1, 5, 64, SPAN as u64 - 1, SPAN as u64, 1 << 40];
        let mut wheel = Wheel::new(delays.len());
        for (alarm, delay) in (0..).zip(delays) {
            wheel.set(start, start + delay, alarm);
        }
        let (mut now, mut rung) = (start, vec![0; delays.len()]);
        while wheel.next(now, u64::MAX) != u64::MAX {
            now = wheel.next(now, u64::MAX);
            wheel.ring(now, |alarm| {
                rung[alarm as usize] = now - start;
                None
            });
        }
        assert_eq!(rung, delays);
    }
}
