//! The L2, and the mapping of lines to its slices and to DRAM.

use std::ops::Range;

use super::cache::Cache;
use super::calendar::{Calendar, Clock};
use super::dram::{Dram, Location};
use super::{Traffic, count};
use crate::Timing;
use crate::workload::{Access, HostCopy, LINE_BYTES, Line};

/// Consecutive channels hold this many address bits' worth of bytes.
const INTERLEAVE_BITS: u32 = 8;

#[derive(Clone, Debug, Default)]
struct Slice {
    port: Calendar,
    /// The cycles in which a read that could not join a miss holds up all behind it.
    stalled: Range<u64>,
}

impl Slice {
    /// Books its port for `sectors` that arrive from `cycle` on, and returns when it takes the first.
    #[inline(always)]
    fn book(&mut self, clock: Clock, (now, cycle): (u64, u64), sectors: u64) -> u64 {
        let arrival = clock.tick(cycle);
        let last = self.port.book(|| clock.tick(now), arrival, sectors);
        cycle + clock.cycles(last + 1 - sectors - arrival)
    }
}

/// The write-back L2 with the DRAM behind it.
#[derive(Debug)]
pub struct L2 {
    cache: Cache,
    clock: Clock,
    slices: Vec<Slice>,
    dram: Dram,
}

impl L2 {
    pub fn new(timing: &Timing) -> Self {
        let mut cache = Cache::default();
        cache.reshape(timing.l2_size.0, 1);
        Self {
            cache,
            clock: Clock::new(timing.core_mhz, timing.l2_mhz),
            slices: vec![Slice::default(); (timing.dram_channels * timing.l2_slices) as usize],
            dram: Dram::new(timing),
        }
    }

    #[inline(always)]
    pub(super) fn expect(&self, line: u64) {
        self.cache.expect(line);
    }

    /// Leaves the end of a host copy in the cache.
    pub fn copy(&mut self, timing: &Timing, copy: &HostCopy) {
        let kept = u64::MAX.checked_shr(64 - timing.copy_address_bits).unwrap_or(0);
        // A copy whose addresses are cut short fills lines that no kernel reads.
        if copy.address & !kept != 0 || kept == 0 {
            return;
        }
        let end = copy.address.saturating_add(copy.bytes);
        let start = end - (end - copy.address).min(timing.l2_size.0.into());
        for line in start / LINE_BYTES..end.div_ceil(LINE_BYTES) {
            self.cache.touch(line).0.write(0, 0xf);
        }
    }

    /// Serves the sectors of `line` that start to leave an SM at `cycle`. Returns when the SM's
    /// next request can follow them, and when the last answer is back. No later request leaves
    /// before `now`.
    #[inline(always)]
    pub fn access(
        &mut self,
        timing: &Timing,
        (now, cycle): (u64, u64),
        line: Line,
        access: Access,
        traffic: &mut Traffic,
    ) -> (u64, u64) {
        let (slice, location) = locate(timing, line.number());
        let (slice, sectors) = (&mut self.slices[slice], count(line.sectors()));
        let taken = slice.book(self.clock, (now, cycle), sectors);
        let first = match slice.stalled.contains(&taken) {
            true => slice.book(self.clock, (now, slice.stalled.end), sectors),
            false => taken,
        };
        let mut done = first + sectors - 1;

        let (entry, evicted) = self.cache.touch(line.number());
        if access.reads() {
            if entry.pending(first) & line.sectors() != 0 {
                done = done.max(entry.filled());
                if (1..entry.merge()).contains(&timing.l2_merges) {
                    let from = if first > taken { slice.stalled.start } else { first };
                    slice.stalled = from..entry.filled();
                }
            }
            let missing = line.sectors() & !entry.valid();
            traffic.l2.count(sectors, count(missing));
            if missing != 0 {
                let (when, rows) = ((now, first), &mut traffic.rows);
                let moved = self.dram.transfer(timing, when, location, count(missing), false, rows);
                let filled = moved + u64::from(timing.dram_latency);
                entry.fill(missing, first, filled);
                done = done.max(filled);
            }
        }
        if access.writes() {
            traffic.dirtied += count(line.sectors() & !entry.dirty());
            entry.write(line.sectors(), line.whole_sectors());
        }
        if evicted.dirty() != 0 {
            let (_, home) = locate(timing, evicted.line());
            let (sectors, rows) = (count(evicted.dirty()), &mut traffic.rows);
            let moved = self.dram.transfer(timing, (now, first), home, sectors, true, rows);
            // The line is free once its old data has a place in the channel's queue.
            done = done.max(moved.saturating_sub(self.dram.queue_cycles(timing)));
        }
        (taken + sectors, done + u64::from(timing.l2_latency))
    }
}

/// The slice that caches a line, and its place in DRAM.
#[inline]
fn locate(timing: &Timing, line: u64) -> (usize, Location) {
    let address = line * LINE_BYTES;
    let (channels, slices) = (u64::from(timing.dram_channels), u64::from(timing.l2_slices));
    let stripe = (address >> INTERLEAVE_BITS) / channels;
    let within = stripe << INTERLEAVE_BITS | address & ((1 << INTERLEAVE_BITS) - 1);

    // Packs the bank's bits together, a run of them at a time.
    let (mut bank, mut bits, mut packed) = (0, timing.dram_bank_bits, 0);
    while bits != 0 {
        let lowest = bits.trailing_zeros();
        let rest = bits & bits.wrapping_add(1 << lowest);
        bank |= (within & (bits ^ rest)) >> (lowest - packed);
        (packed, bits) = (packed + (bits >> lowest).trailing_ones(), rest);
    }

    let mut channel = (address >> INTERLEAVE_BITS) - stripe * channels;
    let mut slice = bank;
    if timing.l2_hashed {
        let hash = stripe.wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let hash = (hash ^ hash >> 29).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32;
        channel += (hash * channels) >> 32;
        channel -= if channel >= channels { channels } else { 0 };
        slice ^= hash;
    }
    let row = within & timing.dram_row_bits;
    let location = Location { channel: channel as usize, bank: bank as usize, row };
    ((channel * slices + (slice & (slices - 1))) as usize, location)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn hashing_spreads_a_stride_that_camps_on_one_channel() {
        let channels = |l2_hashed| {
            let timing = Timing { l2_hashed, ..Timing::default() };
            (0..1000).map(|step| locate(&timing, step * 64).1.channel).collect::<HashSet<_>>().len()
        };
        assert_eq!((channels(false), channels(true)), (1, 32));
    }

    #[test]
    fn a_copy_fills_the_cache_unless_its_addresses_are_cut() {
        let misses = |copy_address_bits| {
            let timing = Timing { copy_address_bits, ..Timing::default() };
            let (mut l2, mut traffic) = (L2::new(&timing), Traffic::default());
            l2.copy(&timing, &HostCopy { before: 0, address: 1 << 40, bytes: 4096 });
            l2.access(&timing, (0, 0), Line::new(1 << 40, 0xf, 0), Access::Load, &mut traffic);
            traffic.l2.misses
        };
        assert_eq!((misses(64), misses(32), misses(0)), (0, 4, 4));
    }
}
