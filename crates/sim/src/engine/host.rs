//! The host: it submits launches in order, waits when the device has no room, cancels and resets.

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};
use warpsched::{Cycle, Device, Event, Footprint, KernelId, Launch, TenantId};

use super::MAX_CYCLE;
use super::kernels::Kernels;
use crate::workload::{Behaviour, Kernel, Workload};

pub struct Host<'a> {
    workload: &'a Workload,
    /// The first kernel not yet launched.
    launched: usize,
    /// How many of its dependencies, from the first, are known to be over.
    settled: usize,
    /// It is due, and waits for some kernel to end.
    held: bool,
    /// The cancels to come of launched kernels, the earliest last.
    cancels: Vec<(Cycle, usize)>,
    resets: &'a [Cycle],
    /// The drivers' inputs that need no kernel slot.
    writes: VecDeque<Event>,
    /// Their launches, each with whether a cancel is to follow it at once.
    launches: VecDeque<(Launch, bool)>,
}

impl<'a> Host<'a> {
    /// Checks that `device` can run every kernel.
    pub fn new(device: &Device, workload: &'a Workload) -> Result<Self> {
        for (index, kernel) in workload.kernels.iter().enumerate() {
            check_kernel(device, kernel)?;
            ensure!(
                kernel.after.iter().all(|&other| other < index),
                "{}: it waits for a later kernel",
                describe(kernel)
            );
        }
        let resets = &workload.resets;
        ensure!(resets.is_sorted(), "the resets are not in ascending order");
        ensure!(resets.last() <= Some(&MAX_CYCLE), "a reset is past cycle {MAX_CYCLE}, the limit");
        Ok(Self {
            workload,
            launched: 0,
            settled: 0,
            held: false,
            cancels: Vec::new(),
            resets,
            writes: VecDeque::new(),
            launches: VecDeque::new(),
        })
    }

    pub fn queue_write(&mut self, input: Event) {
        self.writes.push_back(input);
    }

    pub fn queue_launch(&mut self, device: &Device, index: usize, kernel: &Kernel) -> Result<()> {
        check_kernel(device, kernel)?;
        self.launches.push_back((launch_of(index, kernel), false));
        Ok(())
    }

    pub fn queue_cancel(&mut self, index: usize) {
        let kernel = KernelId(index as u32);
        match self.launches.iter_mut().find(|(launch, _)| launch.kernel == kernel) {
            Some((_, cancelled)) => *cancelled = true,
            None => self.queue_write(Event::Cancel { kernel }),
        }
    }

    /// The cycle of the next command, unless it first needs a kernel to end.
    pub fn next_cycle(&self) -> Option<Cycle> {
        let launch = self.workload.kernels.get(self.launched).filter(|_| !self.held);
        let cancel = self.cancels.last().map(|&(cycle, _)| cycle);
        let reset = self.resets.first().copied();
        [launch.map(|kernel| kernel.launch), cancel, reset].into_iter().flatten().min()
    }

    /// Notes that a kernel has ended, so that it needs no cancel and a held launch is tried again.
    pub fn ended(&mut self, index: usize) {
        self.held = false;
        self.cancels.retain(|&(_, kernel)| kernel != index);
    }

    /// The next command that is due: a reset, then writes, then launches, then cancels.
    pub fn command(&mut self, now: Cycle, table_full: bool, kernels: &Kernels) -> Option<Event> {
        if self.resets.first().is_some_and(|&cycle| cycle <= now) {
            self.resets = &self.resets[1..];
            return Some(Event::Reset);
        }
        while let Some(write) = self.writes.pop_front() {
            if !matches!(write, Event::Cancel { kernel } if kernels.is_over(kernel.0 as usize)) {
                return Some(write);
            }
        }
        if let Some(launch) = self.launch(now, table_full, kernels) {
            return Some(Event::Launch(launch));
        }
        if let Some((launch, cancelled)) = self.launches.pop_front_if(|_| !table_full) {
            self.writes.extend(cancelled.then_some(Event::Cancel { kernel: launch.kernel }));
            return Some(Event::Launch(launch));
        }
        let (_, index) = self.cancels.pop_if(|&mut (cycle, _)| cycle <= now)?;
        Some(Event::Cancel { kernel: KernelId(index as u32) })
    }

    /// Drops the launches that were due before a reset in `now`, and returns how many kernels
    /// are now in the past.
    pub fn reset(&mut self, now: Cycle) -> usize {
        let waiting = &self.workload.kernels[self.launched..];
        self.launched += waiting.iter().take_while(|kernel| kernel.launch < now).count();
        (self.settled, self.held) = (0, false);
        self.cancels.clear();
        self.launches.clear();
        self.launched
    }

    /// The kernel that is due and waits to be launched.
    pub fn held(&self) -> Option<usize> {
        self.held.then_some(self.launched)
    }

    fn launch(&mut self, now: Cycle, table_full: bool, kernels: &Kernels) -> Option<Launch> {
        let index = self.launched;
        let kernel = self.workload.kernels.get(index).filter(|kernel| kernel.launch <= now)?;
        let over = |earlier: &&usize| kernels.is_over(**earlier);
        self.settled += kernel.after[self.settled..].iter().take_while(over).count();
        let mut after = kernel.after[self.settled..].iter().filter(|earlier| !over(earlier));
        let mut launch = launch_of(index, kernel);
        launch.after.fill_with(|| after.next().map(|&earlier| KernelId(earlier as u32)));
        self.held = table_full || after.next().is_some();
        if self.held {
            return None;
        }
        (self.launched, self.settled) = (index + 1, 0);
        if let Some(cycle) = kernel.cancel {
            let place = self.cancels.partition_point(|&other| other > (cycle, index));
            self.cancels.insert(place, (cycle, index));
        }
        Some(launch)
    }
}

/// A kernel's launch, without its dependencies.
pub fn launch_of(index: usize, kernel: &Kernel) -> Launch {
    let mut launch = Launch::new(KernelId(index as u32), kernel.blocks, kernel.threads);
    launch.request.registers = kernel.registers;
    launch.request.shared = kernel.shared;
    launch.request.barriers = kernel.barriers;
    (launch.tenant, launch.carveout) = (kernel.tenant.map(TenantId), kernel.carveout);
    Launch { local: kernel.local, stream: Some(kernel.stream), priority: kernel.priority, ..launch }
}

/// How an error names a kernel.
pub fn describe(kernel: &Kernel) -> String {
    format!("{}kernel `{}`", kernel.origin, kernel.name)
}

/// Checks that `device` can run a kernel.
pub fn check_kernel(device: &Device, kernel: &Kernel) -> Result<()> {
    check(device, kernel).or_else(|cause| bail!("{}: {cause}", describe(kernel)))
}

fn check(device: &Device, kernel: &Kernel) -> Result<()> {
    if let Err(violation) = Footprint::new(device, &launch_of(0, kernel)) {
        bail!("it can never run on this device ({violation})");
    }
    ensure!(
        kernel.barriers <= device.barrier_ids.into(),
        "it uses {} barriers, but the device's `barrier_ids` is {}",
        kernel.barriers,
        device.barrier_ids
    );
    let duration = match kernel.behaviour {
        Behaviour::Fixed { block_cycles, last_block_cycles } => block_cycles.max(last_block_cycles),
        _ => 0,
    };
    ensure!(
        kernel.launch.max(duration) <= MAX_CYCLE,
        "it would run past cycle {MAX_CYCLE}, the limit"
    );
    Ok(())
}
