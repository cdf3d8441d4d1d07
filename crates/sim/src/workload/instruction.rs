//! Instructions as the timing engine sees them, whether they come from a trace or a program.

use std::ops::Deref;

/// Bytes in a cache line.
pub const LINE_BYTES: u64 = 128;
/// Bytes in a sector, a quarter of a line.
pub const SECTOR_BYTES: u64 = 32;
/// Local addresses are offsets below this, in a window that is private to the warp.
pub const LOCAL_WINDOW: u64 = 1 << 30;
/// Register numbers are below this: `R0` to `R255`, then the uniform `UR0` to `UR255`.
pub const REGISTERS: usize = 512;

/// The class of execution unit that an instruction needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Integer, logic, moves and conversions.
    Int,
    /// Single precision.
    Sp,
    /// Half precision: the single-precision unit at half its initiation interval.
    Half,
    /// Double precision.
    Dp,
    /// Transcendentals.
    Sfu,
    /// Branches and reconvergence; the integer unit where there is no branch unit.
    Branch,
    /// Texture fetches.
    Texture,
    /// Matrix multiply-accumulate.
    Tensor,
    /// The uniform datapath.
    Uniform,
    /// The load and store pipe, which also takes memory fences.
    Memory,
    /// Barriers and exits: the integer unit, with a latency and interval of one.
    Control,
}

/// Where a memory instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Device memory.
    Global,
    /// Per-thread memory, interleaved by word across the warp; see [`LOCAL_WINDOW`].
    Local,
    /// The block's shared memory.
    Shared,
}

/// What a memory instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads.
    Load,
    /// Reads past the L1 (`.STRONG.GPU`, `.BYPASS`).
    LoadL2,
    /// Writes.
    Store,
    /// Reads and writes; in global memory, at the L2.
    Atomic,
}

impl Access {
    #[inline]
    pub(crate) fn reads(self) -> bool {
        self != Self::Store
    }

    #[inline]
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Store | Self::Atomic)
    }
}

/// An arrival at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// Which of the block's barriers.
    pub id: u8,
    /// How many arrivals open it; `None` is every warp of the block that has not exited.
    pub warps: Option<u8>,
    /// Whether the warp waits for it to open, or only arrives.
    pub wait: bool,
}

/// What an instruction does besides occupying its unit and writing its destinations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Nothing more.
    Compute,
    /// Accesses memory.
    Memory(Space, Access),
    /// Arrives at a barrier.
    Barrier(Barrier),
    /// Waits for the warp's earlier accesses (`MEMBAR`).
    Fence,
    /// Ends some lanes. It never ends the warp: that happens when its instructions run out.
    Exit,
}

/// A short list of register numbers, in operand order, repeats included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    len: u16,
    numbers: [u16; Self::CAPACITY],
}

impl Registers {
    /// The most operands on one side of an instruction.
    pub const CAPACITY: usize = 7;

    /// Appends a register; `None` if the list is full.
    pub fn push(&mut self, number: u16) -> Option<()> {
        *self.numbers.get_mut(usize::from(self.len))? = number;
        self.len += 1;
        Some(())
    }
}

impl Deref for Registers {
    type Target = [u16];

    #[inline]
    fn deref(&self) -> &[u16] {
        &self.numbers[..usize::from(self.len)]
    }
}

/// A static instruction, decoded once per kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    /// Its address.
    pub pc: u32,
    /// The unit that executes it.
    pub unit: Unit,
    /// Its effect.
    pub kind: Kind,
    /// Registers written.
    pub dst: Registers,
    /// Registers read.
    pub src: Registers,
    /// Bytes accessed per lane; 0 if it has no addresses.
    pub width: u8,
}

/// One execution of an [`Op`] by one warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(8))]
pub struct Inst {
    /// The index into [`Source::ops`](super::Source::ops).
    pub op: u32,
    /// How many lanes are active. With none, the instruction still issues.
    pub lanes: u8,
    /// Its bank passes, and [`Self::COMMON`].
    pub(super) shared: u8,
    /// How many cache lines it touches.
    pub(super) lines: u16,
}

impl Inst {
    pub(super) const COMMON: u8 = 1 << 7;

    /// An instruction that has no addresses.
    #[inline]
    pub(super) fn plain(op: u32, lanes: u8) -> Self {
        Self { op, lanes, shared: 0, lines: 0 }
    }

    /// The passes over the banks that a shared access needs: 1 without conflicts, 0 with no lane.
    #[inline]
    pub fn bank_passes(self) -> u32 {
        (self.shared & !Self::COMMON).into()
    }

    /// Whether it accesses shared memory, and is not known to stay within its block's private part.
    #[inline]
    pub(crate) fn reaches_common(self) -> bool {
        self.shared & Self::COMMON != 0
    }
}

/// The sectors of one cache line that an instruction touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line(u64);

impl Line {
    /// The line that holds `address`, with these sectors touched and these wholly covered.
    #[inline]
    pub fn new(address: u64, sectors: u8, whole: u8) -> Self {
        Self((address / LINE_BYTES) << 8 | u64::from(whole << 4 | sectors))
    }

    /// The address divided by [`LINE_BYTES`].
    #[inline]
    pub fn number(self) -> u64 {
        self.0 >> 8
    }

    /// The address of its first byte.
    #[inline]
    pub fn address(self) -> u64 {
        self.number() * LINE_BYTES
    }

    /// One bit for each sector touched.
    #[inline]
    pub fn sectors(self) -> u8 {
        self.0 as u8 & 0xf
    }

    /// One bit for each sector that a store overwrites completely, so that it needs no fill.
    #[inline]
    pub fn whole_sectors(self) -> u8 {
        self.0 as u8 >> 4
    }

    /// Adds the sectors of another access to the same line.
    pub(super) fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// The same access, `lines` lines further on.
    pub(super) fn shifted(self, lines: u64) -> Self {
        Self(self.0.wrapping_add(lines << 8))
    }
}
