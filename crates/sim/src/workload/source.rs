//! Hands out a kernel's warps, one block at a time.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::program::{Cursor, Shape};
use super::recording::Recording;
use super::reshape::Reshaper;
use super::trace::{self, Replay};
use super::{Behaviour, Inst, Kernel, Line, Op, Program};

/// A running kernel's supply of blocks. It opens its file, if any, with the first block, and
/// closes it with the last.
#[derive(Debug)]
pub struct Source {
    origin: Origin,
    next_block: u32,
}

#[derive(Debug)]
enum Origin {
    Program { program: Arc<Program>, shape: Shape, private_shared: Option<u32> },
    Trace(Box<Replay>),
    Reshaped(Box<Reshaper>),
}

impl Source {
    /// Starts at the kernel's first block. A kernel of fixed duration has no instructions, and is
    /// refused.
    pub fn new(kernel: &Kernel, warp_size: u32) -> Result<Self> {
        let origin = || match &kernel.behaviour {
            Behaviour::Fixed { .. } => bail!("it has a fixed duration and no instructions"),
            _ if let Some(reshaped) = &kernel.reshaped => {
                Ok(Origin::Reshaped(Box::new(Reshaper::new(kernel, reshaped, warp_size)?)))
            }
            Behaviour::Program(program) => {
                let shape = program.shape(kernel.threads, warp_size)?;
                Ok(Origin::Program { program: program.clone(), shape, private_shared: None })
            }
            Behaviour::Trace(trace) => {
                ensure!(warp_size == trace::WARP_SIZE, "a trace needs a warp size of 32");
                Ok(Origin::Trace(Box::new(Replay::new(trace.clone(), kernel.blocks))))
            }
        };
        let origin =
            origin().with_context(|| format!("{}kernel `{}`", kernel.origin, kernel.name))?;
        Ok(Self { origin, next_block: 0 })
    }

    /// Points `warps`, one for each warp of a block, at the next block, reusing their buffers.
    pub fn next_block(&mut self, warps: &mut [Warp]) -> Result<()> {
        let block = self.next_block;
        self.next_block += 1;
        warps.iter_mut().for_each(Warp::clear);
        match &mut self.origin {
            Origin::Program { program, shape, private_shared } => {
                for (index, warp) in (0..).zip(warps) {
                    warp.cursor.start((program, *shape), (block, index), *private_shared);
                }
                Ok(())
            }
            Origin::Trace(replay) => replay.read_block(block, warps),
            Origin::Reshaped(reshaper) => reshaper.next_block(warps),
        }
    }

    /// Says, before the first block, how much shared memory a block has to itself.
    pub(crate) fn mark_private_shared(&mut self, bytes: u32) {
        match &mut self.origin {
            Origin::Program { private_shared, .. } => *private_shared = Some(bytes),
            Origin::Trace(replay) => replay.mark_private_shared(bytes),
            Origin::Reshaped(_) => {}
        }
    }

    /// The static instructions met so far. Each block may append to them; none ever changes.
    #[inline]
    pub fn ops(&self) -> &[Op] {
        match &self.origin {
            Origin::Program { program, .. } => program.ops(),
            Origin::Trace(replay) => replay.ops(),
            Origin::Reshaped(reshaper) => &reshaper.ops,
        }
    }
}

/// One warp's instructions. Iterate to fetch them; the warp ends when they run out.
#[derive(Clone, Debug, Default)]
#[repr(C)] // A trace needs only the first cache line.
pub struct Warp {
    /// The instructions of a trace. A program keeps only the lines of its latest access here.
    pub(super) recording: Recording,
    fetched: u32,
    /// Where the lines of the instruction last fetched end.
    lines_end: u32,
    cursor: Cursor,
}

impl Warp {
    /// The lines that `inst` touches, which is the instruction last fetched.
    #[inline]
    pub fn lines(&self, inst: Inst) -> &[Line] {
        let end = self.lines_end as usize;
        &self.recording.lines[end - usize::from(inst.lines)..end]
    }

    /// Steps back, so that `inst`, which was last fetched, comes again.
    pub(crate) fn unfetch(&mut self, inst: Inst) {
        let insts = &mut self.recording.insts;
        insts.splice(..self.fetched as usize, [inst]);
        (self.fetched, self.lines_end) = (0, self.lines_end - u32::from(inst.lines));
    }

    /// Whether an instruction yet to be fetched reaches the common part of shared memory.
    pub(crate) fn will_reach_common(&self) -> bool {
        let recorded = self.recording.insts[self.fetched as usize..].iter().copied();
        let unrecorded = || Self { cursor: self.cursor.clone(), ..Self::default() };
        recorded.chain(std::iter::once_with(unrecorded).flatten()).any(Inst::reaches_common)
    }

    fn clear(&mut self) {
        self.recording.insts.clear();
        self.recording.lines.clear();
        (self.fetched, self.lines_end) = (0, 0);
        self.cursor.stop();
    }
}

impl Iterator for Warp {
    type Item = Inst;

    #[inline(always)]
    fn next(&mut self) -> Option<Inst> {
        let Some(&inst) = self.recording.insts.get(self.fetched as usize) else {
            let inst = self.cursor.next(&mut self.recording)?;
            self.lines_end = inst.lines.into();
            return Some(inst);
        };
        self.fetched += 1;
        self.lines_end += u32::from(inst.lines);
        Some(inst)
    }
}
