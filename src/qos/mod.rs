//! Firmware for kernels that share SMs, with IPC goals after Wang et al. It only reads counters,
//! through a [`Probe`], and writes caps and quotas. `docs/sharing.md` has the rules.
//!
//! - A [`Group`] holds the kernels of a co-run, divides the SMs among them, and measures them.
//! - A [`Controller`] gives them quotas, and more blocks to those that lag behind their goals.
//!
//! `docs/firmware.md` bounds the work of each call.
//!
//! ```
//! use warpsched::qos::{Controller, Group, Ipc, Member, Partition};
//! use warpsched::{Device, Event, Fixed, Footprint, Gpu, KernelId, Launch, SmId, TenantId};
//!
//! type Tables = Fixed<4, 16, 16, 8, 16, 4, 2>;
//! let device = Device { tenants: 2, ..Device::fpga() };
//! let mut gpu = Gpu::<Tables>::new();
//! gpu.configure(&device).unwrap();
//!
//! let mut group = Group::<Tables>::new(Partition::Smk, true);
//! for (id, goal) in [(0, Some(Ipc::whole(100))), (1, None)] {
//!     let (tenant, kernel) = (TenantId(id), KernelId(id.into()));
//!     let launch = Launch { tenant: Some(tenant), stream: None, ..Launch::new(kernel, 99, 128) };
//!     gpu.input(0, &Event::Launch(launch)).unwrap();
//!     let member = Member { goal, ..Member::new(Footprint::new(&device, &launch).unwrap()) };
//!     group.join(&device, 0, tenant, member, &gpu);
//! }
//! let (mut controller, mut writes) = (Controller::new(), Vec::new());
//! group.divide(&device, |event| writes.push(event));
//! controller.start(&device, &group, |event| writes.push(event));
//! writes.iter().for_each(|event| gpu.input(0, event).unwrap());
//! assert_eq!(gpu.dispatcher().tables().cap(TenantId(1), SmId(3)), 2);
//! // From here on, call `group.measure` and `controller.end_epoch` as each epoch ends.
//! ```

mod adjust;
mod controller;
mod group;
mod partition;
mod probe;
mod quota;

pub use adjust::can_spare;
pub use controller::Controller;
pub use group::{Group, Member, Progress};
pub use partition::Partition;
pub(crate) use partition::{of, with};
pub use probe::{Probe, Reading};
pub use quota::{Ipc, leftover_goal, pace, split};

/// A value for each tenant, on the stack.
pub type PerMember<T> = [T; MAX_MEMBERS];

/// The most kernels in a [`Group`].
pub const MAX_MEMBERS: usize = 8;
