//! From goals to quotas.

/// Thread instructions per cycle over the whole GPU, in thousandths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Ipc(pub u32);

impl Ipc {
    /// A whole number of thread instructions per cycle.
    pub const fn whole(ipc: u32) -> Self {
        Self(ipc.saturating_mul(1000))
    }

    /// The rate of `threads` thread instructions in `cycles`.
    pub fn of(threads: u64, cycles: u64) -> Self {
        Self::saturating(threads.saturating_mul(1000).checked_div(cycles).unwrap_or(0))
    }

    /// The thread instructions of `cycles` at this rate.
    pub fn over(self, cycles: u32) -> u64 {
        u64::from(self.0) * u64::from(cycles) / 1000
    }

    /// This rate times a fraction. A `denominator` of 0 counts as 1.
    pub fn scaled(self, numerator: u32, denominator: u32) -> Self {
        Self::saturating(u64::from(self.0) * u64::from(numerator) / u64::from(denominator.max(1)))
    }

    fn saturating(thousandths: u64) -> Self {
        Self(thousandths.try_into().unwrap_or(u32::MAX))
    }
}

/// Alpha x goal: the rate granted to a kernel whose IPC since its start is `history`.
pub fn pace(goal: Ipc, history: Ipc, max_alpha: u8) -> Ipc {
    goal.scaled(goal.0, history.0).min(goal.scaled(max_alpha.into(), 1)).max(goal)
}

/// The goal search: the next rate for a kernel without a goal, which ran at `last`. `guaranteed`
/// has, for each kernel with a goal, its IPC and its [`pace`] in that epoch.
pub fn leftover_goal(last: Ipc, guaranteed: impl Iterator<Item = (Ipc, Ipc)>) -> Ipc {
    guaranteed.fold(last, |goal, (ipc, pace)| goal.scaled(ipc.0, pace.0)).max(Ipc::whole(1))
}

/// Divides `quota` in proportion to `blocks`, by running totals, so that the shares add up to it.
pub fn split(quota: u64, blocks: impl Iterator<Item = u8> + Clone) -> impl Iterator<Item = u64> {
    let all = blocks.clone().map(u64::from).fold(0, u64::saturating_add);
    blocks.scan((0u64, 0), move |(counted, given), blocks| {
        *counted = counted.saturating_add(blocks.into());
        let so_far = quota.saturating_mul(*counted).checked_div(all).unwrap_or(0);
        Some(so_far.saturating_sub(core::mem::replace(given, so_far)))
    })
}
