//! Short runs of launches, each of which aims at some corners.

use warpsched::device::{BarrierMembers, Charge};
use warpsched::{Footprint, Resource};

use super::{Stimulus, Vector};

pub(super) const ALL: [fn(&mut Stimulus); 8] = [
    Stimulus::fill_block_slots,
    Stimulus::fill_warp_slots,
    Stimulus::fill_a_resource,
    Stimulus::fill_the_queue,
    Stimulus::fragment,
    Stimulus::churn,
    Stimulus::synchronise,
    Stimulus::mix,
];

/// The episodes.
impl Stimulus {
    fn fill_block_slots(&mut self) {
        let vector = self.plain(1);
        self.overfill(vector);
    }

    fn fill_warp_slots(&mut self) {
        let slots = u32::from(self.device.warp_slots);
        let divisors: Vec<u32> = (1..=slots).filter(|warps| slots % warps == 0).collect();
        let warps = self.random.choice(divisors).unwrap_or(1);
        let vector = self.plain(warps.max(slots / u32::from(self.device.block_slots)));
        self.overfill(vector);
    }

    fn fill_a_resource(&mut self) {
        let warps = self.random.u32(1..=(u32::from(self.device.warp_slots) / 4).max(1));
        let mut vector = self.plain(1 << warps.ilog2());
        if let Some(resource) = self.some_resource(false) {
            let amount = self.device.resources[resource].size >> self.random.u32(0..3);
            self.ask(&mut vector, resource, amount);
        }
        self.overfill(vector);
    }

    /// More kernels than the table holds, behind one that takes long.
    fn fill_the_queue(&mut self) {
        let count = u32::from(self.device.kernel_slots) + 2;
        let count = if self.options.single_blocks { count.min(16) } else { count };
        for index in 0..count {
            let cycles = if index == 0 { self.options.pace * count } else { 1 };
            let vector = Vector { cycles, stream: 1, ..self.plain(1) };
            self.push(vector);
        }
    }

    /// Equal ranges of which every other ends early; then one that needs two of those holes, and
    /// small ones that fit them.
    fn fragment(&mut self) {
        let Some(resource) = self.some_resource(true) else { return };
        let slots = u32::from(self.device.block_slots.min(self.device.warp_slots));
        let parts = 1 << self.random.u32(slots.min(4)..=slots.min(8)).ilog2();
        let (part, sms) = (self.device.resources[resource].size / parts, self.device.sms.into());
        let filled = self.options.pace * (parts * sms + 2);
        let blocks = if parts * sms > 64 { sms } else { 1 };
        let turn = sms / blocks;
        for index in 0..parts * turn {
            // Neighbours differ whether a policy fills one SM after another, or takes them in turn.
            let is_long = (index + index / turn * (1 - turn % 2)) % 2;
            let mut vector = Vector { blocks, cycles: filled * (1 + 2 * is_long), ..self.plain(1) };
            vector.delay = if index == 0 { 3 * filled } else { 0 };
            self.ask(&mut vector, resource, part);
            self.push(vector);
        }
        for (amount, priority) in [(2 * part, 1), (part, 1), (part / 2, 0)] {
            let mut vector = Vector { blocks: sms, priority, ..self.plain(1) };
            self.ask(&mut vector, resource, amount);
            self.push(vector);
        }
    }

    /// Short blocks whose times drift against each other, so that ends meet beginnings.
    fn churn(&mut self) {
        let first = self.random.u32(1..=self.options.pace);
        for index in 0..12 {
            let warps = self.random.u32(1..=3);
            let blocks = self.random.u32(1..=2 * u32::from(self.device.sms));
            let vector =
                Vector { blocks, cycles: first + index, skew: index % 2, ..self.plain(warps) };
            self.push(vector);
        }
    }

