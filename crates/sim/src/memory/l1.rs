//! One SM's path to global and local memory: its L1, miss queue and return port.

use std::collections::VecDeque;

use super::cache::Cache;
use super::calendar::Calendar;
use super::{L2, Traffic, count};
use crate::Timing;
use crate::workload::{Access, Line};

/// From the start of an access that skips the L1 to its first request.
const BYPASS_CYCLES: u64 = 4;
/// From an answer's arrival to the issue of an instruction that reads it.
const RETURN_CYCLES: u64 = 3;

/// One instruction's access to global or local memory.
#[derive(Debug)]
pub struct Request<'a> {
    pub access: Access,
    pub lines: &'a [Line],
    /// Added to each line's address.
    pub offset: u64,
    pub bypass: bool,
    /// The cycle of its issue.
    pub now: u64,
    /// When the load-store unit takes it.
    pub start: u64,
}

impl Request<'_> {
    pub fn sectors(&self) -> u64 {
        self.lines.iter().map(|line| count(line.sectors())).sum()
    }
}

/// What became of a [`Request`].
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// When the load-store unit can take the next instruction.
    pub unit_free: u64,
    /// When its data can be read, or its stores are acknowledged.
    pub done: u64,
    /// Whether it waited for anything outside the SM.
    pub missed: bool,
    /// If it joined the misses of several lines, when the first of them arrives. Each sector then
    /// serves all its readers in turn, so the loads that share them finish together.
    pub shares_from: Option<u64>,
}

/// A queue that holds a limited number of sectors, each until a known cycle.
#[derive(Clone, Debug, Default)]
struct Queue {
    /// The cycle of leaving, above three bits that count the sectors.
    entries: VecDeque<u64>,
    sectors: u64,
}

impl Queue {
    /// The first cycle from `cycle` at which `sectors` more fit.
    #[inline]
    fn admit(&mut self, capacity: u32, mut cycle: u64, sectors: u64) -> u64 {
        while self.sectors + sectors > capacity.into()
            && let Some(front) = self.entries.pop_front()
        {
            cycle = cycle.max(front >> 3);
            self.sectors -= front & 7;
        }
        cycle
    }

    #[inline]
    fn hold(&mut self, sectors: u64, until: u64) {
        self.entries.push_back(until << 3 | sectors);
        self.sectors += sectors;
    }
}

/// The way out of an SM and back.
#[derive(Clone, Debug, Default)]
struct Uplink {
    send_free: u64,
    /// Requests enter the network in order, so one that waits for its slice delays the rest.
    network_free: u64,
    in_flight: Queue,
    return_port: Calendar,
}

impl Uplink {
    /// Sends a request's sectors of `line` from `cycle`. Returns when they could be queued, and when
    /// they are done.
    #[inline(never)]
    fn send(
        &mut self,
        timing: &Timing,
        (request, cycle, line): (&Request, u64, Line),
        l2: Option<&mut L2>,
        traffic: &mut Traffic,
    ) -> (u64, u64) {
        let sectors = count(line.sectors());
        let queued = self.in_flight.admit(timing.l1_in_flight, cycle, sectors);
        let sent = queued.max(self.send_free);
        self.send_free = sent + sectors;
        let first_answer = l2.map_or(sent, |l2| {
            let when = (request.now, sent.max(self.network_free));
            let answered;
            (self.network_free, answered) = l2.access(timing, when, line, request.access, traffic);
            answered + 1 - sectors
        });
        let answered = self.return_port.book(|| request.now, first_answer, sectors);
        self.in_flight.hold(sectors, answered);
        let has_room = self.send_free.saturating_sub(timing.l1_miss_queue.into());
        (queued.max(has_room), answered + RETURN_CYCLES)
    }
}

/// The write-through L1 of one SM.
#[derive(Clone, Debug, Default)]
pub struct L1 {
    cache: Cache,
    /// Sectors on their way to the tags, kept only while the tags are behind.
    pipeline: Queue,
    tags_free: u64,
    uplink: Uplink,
}

