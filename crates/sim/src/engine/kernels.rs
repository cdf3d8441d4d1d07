//! Each kernel's supply of blocks and its counters, from its first block to its report.

use std::collections::HashMap;

use anyhow::Result;
use warpsched::{Cycle, Occupancy};

use super::decode::Decoder;
use super::host::launch_of;
use super::needs::Private;
use super::sm::Context;
use super::{Pipe, Setup, Stall};
use crate::memory::{Hits, Traffic};
use crate::report::{KernelReport, Outcome};
use crate::workload::{Behaviour, Kernel, Source, Warp};

#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub thread_instructions: u64,
    pub warp_instructions: u64,
    pub stalls: [u64; Stall::LIMIT],
    pub busy: [u64; Pipe::ALL.len()],
    /// With tenants: by scheduler, summed over the SMs, the same; and last, the issues.
    pub scheduler_busy: Vec<[u64; Pipe::ALL.len() + 1]>,
    pub traffic: Traffic,
    /// Its reads that left the SM, and the time that they took.
    pub misses: u64,
    pub miss_cycles: u64,
    pub warp_cycles: u64,
    pub blocks: u32,
}

/// A kernel that has had a block placed, and is not over.
#[derive(Debug)]
pub struct Running {
    pub decoder: Decoder,
    pub counters: Counters,
    /// A kernel of fixed duration has none.
    pub source: Option<Source>,
    pub private: Private,
    /// Its preempted blocks, by number.
    pub saved: HashMap<u32, Context>,
    start: Cycle,
}

/// What a placed block will do.
#[derive(Debug)]
pub enum Work {
    /// Hold its resources until this cycle.
    Until(Cycle),
    /// Run these warps, the last first.
    Warps(Vec<Warp>),
    /// Wait for its context.
    Restored,
}

/// All kernels, by their index in the workload. Those that drivers launch come after.
pub struct Kernels<'a> {
    setup: Setup<'a>,
    added: Vec<Kernel>,
    running: Vec<Option<Box<Running>>>,
    reports: Vec<Option<KernelReport>>,
    cancelled: Vec<bool>,
    /// Warps that have ended, and emptied lists of them, kept for their buffers.
    pub spare_warps: Vec<Warp>,
    pub spare_lists: Vec<Vec<Warp>>,
}

impl<'a> Kernels<'a> {
    pub fn new(setup: Setup<'a>) -> Self {
        let count = setup.workload.kernels.len();
        Self {
            setup,
            added: Vec::new(),
            running: std::iter::repeat_with(|| None).take(count).collect(),
            reports: vec![None; count],
            cancelled: vec![false; count],
            spare_warps: Vec::new(),
            spare_lists: Vec::new(),
        }
    }

    /// Takes in a driver's kernel, and returns its index.
    pub fn add(&mut self, kernel: Kernel) -> usize {
        self.added.push(kernel);
        self.running.push(None);
        self.reports.push(None);
        self.cancelled.push(false);
        self.reports.len() - 1
    }

    /// The indices of the drivers' kernels.
    pub fn added(&self) -> std::ops::Range<usize> {
        self.setup.workload.kernels.len()..self.reports.len()
    }

    pub fn kernel(&self, index: usize) -> &Kernel {
        lookup(&self.setup.workload.kernels, &self.added, index)
    }

    /// A kernel that has a block on some SM.
    #[inline]
    pub fn running(&mut self, index: u32) -> &mut Running {
        self.running[index as usize].as_mut().expect("a kernel runs while it has blocks")
    }

    pub fn counters(&self, index: usize) -> Option<&Counters> {
        Some(&self.running[index].as_ref()?.counters)
    }

    pub fn is_over(&self, index: usize) -> bool {
        self.reports[index].is_some()
    }

    pub fn outcome(&self, index: usize) -> Option<Outcome> {
        Some(self.reports[index].as_ref()?.outcome)
    }

    pub fn cancel(&mut self, index: usize) {
        self.cancelled[index] = true;
    }

