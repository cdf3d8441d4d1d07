//! Dividing the SMs among the kernels of a co-run.

use super::{Group, Member, PerMember, Progress};
use crate::device::Scope;
use crate::{Capacity, Device, Event, Footprint, Resource, SmId, TenantId};

crate::device::variants! {
    /// How the kernels of a co-run first divide the GPU.
    Partition {
        /// All share every SM, with equal shares of the resource that each needs most.
        Smk,
        /// Those with goals are on every SM, and the others divide the SMs. The kernels on an SM
        /// get equal numbers of threads.
        Threads,
        /// Each has SMs of its own.
        Spatial,
        /// Each takes what the dispatcher gives it, up to its own limit.
        None,
    }
}

impl<C: Capacity> Group<C> {
    /// Divides the GPU afresh, after a kernel has joined or left.
    pub fn divide(&mut self, device: &Device, mut write: impl FnMut(Event)) {
        let (partition, sms) = (self.partition(), usize::from(device.enabled_sm_count()));
        let mut last = None;
        for (position, sm) in device.enabled_sms().enumerate() {
            let takes_turns = |member: &Member| match partition {
                Partition::Spatial => true,
                Partition::Threads => member.goal.is_none(),
                Partition::Smk | Partition::None => false,
            };
            let in_turn = || self.members().filter(|(_, member, _)| takes_turns(member));
            let turn = (position * in_turn().count()).checked_div(sms).unwrap_or(0);
            let owner = in_turn().nth(turn).map(|(id, ..)| id);
            let caps = match last {
                Some((same, caps)) if same == owner => caps,
                _ => self.share_out(device, |id, member| !takes_turns(member) || owner == Some(id)),
            };
            last = Some((owner, caps));
            self.set_caps(sm, caps, &mut write);
        }
    }

    /// The caps on an SM that the `present` members share.
    pub(crate) fn share_out(
        &self,
        device: &Device,
        present: impl Fn(TenantId, &Member) -> bool,
    ) -> PerMember<u8> {
        let members = || self.members().filter(|(id, member, _)| present(*id, member));
        let mut caps = PerMember::default();
        if self.partition() == Partition::None || members().count() == 1 {
            for (id, member, _) in members() {
                caps = with(caps, id, member.most.min(member.footprint.resident_blocks()));
            }
        } else {
            while let Some(id) = self.next_grant(device, caps, &present) {
                caps = with(caps, id, of(caps, id).saturating_add(1));
            }
        }
        caps
    }

    /// Which of the `present` members gets the next block of an SM that holds `blocks` so far: of
    /// those whose block fits, the one with the least share, and the first on a tie.
    pub fn next_grant(
        &self,
        device: &Device,
        blocks: PerMember<u8>,
        present: impl Fn(TenantId, &Member) -> bool,
    ) -> Option<TenantId> {
        let growing = self.members().filter(|&(id, member, progress)| {
            present(id, member)
                && of(blocks, id) < self.useful(device, member, progress)
                && self.fits(device, with(blocks, id, of(blocks, id).saturating_add(1)))
        });
        let least =
            growing.min_by_key(|&(id, Member { footprint, .. }, _)| match self.partition() {
                Partition::Threads => u64::from(footprint.warps) * u64::from(of(blocks, id)),
                _ => dominant_share(device, footprint, of(blocks, id)),
            });
        least.map(|(id, ..)| id)
    }

    /// The most blocks that a member has a use for on one SM.
    fn useful(&self, device: &Device, member: &Member, progress: &Progress) -> u8 {
        let sms = match self.partition() {
            Partition::Smk => device.enabled_sm_count().into(),
            _ => 1,
        };
        let spread = progress.blocks.saturating_add(progress.unplaced).div_ceil(sms);
        spread.max(1).min(member.most.min(member.footprint.occupancy).into()) as u8
    }

