//! The model's tests. They are one binary, as mutation testing builds them once for each mutant.

mod admission;
mod check;
mod colocation;
mod custom_policies;
mod devices;
mod dispatch;
mod faults;
mod firmware;
mod found;
mod link;
mod occupancy;
mod properties;
mod sharing;
mod talk;
mod tenants;
mod warp_policies;
