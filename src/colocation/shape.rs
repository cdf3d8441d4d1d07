//! One kernel, and the three ways to reshape it.

use crate::{Device, Occupancy, PerResource};

/// What one block asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Its threads.
    pub threads: u32,
    /// As in a [`Launch`](crate::Launch).
    pub request: PerResource<u32>,
}

impl Shape {
    /// Threads, registers per thread and bytes of shared memory, with one barrier.
    pub const fn new(threads: u32, registers: u32, shared: u32) -> Self {
        Self {
            threads,
            request: PerResource { registers, shared, barriers: 1, ..PerResource::splat(0) },
        }
    }

    /// The block of a version. An elastic block has its part of the threads and shared memory.
    pub fn reshaped(mut self, version: Version) -> Self {
        let parts = u32::from(version.parts).max(1);
        self.threads /= parts;
        self.request.shared = self.request.shared.div_ceil(parts);
        self.request.registers = version.registers;
        self
    }
}

/// How far a kernel can be reshaped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Freedom {
    /// Not at all, like a library's kernel.
    None,
    /// Only its blocks per SM can be chosen.
    Persistent,
    /// Its registers can be capped too.
    Registers,
    /// Its blocks can be split too.
    Elastic,
}

/// A kernel to plan for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    /// Its block, as compiled.
    pub shape: Shape,
    /// The blocks in its grid.
    pub grid: u32,
    /// What may be changed.
    pub freedom: Freedom,
}

/// One form of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Version {
    /// Each original block becomes this many elastic ones; 1 leaves it whole.
    pub parts: u8,
    /// Registers per thread. Fewer than the original's is a cap, and the rest spill.
    pub registers: u32,
    /// Persistent blocks per SM.
    pub blocks: u8,
}

impl Version {
    /// The ways to split a block.
    pub const PARTS: [u8; 3] = [1, 2, 4];
}

impl Subject {
    /// A kernel that may be changed in every way, with blocks enough to fill any device.
    pub const fn new(shape: Shape) -> Self {
        Self { shape, grid: u32::MAX, freedom: Freedom::Elastic }
    }

    /// The version in so many `parts`, with all the blocks per SM that fit and that the grid has.
    pub fn version(&self, device: &Device, parts: u8) -> Version {
        let version = Version { parts, registers: self.shape.request.registers, blocks: 0 };
        let Shape { threads, request } = self.shape.reshaped(version);
        let supply = self.supply(device, parts);
        Version {
            blocks: supply.min(Occupancy::new(device, threads, &request).blocks()) as u8,
            ..version
        }
    }

    /// The whole version, then the elastic ones whose blocks are whole warps.
    pub fn versions(self, device: &Device) -> impl Iterator<Item = Version> + Clone {
        let splits = move |parts: u8| {
            let unit = u32::from(parts) * u32::from(device.warp_size);
            self.freedom == Freedom::Elastic && self.shape.threads.is_multiple_of(unit)
        };
        let parts = Version::PARTS.into_iter().filter(move |&parts| parts == 1 || splits(parts));
        parts.map(move |parts| self.version(device, parts)).filter(|version| version.blocks > 0)
    }

    /// The most blocks that the grid gives one SM, when they are spread evenly.
    pub(super) fn supply(&self, device: &Device, parts: u8) -> u32 {
        self.grid.saturating_mul(parts.into()).div_ceil(device.enabled_sm_count().into())
    }
}
