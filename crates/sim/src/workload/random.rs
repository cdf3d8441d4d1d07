//! Seeded random workloads, for co-simulation and fuzzing.

use std::sync::Arc;

use fastrand::Rng;
use warpsched::device::BarrierMembers;
use warpsched::{Device, Launch, Occupancy, PerResource};

use super::coalesce::lanes;
use super::random_corun::{add_corun, add_pairs};
use super::{Behaviour, Kernel, Program, Workload};

impl Workload {
    /// A short mix of kernels that depends only on `seed` and `device`. Every kernel fits the
    /// device, and none can deadlock.
    ///
    /// Over many seeds it has streams, the NULL stream, priorities, dependencies, cancels, resets,
    /// local memory, shared sizes that fragment or change the carve-out, fixed durations, and
    /// programs with every unit, named barriers and warps that exit early. If the device has
    /// sharing, blocks pair up; if it has tenants, kernels co-run with caps and goals.
    pub fn random(seed: u64, device: &Device) -> Self {
        let mut maker = Maker { rng: Rng::with_seed(seed), device };
        // Launches are close enough to overlap, whatever the device's latencies.
        let gap = 300 + u64::from(device.launch_latency) / 4;
        let life = 1500 + 2 * u64::from(device.launch_latency) + u64::from(device.free_latency);
        let (mut workload, mut launch) = (Self::default(), 0);
        let count = if maker.one_in(6) { maker.rng.u32(8..=20) } else { maker.rng.u32(1..=7) };
        for index in 0..count {
            let mut kernel = maker.kernel(index);
            launch += if maker.one_in(2) { 0 } else { maker.skewed(gap) };
            kernel.launch = launch;
            kernel.cancel = maker.one_in(8).then(|| launch + maker.skewed(life) - 1);
            while index > 0 && kernel.after.len() < Launch::MAX_AFTER && maker.one_in(4) {
                let earlier = maker.rng.u32(..index) as usize;
                kernel
                    .after
                    .extend(Some(earlier).filter(|earlier| !kernel.after.contains(earlier)));
            }
            kernel.after.sort_unstable();
            workload.kernels.push(kernel);
        }
        while maker.one_in(8) {
            workload.resets.push(maker.rng.u64(1..=launch + life / 2));
        }
        workload.resets.sort_unstable();
        add_pairs(&mut maker.rng, device, &mut workload);
        add_corun(&mut maker.rng, device, &mut workload);
        workload
    }
}

struct Maker<'a> {
    rng: Rng,
    device: &'a Device,
}

