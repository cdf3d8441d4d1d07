//! The latest records, kept for the report of a violation.

use std::collections::VecDeque;

use warpsched::check::{Kind, Record};

/// Records kept of each of the two sorts.
const DEPTH: usize = 1024;

/// `issue` and `ready` are kept apart, or they would soon push out all the others.
#[derive(Default)]
pub(super) struct History {
    frequent: VecDeque<(u64, Record)>,
    rare: VecDeque<(u64, Record)>,
}

impl History {
    #[inline]
    pub fn push(&mut self, number: u64, record: &Record) {
        let is_frequent = matches!(record.event, Kind::Issue | Kind::Ready);
        let kept = if is_frequent { &mut self.frequent } else { &mut self.rare };
        if kept.len() == DEPTH {
            kept.pop_front();
        }
        kept.push_back((number, *record));
    }

    /// The last few records of each sort that are `wanted`, oldest first.
    pub fn recent(&self, wanted: impl Fn(&Record) -> bool) -> Vec<Record> {
        let last = |kept: &VecDeque<(u64, Record)>, count| -> Vec<(u64, Record)> {
            kept.iter().rev().filter(|(_, record)| wanted(record)).take(count).copied().collect()
        };
        let mut records = [last(&self.frequent, 8), last(&self.rare, 12)].concat();
        records.sort_by_key(|&(number, _)| number);
        records.into_iter().map(|(_, record)| record).collect()
    }
}
