//! The model alone, for its size: the dispatcher of an H100.

#![no_std]
#![no_main]

use warpsched::Dispatcher;
use warpsched::capacity::H100;

warpsched_firmware::image_of!(Dispatcher<H100>);
