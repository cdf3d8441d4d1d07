//! What `warpsched occupancy` answers.

pub mod batch;

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use warpsched::colocation::Shape;
use warpsched::occupancy::SharedHints;
use warpsched::{Device, Footprint, KernelId, Launch, Limit, Occupancy};

/// How many blocks of a kernel fit on an SM, and what limits them.
#[derive(Clone, Serialize)]
pub struct Answer {
    blocks_per_sm: u32,
    /// With sharing, how many of those are partners. The limits are those of whole blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pairs: Option<u32>,
    limited_by: Vec<String>,
    warps_per_sm: u32,
    /// The share of warp slots in use.
    occupancy: f64,
    /// The blocks that each limit would allow alone.
    limits: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cannot_launch: Option<String>,
}

impl Answer {
    /// The answer for a block's shape, and the carve-out that it prefers, in percent.
    pub fn new(device: &Device, shape: Shape, carveout: Option<i32>) -> Result<Self> {
        let Shape { threads, request } = shape;
        ensure!(carveout.is_none_or(|c| (0..=100).contains(&c)), "`carveout` is from 0 to 100");
        let hints = SharedHints { carveout, ..SharedHints::default() };
        let occupancy = Occupancy::with_hints(device, threads, &request, hints);
        let occupancy = occupancy.context("a block needs at least one thread")?;
        let shares = device.sharing.resource().is_some();
        ensure!(!shares || carveout.is_none(), "with sharing, the device chooses the `carveout`");
        let launch = Launch { request, ..Launch::new(KernelId(0), 1, threads) };
        let pairs = shares.then(|| Footprint::new(device, &launch).map_or(0, |f| f.pairs.into()));
        let blocks_per_sm = occupancy.blocks() + pairs.unwrap_or(0);
        let warps_per_sm = blocks_per_sm * device.warps_for(threads);
        let entry = |(limit, blocks): (Limit, u32)| (limit.to_string(), blocks.into());
        Ok(Self {
            blocks_per_sm,
            pairs,
            limited_by: occupancy.limited_by().map(|limit| limit.to_string()).collect(),
            warps_per_sm,
            occupancy: f64::from(warps_per_sm) / f64::from(device.warp_slots),
            limits: occupancy.limits().map(entry).collect(),
            cannot_launch: occupancy.misfit().map(|misfit| misfit.to_string()),
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cause) = &self.cannot_launch {
            return write!(f, "0 blocks per SM: the kernel cannot launch ({cause})");
        }
        let (blocks, warps, percent) =
            (self.blocks_per_sm, self.warps_per_sm, self.occupancy * 100.0);
        let (plural, limits) = (if blocks == 1 { "" } else { "s" }, self.limited_by.join(" and "));
        writeln!(
            f,
            "{blocks} block{plural} per SM ({warps} warps, {percent:.0}%), limited by {limits}"
        )?;
        if let Some(pairs) = self.pairs {
            writeln!(f, "  {} without sharing, and {pairs} more with it", blocks - pairs)?;
        }
        self.limits
            .iter()
            .try_for_each(|(limit, blocks)| writeln!(f, "  {limit:<12} allows {blocks}"))
    }
}
