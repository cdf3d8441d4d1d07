#![no_main]

warpsched_fuzz::target!(parsers::waveform);
