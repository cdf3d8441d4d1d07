//! One SM's tables.

mod holding;
mod rules;

pub use holding::{Standing, Tenant};

use warpsched::device::{BarrierMembers, FreeAt};
use warpsched::{Arrival, Block, Cycle, Device, Event, Placement, SlotId, SmId, TenantId};

use super::mask;

/// One named barrier of a block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Barrier {
    /// The arrivals since it last opened.
    pub arrived: usize,
    /// The count that they gave.
    pub count: u8,
    /// Whether it has opened an odd number of times.
    pub phase: bool,
    /// Whether an arrival has found it complete, which is what `resident` goes by.
    was_complete: bool,
}

/// A block on the SM.
#[derive(Clone, Debug)]
pub struct Resident {
    /// Which block it is.
    pub block: Block,
    /// The warps that it has in all.
    pub warps: usize,
    /// Those that have started.
    pub started: usize,
    /// The ranks of those that have exited.
    pub exited: Vec<usize>,
    /// Its barriers.
    pub barriers: Vec<Barrier>,
    /// Its kernel's tenant.
    pub tenant: Option<TenantId>,
    /// Its partner, while both are on the SM.
    pub partner: Option<Block>,
    /// Whether it has ever had one.
    pub was_paired: bool,
    /// Whether it holds the shared-memory lock.
    pub has_lock: bool,
    /// Whether it is being saved.
    pub is_preempted: bool,
}

impl Resident {
    fn has_enough(&self, barrier: &Barrier, members: BarrierMembers) -> bool {
        let expected = match members {
            _ if barrier.count > 0 => barrier.count.into(),
            BarrierMembers::Live => self.warps - self.exited.len(),
            BarrierMembers::Declared => self.warps,
            BarrierMembers::Resident => self.started - self.exited.len(),
        };
        barrier.arrived > 0 && barrier.arrived >= expected
    }

    /// Whether a barrier opens with the next release.
    pub fn is_complete(&self, id: usize, members: BarrierMembers) -> bool {
        match members {
            _ if self.is_preempted => false,
            BarrierMembers::Resident => self.barriers[id].was_complete,
            _ => self.has_enough(&self.barriers[id], members),
        }
    }
}

/// A warp that holds a warp slot.
#[derive(Clone, Copy, Debug)]
pub struct Warp {
    /// Its warp slot.
    pub slot: usize,
    /// Its block.
    pub block: Block,
    /// How many of its block's warps started before it.
    pub rank: usize,
    /// Whether it has yet to exit.
    pub is_live: bool,
    /// The barrier that it waits at.
    pub barrier: Option<usize>,
}

/// An SM's blocks and warps.
#[derive(Clone, Debug)]
pub struct Sm {
    /// The device.
    pub device: Device,
    /// Which SM this is.
    pub id: SmId,
    /// Its blocks, in the order placed.
    pub residents: Vec<Resident>,
    /// Its warps, the oldest first.
    pub warps: Vec<Warp>,
    /// The last `ready` mask.
    pub ready: u64,
    /// The last `long_wait` mask.
    pub long_wait: u64,
    /// The warps that are held back in this cycle.
    pub held_back: u64,
    /// The block that was due for preemption when the cycle began.
    pub victim: Option<Block>,
    /// The tenants, by id.
    pub tenants: Vec<Tenant>,
    common: u64,
    memory: u64,
    tenths: u8,
    last_epoch: Option<Cycle>,
}

impl Sm {
    /// The tables at cycle 0.
    pub fn new(device: &Device, id: SmId) -> Self {
        Self {
            device: device.clone(),
            id,
            residents: Vec::new(),
            warps: Vec::new(),
            ready: 0,
            long_wait: 0,
            held_back: 0,
            victim: None,
            tenants: vec![Tenant::default(); device.tenants.into()],
            common: 0,
            memory: 0,
            tenths: 10,
            last_epoch: None,
        }
    }

    /// The live warps, the oldest first.
    pub fn live(&self) -> impl Iterator<Item = &Warp> {
        self.warps.iter().filter(|warp| warp.is_live)
    }

    /// The live warp in a slot.
    pub fn warp(&self, slot: usize) -> Option<&Warp> {
        self.live().find(|warp| warp.slot == slot)
    }

    /// Whether a live warp may issue.
    pub fn is_eligible(&self, warp: &Warp) -> bool {
        warp.barrier.is_none() && (self.ready & !self.held_back) >> warp.slot & 1 == 1
    }

    /// Whether a `start` may take a warp slot.
    pub fn is_free(&self, slot: usize) -> bool {
        slot < self.device.warp_slots.into() && self.warps.iter().all(|warp| warp.slot != slot)
    }

    /// The block of the live warp in a slot.
    pub fn block_of(&self, slot: usize) -> Option<&Resident> {
        self.resident(self.warp(slot)?.block)
    }

    fn in_slot(&self, slot: SlotId) -> Option<&Resident> {
        self.residents.iter().find(|resident| resident.block.slot == slot)
    }

    /// A block that is on the SM.
    pub fn resident(&self, block: Block) -> Option<&Resident> {
        self.residents.iter().find(|resident| resident.block == block)
    }

