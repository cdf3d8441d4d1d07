//! An executable specification of a GPU's thread-block dispatcher and warp scheduler.
//!
//! There is no std, heap, float or panic here, so the same code runs in a testbench, on a
//! microcontroller and under a fuzzer. `docs/spec.md` states the contract that it keeps.
//!
//! - A [`Device`] describes the GPU, and a [`Capacity`] sizes the tables that hold it.
//! - A [`Dispatcher`] gives blocks to SMs, and an [`Sm`] picks the warps that issue. Each is usable
//!   alone; a [`Gpu`] wires them together.
//! - All of them speak [`Event`]s. Policies only choose. Tables change only through `commit`, which
//!   applies an event whole, or returns a [`Violation`] and changes nothing.
//!
//! ```
//! use warpsched::{Device, Event, Gpu, KernelId, Launch, Small};
//!
//! let mut gpu = Gpu::<Small>::new();
//! gpu.configure(&Device::preset("fpga").unwrap()).unwrap();
//! gpu.input(0, &Event::Launch(Launch::new(KernelId(7), 3, 64))).unwrap();
//!
//! // The caller owns time, and may skip to the cycle that the model asks for.
//! let (mut now, mut started) = (0, 0);
//! while let Some(next) = gpu.next_cycle(now) {
//!     now = next;
//!     gpu.step(now, |event| started += matches!(event, Event::Start { .. }) as u32).unwrap();
//! }
//! assert_eq!(started, 6);
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(not(test), deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::panic))]

pub mod admission;
pub mod bits;
pub mod capacity;
pub mod check;
pub mod colocation;
pub mod device;
pub mod dispatch;
mod event;
mod gpu;
pub mod issue;
mod kernel;
pub mod link;
pub mod occupancy;
mod pools;
pub mod qos;
mod rule;
pub mod sharing;
pub mod slowdown;

pub use capacity::{Capacity, Fixed, Host, Small};
pub use device::{ConfigError, Device, PerResource, Resource};
pub use dispatch::{Dispatcher, PlacementPolicy};
pub use event::{
    Arrival, Block, Cap, Cycle, Event, KernelId, Placement, Quota, SlotId, SmId, TenantId, WarpId,
};
pub use gpu::Gpu;
pub use issue::{Sm, WarpPolicy};
pub use kernel::{Footprint, Launch};
pub use occupancy::{Limit, Misfit, Occupancy};
pub use rule::{Detail, Rule, Violation};
