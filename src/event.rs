//! The one vocabulary of the model, the RTL's trace port, the log and the checker.

use crate::{Launch, PerResource};

/// A point in time. The caller owns the clock.
pub type Cycle = u64;

/// The earlier of two cycles, where `None` is never.
#[inline]
pub(crate) fn earlier(one: Option<Cycle>, other: Option<Cycle>) -> Option<Cycle> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        _ => one.or(other),
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($integer:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
    /// One party to a co-run, with its own caps, quotas and counters.
    TenantId(u8);
}

/// A resident block. It names both the slot and the occupant, so a stale handle is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Placement {
    /// Which block goes where.
    pub block: Block,
    /// How many warps it has.
    pub warps: u8,
    /// Where its range starts, for each ranged resource that it uses; otherwise 0.
    pub base: PerResource<u32>,
    /// The shared memory of each SM of its TPC from now on, in bytes.
    pub carveout: u32,
    /// Its kernel's tenant.
    pub tenant: Option<TenantId>,
    /// The slot of the block whose common part it uses.
    pub partner: Option<SlotId>,
}

/// A limit on one tenant's blocks on one SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Cap {
    /// The SM.
    pub sm: SmId,
    /// The tenant.
    pub tenant: TenantId,
    /// The most blocks; [`Cap::NONE`] for no limit.
    pub blocks: u8,
    /// Whether surplus blocks are preempted, or left to drain.
    pub preempt: bool,
}

impl Cap {
    /// The `blocks` that every tenant has at first.
    pub const NONE: u8 = u8::MAX;
}

/// One tenant's thread instructions per epoch on one SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Quota {
    /// The SM.
    pub sm: SmId,
    /// The tenant.
    pub tenant: TenantId,
    /// What each epoch from the next on grants; 0 for no limit.
    pub share: u32,
    /// The tenant has a goal: it may roll unused quota over, and gets no refill.
    pub guaranteed: bool,
}

/// A warp reaching a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
    /// Input: what the next instructions of an SM's warps need, until the next such event.
    Needs {
        /// The SM.
        sm: SmId,
        /// The warp slots that need the common part of the shared resource.
        common: u64,
        /// The warp slots that access global or local memory.
        memory: u64,
    },
    /// Input: the instruction that a warp has just issued is short of a full warp's lanes.
    Lanes {
        /// The warp's SM.
        sm: SmId,
        /// The warp.
        warp: WarpId,
        /// Its active lanes.
        lanes: u8,
    },
    /// Input: a block is done with the common part of shared memory.
    Unlock {
        /// The block's SM.
        sm: SmId,
        /// Its slot.
        slot: SlotId,
    },
    /// Input: firmware writes a cap.
    Cap(Cap),
    /// Input: firmware writes a quota.
    Quota(Quota),
    /// Input: firmware starts an epoch on every SM, from the next cycle.
    Epoch,
    /// Input: firmware says how often a non-owner may access memory.
    Throttle {
        /// The SM.
        sm: SmId,
        /// From 0, never, to 10, always.
        tenths: u8,
    },
    /// Decision: a block stops, so that it can be saved.
    Preempt(Block),
    /// Decision: a saved block goes to an SM.
    Resume(Placement),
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
        !matches!(
            self,
            Place(_)
                | Start { .. }
                | Issue { .. }
                | Release { .. }
                | Retire(_)
                | Finish { .. }
                | Preempt(_)
                | Resume(_)
        )
    }

    /// The SM that this happens on, if any.
    #[inline]
    pub fn sm(&self) -> Option<SmId> {
        use Event::*;
        match *self {
            Launch(_) | Cancel { .. } | Reset | Epoch | Finish { .. } => None,
            Ready { sm, .. } | Exit { sm, .. } | Issue { sm, .. } | Release { sm, .. } => Some(sm),
            Needs { sm, .. } | Lanes { sm, .. } | Unlock { sm, .. } | Throttle { sm, .. } => {
                Some(sm)
            }
            Arrive(Arrival { sm, .. })
            | Cap(self::Cap { sm, .. })
            | Quota(self::Quota { sm, .. }) => Some(sm),
            Resume(Placement { block, .. }) | Preempt(block) => Some(block.sm),
            Place(Placement { block, .. }) | Start { block, .. } | Retire(block) => Some(block.sm),
        }
    }
}
