//! More blocks, or more SMs, for a kernel that lags behind its goal.

use super::{Group, Ipc, PerMember, of};
use crate::{Capacity, Device, Event, SmId, TenantId};

/// Whether a kernel with a goal, at an IPC of `history`, can do without `taken` of its `blocks`.
pub fn can_spare(goal: Ipc, history: Ipc, blocks: u32, idle_blocks: u32, taken: u32) -> bool {
    idle_blocks > taken || history.scaled(blocks.saturating_sub(taken), blocks) > goal
}

/// On each SM, gives one more block to the first kernel that lags and would keep it busy.
pub(super) fn blocks<C: Capacity>(
    device: &Device,
    group: &mut Group<C>,
    write: &mut impl FnMut(Event),
) {
    for sm in device.enabled_sms() {
        let takers = lagging(group).filter(|&id| group.seat(id, sm).idle_blocks <= 1);
        let caps = takers.filter_map(|taker| grant(device, group, sm, taker)).next();
        if let Some(caps) = caps.filter(|_| group.is_settled(sm)) {
            group.set_caps(sm, caps, write);
        }
    }
}

fn grant<C: Capacity>(
    device: &Device,
    group: &Group<C>,
    sm: SmId,
    taker: TenantId,
) -> Option<PerMember<u8>> {
    let others = |with_goal| {
        group.members().filter(move |(id, m, _)| *id != taker && m.goal.is_some() == with_goal)
    };
    let from_others = others(false).chain(others(true)).filter_map(|(giver, member, progress)| {
        let caps = group.after_grant(device, sm, taker, giver)?;
        let seat = group.seat(giver, sm);
        let (blocks, idle) = (seat.cap.into(), seat.idle_blocks.into());
        let taken = seat.cap.saturating_sub(of(caps, giver)).into();
        let spares = |goal| can_spare(goal, progress.history(), blocks, idle, taken);
        member.goal.is_none_or(spares).then_some(caps)
    });
    group.after_grant(device, sm, taker, taker).into_iter().chain(from_others).next()
}

/// Hill climbing, for a spatial partition: moves one SM to a kernel that lags, or else from one
/// that is ahead to one without a goal.
pub(super) fn sms<C: Capacity>(
    device: &Device,
    group: &mut Group<C>,
    write: &mut impl FnMut(Event),
) {
    let sms = |id| group.sms_of(device, id);
    let without_goal = || group.members().filter(|(_, m, _)| m.goal.is_none()).map(|(id, ..)| id);
    let ahead = group.members().find_map(|(id, member, progress)| {
        let ipc = progress.history().min(progress.last);
        can_spare(member.goal?, ipc, sms(id), 0, 1).then_some(id)
    });
    let (taker, giver) = match lagging(group).next() {
        Some(id) => (Some(id), without_goal().filter(|&id| sms(id) > 0).max_by_key(|&id| sms(id))),
        None => (without_goal().min_by_key(|&id| sms(id)), None),
    };
    if let Some((taker, giver)) = taker.zip(giver.or(ahead))
        && device.enabled_sms().all(|sm| group.is_settled(sm))
    {
        group.hand_over_sm(device, taker, giver, write);
    }
}

/// The kernels that are behind their goals, and have blocks to place.
fn lagging<C: Capacity>(group: &Group<C>) -> impl Iterator<Item = TenantId> {
    group.members().filter_map(|(id, member, progress)| {
        (progress.history() < member.goal? && progress.unplaced > 0).then_some(id)
    })
}
