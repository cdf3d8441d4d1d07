//! Hands out a kernel's warps, one block at a time.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::program::{Cursor, Shape};
use super::reshape::Reshaper;
use super::trace::{self, Recording, Replay};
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
    Program(Arc<Program>, Shape),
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
                Ok(Origin::Program(program.clone(), program.shape(kernel.threads, warp_size)?))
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
            Origin::Program(program, shape) => {
                for (index, warp) in (0..).zip(warps) {
                    warp.cursor.start(program, *shape, block, index);
                }
                Ok(())
            }
            Origin::Trace(replay) => replay.read_block(block, warps),
            Origin::Reshaped(reshaper) => reshaper.next_block(warps),
        }
    }

    /// Says, before the first block, how much shared memory a block has to itself. A trace keeps no
    /// shared addresses, so [`Warp::reaches_past`] can be asked about this size alone.
    pub(crate) fn mark_private_shared(&mut self, bytes: u32) {
        if let Origin::Trace(replay) = &mut self.origin {
            replay.mark_private_shared(bytes);
        }
    }

    /// The static instructions met so far. Each block may append to them; none ever changes.
    #[inline]
    pub fn ops(&self) -> &[Op] {
        match &self.origin {
            Origin::Program(program, _) => program.ops(),
            Origin::Trace(replay) => replay.ops(),
            Origin::Reshaped(reshaper) => &reshaper.ops,
        }
    }
}

/// One warp's instructions. Iterate to fetch them; the warp ends when they run out.
#[derive(Clone, Debug, Default)]
#[repr(C)] // A trace needs only the first cache line.
pub struct Warp {
    /// The instructions of a trace. A program leaves it empty, and borrows its `lines` as scratch.
    pub(super) recording: Recording,
    fetched: usize,
    /// Where the lines of the recorded instruction last fetched end.
    lines_end: usize,
    pub(super) cursor: Cursor,
}

impl Warp {
    /// The lines that the instruction last fetched touches, if it is a global or local access.
    #[inline]
    pub fn lines(&mut self) -> &[Line] {
        let Recording { steps, lines } = &mut self.recording;
        match steps[..self.fetched].last() {
            Some(step) => &lines[self.lines_end - step.lines()..self.lines_end],
            None => {
                if lines.is_empty() {
                    self.cursor.lines(lines);
                }
                lines
            }
        }
    }

    /// The passes over the banks that the instruction last fetched needs, if it is a shared
    /// access: 1 without conflicts, 0 with no active lane.
    #[inline]
    pub fn bank_passes(&mut self) -> u32 {
        match self.recording.steps[..self.fetched].last() {
            Some(step) => step.bank_passes(),
            None => self.cursor.bank_passes(),
        }
    }

    /// Whether the instruction last fetched touches shared memory past its first `bytes`.
    pub(crate) fn reaches_past(&self, bytes: u32) -> bool {
        let step = self.recording.steps[..self.fetched].last();
        step.map_or_else(|| self.cursor.reaches_past(bytes), |step| step.reaches_common())
    }

    /// Whether a later instruction does.
    pub(crate) fn will_reach_past(&self, bytes: u32) -> bool {
        let mut cursor = self.cursor.clone();
        self.recording.steps[self.fetched..].iter().any(|step| step.reaches_common())
            || std::iter::from_fn(|| cursor.next().map(|_| cursor.reaches_past(bytes))).any(|is| is)
    }

    /// Steps back, so that the instruction last fetched comes again.
    pub(crate) fn unfetch(&mut self) {
        match self.recording.steps[..self.fetched].last() {
            Some(step) => {
                (self.fetched, self.lines_end) = (self.fetched - 1, self.lines_end - step.lines())
            }
            None => self.cursor.unfetch(),
        }
    }

    fn clear(&mut self) {
        self.recording.steps.clear();
        self.recording.lines.clear();
        (self.fetched, self.lines_end) = (0, 0);
        self.cursor.stop();
    }
}

impl Iterator for Warp {
    type Item = Inst;

    #[inline(always)]
    fn next(&mut self) -> Option<Inst> {
        let Some(step) = self.recording.steps.get(self.fetched) else {
            if self.fetched == 0 {
                self.recording.lines.clear();
            }
            return self.cursor.next();
        };
        self.fetched += 1;
        self.lines_end += step.lines();
        Some(step.inst())
    }
}
