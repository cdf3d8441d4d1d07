//! A command processor with no allocator. `docs/firmware.md` says how to start your own from it.
//!
//! Everything but `board` and `measure` also builds for the host, which has to give the same log.

#![no_std]

#[cfg(target_os = "none")]
pub mod board;
#[cfg(target_os = "none")]
pub mod measure;
pub mod pipelines;
pub mod processor;
pub mod scenario;
