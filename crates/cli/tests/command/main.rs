//! The command, used as people use it. One binary, as each takes time to link.

mod bad_input;
mod check;
mod cosim;
mod devices;
mod occupancy;
mod pictures;
mod plan;
mod published_cases;
mod run;
mod shell;
mod sweep;
