//! Re-partitioning for fairness, or to keep a kernel's slowdown within a bound.

use core::cmp::Reverse;

use super::{Metrics, ONE, scale};
use crate::qos::{Group, Partition, PerMember, of};
use crate::{Capacity, Device, Event, TenantId};

/// How one kernel fares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// Its estimated progress in the last epoch.
    pub progress: u32,
    /// The least progress that it should make from now on, if its slowdown is bounded.
    pub floor: Option<u32>,
}

/// Moves one block per SM, or one SM where the two share none, from one kernel to another each epoch.
/// Bounds come first. It does nothing while a kernel has an IPC goal, as that has its own controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balancer {
    /// Below this fairness, the kernels that have no bound are evened out. 0 leaves them alone.
    pub fairness: u32,
    /// The epoch that ends next sees residency change, so its counters mislead.
    unsettled: bool,
}

type Standings = PerMember<Option<Standing>>;

impl Balancer {
    /// A balancer that aims for `fairness`.
    pub const fn new(fairness: u32) -> Self {
        Self { fairness, unsettled: false }
    }

    /// Skips the current epoch, after a kernel has joined or left.
    pub fn restart(&mut self) {
        self.unsettled = true;
    }

    /// Writes new caps, if that is predicted to help. Call it after [`Group::measure`], with the
    /// standing of each tenant that has an estimate.
    pub fn end_epoch<C: Capacity>(
        &mut self,
        device: &Device,
        group: &mut Group<C>,
        standings: Standings,
        mut write: impl FnMut(Event),
    ) {
        let is_changing = !device.enabled_sms().all(|sm| group.is_settled(sm));
        let skips = core::mem::replace(&mut self.unsettled, is_changing) || is_changing;
        if skips || group.has_goals() || group.partition() == Partition::None {
            return;
        }
        let Some(Move { taker, giver, .. }) = self.choose(device, group, standings) else { return };
        self.unsettled = true;
        if group.keeps_apart(device, taker, giver) {
            return group.hand_over_sm(device, taker, giver, &mut write);
        }
        for sm in device.enabled_sms() {
            if let Some(caps) = group.after_grant(device, sm, taker, giver) {
                group.set_caps(sm, caps, &mut write);
            }
        }
    }

    fn choose<C: Capacity>(
        &self,
        device: &Device,
        group: &Group<C>,
        standings: Standings,
    ) -> Option<Move> {
        let all = || group.members().filter_map(|(id, ..)| Some((id, of(standings, id)?)));
        let free = || all().filter(|(_, standing)| standing.floor.is_none());
        let slowest = free().min_by_key(|(_, standing)| standing.progress).map(|(id, _)| id);
        let fastest = free().min_by_key(|(_, s)| Reverse(s.progress)).map(|(id, _)| id);
        let propose = |taker, giver| {
            let proposal = Move::new(device, group, standings, taker, giver)?;
            let floor = of(standings, giver)?.floor;
            floor.is_none_or(|floor| proposal.giver_progress >= floor).then_some(proposal)
        };
        let bounded = || all().filter(|(_, standing)| standing.floor.is_some());

        let mut short = bounded().filter(|(_, standing)| Some(standing.progress) < standing.floor);
        if let Some((taker, _)) = short.next() {
            let mut givers = fastest.into_iter().chain(all().map(|(id, _)| id));
            return givers.find_map(|giver| propose(taker, giver));
        }
        if let Some(surplus) = bounded().find_map(|(giver, _)| propose(slowest?, giver)) {
            return Some(surplus);
        }

        let now = Metrics::of(free().map(|(_, standing)| standing.progress))?.fairness;
        let proposal = propose(slowest?, fastest?).filter(|_| now < self.fairness)?;
        let predicted = free().map(|(id, standing)| match id {
            _ if id == proposal.taker => proposal.taker_progress,
            _ if id == proposal.giver => proposal.giver_progress,
            _ => standing.progress,
        });
        // Compared without rounding, or a kernel that is all but starved would never be helped.
        let (before, after) = (extremes(free().map(|(_, s)| s.progress)), extremes(predicted));
        (after.0 * before.1 > before.0 * after.1).then_some(proposal)
    }
}

/// The least and the most.
fn extremes(progress: impl Iterator<Item = u32>) -> (u64, u64) {
    let (least, most) =
        progress.fold((u32::MAX, 0), |(least, most), p| (p.min(least), p.max(most)));
    (least.into(), most.into())
}

/// A move, and the progress that it is predicted to give.
struct Move {
    taker: TenantId,
    giver: TenantId,
    taker_progress: u32,
    giver_progress: u32,
}

impl Move {
    /// `None` if the taker gains nothing, or the giver would be left with nothing.
    fn new<C: Capacity>(
        device: &Device,
        group: &Group<C>,
        standings: Standings,
        taker: TenantId,
        giver: TenantId,
    ) -> Option<Self> {
        (taker != giver && group.member(taker)?.1.unplaced > 0).then_some(())?;
        let (before, after);
        if group.keeps_apart(device, taker, giver) {
            before = (group.sms_of(device, taker), group.sms_of(device, giver));
            after = (before.0 + 1, before.1.checked_sub(1)?);
        } else {
            before = (group.total_cap(device, taker), group.total_cap(device, giver));
            after = device.enabled_sms().fold((0, 0), |(taken, kept), sm| {
                let caps = group.after_grant(device, sm, taker, giver).unwrap_or(group.caps(sm));
                (taken + u32::from(of(caps, taker)), kept + u32::from(of(caps, giver)))
            });
        }
        let predict =
            |id, after, before| Some(scale(of(standings, id)?.progress, after, before).min(ONE));
        (after.0 > before.0 && after.1 > 0).then_some(Self {
            taker,
            giver,
            taker_progress: predict(taker, after.0, before.0)?,
            giver_progress: predict(giver, after.1, before.1)?,
        })
    }
}
