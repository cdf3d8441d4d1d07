//! Putting one cycle's records in the specification's order.

use heapless::Vec;

use super::Monitor;
use crate::check::{Kind, Record, sort};
use crate::{Capacity, KernelId};

impl<C: Capacity> Monitor<C> {
    /// Sorts the indices of records that have these `kinds`. Those that tie keep their order.
    #[inline]
    pub(in crate::check) fn sort<const N: usize>(
        &self,
        records: &[Record],
        order: &mut Vec<u16, N>,
        kinds: u32,
    ) {
        let phase = |index: &u16| {
            let Some(record) = records.get(usize::from(*index)) else { return 0 };
            let kind = match record.event {
                Kind::Ready if self.settings.ready_latency == 0 => Kind::End,
                Kind::Resume => Kind::Place,
                kind => kind.min(Kind::Launch),
            };
            // A warp that is only counted at one barrier may go on to wait at another.
            2 * kind as usize + usize::from(kind == Kind::Arrive && record.wait != Some(false))
        };
        if !order.iter().map(phase).is_sorted() {
            sort::by_class::<N, { 2 * Kind::Launch as usize + 2 }>(order, phase);
        }
        if kinds & Kind::set(&[Kind::Place, Kind::Resume]) != 0 {
            let is_place = |index: &u16| phase(index) == 2 * Kind::Place as usize;
            let first = order.iter().position(is_place).unwrap_or(0);
            let count = order.iter().skip(first).take_while(|index| is_place(index)).count();
            self.sort_places(records, order.get_mut(first..first + count).unwrap_or_default());
        }
    }

    /// Keeps the turns that the kernels take, as far as they can be right.
    fn sort_places(&self, records: &[Record], mut places: &mut [u16]) {
        let record = |index: &u16| records.get(usize::from(*index));
        // A kernel that raises the local-memory mark needs an empty device, so it came first.
        let local = |index: &u16| {
            let kernel = self.tables.kernel(KernelId(record(index)?.kernel?))?;
            Some(kernel.local).filter(|&local| local > self.tables.local_mark())
        };
        let mut raises = self.device.local_drain && places.len() > 1;
        while let Some((turn, later)) = core::mem::take(&mut places).split_first_mut() {
            for other in later.iter_mut().filter(|_| raises) {
                if local(other) > local(turn) {
                    core::mem::swap(turn, other);
                }
            }
            for other in later.iter_mut() {
                if record(turn).zip(record(other)).is_some_and(|(a, b)| must_follow(a, b)) {
                    core::mem::swap(turn, other);
                }
            }
            (places, raises) = (later, false);
        }
    }
}

/// Whether a block comes after another of its kernel: saved blocks go first, then new ones by number.
fn must_follow(block: &Record, other: &Record) -> bool {
    let is_later = block.block.zip(other.block).is_some_and(|(own, other)| own > other);
    block.kernel == other.kernel
        && block.event == Kind::Place
        && (other.event == Kind::Resume || is_later)
}
