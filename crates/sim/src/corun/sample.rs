//! From the counters of the pipelines and the memory system to the estimator's inputs.

use warpsched::qos::{Member, Progress};
use warpsched::slowdown::{ONE, Sample};

use crate::engine::{Counters, Setup};
use crate::{Pipe, Stall, Timing};

/// What a kernel did between two readings of its counters; `None` if it issued nothing.
pub fn sample(
    setup: Setup,
    member: &Member,
    progress: &Progress,
    before: &Counters,
    after: &Counters,
) -> Option<Sample> {
    let Setup { device, timing, .. } = setup;
    let count = |counter: &dyn Fn(&Counters) -> u64| (counter(after) - counter(before)) as f64;
    let issues = Some(count(&|c| c.warp_instructions)).filter(|&issues| issues > 0.0)?;
    let (sms, cycles) = (device.enabled_sms().count() as u32, f64::from(progress.cycles));
    let most = sms * u32::from(member.footprint.resident_blocks());
    let most = most.min(progress.blocks.saturating_add(progress.unplaced));

    let sm_cycles = f64::from(sms.min(most)) * cycles;
    let schedulers = f64::from(device.schedulers);
    let pipes = Pipe::ALL.map(|pipe| {
        count(&|c| c.busy[pipe as usize]) / if pipe == Pipe::Memory { 1.0 } else { schedulers }
    });
    let l2_reads = count(&|c| c.traffic.l2.accesses);
    let busiest = pipes.into_iter().fold(l2_reads.max(issues / schedulers), f64::max);

    let stalls = |stalls: &[Stall]| count(&|c| stalls.iter().map(|&s| c.stalls[s as usize]).sum());
    let dram_share = count(&|c| c.traffic.l2.misses) / l2_reads.max(1.0);
    let unloaded = count(&|c| c.misses) * unloaded_latency(timing, dram_share);
    let queued = (1.0 - unloaded / count(&|c| c.miss_cycles).max(1.0)).max(0.0);
    let lost = stalls(&[Stall::NotSelected, Stall::UnitBusy, Stall::HeldBack, Stall::Switching])
        + queued * stalls(&[Stall::Memory]);

    let (bandwidth, row_hits) = dram_use(timing, cycles, before, after);
    Some(Sample {
        blocks: progress.blocks,
        most,
        lost: share(lost, stalls(&Stall::ALL) - stalls(&[Stall::Barrier])),
        bandwidth,
        row_hits,
        unit: share(busiest, sm_cycles),
    })
}

/// A kernel's DRAM traffic over the peak, and its row-buffer hit rate.
pub fn dram_use(timing: &Timing, cycles: f64, before: &Counters, after: &Counters) -> (u32, u32) {
    let (before, after) = (before.traffic.rows, after.traffic.rows);
    let sectors = (after.accesses - before.accesses) as f64;
    let ticks = cycles * f64::from(timing.dram_mhz) / f64::from(timing.core_mhz);
    let peak = ticks * f64::from(timing.dram_channels) / f64::from(timing.dram_burst);
    (share(sectors, peak), share(sectors - (after.misses - before.misses) as f64, sectors))
}

/// The time that an L1 miss takes on an idle GPU, if `dram_share` of them miss the L2 too.
fn unloaded_latency(timing: &Timing, dram_share: f64) -> f64 {
    let ticks = f64::from(timing.dram_precharge + timing.dram_activate + timing.dram_cas);
    let dram = f64::from(timing.dram_latency)
        + ticks * f64::from(timing.core_mhz) / f64::from(timing.dram_mhz);
    f64::from(timing.l1_latency + timing.l2_latency) + dram_share * dram
}

fn share(part: f64, whole: f64) -> u32 {
    ((f64::from(ONE) * part / whole) as u32).min(ONE)
}
