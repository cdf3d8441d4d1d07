//! Hands out a kernel's warps, one block at a time.

use anyhow::{Result, bail};

use super::{Inst, Kernel, Line, Op};

/// A running kernel's supply of blocks. It opens its file, if any, with the first block.
#[derive(Debug)]
pub struct Source {
    ops: Vec<Op>,
}

impl Source {
    /// Starts at the kernel's first block. A kernel of fixed duration has no instructions.
    pub fn new(kernel: &Kernel, warp_size: u32) -> Result<Self> {
        bail!("{}: no instructions for warps of {warp_size}", kernel.name)
    }

    /// Points `warps`, one for each warp of a block, at the next block, reusing their buffers.
    pub fn next_block(&mut self, warps: &mut [Warp]) -> Result<()> {
        warps.fill_with(Warp::default);
        Ok(())
    }

    /// The static instructions met so far. Each block may append to them; none ever changes.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }
}

/// One warp's instructions. Iterate to fetch them; the warp ends when they run out.
#[derive(Clone, Debug, Default)]
pub struct Warp {
    insts: std::vec::IntoIter<Inst>,
}

impl Warp {
    /// The lines that the instruction last fetched touches, if it is a global or local access.
    pub fn lines(&mut self) -> &[Line] {
        &[]
    }

    /// The passes over the banks that the instruction last fetched needs, if it is a shared
    /// access: 1 without conflicts, 0 with no active lane.
    pub fn bank_passes(&mut self) -> u32 {
        0
    }
}

impl Iterator for Warp {
    type Item = Inst;

    fn next(&mut self) -> Option<Inst> {
        self.insts.next()
    }
}
