//! Noticing lost and repeated records by their `seq` numbers.

use super::{Finding, Kind, Record};
use crate::{Detail, Rule};

#[derive(Clone, Debug)]
pub(super) struct Sequence {
    next: Option<u64>,
    /// Some cycle's records came in another order than they were numbered.
    shuffled: bool,
}

impl Sequence {
    pub const EMPTY: Self = Self { next: None, shuffled: false };

    /// Follows one cycle's records, of which `order` holds the indices, and counts those numbered.
    pub fn follow(&mut self, records: &[Record], order: &mut [u16]) -> Result<u64, Finding> {
        let seq_of = |index: &u16| records.get(usize::from(*index)).and_then(|record| record.seq);
        if !order.iter().filter_map(seq_of).is_sorted() {
            self.shuffled = true;
            super::sort::by_key(order, |index| (seq_of(index), *index));
        }
        let mut numbered = 0;
        for record in order.iter().filter_map(|&index| records.get(usize::from(index))) {
            self.expect(record)?;
            self.next = record.seq.map(|seq| seq.wrapping_add(1)).or(self.next);
            numbered += u64::from(record.seq.is_some());
        }
        Ok(numbered)
    }

    /// Whether the first record of a new cycle already shows that the last one lost some.
    pub fn peek(&self, first: &Record) -> Result<(), Finding> {
        if self.shuffled { Ok(()) } else { self.expect(first) }
    }

    /// Lets the numbers start again, as after a reset.
    pub fn restart(&mut self) {
        self.next = None;
    }

    fn expect(&self, record: &Record) -> Result<(), Finding> {
        match self.next.zip(record.seq) {
            // A reset may clear the counter before it is numbered itself.
            Some((expected, seen)) if record.event == Kind::Reset && seen < expected => Ok(()),
            Some((expected, seen)) if expected != seen => {
                Err(Finding::of(Rule::TraceGap.with(Detail::Differs { expected, seen }), record))
            }
            _ => Ok(()),
        }
    }
}
