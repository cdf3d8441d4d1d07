//! The shadow: a second implementation of `docs/spec.md`, which exists to disagree with the model.
//!
//! - [`naive`] is the shadow itself. It uses the model's data types and none of its logic.
//! - [`Dice`] turns a fuzzer's bytes into devices and events, legal and illegal.
//! - [`compare`] holds the properties that both `cargo test` and the fuzzers run.

pub mod compare;
mod dice;
pub mod naive;

pub use dice::Dice;
pub use naive::Shadow;
