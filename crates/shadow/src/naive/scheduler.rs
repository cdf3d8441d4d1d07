//! The spec's "Warp scheduler": its choices, and when they happen.

use warpsched::device::{SlotChoice, WarpChoice};
use warpsched::{Block, Cycle, Device, Event, SmId, WarpId};

use super::{Sm, Standing, rotation};

/// What one issue port remembers.
#[derive(Clone, Debug, Default)]
struct Port {
    /// The slot that it last issued.
    last_slot: Option<usize>,
    /// The same, for as long as that very warp is live.
    last_warp: Option<usize>,
    /// The active set of `two-level`.
    active: Vec<usize>,
}

/// One SM's warp scheduler.
#[derive(Clone, Debug)]
pub struct Scheduler {
    /// Its tables.
    pub sm: Sm,
    ports: Vec<Port>,
    /// Where the block of each live warp stood at the start of the cycle.
    standings: [Standing; 64],
    last_start: Option<Cycle>,
    next_port: usize,
}

impl Scheduler {
    /// The warp scheduler at cycle 0.
    pub fn new(device: &Device, id: SmId) -> Self {
        let ports = vec![Port::default(); device.schedulers.into()];
        Self {
            sm: Sm::new(device, id),
            ports,
            standings: [Standing::Unshared; _],
            last_start: None,
            next_port: 0,
        }
    }

    /// The decisions of `cycle`, in which the dispatcher sends these `arrivals`.
    pub fn step<'a>(
        &mut self,
        cycle: Cycle,
        arrivals: impl Iterator<Item = &'a Event>,
    ) -> Vec<Event> {
        self.begin(cycle);
        let preempt = self.sm.victim.map(Event::Preempt);
        let (sm, interval) = (self.sm.id, Cycle::from(self.sm.device.start_interval));
        let picks = (0..self.ports.len()).filter_map(|port| self.choose(port));
        let mut events: Vec<_> =
            picks.map(|warp| Event::Issue { sm, warp, stalled: false }).collect();
        let release = self.sm.due_release().map(|warps| Event::Release { sm, warps });
        let retire = self.due_retire().map(Event::Retire);
        let block = self.due_start();

        arrivals.for_each(|arrival| self.apply(cycle, arrival));
        events.iter().for_each(|issue| self.apply(cycle, issue));
        while let Some(block) = block
            && self.due_start() == Some(block)
            && self.last_start.is_none_or(|then| cycle - then >= interval)
            && let Some(warp) = self.next_warp_slot()
        {
            events.push(Event::Start { block, warp });
            self.apply(cycle, &Event::Start { block, warp });
        }

        for event in release.into_iter().chain(retire).chain(preempt) {
            self.apply(cycle, &event);
            if !matches!(event, Event::Release { warps: 0, .. }) {
                events.push(event);
            }
        }
        events
    }

    /// Starts a cycle.
    pub fn begin(&mut self, cycle: Cycle) {
        for warp in self.sm.live() {
            self.standings[warp.slot] =
                self.sm.standing(self.sm.resident(warp.block).expect("a block"));
        }
        self.sm.begin(cycle);
    }

    /// The warp that an issue port picks.
    pub fn choose(&self, port: usize) -> Option<WarpId> {
        let (device, memory) = (&self.sm.device, &self.ports[port]);
        let limit = if device.warp_limit == 0 { usize::MAX } else { device.warp_limit.into() };
        let own = self.sm.live().filter(|warp| warp.slot % self.ports.len() == port);
        let seen =
            own.filter(|w| w.barrier.is_none() && self.sm.held_back >> w.slot & 1 == 0).take(limit);
        let by_age: Vec<_> = seen.filter(|w| self.sm.is_eligible(w)).map(|w| w.slot).collect();

        let greedy = memory.last_warp.filter(|slot| by_age.contains(slot));
        let turn = |slot: &usize| (Some(*slot) <= memory.last_slot, *slot);
        let slots = by_age.iter().copied();
        let in_full_set = |slot: &usize| {
            memory.active.len() == device.active_warps.into() && memory.active.contains(slot)
        };
        let slot = match device.warp_policy {
            WarpChoice::Lrr => slots.min_by_key(turn),
            WarpChoice::Gto => greedy.or(by_age.first().copied()),
            WarpChoice::Gty => greedy.or(by_age.last().copied()),
            WarpChoice::Oldest => by_age.first().copied(),
            WarpChoice::OwnerFirst => slots.min_by_key(|&slot| self.standings[slot]),
            WarpChoice::Lowest | WarpChoice::Any => slots.min(),
            WarpChoice::TwoLevel => slots.min_by_key(|slot| (!in_full_set(slot), turn(slot))),
        };
        slot.map(|slot| WarpId(slot as u8))
    }

    /// The block whose warp starts next.
    pub fn due_start(&self) -> Option<Block> {
        self.sm.residents.iter().find(|r| r.started < r.warps).map(|resident| resident.block)
    }

    /// The warp slot that the next `start` takes.
    pub fn next_warp_slot(&self) -> Option<WarpId> {
        let (device, ports) = (&self.sm.device, self.ports.len());
        let free = || (0..device.warp_slots.into()).filter(|&slot| self.sm.is_free(slot));
        let slot = match device.warp_slot {
            SlotChoice::Lowest => free().next(),
            SlotChoice::Rotate => rotation(self.next_port, ports)
                .find_map(|port| free().find(|slot| slot % ports == port)),
        };
        slot.map(|slot| WarpId(slot as u8))
    }

    /// The block that retires next.
    pub fn due_retire(&self) -> Option<Block> {
        let ended =
            self.sm.residents.iter().filter(|resident| resident.exited.len() == resident.warps);
        ended.map(|resident| resident.block).min_by_key(|block| block.slot)
    }

    /// Applies an event that breaks no rule, and moves the pointers.
    pub fn apply(&mut self, cycle: Cycle, event: &Event) {
        self.sm.apply(cycle, event);
        let (device, ports) = (&self.sm.device, self.ports.len());
        let locate = |warp: WarpId| (usize::from(warp.0), usize::from(warp.0) % ports);
        match *event {
            Event::Reset => *self = Self::new(device, self.sm.id),
            Event::Start { warp, .. } => {
                (self.last_start, self.next_port) = (Some(cycle), locate(warp).1 + 1);
            }
            Event::Issue { warp, stalled, .. } if !stalled || device.advance_on_stall => {
                let (slot, port) = locate(warp);
                let port = &mut self.ports[port];
                (port.last_slot, port.last_warp) = (Some(slot), Some(slot));
                let may_join = self.sm.long_wait >> slot & 1 == 0 && !port.active.contains(&slot);
                if may_join && port.active.len() < device.active_warps.into() {
                    port.active.push(slot);
                }
            }
            Event::Exit { warp, .. } => {
                let (slot, port) = locate(warp);
                self.ports[port].last_warp.take_if(|&mut last| last == slot);
                self.ports[port].active.retain(|&member| member != slot);
            }
            Event::Arrive(arrival) if arrival.wait => {
                let (slot, port) = locate(arrival.warp);
                self.ports[port].active.retain(|&member| member != slot);
            }
            Event::Ready { long_wait, .. } => {
                for port in &mut self.ports {
                    port.active.retain(|&member| long_wait >> member & 1 == 0);
                }
            }
            _ => {}
        }
    }
}
