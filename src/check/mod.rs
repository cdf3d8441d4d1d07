//! Checking somebody else's decisions, on the model's own tables and policies.
//!
//! A [`Checker`] takes a design's events as [`Record`]s, in which any field that the design cannot
//! show is left out. `docs/checking.md` says what each [`Level`] accepts.
//!
//! ```
//! use warpsched::check::{Checker, Kind, Level, Record, Settings, Stop};
//! use warpsched::{Device, Rule, Small};
//!
//! let mut checker = Checker::<Small, 64>::new();
//! checker.configure(&Device::fpga(), &Settings::default(), Level::Legal).unwrap();
//! let kernel = Some(7);
//! checker.push(&Record { kernel, threads: Some(32), ..Record::new(0, Kind::Launch) }).unwrap();
//! checker.push(&Record { kernel, ..Record::new(9, Kind::Finish) }).unwrap();
//! assert_eq!(checker.finish(), Err(Stop::Broken(Rule::EarlyFinish)));
//! assert_eq!(checker.finding().unwrap().cycle, 9);
//! ```

// A finding holds whole records, there is no heap to box it on, and it ends the run.
#![allow(clippy::result_large_err)]

mod checker;
mod convert;
mod corner;
mod exact;
mod finding;
#[cfg(feature = "serde")]
mod json;
mod judge;
mod monitor;
mod numbers;
mod record;
mod replay;
mod sequence;
mod settings;
mod sort;

pub use checker::Checker;
pub use corner::Corner;
pub use exact::Exact;
pub use finding::{Finding, Malformed, Stop};
pub use monitor::{BlockEntry, WarpEntry, WarpState};
pub use record::{Field, Kind, OutOfRange, Record};
pub use settings::{Deadlines, Level, Settings, WarpIds};
