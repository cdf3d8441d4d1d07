//! The rest of the GPU around the `warpsched` model. It makes no scheduling decision itself.

pub mod input;
pub mod machine;
pub mod timing;
pub mod workload;

pub use machine::Machine;
pub use timing::Timing;
