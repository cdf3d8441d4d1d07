//! The kernels of a co-run, their caps, and how far each has come.

use super::{Ipc, MAX_MEMBERS, Partition, PerMember, Probe, Reading};
use crate::capacity::Row;
use crate::issue::Counters;
use crate::{Cap, Capacity, Cycle, Device, Event, Footprint, SmId, TenantId};

/// One kernel of a co-run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// What each of its blocks takes.
    pub footprint: Footprint,
    /// The most blocks that it may have on an SM.
    pub most: u8,
    /// The IPC that it should reach.
    pub goal: Option<Ipc>,
    /// Whether it runs instructions. If not it gets no quota, which it would never spend.
    pub issues: bool,
}

impl Member {
    /// A kernel with no goal, and no limit of its own.
    pub const fn new(footprint: Footprint) -> Self {
        Self { footprint, most: Cap::NONE, goal: None, issues: true }
    }
}

/// A member's counters, summed over the SMs at the last [`measure`](Group::measure).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Progress {
    /// The cycle in which it joined.
    pub joined: Cycle,
    /// The cycle of that measurement.
    pub measured: Cycle,
    /// Its thread instructions since it joined.
    pub threads: u64,
    /// Its IPC since the measurement before.
    pub last: Ipc,
    /// The cycles between the two.
    pub cycles: u32,
    /// Its blocks on SMs.
    pub blocks: u32,
    /// Its blocks yet to be placed.
    pub unplaced: u32,
}

impl Progress {
    const EMPTY: Self = Self {
        joined: 0,
        measured: 0,
        threads: 0,
        last: Ipc(0),
        cycles: 0,
        blocks: 0,
        unplaced: 0,
    };

    /// Its IPC since it joined.
    pub fn history(&self) -> Ipc {
        Ipc::of(self.threads, self.measured.saturating_sub(self.joined))
    }
}

/// One member on one SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Seat {
    threads: u32,
    idle: u32,
    pub blocks: u8,
    /// Its blocks' worth of warps that could have issued, and did not, in an average cycle.
    pub idle_blocks: u8,
    /// The blocks that it is meant to have.
    pub cap: u8,
    /// The cap that the SM was last given, inverted so that an empty row has none.
    not_written: u8,
}

impl Row for Seat {
    const EMPTY: Self =
        Self { threads: 0, idle: 0, blocks: 0, idle_blocks: 0, cap: 0, not_written: !Cap::NONE };
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry<C: Capacity> {
    member: Option<Member>,
    progress: Progress,
    seats: C::PerSm<Seat>,
}

impl<C: Capacity> Row for Entry<C> {
    const EMPTY: Self = Self { member: None, progress: Progress::EMPTY, seats: Row::EMPTY };
}

/// The kernels that run together, one for each tenant. It is the only writer of their caps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group<C: Capacity> {
    partition: Partition,
    preempt: bool,
    entries: C::PerTenant<Entry<C>>,
}

impl<C: Capacity> Group<C> {
    /// No kernels, on a device that has just been reset. Blocks above a lowered cap are saved if
    /// `preempt`, and otherwise drain.
    pub const fn new(partition: Partition, preempt: bool) -> Self {
        Self { partition, preempt, entries: Row::EMPTY }
    }

    /// How the SMs are divided.
    pub fn partition(&self) -> Partition {
        self.partition
    }

    /// Makes `member` the tenant's kernel, before its first block. [`divide`](Self::divide) comes
    /// next. A tenant that the tables lack is ignored.
    pub fn join(
        &mut self,
        device: &Device,
        now: Cycle,
        tenant: TenantId,
        member: Member,
        probe: &impl Probe,
    ) {
        let Some(entry) = self.entries.get_mut(usize::from(tenant.0)) else { return };
        let unplaced = probe.unplaced(tenant);
        entry.member = Some(member);
        entry.progress = Progress { joined: now, measured: now, unplaced, ..Progress::EMPTY };
        for (sm, seat) in (0..device.sms).map(SmId).zip(&mut *entry.seats) {
            let Counters { threads, idle, .. } = probe.read(sm, tenant).counters;
            *seat = Seat { threads, idle, not_written: seat.not_written, ..Seat::EMPTY };
        }
    }

    /// Removes a kernel that has finished. [`divide`](Self::divide) comes next.
    pub fn leave(&mut self, tenant: TenantId) {
        if let Some(entry) = self.entries.get_mut(usize::from(tenant.0)) {
            entry.member = None;
        }
    }

