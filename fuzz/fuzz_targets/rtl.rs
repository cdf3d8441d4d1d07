#![no_main]

warpsched_fuzz::target!(harness::rtl);
