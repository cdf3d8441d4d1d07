//! Blocks in transit. Each waits the same time, so they form a queue, threaded through one link per
//! block slot: no latency or rate can overflow it.

use crate::capacity::Row;
use crate::{Cycle, SlotId, SmId};

/// A block slot: its SM above its six bits.
type Key = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Link {
    next: Key,
    /// The cycles from this block being due until the next is.
    gap: u16,
}

impl Row for Link {
    const EMPTY: Self = Self { next: 0, gap: 0 };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct DelayLine {
    len: u16,
    first: Key,
    first_due: Cycle,
    /// The row of the last block's link.
    last_row: u16,
    last_due: Cycle,
}

impl DelayLine {
    pub const EMPTY: Self = Self { len: 0, first: 0, first_due: 0, last_row: 0, last_due: 0 };

    /// When the next block is due.
    #[inline]
    pub fn due(&self) -> Option<Cycle> {
        (self.len > 0).then_some(self.first_due)
    }

    /// Adds the block in a slot, whose link is at `row`.
    #[inline]
    pub fn push(&mut self, links: &mut [Link], row: usize, (sm, slot): (SmId, SlotId), due: Cycle) {
        let key = sm.0 << 6 | Key::from(slot.0);
        match links.get_mut(usize::from(self.last_row)) {
            Some(last) if self.len > 0 => {
                // The last block is due within one latency of now, and a latency is 16 bits.
                *last = Link { next: key, gap: due.saturating_sub(self.last_due) as u16 };
            }
            _ => (self.first, self.first_due) = (key, due),
        }
        (self.last_row, self.last_due) = (row as u16, due);
        self.len += 1;
    }

    /// Takes out a block that is due by `cycle`.
    #[inline]
    pub fn pop(
        &mut self,
        links: &[Link],
        row_of: impl Fn(SmId, u8) -> usize,
        cycle: Cycle,
    ) -> Option<(SmId, SlotId)> {
        self.due().filter(|&due| due <= cycle)?;
        let (sm, slot) = (SmId(self.first >> 6), (self.first % 64) as u8);
        let link = links.get(row_of(sm, slot))?;
        self.first = link.next;
        self.first_due = self.first_due.saturating_add(link.gap.into());
        self.len -= 1;
        Some((sm, SlotId(slot)))
    }
}
