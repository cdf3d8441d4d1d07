//! The memory system: each SM's load-store unit and L1, and the L2 and DRAM that they share.
//!
//! Nothing here is stepped. An access reserves time on every resource along its path when it
//! issues, and so learns at once when it will complete.

mod cache;
mod calendar;
mod dram;
mod l1;
mod l2;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(crate) use l1::{L1, Request};
pub(crate) use l2::L2;

/// What answers the requests that leave an SM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Memory {
    /// They are answered at once. Coalescing, the L1 and bank conflicts remain.
    Ideal,
    /// The L2 and DRAM.
    #[default]
    Cached,
}

impl FromStr for Memory {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "ideal" => Ok(Self::Ideal),
            "cached" => Ok(Self::Cached),
            _ => Err(crate::input::unknown("memory", name, ["ideal", "cached"])),
        }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ideal => "ideal",
            Self::Cached => "cached",
        })
    }
}

/// Accesses to one level of memory, in sectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hits {
    pub accesses: u64,
    pub misses: u64,
}

impl Hits {
    #[inline]
    fn count(&mut self, accesses: u64, misses: u64) {
        self.accesses += accesses;
        self.misses += misses;
    }
}

/// One kernel's use of the memory system. The caches count reads; DRAM counts write-backs too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Traffic {
    pub l1: Hits,
    pub l2: Hits,
    pub rows: Hits,
    /// Sectors that it has made dirty in the L2. `rows` charges them to whoever evicts them.
    pub dirtied: u64,
}

/// The number of sectors in a four-bit mask.
#[inline]
fn count(sectors: u8) -> u64 {
    // A table in one word: the baseline x86-64 has no population count.
    0x4332_3221_3221_2110 >> (4 * (sectors & 0xf)) & 0xf
}
