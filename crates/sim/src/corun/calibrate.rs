//! Measures the DRAM bandwidth that is usable at each row-buffer hit rate.

use std::cell::RefCell;

use anyhow::{Context, Result};
use warpsched::slowdown::Bandwidth;
use warpsched::{Cycle, Device};

use super::sample::dram_use;
use crate::engine::{Counters, Unobserved};
use crate::input::Size;
use crate::workload::Workload;
use crate::{Driver, Port, Simulation, Timing};

/// Reads of one sector, two, four and all of a row.
const PATTERNS: [&str; 4] =
    ["scatter within=1GiB", "width=2 random within=1GiB", "random within=1GiB", "width=16"];
/// The queues fill before the first of these cycles, and the traffic is counted up to the second.
const WINDOW: [Cycle; 2] = [3_000, 11_000];

thread_local! {
    static LAST: RefCell<Option<(Timing, Bandwidth)>> = const { RefCell::new(None) };
}

/// The curve through the solo runs of four memory-bound kernels, on one channel of the DRAM.
pub fn usable_bandwidth(timing: &Timing) -> Result<Bandwidth> {
    if let Some((_, usable)) = LAST.with_borrow(|last| last.clone().filter(|l| l.0 == *timing)) {
        return Ok(usable);
    }
    let one_channel = Timing { dram_channels: 1, l2_size: Size(16 << 10), ..timing.clone() };
    let points = PATTERNS.iter().map(|pattern| measure(&one_channel, pattern));
    let mut points = points.collect::<Result<Vec<_>>>()?;
    points.sort_unstable();
    let usable = Bandwidth::through(&points).context("the DRAM's bandwidth cannot be measured")?;
    LAST.set(Some((timing.clone(), usable.clone())));
    Ok(usable)
}

fn measure(timing: &Timing, pattern: &str) -> Result<(u32, u32)> {
    let scenario = format!(
        "resets = [{}]\n[[kernel]]\nblocks = 1000000\nthreads = 256\n\
         program = 'loop 64 {{ r1 = load a {pattern}; r2 = load b {pattern} }}'",
        WINDOW[1] + 1
    );
    let workload = Workload::from_scenario(&scenario, "calibration")?;
    let (device, mut readings) = (Device { sms: 2, ..Device::generic() }, Readings(Vec::new()));
    Simulation::new(&device, timing, &workload)
        .run_driven(&mut [&mut readings], &mut Unobserved)?;
    let (cycles, Readings(readings)) = ((WINDOW[1] - WINDOW[0]) as f64, readings);
    let (bandwidth, row_hits) = dram_use(timing, cycles, &readings[0], &readings[1]);
    Ok((row_hits, bandwidth))
}

struct Readings(Vec<Counters>);

impl Driver for Readings {
    fn act(&mut self, port: &mut Port) -> Result<Option<Cycle>> {
        if WINDOW.contains(&port.now()) {
            self.0.push(port.kernel_counters(0).cloned().unwrap_or_default());
        }
        Ok(WINDOW.get(self.0.len()).copied())
    }
}