    fn resident_mut(&mut self, block: Block) -> &mut Resident {
        self.residents.iter_mut().find(|resident| resident.block == block).expect("a known block")
    }

    /// The waiters of the complete barriers, if any barrier is complete.
    pub fn due_release(&self) -> Option<u64> {
        let members = self.device.barrier_members;
        let opens = |block, id| self.resident(block).is_some_and(|r| r.is_complete(id, members));
        let has_complete =
            |r: &Resident| (0..r.barriers.len()).any(|id| r.is_complete(id, members));
        let freed = self.live().filter(|warp| warp.barrier.is_some_and(|id| opens(warp.block, id)));
        self.residents.iter().any(has_complete).then(|| mask(freed.map(|warp| warp.slot)))
    }

    /// Applies an event that breaks no rule.
    pub fn apply(&mut self, cycle: Cycle, event: &Event) {
        match *event {
            Event::Reset => *self = Self::new(&self.device, self.id),
            Event::Ready { warps, long_wait, .. } => {
                (self.ready, self.long_wait) = (warps, long_wait)
            }
            Event::Needs { common, memory, .. } => (self.common, self.memory) = (common, memory),
            Event::Throttle { tenths, .. } => self.tenths = tenths,
            Event::Epoch => self.last_epoch = Some(cycle),
            Event::Cap(cap) => {
                self.tenants[usize::from(cap.tenant.0)].preempt_above =
                    cap.preempt.then_some(cap.blocks);
            }
            Event::Quota(quota) => {
                let tenant = &mut self.tenants[usize::from(quota.tenant.0)];
                (tenant.share, tenant.guaranteed) = (quota.share.into(), quota.guaranteed);
            }
            Event::Place(placement) | Event::Resume(placement) => self.place(placement),
            Event::Start { block, warp } => {
                let (slot, rank) = (warp.0.into(), self.resident_mut(block).started);
                self.resident_mut(block).started += 1;
                self.warps.push(Warp { slot, block, rank, is_live: true, barrier: None });
            }
            Event::Issue { warp, stalled: false, .. } => self.count_issue(warp.0.into()),
            Event::Lanes { warp, lanes, .. } => {
                self.charge(warp.0.into(), i64::from(lanes) - i64::from(self.device.warp_size));
            }
            Event::Unlock { slot, .. } => {
                let block = self.in_slot(slot).expect("a known block").block;
                self.resident_mut(block).has_lock = false;
            }
            Event::Arrive(arrival) => self.arrive(arrival),
            Event::Exit { warp, .. } => {
                let warp = self.warp_mut(warp.0.into());
                (warp.is_live, warp.barrier) = (false, None);
                let Warp { block, rank, .. } = *warp;
                self.resident_mut(block).exited.push(rank);
                if self.device.free_at == FreeAt::Exit {
                    self.warps.retain(|warp| warp.is_live);
                }
            }
            Event::Release { warps, .. } => self.release(warps),
            Event::Preempt(block) => self.resident_mut(block).is_preempted = true,
            Event::Retire(block) => {
                if let Some(partner) = self.resident_mut(block).partner {
                    self.resident_mut(partner).partner = None;
                }
                self.residents.retain(|resident| resident.block != block);
                self.warps.retain(|warp| warp.block != block);
            }
            Event::Issue { .. }
            | Event::Launch(_)
            | Event::Cancel { .. }
            | Event::Finish { .. } => {}
        }
    }

    fn place(&mut self, placement: Placement) {
        let partner =
            placement.partner.and_then(|slot| self.in_slot(slot)).map(|other| other.block);
        if let Some(partner) = partner {
            let partner = self.resident_mut(partner);
            (partner.partner, partner.was_paired) = (Some(placement.block), true);
        }
        self.residents.push(Resident {
            block: placement.block,
            warps: placement.warps.into(),
            started: 0,
            exited: Vec::new(),
            barriers: vec![Barrier::default(); self.device.barrier_ids.into()],
            tenant: placement.tenant,
            partner,
            was_paired: partner.is_some(),
            has_lock: false,
            is_preempted: false,
        });
    }

    fn warp_mut(&mut self, slot: usize) -> &mut Warp {
        self.warps.iter_mut().find(|warp| warp.slot == slot).expect("a live warp")
    }

    fn arrive(&mut self, arrival: Arrival) {
        let (id, members) = (usize::from(arrival.barrier), self.device.barrier_members);
        let warp = self.warp_mut(arrival.warp.0.into());
        warp.barrier = arrival.wait.then_some(id);
        let block = warp.block;
        let resident = self.resident_mut(block);
        resident.barriers[id].arrived += 1;
        resident.barriers[id].count = arrival.count;
        resident.barriers[id].was_complete |= resident.has_enough(&resident.barriers[id], members);
    }

    fn release(&mut self, warps: u64) {
        for warp in self.warps.iter_mut().filter(|warp| warps >> warp.slot & 1 == 1) {
            warp.barrier = None;
        }
        for resident in &mut self.residents {
            for id in 0..resident.barriers.len() {
                if resident.is_complete(id, self.device.barrier_members) {
                    let phase = !resident.barriers[id].phase;
                    resident.barriers[id] = Barrier { phase, ..Barrier::default() };
                }
            }
        }
    }
}