    /// Whether an SM holds this many whole blocks of each member at once.
    pub fn fits(&self, device: &Device, blocks: PerMember<u8>) -> bool {
        let total = |each: &dyn Fn(&Footprint, u64) -> u64| -> u64 {
            self.members().map(|(id, m, _)| each(&m.footprint, of(blocks, id).into())).sum()
        };
        let pools = u64::from(device.schedulers.max(1));
        let holds = |resource: Resource| {
            let spec = &device.resources[resource];
            let mut size = u64::from(spec.size / device.unit(resource));
            if resource == Resource::Shared {
                size = self
                    .members()
                    .fold(size, |size, (_, m, _)| size.min(m.footprint.carveout.into()));
            }
            let need = |footprint: &Footprint| u64::from(footprint.need[resource]);
            match spec.scope {
                Scope::Sm => total(&|footprint, count| need(footprint) * count) <= size,
                // Each kernel's odd warps may all land in one pool.
                Scope::Scheduler => {
                    total(&|f, count| need(f) * (count * u64::from(f.warps)).div_ceil(pools))
                        <= size / pools
                }
                Scope::Device => true,
            }
        };
        total(&|_, count| count) <= device.block_slots.into()
            && total(&|f, count| u64::from(f.warps) * count) <= device.warp_slots.into()
            && Resource::ALL.into_iter().all(holds)
    }

    /// The caps with one more block for `taker` on `sm`, at the cost of as few of `giver`'s as
    /// that needs; `None` if all of them are too few, or `taker` has no use for another.
    pub(crate) fn after_grant(
        &self,
        device: &Device,
        sm: SmId,
        taker: TenantId,
        giver: TenantId,
    ) -> Option<PerMember<u8>> {
        let ((member, progress), caps) = (self.member(taker)?, self.caps(sm));
        (of(caps, taker) < self.useful(device, member, progress)).then_some(())?;
        let more = with(caps, taker, of(caps, taker).checked_add(1)?);
        if giver == taker {
            return Some(more).filter(|&caps| self.fits(device, caps));
        }
        let mut fewer = (0..=of(caps, giver)).rev().map(|left| with(more, giver, left));
        fewer.find(|&caps| self.fits(device, caps))
    }

    /// The SMs on which a member may have blocks.
    pub(crate) fn sms_of(&self, device: &Device, tenant: TenantId) -> u32 {
        device.enabled_sms().filter(|&sm| self.cap(tenant, sm) > 0).count() as u32
    }

    /// Whether two members get whole SMs: in a spatial partition, or as no SM holds a block of each.
    pub(crate) fn keeps_apart(&self, device: &Device, one: TenantId, other: TenantId) -> bool {
        let one_each = with(with(PerMember::default(), one, 1), other, 1);
        self.partition() == Partition::Spatial || !self.fits(device, one_each)
    }

    /// Moves the last of `giver`'s SMs to `taker`.
    pub(crate) fn hand_over_sm(
        &mut self,
        device: &Device,
        taker: TenantId,
        giver: TenantId,
        write: &mut impl FnMut(Event),
    ) {
        if let Some(sm) = device.enabled_sms().filter(|&sm| self.cap(giver, sm) > 0).last() {
            self.set_caps(sm, self.share_out(device, |id, _| id == taker), write);
        }
    }
}

/// The largest part of any one resource of an SM that `blocks` take, in units of 2^-32.
fn dominant_share(device: &Device, footprint: &Footprint, blocks: u8) -> u64 {
    let part = |each: u64, size: u32| {
        each.saturating_mul(u64::from(blocks) << 32).checked_div(size.into())
    };
    let resources = Resource::ALL.into_iter().filter_map(|resource| {
        let spec = &device.resources[resource];
        let charges = match spec.scope {
            Scope::Sm => 1,
            Scope::Scheduler => footprint.warps,
            Scope::Device => 0,
        };
        let used = u64::from(footprint.need[resource]) * u64::from(charges);
        part(used, spec.size / device.unit(resource))
    });
    let slots = [
        part(1, device.block_slots.into()),
        part(footprint.warps.into(), device.warp_slots.into()),
    ];
    resources.chain(slots.into_iter().flatten()).max().unwrap_or(0)
}

/// One tenant's value.
pub(crate) fn of<T: Copy + Default>(values: PerMember<T>, tenant: TenantId) -> T {
    values.get(usize::from(tenant.0)).copied().unwrap_or_default()
}

/// The same values, but for one tenant's.
pub(crate) fn with<T>(mut values: PerMember<T>, tenant: TenantId, value: T) -> PerMember<T> {
    if let Some(own) = values.get_mut(usize::from(tenant.0)) {
        *own = value;
    }
    values
}