    /// Reads the counters, at the end of an epoch.
    pub fn measure(&mut self, device: &Device, now: Cycle, probe: &impl Probe) {
        for (tenant, entry) in (0..=u8::MAX).map(TenantId).zip(&mut *self.entries) {
            let Entry { member: Some(member), progress, seats } = entry else { continue };
            let cycles = now.saturating_sub(progress.measured);
            if cycles == 0 {
                continue;
            }
            let block_cycles = cycles.saturating_mul(member.footprint.warps.into());
            let (mut threads, mut resident) = (0, 0);
            for (sm, seat) in (0..device.sms).map(SmId).zip(&mut **seats) {
                let Reading { counters, blocks } = probe.read(sm, tenant);
                threads += u64::from(counters.threads.wrapping_sub(seat.threads));
                resident += u32::from(blocks);
                let idle = u64::from(counters.idle.wrapping_sub(seat.idle));
                seat.idle_blocks = idle.checked_div(block_cycles).unwrap_or(0).min(255) as u8;
                (seat.threads, seat.idle, seat.blocks) = (counters.threads, counters.idle, blocks);
            }
            *progress = Progress {
                joined: progress.joined,
                measured: now,
                threads: progress.threads.saturating_add(threads),
                last: Ipc::of(threads, cycles),
                cycles: cycles.try_into().unwrap_or(u32::MAX),
                blocks: resident,
                unplaced: probe.unplaced(tenant),
            };
        }
    }

    /// The kernels, by tenant.
    pub fn members(&self) -> impl Iterator<Item = (TenantId, &Member, &Progress)> + Clone {
        let entries = (0..MAX_MEMBERS as u8).map(TenantId).zip(&*self.entries);
        entries.filter_map(|(id, entry)| Some((id, entry.member.as_ref()?, &entry.progress)))
    }

    /// A tenant's kernel.
    pub fn member(&self, tenant: TenantId) -> Option<(&Member, &Progress)> {
        let entry = self.entries.get(usize::from(tenant.0))?;
        Some((entry.member.as_ref()?, &entry.progress))
    }

    /// Whether some kernel has a goal.
    pub fn has_goals(&self) -> bool {
        self.members().any(|(_, member, _)| member.goal.is_some())
    }

    /// The blocks that a member is meant to have on an SM.
    pub fn cap(&self, tenant: TenantId, sm: SmId) -> u8 {
        self.seat(tenant, sm).cap
    }

    /// The same, over the whole device.
    pub fn total_cap(&self, device: &Device, tenant: TenantId) -> u32 {
        device.enabled_sms().map(|sm| u32::from(self.cap(tenant, sm))).sum()
    }

    /// Whether no member is above its cap on `sm`: nothing is yet to be preempted, or to drain.
    pub fn is_settled(&self, sm: SmId) -> bool {
        self.members().all(|(id, ..)| self.seat(id, sm).blocks <= self.cap(id, sm))
    }

    /// Every member's cap on an SM.
    pub(crate) fn caps(&self, sm: SmId) -> PerMember<u8> {
        let mut caps = PerMember::default();
        for (cap, tenant) in caps.iter_mut().zip((0..=u8::MAX).map(TenantId)) {
            *cap = self.member(tenant).map_or(0, |_| self.cap(tenant, sm));
        }
        caps
    }

    /// Takes on new caps for an SM, and writes those that change.
    pub(crate) fn set_caps(
        &mut self,
        sm: SmId,
        caps: PerMember<u8>,
        write: &mut impl FnMut(Event),
    ) {
        let preempt = self.preempt;
        for ((id, entry), blocks) in (0..=u8::MAX).zip(&mut *self.entries).zip(caps) {
            let seat = entry.member.and(entry.seats.get_mut(usize::from(sm.0)));
            let Some(seat) = seat else { continue };
            seat.cap = blocks;
            if !blocks != core::mem::replace(&mut seat.not_written, !blocks) {
                write(Event::Cap(Cap { sm, tenant: TenantId(id), blocks, preempt }));
            }
        }
    }

    pub(super) fn seat(&self, tenant: TenantId, sm: SmId) -> Seat {
        let entry = self.entries.get(usize::from(tenant.0));
        entry.and_then(|entry| entry.seats.get(usize::from(sm.0))).copied().unwrap_or(Seat::EMPTY)
    }
}
