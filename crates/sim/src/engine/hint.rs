//! What the harness can tell a warp policy beyond the model's events.

use warpsched::issue::DeviceWarpPolicy;
use warpsched::{Cycle, WarpId, WarpPolicy};

use super::{Pipe, Stall};

/// A warp's next instruction, and what came of its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint {
    /// The cycle in which the warp started, or issued its last instruction.
    pub cycle: Cycle,
    /// The next instruction's address.
    pub pc: u32,
    /// The unit that it needs.
    pub unit: Pipe,
    /// What it waits for, unless its operands are ready in the next cycle.
    pub stall: Option<Stall>,
    /// Whether the last instruction was a read that had to leave the SM.
    pub missed: bool,
}

/// A warp policy that can run in the harness. To take no hints, write `impl Hinted for Mine {}`.
pub trait Hinted: WarpPolicy + Clone {
    /// Called when a warp starts and after each of its issues, while it has instructions left.
    #[inline(always)]
    fn hint(&mut self, _warp: WarpId, _hint: &Hint) {}
}

impl Hinted for DeviceWarpPolicy {}
