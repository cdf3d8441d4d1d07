//! Random events. Most are legal where they are played; the rest miss narrowly.

use warpsched::device::Charge;
use warpsched::{
    Arrival, Block, Device, Event, KernelId, Launch, PerResource, Placement, Resource, SlotId,
    SmId, WarpId,
};

use super::Dice;
use crate::naive::{Ledger, Sm};

impl Dice<'_> {
    /// One of a few ids, so that they are reused and collide. They straddle the wrap.
    pub fn kernel(&mut self) -> KernelId {
        KernelId(self.within(0u32, 11).wrapping_sub(if self.one_in(4) { 3 } else { 0 }))
    }

    /// A launch that takes a fair share of an SM, as a rule.
    pub fn launch(&mut self, device: &Device) -> Launch {
        let (slots, lanes) = (u32::from(device.warp_slots), u32::from(device.warp_size));
        let warps = self.mostly(1, slots.div_ceil(3), &[slots, slots, slots + 1, 0, 1 << 25]);
        let request = PerResource::from_fn(|resource| {
            let spec = &device.resources[resource];
            if spec.size == 0 {
                return self.pick(&[0, u32::MAX]);
            }
            let charges = match spec.per {
                Charge::Thread => warps.max(1) * lanes,
                Charge::Warp => warps.max(1),
                Charge::Block | Charge::MultiWarpBlock => 1,
            };
            match self.within(0, 63) {
                0..8 => 0,
                8 => u32::MAX,
                9 | 10 => spec.size / charges,
                share => spec.size / charges / (share / 4),
            }
        });
        let threads = (warps * lanes).saturating_sub(self.pick(&[0, 0, lanes - 1]));
        let blocks = self.mostly(1, 2 + 2 * u32::from(device.sms), &[0, 20, 20, u32::MAX]);
        let mut launch = Launch {
            request,
            local: self.pick(&[0, 0, 0, 0, 1, 2, u32::MAX]),
            stream: self.pick(&[None, Some(1), Some(2), Some(3), Some(u32::MAX), Some(0)]),
            priority: self.pick(&[0, 0, 0, 1, -1, i32::MIN, i32::MAX]),
            ..Launch::new(self.kernel(), blocks, threads)
        };
        if self.one_in(4) {
            launch.after = launch.after.map(|_| self.one_in(2).then(|| self.kernel()));
        }
        launch
    }

    /// An event from the host.
    pub fn host_event(&mut self, device: &Device) -> Event {
        match self.within(0, 63) {
            0..54 => Event::Launch(self.launch(device)),
            54..63 => Event::Cancel { kernel: self.kernel() },
            _ => Event::Reset,
        }
    }

    /// A set of warp slots.
    pub fn mask(&mut self) -> u64 {
        // Two bytes, repeated to fill the word.
        let pattern = u64::from(self.within(0, u16::MAX)) * 0x0001_0001_0001_0001;
        self.pick(&[u64::MAX, pattern, pattern, pattern & pattern >> 1, pattern >> 3, 0])
    }

    /// A `ready` of an SM.
    pub fn ready(&mut self, sm: SmId) -> Event {
        let warps = self.mask();
        Event::Ready { sm, warps, long_wait: if self.one_in(3) { self.mask() } else { 0 } }
    }

    /// A warp slot: as a rule, that of a live warp that is not waiting.
    pub fn warp(&mut self, sm: &Sm) -> WarpId {
        let running = sm.live().filter(|warp| warp.barrier.is_none()).map(|warp| warp.slot as u8);
        let likely = if self.one_in(16) { None } else { self.any_of(running) };
        WarpId(likely.unwrap_or_else(|| self.mostly(0, sm.device.warp_slots, &[63, 64, 255])))
    }

    /// An arrival at any barrier, with any count.
    pub fn arrival(&mut self, sm: &Sm) -> Arrival {
        let last = sm.device.barrier_ids - 1;
        let barrier = self.pick(&[0, 0, 0, 0, last / 2, last, last, last + 1]);
        let count = self.mostly(0, 2, &[3, 64, 255]);
        Arrival { sm: sm.id, warp: self.warp(sm), barrier, count, wait: !self.one_in(4) }
    }

    fn block(&mut self, device: &Device) -> Block {
        Block {
            kernel: self.kernel(),
            index: self.mostly(0, 3, &[u32::MAX]),
            sm: SmId(self.mostly(0, device.sms, &[256, u16::MAX])),
            slot: SlotId(self.mostly(0, device.block_slots, &[63, 64, 255])),
        }
    }

    /// `block` as a rule, else a stale or mistaken handle that differs from it in one field.
    fn near(&mut self, device: &Device, block: Option<Block>) -> Block {
        let Some(block) = block else { return self.block(device) };
        match self.within(0, 15) {
            0..12 => block,
            12 => Block { kernel: self.kernel(), ..block },
            13 => Block { index: block.index ^ self.pick(&[1, 1 << 16, 1 << 31]), ..block },
            14 => Block { sm: self.block(device).sm, ..block },
            _ => Block { slot: self.block(device).slot, ..block },
        }
    }

    /// What any dispatcher might commit, right or wrong.
    pub fn dispatcher_event(&mut self, ledger: &Ledger) -> Event {
        let device = &ledger.device;
        match self.within(0, 15) {
            0..3 => self.host_event(device),
            3..10 => Event::Place(self.placement(ledger)),
            10..13 => {
                let unfreed = self.any_of(ledger.tenants().map(|tenant| tenant.placement.block));
                Event::Retire(self.near(device, unfreed))
            }
            13 | 14 => {
                let done = self.any_of(ledger.kernels.iter().filter(|k| ledger.is_done(k)));
                Event::Finish { kernel: done.map_or_else(|| self.kernel(), |k| k.launch.kernel) }
            }
            _ => self.ready(SmId(0)),
        }
    }

    fn placement(&mut self, ledger: &Ledger) -> Placement {
        let device = &ledger.device;
        let block = self.block(device);
        let Some(kernel) = self.any_of(&ledger.kernels) else {
            return Placement { block, warps: 1, ..Placement::default() };
        };
        let mut placement = if ledger.room(kernel, block.sm) > 0 {
            ledger.allot(kernel, block.sm)
        } else {
            // Right in all that does not depend on what the SM holds.
            let carveout = kernel.shape.carveout as u32 * device.resources.shared.granule;
            let block = Block { kernel: kernel.launch.kernel, index: kernel.placed, ..block };
            Placement { block, warps: kernel.shape.warps as u8, carveout, ..Placement::default() }
        };
        match self.within(0, 15) {
            0..7 => {}
            7..12 => {
                let used = |&r: &Resource| device.resources[r].ranged && kernel.shape.need(r) > 0;
                if let Some(resource) = self.any_of(Resource::ALL.into_iter().filter(used)) {
                    let spec = &device.resources[resource];
                    let base = self.mostly(0, spec.size / spec.granule, &[u32::MAX / spec.granule]);
                    placement.base[resource] = (base * spec.granule) ^ u32::from(self.one_in(8));
                }
            }
            12 => placement.block.slot = block.slot,
            13 => placement.block.kernel = block.kernel,
            14 => placement.warps = self.mostly(0, device.warp_slots, &[255]),
            _ => {
                let shared = &device.resources.shared;
                let granules = self.within(0, (shared.size / shared.granule).saturating_add(1));
                placement.carveout = granules.saturating_mul(shared.granule);
            }
        }
        placement
    }

    /// What any warp scheduler might commit, right or wrong.
    pub fn sm_event(&mut self, tables: &Sm) -> Event {
        let (device, residents) = (&tables.device, &tables.residents);
        let sm = if self.one_in(32) { self.block(device).sm } else { tables.id };
        match self.within(0, 31) {
            0..3 => {
                let warps = self.mostly(1, device.warp_slots.div_ceil(2), &[0, 64, 255]);
                let block = Block { sm, ..self.block(device) };
                Event::Place(Placement { block, warps, ..Placement::default() })
            }
            3..9 => {
                let likely = self.any_of(residents.iter().filter(|r| r.started < r.warps));
                let block = likely.or(residents.first()).map(|resident| resident.block);
                let free = self.any_of((0..64).filter(|&slot| tables.is_free(slot.into())));
                let warp = free.filter(|_| !self.one_in(8)).map(WarpId);
                let warp = warp.unwrap_or_else(|| self.warp(tables));
                Event::Start { block: self.near(device, block), warp }
            }
            9..12 => self.ready(sm),
            12..18 => Event::Issue { sm, warp: self.warp(tables), stalled: self.one_in(4) },
            18..22 => Event::Arrive(Arrival { sm, ..self.arrival(tables) }),
            22..26 => Event::Exit { sm, warp: self.warp(tables) },
            26..29 => {
                let slip = if self.one_in(4) { 1 << self.warp(tables).0.min(63) } else { 0 };
                Event::Release { sm, warps: tables.due_release().unwrap_or(0) ^ slip }
            }
            29 | 30 => {
                let ended = self.any_of(residents.iter().filter(|r| r.exited == r.warps));
                let block = ended.or(residents.first()).map(|resident| resident.block);
                Event::Retire(self.near(device, block))
            }
            _ => self.host_event(device),
        }
    }
}
