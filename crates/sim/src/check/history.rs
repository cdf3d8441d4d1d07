//! The latest records, kept for the report of a violation.

use std::collections::VecDeque;

use warpsched::check::{Kind, Record};

/// The rare records kept.
const DEPTH: usize = 1024;

/// `issue` and `ready` are kept apart, or they would soon push out all the others.
pub(super) struct History {
    /// The frequent records kept. More would only crowd the host's cache.
    frequent_depth: usize,
    frequent: VecDeque<(u64, Record)>,
    rare: VecDeque<(u64, Record)>,
}

impl History {
    pub fn new(sms: u16) -> Self {
        let frequent_depth = 32 * usize::from(sms).max(4);
        Self { frequent_depth, frequent: VecDeque::new(), rare: VecDeque::new() }
    }

    #[inline]
    pub fn push(&mut self, number: u64, record: &Record) {
        let (kept, depth) = match record.event {
            Kind::Issue | Kind::Ready => (&mut self.frequent, self.frequent_depth),
            _ => (&mut self.rare, DEPTH),
        };
        if kept.len() == depth {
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
