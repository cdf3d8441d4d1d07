//! The rest of the GPU around the `warpsched` model. It makes no scheduling decision itself.
//!
//! A [`Simulation`] runs a [`Workload`](workload::Workload) on a device with its [`Timing`], shows
//! every event to an [`Observer`], and returns a [`Report`].

pub mod accelsim;
pub mod check;
pub mod corun;
pub mod embed;
mod engine;
pub mod input;
pub mod jobs;
mod kernel_name;
pub mod log;
pub mod machine;
mod memory;
pub mod occupancy;
pub mod pairing;
pub mod plan;
mod prefetch;
pub mod ptxas;
mod report;
pub mod stimulus;
pub mod timing;
pub mod wave;
pub mod workload;

pub use engine::{Driver, Hint, Hinted, MAX_CYCLE, Observer, Pipe, Port, Simulation, Stall};
pub use kernel_name::demangled;
pub use machine::Machine;
pub use memory::Memory;
pub use report::{KernelReport, Outcome, Report};
pub use timing::Timing;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/policies.md")]
struct Manual;
