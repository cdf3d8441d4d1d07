//! Traced instructions in memory: eight bytes each, and eight for each cache line.

use crate::workload::{Inst, Line};

/// One traced instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    mask: u32,
    /// From the top: the op's index, whether the count is of bank passes or of lines, the count.
    packed: u32,
}

impl Step {
    const PASSES: u32 = 1 << 8;
    /// In a count of passes: no lane goes past the private part of shared memory.
    const PRIVATE: u32 = 1 << 7;
    const OP_SHIFT: u32 = 9;

    pub fn with_lines(op: u32, mask: u32, lines: usize) -> Self {
        debug_assert!(lines <= u8::MAX.into());
        Self { mask, packed: op << Self::OP_SHIFT | lines as u32 }
    }

    pub fn with_bank_passes(op: u32, mask: u32, passes: u32) -> Self {
        Self { mask, packed: op << Self::OP_SHIFT | Self::PASSES | passes }
    }

    pub fn private_if(self, is_private: bool) -> Self {
        Self { packed: self.packed | if is_private { Self::PRIVATE } else { 0 }, ..self }
    }

    /// Whether it accesses shared memory, and is not known to stay within the private part.
    #[inline]
    pub fn reaches_common(self) -> bool {
        self.packed & (Self::PASSES | Self::PRIVATE) == Self::PASSES
    }

    #[inline]
    pub fn inst(self) -> Inst {
        Inst { op: self.packed >> Self::OP_SHIFT, mask: self.mask.into() }
    }

    #[inline]
    pub fn lines(self) -> usize {
        if self.packed & Self::PASSES == 0 { (self.packed as u8).into() } else { 0 }
    }

    #[inline]
    pub fn bank_passes(self) -> u32 {
        if self.packed & Self::PASSES != 0 { self.packed % Self::PRIVATE } else { 0 }
    }
}

/// A run of instructions, and the lines that they touch in the same order.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub steps: Vec<Step>,
    pub lines: Vec<Line>,
}

/// The recordings of many warps, end to end.
#[derive(Debug, Default)]
pub struct Archive {
    pub all: Recording,
    /// Where each warp's steps and lines end.
    pub ends: Vec<[u32; 2]>,
}

impl Archive {
    pub fn push(&mut self, warp: &Recording) {
        self.all.steps.extend_from_slice(&warp.steps);
        self.all.lines.extend_from_slice(&warp.lines);
        self.ends.push([self.all.steps.len() as u32, self.all.lines.len() as u32]);
    }

    pub fn warp(&self, index: usize) -> (&[Step], &[Line]) {
        let start = index.checked_sub(1).map_or([0, 0], |before| self.ends[before]);
        let range = |part: usize| start[part] as usize..self.ends[index][part] as usize;
        (&self.all.steps[range(0)], &self.all.lines[range(1)])
    }
}
