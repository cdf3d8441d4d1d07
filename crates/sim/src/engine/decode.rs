//! A kernel's static instructions, resolved once against the device's timing.

use serde::Serialize;

use crate::Timing;
use crate::timing::MAX_REGISTER_BANKS;
use crate::workload::{Kind, Op, REGISTERS, Registers, Unit};

/// An execution unit. Each scheduler has its own, except that an SM's share one `Memory`.
/// Earlier ones win an operand collector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Pipe {
    /// Single and half precision.
    Sp,
    /// Special functions.
    Sfu,
    /// Loads and stores.
    Memory,
    /// Double precision.
    Dp,
    /// Integer.
    Int,
    /// Branches.
    Branch,
    /// Texture fetches.
    Texture,
    /// Matrix instructions.
    Tensor,
    /// The uniform datapath.
    Uniform,
}

impl Pipe {
    /// Every pipe, in order.
    pub const ALL: [Self; 9] = {
        use Pipe::*;
        [Sp, Sfu, Memory, Dp, Int, Branch, Texture, Tensor, Uniform]
    };
}

/// The scoreboard entry that unused operands name. It is never written.
const UNUSED: u16 = 0;
/// The entry that an instruction with no destination writes. It is never read.
const DISCARD: u16 = 1;
/// The first entry that stands for a register.
pub const FIRST_REGISTER: u16 = 2;

/// What issue needs to know of an [`Op`]. Registers are numbered in order of first use, so that a
/// warp's scoreboard is no larger than its kernel needs.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub struct Decoded {
    pub pc: u32,
    pub latency: u16,
    pub interval: u16,
    /// Its first destination.
    pub result: u16,
    /// Its first sources.
    pub sources: [u16; 3],
    /// What it waits for in place of `result`.
    pub overwrites: u16,
    /// Whether it has more registers than those, which only its [`Decoder`] lists.
    pub wide: bool,
    /// Whether it is narrow, and does nothing but compute.
    pub plain: bool,
    /// Bytes accessed per lane.
    pub width: u8,
    /// The most registers that it reads from one bank.
    pub bank_reads: u8,
    pub pipe: Pipe,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub struct Decoder {
    pub ops: Vec<Decoded>,
    /// By op, its destinations and its sources.
    operands: Vec<[Registers; 2]>,
    entries: [u16; REGISTERS],
    /// The entries that a warp's scoreboard needs.
    pub scoreboard: u16,
}

impl Default for Decoder {
    fn default() -> Self {
        let (ops, operands) = Default::default();
        Self { ops, operands, entries: [UNUSED; REGISTERS], scoreboard: FIRST_REGISTER }
    }
}

impl Decoder {
    /// Decodes those of `ops` that are new.
    pub fn extend(&mut self, timing: &Timing, ops: &[Op]) {
        let new = &ops[self.ops.len()..];
        self.operands.extend(new.iter().map(|op| [op.dst, op.src]));
        self.ops.reserve(new.len());
        for op in new {
            for &register in op.dst.iter().chain(op.src.iter()) {
                if self.entry(register) == UNUSED {
                    self.entries[usize::from(register)] = self.scoreboard;
                    self.scoreboard += 1;
                }
            }
            let entry = |register: Option<&u16>| register.map(|&register| self.entry(register));
            let (pipe, latency, interval) = execution(timing, op.unit);
            let wide = op.dst.len() > 1 || op.src.len() > 3;
            self.ops.push(Decoded {
                pc: op.pc,
                latency: latency as u16,
                interval: interval as u16,
                result: entry(op.dst.first()).unwrap_or(DISCARD),
                sources: [0, 1, 2].map(|index| entry(op.src.get(index)).unwrap_or(UNUSED)),
                overwrites: entry(op.dst.first()).unwrap_or(UNUSED),
                wide,
                plain: !wide && pipe != Pipe::Memory && !matches!(op.kind, Kind::Barrier(_)),
                width: op.width,
                bank_reads: bank_reads(&op.src, timing.register_banks as u16),
                pipe,
                kind: op.kind,
            });
        }
    }

    /// The scoreboard entries of all an op's destinations, and of all its sources.
    pub fn operands(&self, op: u32) -> [impl Iterator<Item = usize>; 2] {
        let lists = self.operands[op as usize].each_ref();
        lists.map(|list| list.iter().map(|&register| self.entry(register).into()))
    }

    /// A register's place in the scoreboard.
    fn entry(&self, register: u16) -> u16 {
        self.entries[usize::from(register)]
    }
}

/// The pipe, latency and interval of a unit's instructions.
fn execution(timing: &Timing, unit: Unit) -> (Pipe, u32, u32) {
    let t = timing;
    let int = if t.int_unit { Pipe::Int } else { Pipe::Sp };
    let dp = if t.dp_unit { Pipe::Dp } else { Pipe::Sfu };
    let branch = if t.branch_unit { Pipe::Branch } else { int };
    match unit {
        Unit::Int => (int, t.int_latency, t.int_interval),
        Unit::Sp => (Pipe::Sp, t.sp_latency, t.sp_interval),
        Unit::Half => (Pipe::Sp, t.sp_latency, (t.sp_interval / 2).max(1)),
        Unit::Dp => (dp, t.dp_latency, t.dp_interval),
        Unit::Sfu => (Pipe::Sfu, t.sfu_latency, t.sfu_interval),
        Unit::Branch => (branch, t.branch_latency, t.branch_interval),
        Unit::Texture => (Pipe::Texture, t.texture_latency, t.texture_interval),
        Unit::Tensor => (Pipe::Tensor, t.tensor_latency, t.tensor_interval),
        Unit::Uniform => (Pipe::Uniform, t.uniform_latency, t.uniform_interval),
        Unit::Control => (int, t.control_latency, 1),
        // The time of one that accesses nothing.
        Unit::Memory => (Pipe::Memory, 4, 1),
    }
}

fn bank_reads(sources: &[u16], banks: u16) -> u8 {
    let mut reads = [0; MAX_REGISTER_BANKS];
    let distinct = (0..sources.len()).filter(|&i| !sources[..i].contains(&sources[i]));
    let read = |i: usize| {
        let count = &mut reads[usize::from(sources[i] % banks)];
        *count += 1;
        *count
    };
    distinct.map(read).max().unwrap_or(0)
}
