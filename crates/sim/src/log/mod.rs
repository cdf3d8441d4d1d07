//! The event log: JSON Lines, one [`Record`](warpsched::check::Record) a line.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use reader::LogReader;
pub use writer::LogWriter;
