//! Seeded launch sequences that aim at the corners of a dispatcher and a warp scheduler.
//!
//! ```
//! use warpsched::Device;
//! use warpsched_sim::stimulus::{Options, Stimulus};
//!
//! let stimulus = Stimulus::new(&Device::fpga(), Options { seed: 7, ..Options::default() })?;
//! for vector in stimulus.take(3) {
//!     println!("kernel {} has {} blocks of {} warps", vector.kernel, vector.blocks, vector.warps);
//! }
//! # anyhow::Ok(())
//! ```

mod episodes;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use warpsched::{Device, Footprint, KernelId, Launch, PerResource};

/// One launch, and what its warps do.
///
/// Warp r of a block, counted in the order that they start, works for [`work(r)`](Self::work)
/// cycles and then arrives at barrier 0, [`arrivals(r)`](Self::arrivals) times. Then it works once
/// more, and exits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[repr(C)]
pub struct Vector {
    /// Cycles to wait after the launch before it. Then also wait until its id is not in use.
    pub delay: u32,
    /// Its id.
    pub kernel: u32,
    /// The blocks in its grid.
    pub blocks: u32,
    /// The threads in a block.
    pub threads: u32,
    /// The warps in a block.
    pub warps: u32,
    /// Its request for `registers`, in the terms of a `launch`.
    pub registers: u32,
    /// Its request for `shared`.
    pub shared: u32,
    /// Its request for `barriers`.
    pub barriers: u32,
    /// Its request for `scalar_registers`.
    pub scalar_registers: u32,
    /// Its request for `global_shared`.
    pub global_shared: u32,
    /// Its stream, which a design without streams ignores.
    pub stream: u32,
    /// Its priority, which a design without priorities ignores.
    pub priority: u32,
    /// The cycles that the first warp works at a stretch.
    pub cycles: u32,
    /// How much longer each further warp works.
    pub skew: u32,
    /// The barriers that a warp passes.
    pub syncs: u32,
    /// How many of the last warps exit in place of their last arrival.
    pub leavers: u32,
}

impl Vector {
    /// The fields, in order.
    fn words(&self) -> [u32; 16] {
        let Self { delay, kernel, blocks, threads, warps, registers, shared, barriers, .. } = *self;
        let Self { scalar_registers, global_shared, stream, priority, .. } = *self;
        let Self { cycles, skew, syncs, leavers, .. } = *self;
        #[rustfmt::skip]
        let words = [
            delay, kernel, blocks, threads, warps, registers, shared, barriers,
            scalar_registers, global_shared, stream, priority, cycles, skew, syncs, leavers,
        ];
        words
    }

    /// The launch, as the model takes it.
    pub fn launch(&self) -> Launch {
        let Self { registers, shared, barriers, scalar_registers, global_shared, .. } = *self;
        Launch {
            request: PerResource { registers, shared, barriers, scalar_registers, global_shared },
            stream: Some(self.stream),
            priority: self.priority.cast_signed(),
            ..Launch::new(KernelId(self.kernel), self.blocks, self.threads)
        }
    }

    /// The cycles that a warp works at a stretch.
    pub fn work(&self, rank: u32) -> u32 {
        self.cycles + rank * self.skew
    }

    /// How often a warp arrives at the barrier.
    pub fn arrivals(&self, rank: u32) -> u32 {
        self.syncs - u32::from(rank + self.leavers >= self.warps && self.syncs > 0)
    }
}

/// One line of a vector file: the fields in hexadecimal, for `$readmemh` or `$fscanf`.
impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, rest @ ..] = self.words();
        write!(f, "{first:x}")?;
        rest.iter().try_for_each(|word| write!(f, " {word:x}"))
    }
}

/// What a design can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Options {
    /// The same seed gives the same sequence.
    pub seed: u64,
    /// Kernel ids wrap at this number.
    pub ids: u32,
    /// The design is handed single blocks, not grids.
    pub single_blocks: bool,
    /// About the cycles that the design takes to place a block; all times scale with it.
    pub pace: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, ids: 256, single_blocks: false, pace: 16 }
    }
}

/// An endless sequence of [`Vector`]s, each of which fits the device.
#[derive(Clone, Debug)]
pub struct Stimulus {
    device: Device,
    options: Options,
    random: fastrand::Rng,
    /// The episodes left in this round, each of which comes once.
    round: Vec<fn(&mut Self)>,
    queued: VecDeque<Vector>,
    next_id: u32,
}

impl Stimulus {
    /// The sequence for a device.
    pub fn new(device: &Device, options: Options) -> Result<Self> {
        device.validate()?;
        ensure!(options.ids > 0, "`ids` must be at least 1");
        ensure!((1..=10_000).contains(&options.pace), "`pace` must be from 1 to 10000");
        let least = Launch::new(KernelId(0), 1, 1);
        Footprint::new(device, &least).context("not even a block of one thread fits the device")?;
        let (random, round, queued) = (fastrand::Rng::with_seed(options.seed), vec![], [].into());
        Ok(Self { device: device.clone(), options, random, round, queued, next_id: 0 })
    }

    /// Queues a launch, cut down until it fits.
    fn push(&mut self, mut vector: Vector) {
        while Footprint::new(&self.device, &vector.launch()).is_err() {
            let Vector { registers, shared, barriers, scalar_registers, global_shared, .. } =
                &mut vector;
            let requests = [registers, shared, barriers, scalar_registers, global_shared];
            if requests.iter().all(|request| **request == 0) {
                vector.threads = vector.threads.div_ceil(2);
            } else {
                requests.into_iter().for_each(|request| *request -= request.div_ceil(8));
            }
        }
        vector.warps = self.device.warps_for(vector.threads);
        vector.leavers = vector.leavers.min(vector.warps - 1);
        let (launches, blocks) =
            if self.options.single_blocks { (vector.blocks, 1) } else { (1, vector.blocks) };
        for index in 0..launches {
            let delay = if index == 0 { vector.delay } else { 0 };
            self.queued.push_back(Vector { kernel: self.next_id, blocks, delay, ..vector });
            self.next_id = (self.next_id + 1) % self.options.ids;
        }
    }
}

impl Iterator for Stimulus {
    type Item = Vector;

    fn next(&mut self) -> Option<Vector> {
        while self.queued.is_empty() {
            if self.round.is_empty() {
                self.round = episodes::ALL.to_vec();
                self.random.shuffle(&mut self.round);
            }
            self.round.pop()?(self);
        }
        self.queued.pop_front()
    }
}
