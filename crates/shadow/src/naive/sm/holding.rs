//! The spec's "Sharing an SM", as an SM sees it: who is held back, and who is preempted.

use warpsched::device::{QuotaScheme, Sharing};
use warpsched::issue::Counters;
use warpsched::{Block, Cycle, TenantId};

use super::{Resident, Sm, Warp};
use crate::naive::mask;

/// One tenant on one SM.
#[derive(Clone, Debug, Default)]
pub struct Tenant {
    /// Its cap, if that preempts.
    pub preempt_above: Option<u8>,
    /// What each epoch grants.
    pub share: i64,
    /// Whether it has a goal.
    pub guaranteed: bool,
    /// The spec's C.
    pub balance: i64,
    /// What firmware reads.
    pub counters: Counters,
}

/// Where a block stands in `owner-first`, the first in line first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It owns its pair's common part, or its partner has retired.
    Owner,
    /// It has never had a partner.
    Unshared,
    /// Its partner is the owner.
    NonOwner,
}

impl Sm {
    /// Starts a cycle: fixes who is held back in it, then grants locks and reloads quotas.
    pub fn begin(&mut self, cycle: Cycle) {
        let held = self.live().filter(|warp| self.is_held_back(cycle, warp));
        self.held_back = mask(held.map(|warp| warp.slot));
        self.victim = self.due_preempt();
        // In the order placed, so that the first of two that ask gets the lock.
        for index in 0..self.residents.len() {
            let resident = &self.residents[index];
            if self.asks(resident) && self.partner(resident).is_none_or(|other| !other.has_lock) {
                self.residents[index].has_lock = true;
            }
        }
        self.reload(cycle);
    }

    fn is_held_back(&self, cycle: Cycle, warp: &Warp) -> bool {
        let resident = self.resident(warp.block).expect("a known block");
        let is_non_owner = self.standing(resident) == Standing::NonOwner;
        let is_denied = match self.device.sharing {
            Sharing::None => false,
            Sharing::Shared => !resident.has_lock,
            Sharing::Registers => self
                .partner(resident)
                .is_some_and(|owner| is_non_owner && !owner.exited.contains(&warp.rank)),
        };
        let time = u128::from(cycle) + 257 * u128::from(self.id.0);
        let draw = 10 * ((u128::from(self.device.seed) + 40503 * time) % 65536) / 65536;
        let is_throttled =
            self.device.sharing == Sharing::Registers && is_non_owner && draw >= self.tenths.into();
        let tenant = resident.tenant.map(|id| &self.tenants[usize::from(id.0)]);
        resident.is_preempted
            || is_denied && self.common >> warp.slot & 1 == 1
            || is_throttled && self.memory >> warp.slot & 1 == 1
            || tenant.is_some_and(|tenant| self.is_gated(tenant) && tenant.balance <= 0)
    }

    fn asks(&self, resident: &Resident) -> bool {
        let asks = |warp: &Warp| {
            let is_ready = (self.ready & self.common) >> warp.slot & 1 == 1;
            warp.block == resident.block && warp.barrier.is_none() && is_ready
        };
        self.device.sharing == Sharing::Shared && !resident.is_preempted && self.live().any(asks)
    }

    /// A block's partner, while both are on the SM.
    pub fn partner(&self, resident: &Resident) -> Option<&Resident> {
        self.resident(resident.partner?)
    }

    /// Where a block stands.
    pub fn standing(&self, resident: &Resident) -> Standing {
        let age = |of: &Resident| self.residents.iter().position(|other| other.block == of.block);
        let claim = |of: &Resident| (!of.has_lock, age(of));
        match self.partner(resident) {
            Some(partner) if claim(partner) < claim(resident) => Standing::NonOwner,
            None if !resident.was_paired => Standing::Unshared,
            _ => Standing::Owner,
        }
    }

    /// Whether a block is one that may be preempted.
    pub fn is_preemptible(&self, resident: &Resident) -> bool {
        let is_running =
            resident.started == resident.warps && resident.exited.len() < resident.warps;
        let is_needed =
            self.partner(resident).is_some() && self.standing(resident) == Standing::Owner;
        is_running && !is_needed && !resident.is_preempted && resident.tenant.is_some()
    }

