//! The model alone, for its size: 4 SMs of 16 warps, with two tenants and with pairs.

#![no_std]
#![no_main]

use warpsched::{Fixed, Gpu};

warpsched_firmware::image_of!(Gpu<Fixed<4, 16, 16, 8, 16, 4, 2, 1>>);
