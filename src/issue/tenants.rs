//! What one SM keeps for each tenant: its cap, its quota and its counters.

use crate::bits::bit;
use crate::capacity::Row;
use crate::device::QuotaScheme;
use crate::{Cap, Capacity, Cycle, Device, Quota, Rule, TenantId};

/// What firmware reads to see how a tenant fares on one SM. All wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Counters {
    /// Warp instructions issued.
    pub issues: u32,
    /// Their active lanes.
    pub threads: u32,
    /// Warp-cycles in which a warp was eligible and another issued.
    pub idle: u32,
    /// Those in which that other warp was not this tenant's.
    pub lost: u32,
}

/// One tenant on one SM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    /// Its live warps.
    pub warps: u64,
    /// The block slots that it holds.
    pub blocks: u64,
    /// The cap above which its blocks are preempted, if they are.
    pub preempt_above: Option<u8>,
    /// What each epoch grants; 0 for no limit.
    pub share: u32,
    /// Whether it has a goal.
    pub guaranteed: bool,
    /// What is left of its quota.
    pub balance: i64,
    /// Its counters.
    pub counters: Counters,
}

impl Row for Tenant {
    const EMPTY: Self = Self {
        warps: 0,
        blocks: 0,
        preempt_above: None,
        share: 0,
        guaranteed: false,
        balance: 0,
        counters: Counters { issues: 0, threads: 0, idle: 0, lost: 0 },
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tenants<C: Capacity> {
    count: u8,
    warp_size: u8,
    scheme: QuotaScheme,
    epoch_cycles: u32,
    /// When the next epoch starts; `None` until the first `epoch` input.
    next_epoch: Option<Cycle>,
    /// An `epoch` input set that cycle.
    restarted: bool,
    rows: C::PerTenant<Tenant>,
}

impl<C: Capacity> Tenants<C> {
    pub const EMPTY: Self = Self {
        count: 0,
        warp_size: 0,
        scheme: QuotaScheme::Naive,
        epoch_cycles: 0,
        next_epoch: None,
        restarted: false,
        rows: Row::EMPTY,
    };

    pub fn configure(&mut self, device: &Device) {
        if self.has_room() {
            (self.count, self.warp_size) = (device.tenants, device.warp_size);
            (self.scheme, self.epoch_cycles) = (device.quota_scheme, device.epoch_cycles);
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        if self.has_room() {
            self.rows.fill(Tenant::EMPTY);
            (self.next_epoch, self.restarted) = (None, false);
        }
    }

    /// Whether this build has tenants at all.
    #[inline]
    pub fn has_room(&self) -> bool {
        !self.rows.is_empty()
    }

    #[inline]
    pub fn all(&self) -> &[Tenant] {
        self.rows.get(..self.count.into()).unwrap_or_default()
    }

    #[inline]
    pub fn all_mut(&mut self) -> &mut [Tenant] {
        self.rows.get_mut(..self.count.into()).unwrap_or_default()
    }

    pub fn get_mut(&mut self, id: TenantId) -> Result<&mut Tenant, Rule> {
        self.all_mut().get_mut(usize::from(id.0)).ok_or(Rule::UnknownTenant)
    }

    pub fn set_cap(&mut self, cap: &Cap) -> Result<(), Rule> {
        self.get_mut(cap.tenant)?.preempt_above = cap.preempt.then_some(cap.blocks);
        Ok(())
    }

    pub fn set_quota(&mut self, cycle: Cycle, quota: &Quota) -> Result<(), Rule> {
        self.get_mut(quota.tenant)?;
        // An SM with nothing to issue is not stepped, so it may have slept through some epochs.
        self.reload_through(cycle);
        let tenant = self.get_mut(quota.tenant)?;
        (tenant.share, tenant.guaranteed) = (quota.share, quota.guaranteed);
        Ok(())
    }

    pub fn restart(&mut self, cycle: Cycle) {
        self.reload_through(cycle);
        (self.next_epoch, self.restarted) = (Some(cycle.saturating_add(1)), true);
    }

    /// The gated tenants that have a live warp.
    #[inline]
    fn gated(&self) -> impl Iterator<Item = &Tenant> {
        let tenants = if self.next_epoch.is_some() { self.all() } else { &[] };
        tenants.iter().filter(|tenant| tenant.share > 0 && tenant.warps != 0)
    }

    /// The warps whose quota is spent.
    #[inline]
    pub fn spent(&self) -> u64 {
        self.gated().filter(|tenant| tenant.balance <= 0).fold(0, |warps, t| warps | t.warps)
    }

    /// Whether no gated tenant with a live warp has any quota left.
    #[inline]
    pub fn all_spent(&self) -> bool {
        self.gated().all(|tenant| tenant.balance <= 0)
    }

    #[inline]
    fn refills(&self) -> bool {
        self.scheme != QuotaScheme::Elastic
            && self.all_spent()
            && self.gated().any(|tenant| !tenant.guaranteed)
    }

    /// Starts `cycle`, and returns the warps whose quota was spent at its start.
    #[inline]
    pub fn begin(&mut self, cycle: Cycle) -> u64 {
        if let Some(before) = cycle.checked_sub(1) {
            self.reload_through(before);
        }
        let spent = self.spent();
        if self.next_epoch == Some(cycle) {
            self.reload_through(cycle);
        } else if spent != 0 && self.refills() {
            let refilled = self.all_mut().iter_mut().filter(|t| t.warps != 0 && !t.guaranteed);
            refilled.for_each(|tenant| tenant.balance += i64::from(tenant.share));
        }
        spent
    }

    /// The next cycle, from `next` on, in which a spent quota changes by itself. Other reloads are
    /// caught up on later.
    #[inline]
    pub fn next_change(&self, next: Cycle) -> Option<Cycle> {
        (self.spent() != 0).then_some(())?;
        if self.refills() { Some(next) } else { self.next_epoch.map(|epoch| epoch.max(next)) }
    }

    /// Applies the reload of every epoch that starts by `cycle`.
    #[inline]
    fn reload_through(&mut self, cycle: Cycle) -> Option<()> {
        let first = self.next_epoch.filter(|&first| first <= cycle)?;
        let epochs = (cycle - first).checked_div(self.epoch_cycles.into())?.saturating_add(1);
        let (scheme, restarted) = (self.scheme, core::mem::take(&mut self.restarted));
        for tenant in self.all_mut() {
            let share = i64::from(tenant.share);
            let granted = share.saturating_mul(epochs.try_into().unwrap_or(i64::MAX));
            let carried = tenant.balance.saturating_add(granted);
            tenant.balance = match scheme {
                QuotaScheme::Rollover if tenant.guaranteed => carried.min(2 * share),
                QuotaScheme::Rollover => carried.min(share),
                QuotaScheme::Elastic if restarted && epochs == 1 => carried.min(share),
                _ => share,
            };
        }
        self.next_epoch =
            Some(first.saturating_add(epochs.saturating_mul(self.epoch_cycles.into())));
        Some(())
    }

    /// Charges an issue of `warp`, which its scheduler preferred to the `others`.
    #[inline]
    pub fn issue(&mut self, warp: u8, others: u64) {
        for tenant in self.all_mut() {
            let (counters, passed) = (&mut tenant.counters, (others & tenant.warps).count_ones());
            counters.idle = counters.idle.wrapping_add(passed);
            if tenant.warps & bit(warp) == 0 {
                counters.lost = counters.lost.wrapping_add(passed);
            } else {
                counters.issues = counters.issues.wrapping_add(1);
            }
        }
        self.charge(warp, self.warp_size.into());
    }

    /// Gives back the lanes that the last issue of `warp` did not have.
    #[inline]
    pub fn refund(&mut self, warp: u8, lanes: u8) {
        self.charge(warp, -i32::from(self.warp_size.saturating_sub(lanes)));
    }

    #[inline]
    fn charge(&mut self, warp: u8, lanes: i32) {
        let gates = self.next_epoch.is_some();
        if let Some(tenant) = self.all_mut().iter_mut().find(|t| t.warps & bit(warp) != 0) {
            tenant.counters.threads = tenant.counters.threads.wrapping_add_signed(lanes);
            if gates && tenant.share > 0 {
                tenant.balance = tenant.balance.saturating_sub(lanes.into());
            }
        }
    }
}
