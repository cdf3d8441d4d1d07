//! The one vocabulary of the model, the RTL's trace port, the log and the checker.

use crate::{Launch, PerResource};

/// A point in time. The caller owns the clock.
pub type Cycle = u64;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($integer:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name(pub $integer);

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// The host's name for a kernel, unique while that kernel is unfinished.
    KernelId(u32);
    /// An SM, from 0.
    SmId(u16);
    /// A block slot of one SM.
    SlotId(u8);
    /// A warp slot of one SM.
    WarpId(u8);
}

/// A resident block. It names both the slot and the occupant, so a stale handle is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    /// The kernel that it belongs to.
    pub kernel: KernelId,
    /// Its number within the kernel.
    pub index: u32,
    /// The SM that holds it.
    pub sm: SmId,
    /// Its block slot there.
    pub slot: SlotId,
}

/// A block and what the dispatcher gave it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// Which block goes where.
    pub block: Block,
    /// How many warps it has.
    pub warps: u8,
    /// Where its range starts, for each ranged resource that it uses; otherwise 0.
    pub base: PerResource<u32>,
    /// The shared memory of each SM of its TPC from now on, in bytes.
    pub carveout: u32,
}

/// A warp reaching a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The warp's SM.
    pub sm: SmId,
    /// The warp.
    pub warp: WarpId,
    /// Which of its block's barriers.
    pub barrier: u8,
    /// The warps expected, or 0 for the whole block.
    pub count: u8,
    /// Whether the warp waits, or is only counted.
    pub wait: bool,
}

/// An input to the schedulers, or one of their decisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Input: the host submits a kernel.
    Launch(Launch),
    /// Input: the host drops a kernel's unplaced blocks.
    Cancel {
        /// The kernel.
        kernel: KernelId,
    },
    /// Input: everything returns to its state at cycle 0.
    Reset,
    /// Input: an SM's warp masks, which hold until the next such event.
    Ready {
        /// The SM.
        sm: SmId,
        /// The warp slots whose next instruction could issue.
        warps: u64,
        /// The warp slots that wait for something slow, such as memory.
        long_wait: u64,
    },
    /// Input: a warp reaches a barrier.
    Arrive(Arrival),
    /// Input: a warp ends.
    Exit {
        /// The warp's SM.
        sm: SmId,
        /// The warp.
        warp: WarpId,
    },
    /// Decision: a block goes to an SM.
    Place(Placement),
    /// Decision: one of a block's warps takes a warp slot.
    Start {
        /// The block.
        block: Block,
        /// The slot.
        warp: WarpId,
    },
    /// Decision: a scheduler picks a warp.
    Issue {
        /// The warp's SM.
        sm: SmId,
        /// The warp.
        warp: WarpId,
        /// The next stage did not take it. Only outside designs say so.
        stalled: bool,
    },
    /// Decision: warps leave their barriers.
    Release {
        /// The SM.
        sm: SmId,
        /// Their warp slots.
        warps: u64,
    },
    /// Decision: all of a block's warps have exited.
    Retire(Block),
    /// Decision: all of a kernel's blocks are freed.
    Finish {
        /// The kernel.
        kernel: KernelId,
    },
}

impl Event {
    /// Whether the environment causes this, as opposed to the schedulers.
    pub fn is_input(&self) -> bool {
        use Event::*;
        matches!(self, Launch(_) | Cancel { .. } | Reset | Ready { .. } | Arrive(_) | Exit { .. })
    }

    /// The SM that this happens on, if any.
    #[inline]
    pub fn sm(&self) -> Option<SmId> {
        use Event::*;
        match *self {
            Launch(_) | Cancel { .. } | Reset | Finish { .. } => None,
            Ready { sm, .. } | Exit { sm, .. } | Issue { sm, .. } | Release { sm, .. } => Some(sm),
            Arrive(Arrival { sm, .. }) => Some(sm),
            Place(Placement { block, .. }) | Start { block, .. } | Retire(block) => Some(block.sm),
        }
    }
}