impl Maker<'_> {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    /// From 1 to `most`, with small values as likely as large ones on a log scale.
    fn skewed(&mut self, most: u64) -> u64 {
        let halvings = self.rng.u32(..=most.max(1).ilog2());
        self.rng.u64(1..=most.max(1) >> halvings)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.u32(..choices.len() as u32) as usize]
    }

    fn kernel(&mut self, index: u32) -> Kernel {
        let device = self.device;
        let (threads, request, occupancy) = self.shape();
        let behaviour = if self.one_in(3) {
            let block_cycles = self.skewed(1000);
            let last_block_cycles = if self.one_in(3) { self.skewed(2000) } else { block_cycles };
            Behaviour::Fixed { block_cycles, last_block_cycles }
        } else {
            let text = self.program(device.warps_for(threads), request.barriers);
            let program = Program::parse(&text, index).expect("generated programs are well formed");
            Behaviour::Program(Arc::new(program))
        };
        let wave = u64::from(device.sms) * u64::from(occupancy);
        let blocks =
            if self.one_in(3) { self.rng.u64(wave / 2..=2 * wave) } else { self.skewed(wave) };
        Kernel {
            blocks: blocks.max(1) as u32,
            threads,
            registers: request.registers,
            shared: request.shared,
            local: if self.one_in(5) { 16 * self.skewed(256) as u32 } else { 0 },
            stream: if self.one_in(7) { Launch::NULL_STREAM } else { self.rng.u32(1..=5) },
            priority: if self.one_in(3) { self.rng.i32(-2..=2) } else { 0 },
            ..Kernel::new(format!("k{index}"), behaviour)
        }
    }

    /// Threads, requests and occupancy. A shape that does not fit is halved until it does.
    fn shape(&mut self) -> (u32, PerResource<u32>, u32) {
        let device = self.device;
        let warp_size = u32::from(device.warp_size);
        let mut threads = warp_size * self.rng.u32(1..=u32::from(device.warp_slots).max(1));
        threads = (threads >> self.rng.u32(..4)).min(device.max_threads);
        if !self.one_in(4) {
            threads = threads.next_multiple_of(warp_size);
        }
        let shared = &device.resources.shared;
        let mut request = PerResource::splat(0);
        request.registers = if self.one_in(4) { self.rng.u32(..256) } else { self.rng.u32(8..=48) };
        request.shared = match self.rng.u32(..4) {
            0 => 0,
            1 => self.skewed(shared.size.into()) as u32,
            // Near a whole fraction, so that holes are often just too small or just large enough.
            _ => (shared.size / self.rng.u32(1..=8))
                .saturating_sub(self.rng.u32(..=3) * shared.granule),
        };
        request.barriers =
            self.rng.u32(1..=4).max(self.skewed(16) as u32).min(device.barrier_ids.into());
        loop {
            threads = threads.max(1);
            let occupancy = Occupancy::new(device, threads, &request).blocks();
            if occupancy > 0 || threads == 1 && request == PerResource::splat(0) {
                return (threads, request, occupancy);
            }
            match self.rng.u32(..8) {
                0..3 => request.registers /= 2,
                3..5 => request.shared -= request.shared.div_ceil(4),
                5..7 => threads /= 2,
                _ => request.barriers /= 2,
            }
        }
    }

    /// Phases that all live warps pass through in the same order, which rules out deadlock.
    fn program(&mut self, warps: u32, mut barriers: u32) -> String {
        let members = self.device.barrier_members;
        // Such a barrier can open before the block's last warps have started, and strand them.
        if members == BarrierMembers::Resident && self.device.start_interval > 0 {
            barriers = 0;
        }
        let mut live = u64::MAX >> (u64::BITS - warps.clamp(1, u64::BITS));
        let whole = self.rng.u32(..barriers.max(1));
        let mut text = String::new();
        for _ in 0..self.rng.u32(1..=5) {
            let (some, work) = (self.subset(live), self.work());
            let phase = match self.rng.u32(..6) {
                0 if barriers > 0 => format!("{work}; barrier {whole}"),
                1 if barriers > 0 => format!("warps {some:#x} {{ {work} }}; barrier {whole}"),
                // The closing barrier keeps a warp that only arrives from arriving twice.
                2 if barriers > 1 => {
                    let id = (whole + self.rng.u32(1..barriers)) % barriers;
                    let operands = format!("{id} count={}", some.count_ones());
                    let waiting = self.subset(some);
                    let arriving = some & !waiting;
                    format!(
                        "warps {arriving:#x} {{ {work}; arrive {operands} }}; \
                         warps {waiting:#x} {{ barrier {operands}; {} }}; barrier {whole}",
                        self.work()
                    )
                }
                3 if some != live && members == BarrierMembers::Live => {
                    live &= !some;
                    text += &format!("warps {some:#x} {{ {work}; exit }}\n");
                    if barriers == 0 {
                        continue;
                    }
                    format!("barrier {whole}")
                }
                _ => work,
            };
            text += &match self.rng.u32(1..=4) {
                count @ 3.. => format!("loop {} {{ {phase} }}\n", count - 1),
                _ => phase + "\n",
            };
        }
        text
    }

    /// At least one of the warps in `set`.
    fn subset(&mut self, set: u64) -> u64 {
        let members: Vec<u64> = lanes(set).collect();
        set & self.rng.u64(..) | 1 << self.pick(&members)
    }

    fn work(&mut self) -> String {
        let count = self.rng.u32(1..=4);
        (0..count).map(|_| self.instruction()).collect::<Vec<_>>().join("; ")
    }

    fn instruction(&mut self) -> String {
        let [dst, a, b] = [(); 3].map(|()| self.rng.u32(..6));
        let lanes = if self.one_in(10) {
            self.pick(&[" lanes=0x0", " lanes=0", " lanes=0x5555"])
        } else {
            ""
        };
        let target = self.pick(&[
            "shared",
            "shared",
            "shared lane=16",
            "a",
            "a width=8 within=2KiB",
            "b block=0 random within=64KiB",
            "b block=0 scatter within=512",
        ]);
        let rare = self.pick(&["half", "dp", "sfu", "branch", "texture", "tensor", "uniform"]);
        match self.rng.u32(..40) {
            0..12 => format!("r{dst} = sp r{a} r{b}{lanes}"),
            12..24 => format!("r{dst} = int r{a}{lanes}"),
            24..29 => format!("r{dst} = {rare} r{a}{lanes}"),
            29..34 => format!("r{dst} = load {target}{lanes}"),
            34..36 => format!("store {target} r{a}{lanes}"),
            36 => format!("r{dst} = atomic {target} r{a}{lanes}"),
            37 => format!("r{dst} = load local{lanes}"),
            38 => format!("store local r{a}{lanes}"),
            _ => "fence".to_owned(),
        }
    }
}