impl L1 {
    /// Empties the cache and sizes it for a shared-memory carve-out.
    pub fn reshape(&mut self, timing: &Timing, carveout: u32) {
        let taken = if timing.l1_holds_shared { carveout } else { 0 };
        self.cache.reshape(timing.l1_size.0.saturating_sub(taken), timing.l1_sets);
    }

    pub fn invalidate(&mut self) {
        self.cache.clear();
    }

    /// Has the host load the tags for a request that is about to come. It changes no result.
    #[inline]
    pub fn expect(&self, lines: &[Line], l2: Option<&L2>) {
        for line in lines {
            self.cache.expect(line.number());
            l2.inspect(|l2| l2.expect(line.number()));
        }
    }

    /// Times a request. Without an `l2`, memory is ideal.
    #[inline]
    pub fn access(
        &mut self,
        timing: &Timing,
        request: &Request,
        mut l2: Option<&mut L2>,
        traffic: &mut Traffic,
    ) -> Outcome {
        let (read, write) = (request.access.reads(), request.access.writes());
        let Self { cache, pipeline, tags_free, uplink } = self;
        let latency = u64::from(timing.l1_latency);
        let (mut cycle, mut busy_banks) = (request.start, 0);
        let (mut done, mut missed) = (request.start + 1, request.bypass);
        let (mut merged, mut merged_from, mut merged_at) = (0, u64::MAX, 0);
        for line in request.lines {
            let (address, sectors) = (line.address() + request.offset, line.sectors());
            let line = Line::new(address, sectors, line.whole_sectors());
            if request.bypass {
                let (queued, answered) = uplink.send(
                    timing,
                    (request, cycle + BYPASS_CYCLES, line),
                    l2.as_deref_mut(),
                    traffic,
                );
                cycle = queued - BYPASS_CYCLES + count(sectors);
                done = done.max(answered);
                continue;
            }

            let (banks, passes) = banks(timing.l1_banks, sectors);
            if busy_banks & banks != 0 {
                (cycle, busy_banks) = (cycle + 1, 0);
            }
            (cycle, busy_banks) = (cycle + passes - 1, busy_banks | banks);
            if *tags_free > cycle + latency {
                cycle = pipeline.admit(timing.l1_latency * timing.l1_banks, cycle, count(sectors));
                pipeline.hold(count(sectors), *tags_free);
            }

            let (entry, _) = cache.touch(line.number());
            let mut looked_up = (cycle + latency).max(*tags_free);
            let outgoing = if write { sectors } else { sectors & !entry.valid() };
            if write {
                entry.write(0, line.whole_sectors());
            } else {
                traffic.l1.count(count(sectors), count(outgoing));
                let pending = entry.pending(looked_up) & sectors;
                if pending != 0 {
                    merged += count(pending);
                    merged_from = merged_from.min(entry.filled());
                    merged_at = merged_at.max(entry.filled());
                }
            }
            if outgoing != 0 {
                let line = Line::new(address, outgoing, line.whole_sectors());
                let (queued, answered) =
                    uplink.send(timing, (request, looked_up + 1, line), l2.as_deref_mut(), traffic);
                if read {
                    entry.fill(outgoing, looked_up, answered - (RETURN_CYCLES - 1));
                }
                (looked_up, done, missed) = (queued - 1, done.max(answered), true);
            }
            *tags_free = looked_up;
            done = done.max(looked_up);
        }
        // A read that joins an earlier miss still needs its own turn at the register file.
        if merged != 0 {
            done = done
                .max(uplink.return_port.book(|| request.now, merged_at, merged) + RETURN_CYCLES);
            missed = true;
        }
        let shares_from = (merged > 4).then_some(merged_from);
        Outcome { unit_free: cycle + u64::from(!request.bypass), done, missed, shares_from }
    }
}

/// The banks that a line's `sectors` use, and the cycles that they need.
#[inline]
fn banks(banks: u32, sectors: u8) -> (u8, u64) {
    match banks {
        4 => (sectors, 1),
        2 => ((sectors | sectors >> 2) & 3, 1 + u64::from(sectors & sectors >> 2 != 0)),
        _ => (1, count(sectors)),
    }
}