    /// The block to preempt.
    fn due_preempt(&self) -> Option<Block> {
        if self.residents.iter().any(|resident| resident.is_preempted) {
            return None;
        }
        (0..).map(TenantId).zip(&self.tenants).find_map(|(id, tenant)| {
            let own = || self.residents.iter().filter(|resident| resident.tenant == Some(id));
            let active = own().filter(|resident| resident.exited.len() < resident.warps).count();
            tenant.preempt_above.filter(|&cap| active > cap.into())?;
            // Of equals, this takes the last, which is the youngest.
            let victims = own().filter(|resident| self.is_preemptible(resident));
            victims.max_by_key(|resident| resident.partner.is_none()).map(|victim| victim.block)
        })
    }

    fn is_gated(&self, tenant: &Tenant) -> bool {
        self.last_epoch.is_some() && tenant.share > 0
    }

    fn tenant_of(&self, warp: &Warp) -> Option<usize> {
        self.resident(warp.block)?.tenant.map(|id| id.0.into())
    }

    /// The gated tenants that have a live warp.
    fn contenders(&self) -> Vec<usize> {
        let has_warp = |id| self.live().any(|warp| self.tenant_of(warp) == Some(id));
        (0..self.tenants.len())
            .filter(|&id| self.is_gated(&self.tenants[id]) && has_warp(id))
            .collect()
    }

    /// Whether none of those has any quota left.
    pub fn quotas_spent(&self) -> bool {
        self.contenders().iter().all(|&id| self.tenants[id].balance <= 0)
    }

    fn reload(&mut self, cycle: Cycle) {
        let (Some(input), scheme) = (self.last_epoch, self.device.quota_scheme) else { return };
        let elapsed = cycle - input - 1;
        if elapsed.is_multiple_of(self.device.epoch_cycles.into()) {
            for Tenant { balance, share, guaranteed, .. } in &mut self.tenants {
                let carried = match scheme {
                    QuotaScheme::Rollover if *guaranteed => *share.min(balance),
                    QuotaScheme::Rollover => 0.min(*balance),
                    QuotaScheme::Elastic if elapsed == 0 => 0.min(*balance),
                    _ => 0,
                };
                *balance = carried + *share;
            }
        } else if scheme != QuotaScheme::Elastic && self.quotas_spent() {
            for id in self.contenders() {
                let tenant = &mut self.tenants[id];
                tenant.balance += if tenant.guaranteed { 0 } else { tenant.share };
            }
        }
    }

    /// Charges the tenant of the warp in `slot` for `lanes`, or refunds it if they are negative.
    pub(super) fn charge(&mut self, slot: usize, lanes: i64) {
        let Some(id) = self.warp(slot).and_then(|warp| self.tenant_of(warp)) else { return };
        let is_gated = self.is_gated(&self.tenants[id]);
        let tenant = &mut self.tenants[id];
        tenant.balance -= if is_gated { lanes } else { 0 };
        tenant.counters.threads = tenant.counters.threads.wrapping_add_signed(lanes as i32);
    }

    /// Counts an issue of the warp in `slot`, and the warps that it was preferred to.
    pub(super) fn count_issue(&mut self, slot: usize) {
        let ports = usize::from(self.device.schedulers);
        let issuer = self.warp(slot).and_then(|warp| self.tenant_of(warp));
        let rivals =
            self.live().filter(|warp| warp.slot % ports == slot % ports && warp.slot != slot);
        let passed = rivals.filter(|warp| self.is_eligible(warp));
        for id in Vec::from_iter(passed.filter_map(|warp| self.tenant_of(warp))) {
            self.tenants[id].counters.idle += 1;
            self.tenants[id].counters.lost += u32::from(issuer != Some(id));
        }
        if let Some(id) = issuer {
            self.tenants[id].counters.issues += 1;
        }
        self.charge(slot, self.device.warp_size.into());
    }
}
