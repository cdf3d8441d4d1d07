//! Checking somebody else's decisions, on the model's own tables and policies.

// A finding holds whole records, there is no heap to box it on, and it ends the run.
#![allow(clippy::result_large_err)]
#![allow(dead_code)]

mod exact;
mod finding;
#[cfg(feature = "serde")]
mod json;
mod record;
mod settings;

pub use exact::Exact;
pub use finding::Finding;
pub use record::{Field, Kind, OutOfRange, Record};
pub use settings::{Deadlines, Level, Settings, WarpIds};
