//! DRAM channels: banks with row buffers, behind one bus each.

use super::Hits;
use super::calendar::{Calendar, Clock};
use crate::Timing;

/// How many of a bank's latest rows a request may still join.
const JOINABLE_ROWS: usize = 4;

/// Where a line lives.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub channel: usize,
    pub bank: usize,
    pub row: u64,
}

/// One opening of a row. Times in this file are ticks of the DRAM clock.
#[derive(Clone, Copy, Debug, Default)]
struct Visit {
    /// The row's number plus one; 0 is a bank that was never opened.
    row: u64,
    /// When the requests booked on it are done.
    done: u64,
    /// The channel's count of sectors at the last of them.
    sequence: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Bank {
    /// The latest first.
    visits: [Visit; JOINABLE_ROWS],
    next_activate: u64,
}

#[derive(Clone, Debug, Default)]
struct Channel {
    banks: Vec<Bank>,
    bus: Calendar,
    activates: Calendar,
    sectors: u64,
    /// The count of sectors from which a write turns the bus round again.
    next_turn: u64,
}

/// Every channel.
#[derive(Debug)]
pub struct Dram {
    clock: Clock,
    channels: Vec<Channel>,
}

impl Dram {
    pub fn new(timing: &Timing) -> Self {
        Self {
            clock: Clock::new(timing.core_mhz, timing.dram_mhz),
            channels: vec![Channel::default(); timing.dram_channels as usize],
        }
    }

    /// How long a full queue takes to drain at best, in core cycles.
    pub fn queue_cycles(&self, timing: &Timing) -> u64 {
        self.clock.cycles(u64::from(timing.dram_queue) * u64::from(timing.dram_burst))
    }

    /// Moves `sectors` of one line for a request that arrives at `cycle`, and returns when the last
    /// has moved. No later request arrives before `now`.
    pub fn transfer(
        &mut self,
        timing: &Timing,
        (now, cycle): (u64, u64),
        at: Location,
        sectors: u64,
        write: bool,
        rows: &mut Hits,
    ) -> u64 {
        let (now, arrival) = (|| self.clock.tick(now), self.clock.tick(cycle));
        let channel = &mut self.channels[at.channel];
        if channel.banks.is_empty() {
            channel.banks.resize(1 << timing.dram_bank_bits.count_ones(), Bank::default());
        }
        let queue = u64::from(timing.dram_queue);
        channel.sectors += sectors;

        // The controller serves row hits first, so a request joins an earlier visit to its row if
        // the two would have been in the queue together.
        let bank = &mut channel.banks[at.bank];
        let joined = bank.visits.iter().enumerate().position(|(age, visit)| {
            let queued = visit.done >= arrival && channel.sectors - visit.sequence <= queue;
            visit.row == at.row + 1 && (age == 0 || queued)
        });
        rows.count(sectors, joined.is_none().into());
        if joined.is_none() {
            let last = bank.visits[0];
            let precharge = if last.row == 0 { 0 } else { timing.dram_precharge.into() };
            let earliest = (arrival.max(last.done) + precharge).max(bank.next_activate);
            let activate = book(&mut channel.activates, timing.dram_row_to_row, now, earliest, 1);
            bank.next_activate = activate + u64::from(timing.dram_row_cycle);
            bank.visits.rotate_right(1);
            let done = activate + u64::from(timing.dram_activate);
            bank.visits[0] = Visit { row: at.row + 1, done, sequence: 0 };
        }

        // Writes wait while reads are ready, so the bus turns about once per queueful.
        let mut slots = sectors;
        if write && channel.sectors >= channel.next_turn {
            channel.next_turn = channel.sectors + queue;
            slots += u64::from(timing.dram_turnaround.div_ceil(timing.dram_burst));
        }
        let age = joined.unwrap_or(0);
        let spacing = u64::from(timing.dram_bank_burst);
        let start = arrival.max(bank.visits[age].done);
        let last = book(&mut channel.bus, timing.dram_burst, now, start, slots)
            .max(start + (sectors - 1) * spacing);
        bank.visits[age].done = last + spacing;
        bank.visits[age].sequence = channel.sectors;
        for later in &mut bank.visits[..age] {
            later.done += sectors * spacing;
        }
        cycle + self.clock.cycles(last + u64::from(timing.dram_cas) - arrival)
    }
}

/// Books `count` slots of `length` ticks each, and returns the start of the last.
#[inline(always)]
fn book(calendar: &mut Calendar, length: u32, now: impl Fn() -> u64, from: u64, count: u64) -> u64 {
    if length <= 1 {
        return calendar.book(now, from, count);
    }
    let length = u64::from(length);
    let first = from / length;
    from + (calendar.book(|| now() / length, first, count) - first) * length
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The completion times of one-sector reads `(cycle, bank, row)`, with both clocks alike.
    fn reads(requests: &[(u64, usize, u64)]) -> Vec<u64> {
        let timing = Timing { dram_mhz: 1380, ..Timing::default() };
        let mut dram = Dram::new(&timing);
        let mut read = |&(cycle, bank, row)| {
            let at = Location { channel: 0, bank, row };
            dram.transfer(&timing, (cycle, cycle), at, 1, false, &mut Hits::default()) - cycle
        };
        requests.iter().map(&mut read).collect()
    }

    #[test]
    fn a_closed_bank_an_open_row_and_a_conflict_differ() {
        assert_eq!(reads(&[(0, 0, 1), (1000, 0, 1), (2000, 0, 2)]), [26, 13, 39]);
    }

    #[test]
    fn a_row_hit_overtakes_a_queued_conflict() {
        assert_eq!(reads(&[(0, 0, 1), (0, 0, 2), (0, 0, 1)]), [26, 68, 28]);
    }

    #[test]
    fn the_bus_moves_one_sector_a_tick() {
        let requests: Vec<_> = (0..1600).map(|request| (0, request % 16, 1)).collect();
        let last = *reads(&requests).iter().max().unwrap();
        assert!((1626..1700).contains(&last), "{last}");
    }
}