    /// Takes the kernel's next block, which has just been placed.
    pub fn next_block(&mut self, now: Cycle, index: usize, warps: u8) -> Result<Work> {
        let kernel = lookup(&self.setup.workload.kernels, &self.added, index);
        let running = self.running[index].get_or_insert_with(|| {
            let (decoder, counters, private, saved) = Default::default();
            Box::new(Running { decoder, counters, source: None, private, saved, start: now })
        });
        running.counters.blocks += 1;
        if let Behaviour::Fixed { block_cycles, last_block_cycles } = kernel.behaviour {
            let last = running.counters.blocks == kernel.blocks;
            return Ok(Work::Until(now + if last { last_block_cycles } else { block_cycles }));
        }
        let source = match &mut running.source {
            Some(source) => source,
            none => {
                let source = none.insert(Source::new(kernel, self.setup.device.warp_size.into())?);
                running.private = Private::new(&self.setup, &launch_of(index, kernel), source);
                source
            }
        };
        let mut list = self.spare_lists.pop().unwrap_or_default();
        list.resize_with(warps.into(), || self.spare_warps.pop().unwrap_or_default());
        source.next_block(&mut list)?;
        running.decoder.extend(self.setup.timing, source.ops());
        running.private.extend(source.ops());
        list.reverse();
        Ok(Work::Warps(list))
    }

    /// Ends a kernel, by its `finish` or by a reset.
    pub fn end(&mut self, now: Cycle, index: usize, reset: bool) {
        let Setup { device, workload, .. } = self.setup;
        let kernel = lookup(&workload.kernels, &self.added, index);
        let running = self.running[index].take();
        let dropped = running.as_ref().is_some_and(|running| !running.saved.is_empty());
        let (start, counters) =
            running.map_or((now, Counters::default()), |r| (r.start, r.counters));
        let outcome = match self.cancelled[index] && (counters.blocks < kernel.blocks || dropped) {
            _ if reset => Outcome::Reset,
            true => Outcome::Cancelled,
            false => Outcome::Finished,
        };
        let occupancy = Occupancy::new(device, kernel.threads, &launch_of(index, kernel).request);
        let sms = u32::from(device.sms) - device.disabled_sms.iter().count() as u32;
        let limited_by = if kernel.blocks < occupancy.blocks() * sms {
            vec!["grid".to_owned()]
        } else {
            occupancy.limited_by().map(|limit| limit.to_string()).collect()
        };
        let cycles = now - start;
        let share = |count: u64, per_sm: u8| {
            count as f64 / (cycles.max(1) as f64 * f64::from(sms) * f64::from(per_sm))
        };
        let unit_use = |pipe: Pipe| {
            let units = if pipe == Pipe::Memory { 1 } else { device.schedulers };
            // An interval counts in full at its issue, and may outlast the kernel.
            (pipe, share(counters.busy[pipe as usize], units).min(1.0))
        };
        let hit_rate = |Hits { accesses, misses }| {
            (accesses > 0).then(|| (accesses - misses) as f64 / accesses as f64)
        };
        self.reports[index] = Some(KernelReport {
            name: kernel.name.clone(),
            outcome,
            launch: kernel.launch,
            start,
            end: now,
            cycles,
            blocks: counters.blocks,
            warp_instructions: counters.warp_instructions,
            thread_instructions: counters.thread_instructions,
            ipc: counters.warp_instructions as f64 / cycles.max(1) as f64,
            max_blocks_per_sm: occupancy.blocks(),
            achieved_occupancy: share(counters.warp_cycles, device.warp_slots),
            limited_by,
            unit_use: Pipe::ALL.into_iter().map(unit_use).collect(),
            l1_hit_rate: hit_rate(counters.traffic.l1),
            l2_hit_rate: hit_rate(counters.traffic.l2),
            row_hit_rate: hit_rate(counters.traffic.rows),
            warp_cycles: counters.warp_cycles,
            stalls: Stall::ALL.iter().copied().zip(counters.stalls).collect(),
        });
    }

    /// The reports, if every kernel is over.
    pub fn take_reports(&mut self) -> Option<Vec<KernelReport>> {
        let all_over = self.reports.iter().all(Option::is_some);
        all_over.then(|| std::mem::take(&mut self.reports).into_iter().collect())?
    }
}

#[inline]
fn lookup<'k>(listed: &'k [Kernel], added: &'k [Kernel], index: usize) -> &'k Kernel {
    listed.get(index).unwrap_or_else(|| &added[index - listed.len()])
}
