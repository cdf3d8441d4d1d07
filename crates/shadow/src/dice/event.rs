//! Random events. Most are legal where they are played; the rest miss narrowly.

use warpsched::device::{Charge, Sharing};
use warpsched::{
    Arrival, Block, Cap, Device, Event, KernelId, Launch, PerResource, Placement, Quota, Resource,
    SlotId, SmId, TenantId, WarpId,
};

use super::Dice;
use crate::naive::{Ledger, Sm, Warp, unit};

/// The request with which a block of `warps` takes about `percent` of a resource.
fn part_of(device: &Device, resource: Resource, warps: u32, percent: u64) -> u32 {
    let spec = &device.resources[resource];
    let charges = match spec.per {
        Charge::Thread => warps.max(1) * u32::from(device.warp_size),
        Charge::Warp => warps.max(1),
        Charge::Block | Charge::MultiWarpBlock => 1,
    };
    (u64::from(spec.size / charges) * percent / 100) as u32
}

impl Dice<'_> {
    /// One of a few ids, so that they are reused and collide. They straddle the wrap.
    pub fn kernel(&mut self) -> KernelId {
        KernelId(self.within(0u32, 11).wrapping_sub(if self.one_in(4) { 3 } else { 0 }))
    }

    /// A launch that takes a fair share of an SM, as a rule.
    pub fn launch(&mut self, device: &Device) -> Launch {
        let (slots, lanes) = (u32::from(device.warp_slots), u32::from(device.warp_size));
        let warps = self.mostly(1, slots.div_ceil(3), &[slots, slots, slots + 1, 0, 1 << 25]);
        let mut request = PerResource::from_fn(|resource| match self.within(0, 63) {
            0..8 => 0,
            8 => u32::MAX,
            9 | 10 => part_of(device, resource, warps, 100),
            share => part_of(device, resource, warps, 400 / share),
        });
        if let Some(resource) = device.sharing.resource()
            && !self.one_in(4)
        {
            // One to three blocks fit, and leave room for partners.
            request[resource] = part_of(device, resource, warps, self.pick(&[55, 40, 70, 29]));
        }
        let threads = (warps * lanes).saturating_sub(self.pick(&[0, 0, lanes - 1]));
        let blocks = self.mostly(1, 2 + 2 * u32::from(device.sms), &[0, 20, 20, u32::MAX]);
        let mut launch = Launch {
            request,
            local: self.pick(&[0, 0, 0, 0, 1, 2, u32::MAX]),
            stream: self.pick(&[None, Some(1), Some(2), Some(3), Some(u32::MAX), Some(0)]),
            priority: self.pick(&[0, 0, 0, 1, -1, i32::MIN, i32::MAX]),
            tenant: (device.tenants > 0 && !self.one_in(4) || self.one_in(64))
                .then(|| self.tenant(device)),
            carveout: self.pick(&[0, 0, 0, device.resources.shared.size / 2, u32::MAX]),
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

    fn tenant(&mut self, device: &Device) -> TenantId {
        TenantId(self.mostly(0, device.tenants.saturating_sub(1), &[0, 0, device.tenants, 255]))
    }

    /// A write by firmware that concerns `sm`.
    pub fn firmware_event(&mut self, device: &Device, sm: SmId) -> Event {
        let (tenant, lanes) = (self.tenant(device), u32::from(device.warp_size));
        match self.within(0, 7) {
            0..3 => {
                let blocks = self.pick(&[1, 0, 2, Cap::NONE]);
                Event::Cap(Cap { sm, tenant, blocks, preempt: !self.one_in(4) })
            }
            3..6 => {
                let share = self.pick(&[lanes, 0, 1, 2 * lanes + 1, 5 * lanes, u32::MAX]);
                Event::Quota(Quota { sm, tenant, share, guaranteed: self.one_in(2) })
            }
            6 => Event::Epoch,
            _ => Event::Throttle { sm, tenths: self.mostly(0, 10, &[11, 255]) },
        }
    }

    /// A `needs` of an SM.
    pub fn needs(&mut self, sm: SmId) -> Event {
        Event::Needs { sm, common: self.mask(), memory: self.mask() }
    }

    /// An `unlock`, as a rule of a block that is on the SM.
    pub fn unlock(&mut self, sm: &Sm) -> Event {
        let resident = self.any_of(&sm.residents).map(|resident| resident.block);
        Event::Unlock { sm: sm.id, slot: self.near(&sm.device, resident).slot }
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

    /// A warp slot: as a rule, that of a live warp that could exit.
    pub fn warp(&mut self, sm: &Sm) -> WarpId {
        let is_saved = |warp: &Warp| sm.resident(warp.block).is_some_and(|r| r.is_preempted);
        let running = sm
            .live()
            .filter(|warp| warp.barrier.is_none() || is_saved(warp))
            .map(|warp| warp.slot as u8);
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
            3..10 => self.placement(ledger),
            10..13 => {
                let unfreed = self.any_of(ledger.holders().map(|holder| holder.placement.block));
                let block = self.near(device, unfreed);
                if device.tenants > 0 && self.one_in(2) {
                    Event::Preempt(block)
                } else {
                    Event::Retire(block)
                }
            }
            13 | 14 => {
                let done = self.any_of(ledger.kernels.iter().filter(|k| ledger.is_done(k)));
                Event::Finish { kernel: done.map_or_else(|| self.kernel(), |k| k.launch.kernel) }
            }
            _ => {
                let sm = self.block(device).sm;
                self.firmware_event(device, sm)
            }
        }
    }

    fn placement(&mut self, ledger: &Ledger) -> Event {
        let device = &ledger.device;
        let block = self.block(device);
        let Some(kernel) = self.any_of(&ledger.kernels) else {
            return Event::Place(Placement { block, warps: 1, ..Placement::default() });
        };
        let mut placement = if ledger.room(kernel, block.sm) > 0 {
            ledger.allot(kernel, block.sm)
        } else if ledger.partner_room(kernel, block.sm) > 0 {
            ledger.allot_partner(kernel, block.sm)
        } else {
            let outline = ledger.outline(kernel, block.sm);
            Placement { block: Block { slot: block.slot, ..outline.block }, ..outline }
        };
        let mut resumes = !kernel.saved.is_empty();
        match self.within(0, 19) {
            0..7 => {}
            7..12 => {
                let used = |&r: &Resource| device.resources[r].ranged && kernel.shape.need(r) > 0;
                if let Some(resource) = self.any_of(Resource::ALL.into_iter().filter(used)) {
                    let (size, unit) = (device.resources[resource].size, unit(device, resource));
                    let base = self.mostly(0, size / unit, &[u32::MAX / unit]);
                    placement.base[resource] = (base * unit) ^ u32::from(self.one_in(8));
                }
            }
            12 => placement.block.slot = block.slot,
            13 => placement.block.kernel = block.kernel,
            15 => placement.partner = Some(block.slot),
            16 => placement.tenant = Some(self.tenant(device)),
            17 => resumes = !resumes,
            18 if resumes => placement.block.index = block.index,
            14 => placement.warps = self.mostly(0, device.warp_slots, &[255]),
            _ if device.resources.shared.size == 0 => {}
            _ => {
                let (size, unit) = (device.resources.shared.size, unit(device, Resource::Shared));
                placement.carveout =
                    self.within(0, (size / unit).saturating_add(1)).saturating_mul(unit);
            }
        }
        if resumes { Event::Resume(placement) } else { Event::Place(placement) }
    }

    /// What any warp scheduler might commit, right or wrong.
    pub fn sm_event(&mut self, tables: &Sm) -> Event {
        let (device, residents) = (&tables.device, &tables.residents);
        let sm = if self.one_in(32) { self.block(device).sm } else { tables.id };
        match self.within(0, 39) {
            0..3 => {
                let warps = self.mostly(1, device.warp_slots.div_ceil(2), &[0, 64, 255]);
                let block = Block { sm, ..self.block(device) };
                let tenant = (device.tenants > 0 || self.one_in(16)).then(|| self.tenant(device));
                let mut placement = Placement { block, warps, tenant, ..Placement::default() };
                if self.one_in(if device.sharing == Sharing::None { 16 } else { 2 }) {
                    let resident = self.any_of(residents);
                    let partner = self.near(device, resident.map(|resident| resident.block));
                    (placement.block.kernel, placement.partner) =
                        (partner.kernel, Some(partner.slot));
                    // Blocks of one kernel have the same number of warps.
                    placement.warps = resident.map_or(warps, |resident| resident.warps as u8);
                }
                if self.one_in(8) { Event::Resume(placement) } else { Event::Place(placement) }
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
                let ended = self.any_of(residents.iter().filter(|r| r.exited.len() == r.warps));
                let block = ended.or(residents.first()).map(|resident| resident.block);
                Event::Retire(self.near(device, block))
            }
            31 => self.host_event(device),
            32..36 => self.firmware_event(device, sm),
            36 => self.needs(sm),
            37 => self.unlock(tables),
            38 => Event::Lanes {
                sm,
                warp: self.warp(tables),
                lanes: self.within(0, device.warp_size),
            },
            _ => {
                let resident = self.any_of(residents).map(|resident| resident.block);
                Event::Preempt(self.near(device, resident))
            }
        }
    }
}
