//! The harness as a library. One test program, so that the engine is compiled once.

mod corun;
mod engine;
mod faults;
mod jobs;
mod shadow;
mod timing;
