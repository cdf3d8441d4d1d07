//! The rules that guard an SM's tables.

use warpsched::device::Sharing;
use warpsched::{Arrival, Cap, Event, Placement, Quota, Rule};

use super::Sm;
use crate::naive::{Broken, broken, lacks_tenant};

impl Sm {
    /// The rules that an event would break.
    pub fn check(&self, event: &Event) -> Broken {
        let (sm, mut rules) = match *event {
            Event::Launch(_)
            | Event::Cancel { .. }
            | Event::Finish { .. }
            | Event::Reset
            | Event::Epoch => {
                return Broken::new();
            }
            Event::Ready { sm, .. } | Event::Needs { sm, .. } | Event::Throttle { sm, .. } => {
                (sm, Broken::new())
            }
            Event::Cap(Cap { sm, tenant, .. }) | Event::Quota(Quota { sm, tenant, .. }) => {
                (sm, broken([(Rule::UnknownTenant, lacks_tenant(&self.device, Some(tenant)))]))
            }
            Event::Place(placement) => (placement.block.sm, self.check_place(&placement, false)),
            Event::Resume(placement) => (placement.block.sm, self.check_place(&placement, true)),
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
                let is_in = |mask: u64| mask.checked_shr(warp.0.into()).unwrap_or(0) & 1 == 1;
                rules.extend(broken([
                    (Rule::NotReady, !is_in(self.ready)),
                    (Rule::HeldBack, is_in(self.held_back)),
                ]));
                (sm, rules)
            }
            Event::Lanes { sm, warp, .. } => {
                (sm, broken([(Rule::UnknownWarp, self.warp(warp.0.into()).is_none())]))
            }
            Event::Unlock { sm, slot } => {
                (sm, broken([(Rule::UnknownBlock, self.in_slot(slot).is_none())]))
            }
            Event::Arrive(arrival) => (arrival.sm, self.check_arrival(arrival)),
            Event::Exit { sm, warp } => match self.block_of(warp.0.into()) {
                Some(resident) if resident.is_preempted => (sm, Broken::new()),
                _ => (sm, self.check_warp(warp.0.into())),
            },
            Event::Release { sm, warps } => {
                (sm, broken([(Rule::BarrierRelease, warps != self.due_release().unwrap_or(0))]))
            }
            Event::Retire(block) => match self.resident(block) {
                Some(r) => (block.sm, broken([(Rule::EarlyRetire, r.exited.len() < r.warps)])),
                None => (block.sm, vec![Rule::UnknownBlock]),
            },
            Event::Preempt(block) => match self.resident(block) {
                Some(r) => {
                    // A lock or a partner of this cycle does not spare it.
                    let is_due =
                        self.victim == Some(block) && !r.is_preempted && r.exited.len() < r.warps;
                    (block.sm, broken([(Rule::PreemptVictim, !is_due && !self.is_preemptible(r))]))
                }
                None => (block.sm, vec![Rule::UnknownBlock]),
            },
        };
        rules.extend(broken([(Rule::UnknownSm, sm != self.id)]));
        rules
    }

    fn check_place(&self, placement: &Placement, resumes: bool) -> Broken {
        let (device, block) = (&self.device, placement.block);
        let may_pair = device.sharing != Sharing::None && !resumes;
        // An empty slot is that of a partner that has retired.
        let is_mismatched = placement.partner.is_some_and(|slot| match self.in_slot(slot) {
            Some(other) => other.block.kernel != block.kernel || other.partner.is_some(),
            None => slot == block.slot || slot.0 >= device.block_slots,
        });
        broken([
            (Rule::BlockSlot, self.in_slot(block.slot).is_some()),
            (Rule::BlockSlot, block.slot.0 >= device.block_slots),
            (Rule::WarpCount, placement.warps == 0),
            (Rule::UnknownTenant, lacks_tenant(device, placement.tenant)),
            (Rule::Pairing, is_mismatched || placement.partner.is_some() && !may_pair),
        ])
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
}
