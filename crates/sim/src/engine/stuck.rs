//! Says who waits for whom in a run that has stopped.

use warpsched::bits::members;
use warpsched::dispatch::DispatchTables;
use warpsched::issue::{Resident, SmTables};
use warpsched::{Cycle, Host, KernelId, WarpId};

use super::kernels::Kernels;

/// A GPU full of stuck blocks is explained by the first few.
const SHOWN: usize = 4;

pub fn explain<'a>(
    now: Cycle,
    kernels: &Kernels,
    dispatcher: &DispatchTables<Host>,
    sms: impl Iterator<Item = &'a SmTables<Host>>,
    held: Option<usize>,
) -> String {
    let name = |KernelId(index)| format!("`{}`", kernels.kernel(index as usize).name);
    let blocks = sms.flat_map(|sm| {
        sm.residents().map(|resident| {
            let block = resident.block;
            let (index, kernel, waits) =
                (block.index, name(block.kernel), block_waits(sm, resident));
            format!("block {index} of {kernel} on SM {}: {waits}", block.sm)
        })
    });
    let kernels = dispatcher.kernels().map(|kernel| {
        let unplaced = kernel.blocks - kernel.placed;
        let what = match dispatcher.blockers(kernel.id).next() {
            Some(blocker) => format!("kernel {}", name(blocker.id)),
            None if unplaced > 0 => format!("an SM for {unplaced} more of its blocks"),
            None => format!("{} of its blocks", kernel.resident),
        };
        format!("kernel {} waits for {what}", name(kernel.id))
    });
    let mut lines = vec![format!("no progress is possible at cycle {now}")];
    lines.extend(shorten(blocks.collect(), "blocks"));
    lines.extend(shorten(kernels.collect(), "kernels"));
    lines.extend(
        held.map(|index| format!("the host waits to launch {}", name(KernelId(index as u32)))),
    );
    lines.join("\n  ")
}

fn block_waits(sm: &SmTables<Host>, resident: &Resident) -> String {
    let list = |warps| members(warps).map(|warp| warp.to_string()).collect::<Vec<_>>().join(", ");
    let live = resident.slots & sm.live();
    let mut waits = Vec::new();
    for (id, barrier) in resident.barriers.pending() {
        let waiters = members(live).filter(|&warp| sm.barrier_of(WarpId(warp)) == Some(id));
        let waiters = waiters.fold(0, |warps, warp| warps | 1 << warp);
        let expected = match barrier.count {
            0 => "the whole block".to_owned(),
            count => format!("{count} warps"),
        };
        waits.push(format!(
            "warps [{}] wait at barrier {id} for {expected}, of which {} arrived",
            list(waiters),
            barrier.arrived
        ));
    }
    if live & sm.eligible() != 0 {
        waits.push(format!("warps [{}] wait for the warp policy", list(live & sm.eligible())));
    }
    let exited = u32::from(resident.warps - resident.unstarted) - live.count_ones();
    if exited > 0 {
        waits.push(format!("{exited} of its {} warps have exited", resident.warps));
    }
    waits.join("; ")
}

fn shorten(mut lines: Vec<String>, what: &str) -> Vec<String> {
    if lines.len() > SHOWN {
        let more = lines.split_off(SHOWN).len();
        lines.push(format!("and {more} more {what}"));
    }
    lines
}
