//! The quotas of each epoch.

use super::{Group, Ipc, Member, Partition, PerMember, Progress};
use super::{adjust, leftover_goal, of, pace, split, with};
use crate::device::QuotaScheme;
use crate::{Capacity, Device, Event, Quota, TenantId};

/// Steers the kernels of a [`Group`] to their goals, under the device's `quota_scheme`. In a spatial
/// partition it moves whole SMs, and writes no quotas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    /// The most that a kernel that lags is granted, as a multiple of its goal.
    pub max_alpha: u8,
    /// Whether such a kernel also gets more blocks.
    pub adjust: bool,
    /// The rate granted to each tenant in the current epoch; 0 if it has no quota.
    paces: PerMember<Ipc>,
}

impl Default for Controller {
    fn default() -> Self {
        Self::new()
    }
}

impl Controller {
    /// The controller of a device that has just been reset.
    pub const fn new() -> Self {
        Self { max_alpha: 4, adjust: true, paces: [Ipc(0); _] }
    }

    /// Starts an epoch at once, after a kernel with a goal has joined or left.
    pub fn start<C: Capacity>(
        &mut self,
        device: &Device,
        group: &Group<C>,
        mut write: impl FnMut(Event),
    ) {
        self.write_quotas(device, group, &mut write);
        write(Event::Epoch);
    }

    /// Writes the caps and quotas of the next epoch. Call it in an epoch's last cycle, after
    /// [`Group::measure`]. To end an elastic epoch early, call it and then write [`Event::Epoch`].
    pub fn end_epoch<C: Capacity>(
        &mut self,
        device: &Device,
        group: &mut Group<C>,
        mut write: impl FnMut(Event),
    ) {
        match group.partition() {
            _ if !self.adjust => {}
            Partition::Smk | Partition::Threads => adjust::blocks(device, group, &mut write),
            Partition::Spatial => adjust::sms(device, group, &mut write),
            Partition::None => {}
        }
        self.write_quotas(device, group, &mut write);
    }

    fn write_quotas<C: Capacity>(
        &mut self,
        device: &Device,
        group: &Group<C>,
        write: &mut impl FnMut(Event),
    ) {
        let gates = group.has_goals() && group.partition() != Partition::Spatial;
        let before = core::mem::take(&mut self.paces);
        for tenant in (0..device.tenants).map(TenantId) {
            if let Some((member, progress)) = group.member(tenant).filter(|m| gates && m.0.issues) {
                let pace = self.next_pace(device, group, before, member, progress).max(Ipc(1));
                self.paces = with(self.paces, tenant, pace);
                grant(device, group, tenant, pace, write);
            } else if of(before, tenant) > Ipc(0) {
                for sm in device.enabled_sms() {
                    write(Event::Quota(Quota { sm, tenant, share: 0, guaranteed: false }));
                }
            }
        }
    }

    fn next_pace<C: Capacity>(
        &self,
        device: &Device,
        group: &Group<C>,
        before: PerMember<Ipc>,
        member: &Member,
        progress: &Progress,
    ) -> Ipc {
        match member.goal {
            Some(goal) if progress.cycles == 0 || device.quota_scheme == QuotaScheme::Naive => goal,
            Some(goal) => pace(goal, progress.history(), self.max_alpha),
            None => {
                let measured = group.members().filter(|(_, m, p)| m.goal.is_some() && p.cycles > 0);
                leftover_goal(progress.last, measured.map(|(id, _, p)| (p.last, of(before, id))))
            }
        }
    }
}

/// Divides an epoch's worth of `pace` among the SMs, by the blocks that each will have.
fn grant<C: Capacity>(
    device: &Device,
    group: &Group<C>,
    tenant: TenantId,
    mut pace: Ipc,
    write: &mut impl FnMut(Event),
) -> Option<()> {
    let (member, progress) = group.member(tenant)?;
    let left = progress.blocks.saturating_add(progress.unplaced);
    if progress.unplaced > 0 && left < group.total_cap(device, tenant) {
        // Which SMs get these few blocks is not known yet, so each has to be ready for its part.
        let sms = group.sms_of(device, tenant).max(1);
        pace = pace.scaled(left.div_ceil(sms).saturating_mul(sms), left);
    }
    let blocks = device.enabled_sms().map(|sm| {
        let seat = group.seat(tenant, sm);
        if progress.unplaced > 0 { seat.cap } else { seat.blocks }
    });
    for (sm, share) in device.enabled_sms().zip(split(pace.over(device.epoch_cycles), blocks)) {
        // A share of 0 would lift the limit.
        let share = share.clamp(1, u32::MAX.into()) as u32;
        write(Event::Quota(Quota { sm, tenant, share, guaranteed: member.goal.is_some() }));
    }
    Some(())
}
