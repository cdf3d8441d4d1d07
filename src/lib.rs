//! A model of a GPU's block dispatcher and warp scheduler.

#![no_std]
