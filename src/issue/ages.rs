//! Which of up to 64 slots was filled first, as hardware keeps it: for each slot, those older.

use crate::bits;

/// Records that `slot` is now younger than every one of `others`.
#[inline]
pub(super) fn push(older: &mut [u64], slot: u8, others: u64) {
    // What `slot` held before may still count as older than the others.
    let keep = !bits::bit(slot);
    older.iter_mut().for_each(|set| *set &= keep);
    if let Some(set) = older.get_mut(usize::from(slot)) {
        *set = others & keep;
    }
}

/// The oldest of `set`. Neighbouring slots mostly ascend in age, so this takes a step or two.
#[inline]
pub(super) fn oldest(older: &[u64], mut set: u64) -> Option<u8> {
    loop {
        let slot = bits::lowest(set)?;
        set &= older.get(usize::from(slot))?;
        if set == 0 {
            return Some(slot);
        }
    }
}

/// The youngest of `set`.
#[inline]
pub(super) fn youngest(older: &[u64], mut set: u64) -> Option<u8> {
    loop {
        let slot = bits::highest(set)?;
        set &= !(older.get(usize::from(slot))? | 1 << slot);
        if set == 0 {
            return Some(slot);
        }
    }
}
