//! Accel-Sim traces.

mod decode;
mod fields;
mod grouped;
mod header;
mod list;
mod opcode;
mod raw;
mod replay;
mod template;
mod text;

pub use header::Trace;
pub use list::{LIST_NAMES, is_trace, load};
pub use replay::Replay;

/// Lanes in a traced warp.
pub const WARP_SIZE: u32 = 32;
/// The most instructions, and the most cache lines, in one block or one raw file. Either is held
/// in memory whole.
pub const MAX_HELD: usize = 1 << 26;