    /// Blocks that share SMs and pass barriers: at once, spread out, or with a warp that leaves.
    fn synchronise(&mut self) {
        let may_leave = self.device.barrier_members != BarrierMembers::Declared;
        for index in 0..4 {
            let warps = self.random.u32(2..=(u32::from(self.device.warp_slots) / 2).max(2));
            let vector = Vector {
                blocks: 2 * u32::from(self.device.sms),
                cycles: if index == 0 { 1 } else { self.random.u32(1..=self.options.pace) },
                skew: self.random.u32(index.min(1)..=self.options.pace),
                syncs: self.random.u32(1..=4),
                leavers: u32::from(may_leave && index == 3),
                ..self.plain(warps)
            };
            self.push(vector);
        }
    }

    fn mix(&mut self) {
        let pace = self.options.pace;
        for _ in 0..10 {
            let warps = self.random.u32(1..=self.device.warp_slots.into());
            let mut vector = Vector {
                delay: self.random.u32(..2 * pace),
                blocks: self.random.u32(1..=2 * u32::from(self.device.sms)),
                stream: self.random.u32(..4),
                priority: self.random.u32(..3),
                cycles: self.random.u32(1..=8 * pace),
                skew: self.random.u32(..4),
                syncs: self.random.u32(..2),
                ..self.plain(warps)
            };
            vector.threads -= self.random.u32(..u32::from(self.device.warp_size));
            for resource in Resource::ALL {
                let most = self.device.resources[resource].size >> self.random.u32(..4);
                let amount = self.random.u32(..=most);
                self.ask(&mut vector, resource, amount);
            }
            self.push(vector);
        }
    }
}

/// Their parts.
impl Stimulus {
    /// One block that asks for a little of everything, in a stream of its own.
    fn plain(&mut self, warps: u32) -> Vector {
        let warps = warps.min(self.device.warp_slots.into());
        let mut vector = Vector {
            blocks: 1,
            warps,
            threads: warps * u32::from(self.device.warp_size),
            stream: 1 + self.next_id % 255,
            priority: 1,
            cycles: self.options.pace,
            ..Vector::default()
        };
        Resource::ALL.into_iter().for_each(|resource| self.ask(&mut vector, resource, 0));
        vector
    }

    /// More blocks than the device holds, which last until it is full.
    fn overfill(&mut self, vector: Vector) {
        let footprint = Footprint::new(&self.device, &vector.launch());
        let per_sm = footprint.map_or(self.device.block_slots, |footprint| footprint.occupancy);
        let blocks = u32::from(self.device.sms) * (u32::from(per_sm) + 1);
        let cycles =
            self.options.pace * (blocks + vector.warps) + self.random.u32(..self.options.pace);
        self.push(Vector { blocks, cycles, ..vector });
    }

    fn some_resource(&mut self, ranged: bool) -> Option<Resource> {
        let suits = |&resource: &Resource| {
            let spec = &self.device.resources[resource];
            spec.size > 0 && (spec.ranged || !ranged)
        };
        let suitable: Vec<Resource> = Resource::ALL.into_iter().filter(suits).collect();
        self.random.choice(suitable)
    }

    /// Sets a request so that the block takes about `amount`, and at least something.
    fn ask(&self, vector: &mut Vector, resource: Resource, amount: u32) {
        let spec = &self.device.resources[resource];
        let charge = amount / if spec.is_per_warp() { vector.warps } else { 1 };
        let lanes = if spec.per == Charge::Thread { self.device.warp_size.into() } else { 1 };
        let most = if spec.max_request > 0 { spec.max_request } else { u32::MAX };
        let request = (charge.saturating_sub(spec.reserved) / lanes).clamp(1, most);
        *match resource {
            Resource::Registers => &mut vector.registers,
            Resource::Shared => &mut vector.shared,
            Resource::Barriers => &mut vector.barriers,
            Resource::ScalarRegisters => &mut vector.scalar_registers,
            Resource::GlobalShared => &mut vector.global_shared,
        } = if spec.size > 0 { request } else { 0 };
    }
}
