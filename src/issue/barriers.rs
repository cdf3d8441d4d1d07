//! The named barriers of one block.

use crate::device::MAX_BARRIERS;
use crate::{Arrival, Rule, Violation, bits};

/// The state of one named barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// The arrivals since it last opened.
    pub arrived: u8,
    /// The count that they gave; 0 for the whole block.
    pub count: u8,
}

/// The named barriers of one block. Sets of them are bit masks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Barriers {
    each: [Barrier; MAX_BARRIERS as usize],
    /// Those that have arrivals.
    pending: u16,
    complete: u16,
    phases: u16,
}

impl Barriers {
    pub(super) const EMPTY: Self =
        Self { each: [Barrier { arrived: 0, count: 0 }; _], pending: 0, complete: 0, phases: 0 };

    /// Each barrier that has arrivals, with its id.
    #[inline]
    pub fn pending(&self) -> impl Iterator<Item = (u8, Barrier)> {
        bits::members(self.pending.into())
            .filter_map(|id| Some((id, *self.each.get(usize::from(id))?)))
    }

    /// The barriers that have opened an odd number of times.
    pub fn phases(&self) -> u16 {
        self.phases
    }

    /// The barriers that open with the next release.
    #[inline]
    pub fn complete(&self) -> u16 {
        self.complete
    }

    /// Counts an arrival from a block of `warps`.
    #[inline]
    pub(super) fn arrive(&mut self, arrival: &Arrival, warps: u8) -> Result<(), Violation> {
        let barrier = self.each.get_mut(usize::from(arrival.barrier)).ok_or(Rule::BarrierId)?;
        Rule::BarrierCount
            .require(arrival.count <= warps && (arrival.wait || arrival.count > 0))?;
        if barrier.arrived > 0 {
            Rule::BarrierCount.require_equal(barrier.count.into(), arrival.count.into())?;
        }
        *barrier = Barrier { arrived: barrier.arrived.saturating_add(1), count: arrival.count };
        self.pending |= 1 << arrival.barrier;
        Ok(())
    }

    /// Marks the barriers that are complete if a whole block means `members` warps.
    #[inline]
    pub(super) fn test(&mut self, members: u8) {
        for id in bits::members(self.pending.into()) {
            let Some(&Barrier { arrived, count }) = self.each.get(usize::from(id)) else { break };
            self.complete |= u16::from(arrived >= if count == 0 { members } else { count }) << id;
        }
    }

    /// Opens the complete barriers.
    pub(super) fn open(&mut self) {
        for id in bits::members(self.complete.into()) {
            if let Some(barrier) = self.each.get_mut(usize::from(id)) {
                barrier.arrived = 0;
            }
        }
        self.pending &= !self.complete;
        self.phases ^= self.complete;
        self.complete = 0;
    }
}
