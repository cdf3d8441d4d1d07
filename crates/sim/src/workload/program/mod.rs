//! Synthetic programs. `docs/workloads.md` describes the notation.

mod cursor;
mod export;
mod operands;
mod parse;
mod pattern;

use anyhow::{Result, ensure};

use super::coalesce::MAX_LANES;
use super::{Barrier, Kind, Op};
pub use cursor::Cursor;
pub use parse::ProgramError;
use pattern::Pattern;

/// The most warps in a block that runs a program.
const MAX_WARPS: u32 = u64::BITS;

/// A short text that says what each warp of a kernel does.
///
/// ```
/// # use warpsched_sim::workload::Program;
/// let program = Program::parse("loop 8 { r1 = load a; r2 = sp r1 r2 }; store b r2", 0).unwrap();
/// assert_eq!(program.ops().len(), 4); // the last is the implied `exit`
/// ```
#[derive(Debug, PartialEq)]
pub struct Program {
    text: String,
    ops: Vec<Op>,
    /// By op, the addresses of those that access memory.
    patterns: Vec<Option<Pattern>>,
    steps: Vec<Step>,
}

/// One step of the control flow. A warp that is not in `warps` goes to `skip` instead.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Step {
    warps: u64,
    skip: u32,
    action: Action,
}

impl Step {
    #[inline]
    fn includes(&self, warp: u32) -> bool {
        self.warps.wrapping_shr(warp) & 1 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Issue { op: u32, lanes: u64 },
    Exit { op: u32 },
    Enter { count: u32 },
    Repeat { body: u32, count: u32 },
}

/// How a block's threads are divided into warps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    threads: u32,
    warp_size: u32,
    warps: u32,
}

impl Program {
    /// Compiles a program. Programs with the same `region` share their global arrays, by order of
    /// first use; others never overlap.
    pub fn parse(text: &str, region: u32) -> Result<Self, ProgramError> {
        parse::parse(text, region)
    }

    /// The text that it was compiled from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its static instructions.
    #[inline]
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// One more than the highest barrier that it names.
    pub fn barriers(&self) -> u32 {
        self.arrivals().map(|barrier| u32::from(barrier.id) + 1).max().unwrap_or(0)
    }

    pub(super) fn shape(&self, threads: u32, warp_size: u32) -> Result<Shape> {
        ensure!(
            (1..=MAX_LANES as u32).contains(&warp_size),
            "a program needs a warp size of 1 to {MAX_LANES}"
        );
        let warps = threads.div_ceil(warp_size);
        ensure!(warps <= MAX_WARPS, "a block that runs a program has at most {MAX_WARPS} warps");
        let count = self.arrivals().filter_map(|barrier| barrier.warps).max().unwrap_or(0);
        ensure!(
            u32::from(count) <= warps,
            "a barrier counts {count} warps, but a block has {warps}"
        );
        Ok(Shape { threads, warp_size, warps })
    }

    fn arrivals(&self) -> impl Iterator<Item = Barrier> {
        self.ops.iter().filter_map(|op| match op.kind {
            Kind::Barrier(barrier) => Some(barrier),
            _ => None,
        })
    }
}

/// A mask of the lowest `count` bits.
fn low_bits(count: u32) -> u64 {
    1u64.checked_shl(count).unwrap_or(0).wrapping_sub(1)
}
