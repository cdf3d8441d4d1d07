//! The model alone, for its size: 4 SMs of 16 warps, with no mechanism.

#![no_std]
#![no_main]

use warpsched::{Gpu, Small};

warpsched_firmware::image_of!(Gpu<Small>);
