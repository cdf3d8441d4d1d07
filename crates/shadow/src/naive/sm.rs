//! One SM's tables, and the rules that guard them.

use warpsched::device::{BarrierMembers, FreeAt};
use warpsched::{Arrival, Block, Device, Event, Rule, SmId};

use super::{Broken, broken, mask};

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
    /// Those that have exited.
    pub exited: usize,
    /// Its barriers.
    pub barriers: Vec<Barrier>,
}

impl Resident {
    fn has_enough(&self, barrier: &Barrier, members: BarrierMembers) -> bool {
        let expected = match members {
            _ if barrier.count > 0 => barrier.count.into(),
            BarrierMembers::Live => self.warps - self.exited,
            BarrierMembers::Declared => self.warps,
            BarrierMembers::Resident => self.started - self.exited,
        };
        barrier.arrived > 0 && barrier.arrived >= expected
    }

    /// Whether a barrier opens with the next release.
    pub fn is_complete(&self, id: usize, members: BarrierMembers) -> bool {
        match members {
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
}

impl Sm {
    /// The tables at cycle 0.
    pub fn new(device: &Device, id: SmId) -> Self {
        let (residents, warps) = (Vec::new(), Vec::new());
        Self { device: device.clone(), id, residents, warps, ready: 0, long_wait: 0 }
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
        warp.barrier.is_none() && self.ready >> warp.slot & 1 == 1
    }

    /// Whether a `start` may take a warp slot.
    pub fn is_free(&self, slot: usize) -> bool {
        slot < self.device.warp_slots.into() && self.warps.iter().all(|warp| warp.slot != slot)
    }

    /// The block of the live warp in a slot.
    pub fn block_of(&self, slot: usize) -> Option<&Resident> {
        self.resident(self.warp(slot)?.block)
    }

    fn resident(&self, block: Block) -> Option<&Resident> {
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

    /// The rules that an event would break.
    pub fn check(&self, event: &Event) -> Broken {
        let (sm, mut rules) = match *event {
            Event::Launch(_) | Event::Cancel { .. } | Event::Finish { .. } | Event::Reset => {
                return Broken::new();
            }
            Event::Ready { sm, .. } => (sm, Broken::new()),
            Event::Place(placement) => {
                let (block, warps) = (placement.block, placement.warps);
                let is_taken = self.residents.iter().any(|other| other.block.slot == block.slot);
                let rules = broken([
                    (Rule::BlockSlot, is_taken || block.slot.0 >= self.device.block_slots),
                    (Rule::WarpCount, warps == 0),
                ]);
                (block.sm, rules)
            }
            Event::Start { block, warp } => {
                let resident = self.resident(block);
                let rules = broken([
                    (Rule::UnknownBlock, resident.is_none()),
                    (Rule::WarpCount, resident.is_some_and(|r| r.started == r.warps)),
                    (Rule::WarpSlot, !self.is_free(warp.0.into())),
                ]);
                (block.sm, rules)
            }
            Event::Issue { sm, warp, .. } => {
                let mut rules = self.check_warp(warp.0.into());
                let is_ready = self.ready.checked_shr(warp.0.into()).unwrap_or(0) & 1 == 1;
                rules.extend(broken([(Rule::NotReady, !is_ready)]));
                (sm, rules)
            }
            Event::Arrive(arrival) => (arrival.sm, self.check_arrival(arrival)),
            Event::Exit { sm, warp } => (sm, self.check_warp(warp.0.into())),
            Event::Release { sm, warps } => {
                (sm, broken([(Rule::BarrierRelease, warps != self.due_release().unwrap_or(0))]))
            }
            Event::Retire(block) => match self.resident(block) {
                Some(r) => (block.sm, broken([(Rule::EarlyRetire, r.exited < r.warps)])),
                None => (block.sm, vec![Rule::UnknownBlock]),
            },
        };
        rules.extend(broken([(Rule::UnknownSm, sm != self.id)]));
        rules
    }

    fn check_warp(&self, slot: usize) -> Broken {
        match self.warp(slot) {
            Some(warp) => broken([(Rule::BarrierWait, warp.barrier.is_some())]),
            None => vec![Rule::UnknownWarp],
        }
    }

    fn check_arrival(&self, Arrival { warp, barrier, count, wait, .. }: Arrival) -> Broken {
        let resident = self.block_of(warp.0.into());
        let state = resident.and_then(|resident| resident.barriers.get(usize::from(barrier)));
        let mut rules = self.check_warp(warp.0.into());
        rules.extend(broken([
            (Rule::BarrierId, barrier >= self.device.barrier_ids),
            (Rule::BarrierCount, resident.is_some_and(|r| usize::from(count) > r.warps)),
            (Rule::BarrierCount, state.is_some_and(|b| b.arrived > 0 && b.count != count)),
            (Rule::BarrierCount, count == 0 && !wait),
        ]));
        rules
    }

    /// Applies an event that breaks no rule.
    pub fn apply(&mut self, event: &Event) {
        match *event {
            Event::Reset => *self = Self::new(&self.device, self.id),
            Event::Ready { warps, long_wait, .. } => {
                (self.ready, self.long_wait) = (warps, long_wait)
            }
            Event::Place(placement) => self.residents.push(Resident {
                block: placement.block,
                warps: placement.warps.into(),
                started: 0,
                exited: 0,
                barriers: vec![Barrier::default(); self.device.barrier_ids.into()],
            }),
            Event::Start { block, warp } => {
                self.resident_mut(block).started += 1;
                self.warps.push(Warp { slot: warp.0.into(), block, is_live: true, barrier: None });
            }
            Event::Arrive(arrival) => self.arrive(arrival),
            Event::Exit { warp, .. } => {
                let warp = self.warp_mut(warp.0.into());
                warp.is_live = false;
                let block = warp.block;
                self.resident_mut(block).exited += 1;
                if self.device.free_at == FreeAt::Exit {
                    self.warps.retain(|warp| warp.is_live);
                }
            }
            Event::Release { warps, .. } => self.release(warps),
            Event::Retire(block) => {
                self.residents.retain(|resident| resident.block != block);
                self.warps.retain(|warp| warp.block != block);
            }
            Event::Issue { .. }
            | Event::Launch(_)
            | Event::Cancel { .. }
            | Event::Finish { .. } => {}
        }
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
