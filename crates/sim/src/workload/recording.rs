//! Instructions in memory: eight bytes each, and eight for each cache line.

use super::coalesce::Addresses;
use super::{Inst, Kind, Line, Op, Space};

/// A run of instructions, and the lines that they touch in the same order.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub insts: Vec<Inst>,
    pub lines: Vec<Line>,
}

impl Recording {
    /// Appends the lines that `inst` touches, and returns it with what its addresses mean for timing.
    /// `private_shared` is the shared memory that its block has to itself, if blocks share it.
    #[inline]
    pub fn resolve(
        &mut self,
        inst: Inst,
        (op, mask, addresses): (&Op, u64, Addresses),
        private_shared: Option<u32>,
    ) -> Inst {
        match op.kind {
            Kind::Memory(Space::Shared, _) => {
                let is_common = private_shared.is_none_or(|bytes| addresses.reach_past(op, bytes));
                let common = if is_common { Inst::COMMON } else { 0 };
                Inst { shared: addresses.bank_passes() as u8 | common, ..inst }
            }
            Kind::Memory(..) => {
                let before = self.lines.len();
                addresses.coalesce(op, mask, &mut self.lines);
                Inst { lines: (self.lines.len() - before) as u16, ..inst }
            }
            _ => inst,
        }
    }
}

/// The recordings of many warps, end to end.
#[derive(Debug, Default)]
pub struct Archive {
    pub all: Recording,
    /// Where each warp's insts and lines end.
    pub ends: Vec<[u32; 2]>,
}

impl Archive {
    pub fn push(&mut self, warp: &Recording) {
        self.all.insts.extend_from_slice(&warp.insts);
        self.all.lines.extend_from_slice(&warp.lines);
        self.ends.push([self.all.insts.len() as u32, self.all.lines.len() as u32]);
    }

    pub fn warp(&self, index: usize) -> (&[Inst], &[Line]) {
        let start = index.checked_sub(1).map_or([0, 0], |before| self.ends[before]);
        let range = |part: usize| start[part] as usize..self.ends[index][part] as usize;
        (&self.all.insts[range(0)], &self.all.lines[range(1)])
    }
}
