//! What runs: kernels, their order, and the instructions of their warps.

mod instruction;
mod source;

use std::path::PathBuf;
use std::sync::Arc;

pub use instruction::{
    Access, Barrier, Inst, Kind, LINE_BYTES, LOCAL_WINDOW, Line, Op, REGISTERS, Registers,
    SECTOR_BYTES, Space, Unit,
};
pub use source::{Source, Warp};

/// Everything that one run launches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// The device that the scenario asks for, if any.
    pub device: Option<DeviceEntry>,
    /// The kernels in launch order, so their launch cycles never decrease.
    pub kernels: Vec<Kernel>,
    /// Host-to-device copies, in order.
    pub copies: Vec<HostCopy>,
    /// Cycles at which the device is reset, ascending.
    pub resets: Vec<u64>,
}

/// A scenario's `device` key, left as data for the device loader.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceEntry {
    /// A string (a preset, or a path relative to `file`) or a table of device keys.
    pub value: toml::Value,
    /// The scenario that holds it.
    pub file: PathBuf,
    /// Its line in that file.
    pub line: usize,
}

/// One launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The name shown in reports; it need not be unique.
    pub name: String,
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads per block.
    pub threads: u32,
    /// Registers per thread.
    pub registers: u32,
    /// Shared memory per block, in bytes.
    pub shared: u32,
    /// Local memory per thread, in bytes.
    pub local: u32,
    /// Barrier slots per block: one more than the highest barrier that it names.
    pub barriers: u32,
    /// The stream; 0 is the NULL stream.
    pub stream: u32,
    /// Lower wins.
    pub priority: i32,
    /// Kernels that must finish first, as indices below this kernel's own.
    pub after: Vec<usize>,
    /// The cycle of the launch.
    pub launch: u64,
    /// The cycle at which it is cancelled, never before `launch`.
    pub cancel: Option<u64>,
    /// What its blocks do.
    pub behaviour: Behaviour,
}

/// What a kernel's blocks do.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    /// Each block holds its resources for a fixed time and issues nothing.
    Fixed {
        /// The duration of every block but the last.
        block_cycles: u64,
        /// The duration of the last block.
        last_block_cycles: u64,
    },
    /// Each warp runs a synthetic program.
    Program(Arc<Program>),
    /// Each warp replays its part of an Accel-Sim trace.
    Trace(Arc<Trace>),
}

/// A synthetic program.
#[derive(Debug, PartialEq)]
pub struct Program {}

/// A kernel's trace file.
#[derive(Debug, PartialEq)]
pub struct Trace {}

/// A copy from the host into device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostCopy {
    /// The index of the kernel that it precedes.
    pub before: usize,
    /// The first byte written.
    pub address: u64,
    /// The length.
    pub bytes: u64,
}
