//! A timing wheel: numbered alarms, each set for at most one cycle at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Alarms nearer than this cost constant time; even a saturated DRAM seldom answers later.
const SPAN: usize = 1 << 13;
/// Ends a list. Lists hold an alarm's number plus one, so that zeroed memory is an empty wheel.
const END: u32 = 0;

#[derive(Debug)]
pub struct Wheel {
    heads: Vec<u32>,
    occupied: [u64; SPAN / 64],
    near: usize,
    links: Vec<u32>,
    far: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Wheel {
    pub fn new(alarms: usize) -> Self {
        Self {
            heads: vec![END; SPAN],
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

    /// Rings the alarms of `now`, in no particular order.
    #[inline]
    pub fn ring(&mut self, now: u64, mut ring: impl FnMut(u32)) {
        let slot = now as usize % SPAN;
        self.occupied[slot / 64] &= !(1 << (slot % 64));
        let mut next = std::mem::replace(&mut self.heads[slot], END);
        while next != END {
            ring(next - 1);
            next = self.links[next as usize - 1];
            self.near -= 1;
        }
        while let Some(&Reverse((cycle, alarm))) = self.far.peek()
            && cycle <= now
        {
            self.far.pop();
            ring(alarm);
        }
    }

    /// The first cycle after `now` that has an alarm.
    pub fn next(&self, now: u64) -> Option<u64> {
        let far = self.far.peek().map(|&Reverse((cycle, _))| cycle);
        if self.near == 0 {
            return far;
        }
        let mut cycle = now + 1;
        loop {
            let slot = cycle as usize % SPAN;
            let ahead = self.occupied[slot / 64] >> (slot % 64);
            if ahead != 0 {
                let near = cycle + u64::from(ahead.trailing_zeros());
                return Some(far.map_or(near, |far| far.min(near)));
            }
            cycle = (cycle | 63) + 1;
        }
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
        while let Some(next) = wheel.next(now) {
            now = next;
            wheel.ring(now, |alarm| rung[alarm as usize] = now - start);
        }
        assert_eq!(rung, delays);
    }
}
