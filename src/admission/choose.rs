//! Which waiter is served next, and where. Nothing changes here.

use core::cmp::Reverse;

use super::{Memory, Policy, Rules, Waiter};
use crate::bits::bit;

/// The place in `queue` of the next request to grant, and its device.
pub(super) fn next_grant(
    rules: Rules,
    memories: &[Memory],
    queue: &[Waiter],
) -> Option<(usize, u8)> {
    // The best waiter overall is the best on each device that is open to it, so one offer from each
    // device is enough.
    let offers = (0..).zip(memories).filter_map(|(device, memory)| {
        Some((offer(rules, device, memory, queue)?, Reverse(memory.free), device))
    });
    offers.min().map(|((_, position), _, device)| (position, device))
}

/// The rank (priority, then place in the queue) of the waiter that one device would serve.
fn offer(rules: Rules, device: u8, memory: &Memory, queue: &[Waiter]) -> Option<(i32, usize)> {
    let by_priority = !matches!(rules.policy, Policy::Fifo | Policy::Mmu);
    let mut waiters = queue.iter().enumerate().filter_map(|(position, waiter)| {
        let rank = (if by_priority { waiter.priority } else { 0 }, position);
        let fits = memory.amount(waiter.bytes) <= memory.free;
        (waiter.devices & bit(device) != 0).then_some((rank, fits))
    });
    let is_overdue = rules.patience != Rules::UNBOUNDED && memory.overtakes >= rules.patience;
    let (rank, fits) = match rules.policy {
        _ if is_overdue => waiters.next(),
        Policy::Fifo => waiters.next(),
        Policy::Mmu => waiters.find(|&(_, fits)| fits),
        Policy::PriorityFifo => waiters.min_by_key(|&(rank, _)| rank),
        Policy::PriorityMmu => waiters.min_by_key(|&((priority, _), fits)| (priority, !fits)),
        Policy::PriorityMmuLenient => {
            waiters.min_by_key(|&((priority, _), fits)| (!fits, priority))
        }
    }?;
    fits.then_some(rank)
}
