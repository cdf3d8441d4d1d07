#![no_main]

warpsched_fuzz::target!(link::trace_words);
