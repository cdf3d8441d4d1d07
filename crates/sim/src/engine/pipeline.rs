//! The way from issue to an execution unit.
//!
//! With operand collectors an instruction passes a latch for its pipe, a collector that reads its
//! registers, a second latch, and then the unit. Each holds one instruction, so a slow unit first
//! fills its latches, then takes the collectors, and so stalls the scheduler's other pipes too.

use super::decode::{Decoded, Pipe};
use crate::Timing;
use crate::timing::MAX_COLLECTORS;

/// From issue to the unit, for an instruction that reads one register with two register ports.
const COLLECT_CYCLES: u64 = 3;

#[derive(Clone, Copy, Debug, Default)]
struct Lane {
    /// When the unit takes its next instruction.
    unit_free: u64,
    /// When it took the last one, which emptied the second latch.
    unit_taken: u64,
    /// The end of the last stretch in which the scheduler could not issue to this pipe.
    backed_up_until: u64,
}

#[derive(Clone, Debug, Default)]
struct Scheduler {
    lanes: [Lane; Pipe::ALL.len()],
    /// The step at which each collector is free. A cycle has one step per register port.
    collectors: [u64; MAX_COLLECTORS],
}

/// The pipes of one SM.
#[derive(Clone, Debug, Default)]
pub struct Pipelines {
    schedulers: Vec<Scheduler>,
    /// The step at which each pipe's last instruction left its first latch. All schedulers'
    /// instructions leave in issue order.
    collected: [u64; Pipe::ALL.len()],
    /// The earliest `start` of the next memory instruction.
    pub memory_free: u64,
}

impl Pipelines {
    pub fn new(schedulers: usize) -> Self {
        Self { schedulers: vec![Scheduler::default(); schedulers], ..Self::default() }
    }

    /// The end of the last stretch in which `scheduler` could not issue to `pipe`.
    #[inline]
    pub fn backed_up_until(&self, scheduler: u8, pipe: Pipe) -> u64 {
        self.schedulers[usize::from(scheduler)].lanes[pipe as usize].backed_up_until
    }

    /// Books an instruction's way to its unit. For the memory pipe, the caller then moves
    /// `memory_free`.
    ///
    /// Returns its *start*, from which latencies count: `now` plus the time lost on the way. If the
    /// scheduler cannot issue to this pipe in the next cycle, it also returns when it can.
    #[inline(always)]
    pub fn issue(
        &mut self,
        timing: &Timing,
        now: u64,
        scheduler: u8,
        op: &Decoded,
    ) -> (u64, Option<u64>) {
        let Scheduler { lanes, collectors } = &mut self.schedulers[usize::from(scheduler)];
        let lane = &mut lanes[op.pipe as usize];
        let unit_free = if op.pipe == Pipe::Memory { self.memory_free } else { lane.unit_free };
        let (start, next_issue);
        if timing.operand_collectors == 0 {
            start = now.max(unit_free);
            next_issue = start + u64::from(op.interval);
        } else {
            // The collectors are kept in order, the first to be free first.
            let collectors = &mut collectors[..timing.operand_collectors as usize];
            let shift = timing.register_ports - 1;
            let collected = &mut self.collected[op.pipe as usize];
            *collected = ((now + 1) << shift).max(collectors[0]).max(*collected);
            let read = (*collected + 1 + u64::from(op.bank_reads)).max(lane.unit_taken << shift);
            let mut earliest = read;
            for collector in collectors[1..].iter_mut().rev() {
                (*collector, earliest) = (earliest.max(*collector), earliest.min(*collector));
            }
            collectors[0] = earliest;

            start = ((read >> shift) + 1 - COLLECT_CYCLES).max(unit_free);
            next_issue = *collected >> shift;
            lane.unit_free = start + u64::from(op.interval);
            lane.unit_taken = start + COLLECT_CYCLES;
        }
        let backed_up = (next_issue > now + 1).then_some(next_issue);
        lane.backed_up_until = backed_up.unwrap_or(lane.backed_up_until);
        (start, backed_up)
    }
}
