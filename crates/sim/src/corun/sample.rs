//! From the counters of the pipelines and the memory system to the estimator's inputs.

use warpsched::qos::{Member, Progress};
use warpsched::slowdown::{ONE, Sample};

use crate::engine::{Counters, Setup};
use crate::memory::Traffic;
use crate::workload::{LINE_BYTES, SECTOR_BYTES};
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
    (after.warp_instructions > before.warp_instructions).then_some(())?;
    let (sms, cycles) = (device.enabled_sms().count() as u32, f64::from(progress.cycles));
    let most = sms * u32::from(member.footprint.resident_blocks());
    let most = most.min(progress.blocks.saturating_add(progress.unplaced));

    // One scheduler can be the bottleneck, as when the first warp of each block does a reduction.
    let per_scheduler = after.scheduler_busy.iter().enumerate().flat_map(|(scheduler, after)| {
        let before = before.scheduler_busy.get(scheduler).copied().unwrap_or_default();
        after.iter().zip(before).map(|(after, before)| (after - before) as f64)
    });
    let l2_reads = count(&|c| c.traffic.l2.accesses);
    let load_store = count(&|c| c.busy[Pipe::Memory as usize]);
    let busiest = per_scheduler.fold(l2_reads.max(load_store), f64::max);

    let stalls = |stalls: &[Stall]| count(&|c| stalls.iter().map(|&s| c.stalls[s as usize]).sum());
    let dram_share = count(&|c| c.traffic.l2.misses) / l2_reads.max(1.0);
    let unloaded = count(&|c| c.misses) * unloaded_latency(timing, dram_share);
    let queued = (1.0 - unloaded / count(&|c| c.miss_cycles).max(1.0)).max(0.0);
    let lost = stalls(&[Stall::NotSelected, Stall::UnitBusy, Stall::HeldBack, Stall::Switching])
        + queued * stalls(&[Stall::Memory, Stall::Draining]);

    let (bandwidth, row_hits) = dram_use(timing, cycles, before, after);
    Some(Sample {
        blocks: progress.blocks,
        most,
        lost: share(lost, stalls(Stall::ALL)),
        bandwidth,
        row_hits,
        unit: share(busiest, f64::from(sms.min(most)) * cycles),
    })
}

/// The share of the DRAM's bus time that a kernel's traffic would take alone, and its row-buffer
/// hit rate.
pub fn dram_use(timing: &Timing, cycles: f64, before: &Counters, after: &Counters) -> (u32, u32) {
    let count =
        |counter: fn(&Traffic) -> u64| (counter(&after.traffic) - counter(&before.traffic)) as f64;
    let (writes, moved) =
        (count(|traffic| traffic.dirtied), count(|traffic| traffic.rows.accesses));
    let sectors = count(|traffic| traffic.l2.misses) + writes;
    // After each queueful, the next line that is written back turns the bus round.
    let to_next_write = (LINE_BYTES / SECTOR_BYTES) as f64 * sectors / writes;
    let turns =
        if writes > 0.0 { sectors / (f64::from(timing.dram_queue) + to_next_write) } else { 0.0 };
    let used = sectors * f64::from(timing.dram_burst) + turns * f64::from(timing.dram_turnaround);
    let ticks = cycles * f64::from(timing.dram_mhz) / f64::from(timing.core_mhz);
    let row_hits = share(moved - count(|traffic| traffic.rows.misses), moved);
    (share(used, ticks * f64::from(timing.dram_channels)), if moved > 0.0 { row_hits } else { ONE })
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
