//! Puts a scenario's entries in launch order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// What decides an entry's place.
pub struct Constraints {
    pub launch: u64,
    /// The stream, if the entry names one.
    pub stream: Option<u32>,
    pub after: Vec<usize>,
}

/// Orders entries by launch cycle, then as written, and returns each with its cycle. A host cannot
/// name a kernel that it has not launched, so an entry is held back until those that it waits for
/// are launched, and the rest of its stream with it.
///
/// The error is a ring of entries, each of which waits for the next.
pub fn launch_order(entries: &[Constraints]) -> Result<Vec<(usize, u64)>, Vec<usize>> {
    let mut awaited: Vec<Vec<usize>> = entries.iter().map(|entry| entry.after.clone()).collect();
    let mut by_launch: Vec<usize> = (0..entries.len()).collect();
    by_launch.sort_by_key(|&index| entries[index].launch);
    let mut last_in_stream = HashMap::new();
    for &index in &by_launch {
        let stream = entries[index].stream;
        awaited[index].extend(stream.and_then(|stream| last_in_stream.insert(stream, index)));
    }

    let mut waiters = vec![Vec::new(); entries.len()];
    for (index, awaited) in awaited.iter().enumerate() {
        awaited.iter().for_each(|&other| waiters[other].push(index));
    }
    let mut pending: Vec<usize> = awaited.iter().map(Vec::len).collect();
    let free = by_launch.into_iter().filter(|&index| pending[index] == 0);
    let mut free: BinaryHeap<_> =
        free.map(|index| Reverse((entries[index].launch, index))).collect();
    let mut order = Vec::with_capacity(entries.len());
    while let Some(Reverse((cycle, index))) = free.pop() {
        order.push((index, cycle));
        for &waiter in &waiters[index] {
            pending[waiter] -= 1;
            if pending[waiter] == 0 {
                free.push(Reverse((entries[waiter].launch.max(cycle), waiter)));
            }
        }
    }

    let is_stuck = |&index: &usize| pending[index] > 0;
    let (mut path, mut place_in_path) = (Vec::new(), HashMap::new());
    let mut next = (0..entries.len()).find(is_stuck);
    while let Some(index) = next {
        if let Some(start) = place_in_path.insert(index, path.len()) {
            return Err(path.split_off(start));
        }
        path.push(index);
        next = awaited[index].iter().copied().find(is_stuck);
    }
    Ok(order)
}
