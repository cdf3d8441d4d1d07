//! The event log: JSON Lines, one [`Record`](warpsched::check::Record) a line.

mod writer;

pub use writer::LogWriter;
