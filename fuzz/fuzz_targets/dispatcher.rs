#![no_main]

warpsched_fuzz::target!(model::dispatcher);
