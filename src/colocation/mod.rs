//! Co-location after ISPA: a tensor-core kernel and a CUDA-core kernel are reshaped until their
//! blocks fit on every SM together. `docs/colocation.md` has the rules.
//!
//! - A [`Pair`] says which [`Plan`]s fit and, given a [`Profiler`], searches for the best.
//! - A [`Line`] predicts a kernel's time alone, and a [`Curve`] a pair's time together.
//! - [`choose`] picks, among the kernels that are ready, the pair that gains the most.
//!
//! ```
//! use warpsched::Device;
//! use warpsched::colocation::{Pair, Shape, Subject};
//!
//! let device = Device::preset("rtx2080ti").unwrap();
//! let gemm = Subject::new(Shape::new(256, 128, 64 * 1024));
//! let fft = Subject::new(Shape::new(128, 33, 2048));
//! let pair = Pair { device: &device, subjects: [gemm, fft] };
//! assert_eq!(pair.room(pair.unchanged()), 0);
//!
//! let [halved, beside] = pair.options().next().unwrap();
//! assert_eq!((halved.parts, halved.blocks, beside.blocks), (2, 1, 7));
//! ```

mod duration;
mod fit;
mod online;
mod search;
mod shape;

pub use duration::{Curve, Line, Point};
pub use fit::{Pair, Plan, Side};
pub use online::{Choice, Prospect, Ready, choose, gain, is_worthwhile};
pub use search::{Effort, Found, Profiler, smallest_good};
pub use shape::{Freedom, Shape, Subject, Version};
