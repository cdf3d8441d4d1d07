#![no_main]

warpsched_fuzz::target!(checker::events);
