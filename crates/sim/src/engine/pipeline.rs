//! The way from issue to an execution unit.
//!
//! With operand collectors an instruction passes a latch for its pipe, a collector that reads its
//! registers, a second latch, and then the unit. Each holds one instruction, so a slow unit first
//! fills its latches and then takes the collectors. A free collector goes to the first pipe that
//! wants it, so that unit starves the scheduler's later pipes for as long as it has work.

use warpsched::Cycle;

use super::decode::{Decoded, Pipe};
use crate::Timing;
use crate::timing::MAX_COLLECTORS;

/// From issue to the unit, for an instruction that reads one register with two register ports.
const COLLECT_CYCLES: u64 = 3;

#[derive(Clone, Copy, Debug, Default)]
struct Lane {
    /// The earliest start of its next instruction.
    unit_free: Cycle,
    /// When the unit took the last one, which emptied the second latch.
    unit_taken: Cycle,
}

/// One scheduler's pipes.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))] // Without collectors, common pipes need only the first cache line.
pub struct Port {
    /// Pipes after `hog` cannot issue before this.
    pub starved_until: Cycle,
    pub hog: usize,
    /// By pipe, the end of the last stretch in which nothing could issue to it.
    pub backed_up_until: [Cycle; Pipe::ALL.len()],
    lanes: [Lane; Pipe::ALL.len()],
    /// The step at which each collector is free, the earliest first. A cycle has one step for each
    /// register port.
    collectors: [u64; MAX_COLLECTORS],
}

/// What an SM's schedulers share.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub struct Common {
    /// The earliest start of the next memory instruction.
    pub memory_free: Cycle,
    /// The step at which each pipe's last instruction left its first latch. All schedulers'
    /// instructions leave in issue order.
    collected: [u64; Pipe::ALL.len()],
}

/// What booking an instruction found.
#[derive(Clone, Copy, Debug)]
pub struct Booking {
    /// Its issue cycle plus the time that it loses on the way. Latencies count from here.
    pub start: Cycle,
    /// When its scheduler can issue to its pipe again.
    pub next_issue: Cycle,
    /// When its scheduler can issue an instruction that finds a collector free.
    pub next_collector: Cycle,
}

impl Port {
    /// Books an instruction's way to its unit. For the memory pipe, the caller then moves
    /// `memory_free`.
    #[inline(always)]
    pub fn book(
        &mut self,
        common: &mut Common,
        timing: &Timing,
        now: Cycle,
        op: &Decoded,
    ) -> Booking {
        let memory_free = if op.pipe == Pipe::Memory { common.memory_free } else { 0 };
        if timing.operand_collectors == 0 {
            let start = now.max(memory_free);
            return Booking {
                start,
                next_issue: start + u64::from(op.interval),
                next_collector: 0,
            };
        }
        let (lane, shift) = (&mut self.lanes[op.pipe as usize], timing.register_ports - 1);
        let collectors = &mut self.collectors;
        let collected = &mut common.collected[op.pipe as usize];
        *collected = ((now + 1) << shift).max(collectors[0]).max(*collected);
        let read = (*collected + 1 + u64::from(op.bank_reads)).max(lane.unit_taken << shift);
        let earliest = match timing.operand_collectors as usize {
            // The usual number, for which the loop unrolls.
            2 => replace_earliest(&mut collectors[..2], read),
            count => replace_earliest(&mut collectors[..count], read),
        };

        let start = ((read >> shift) + 1 - COLLECT_CYCLES).max(lane.unit_free).max(memory_free);
        *lane =
            Lane { unit_free: start + u64::from(op.interval), unit_taken: start + COLLECT_CYCLES };
        Booking {
            start,
            next_issue: *collected >> shift,
            next_collector: (earliest >> shift).saturating_sub(1),
        }
    }
}

/// Replaces the first of some ascending times, keeps them in order, and returns the new first.
#[inline(always)]
fn replace_earliest(times: &mut [u64], mut time: u64) -> u64 {
    for later in times[1..].iter_mut().rev() {
        (*later, time) = (time.max(*later), time.min(*later));
    }
    times[0] = time;
    time
}
