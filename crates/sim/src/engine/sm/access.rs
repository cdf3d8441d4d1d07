//! Instructions in the memory pipe.

use warpsched::{Cycle, SmId};

use crate::Timing;
use crate::engine::decode::Decoded;
use crate::engine::kernels::Counters;
use crate::engine::warp::{Wait, Warp};
use crate::engine::{Pipe, Stall};
use crate::memory::{L1, L2, Request};
use crate::workload::{Access, Kind, LOCAL_WINDOW, SECTOR_BYTES, Space};

/// Local memory lies above any global address.
const LOCAL_BASE: u64 = 1 << 62;
/// The skew keeps the same offset of different warps out of one set, channel and bank.
const LOCAL_STRIDE: u64 = LOCAL_WINDOW + 33 * 128;

/// What follows from an instruction in the memory pipe.
pub struct Accessed {
    /// When the load-store unit is free.
    pub unit_free: Cycle,
    /// The wait for its destinations.
    pub result: Wait,
    /// What the warp's next instruction has to wait for besides its registers.
    pub floor: Wait,
    /// Whether it was a read that missed.
    pub missed: bool,
}

/// Times the instruction that a warp issues in `now`, and that the load-store unit takes in `start`.
#[inline(never)]
pub fn access(
    timing: &Timing,
    (now, start): (Cycle, Cycle),
    (sm, slot): (SmId, u8),
    warp: &mut Warp,
    op: &Decoded,
    counters: &mut Counters,
    (l1, mut l2): (&mut L1, Option<&mut L2>),
) -> Accessed {
    let mut result = Wait::new(start + u64::from(op.latency), Stall::Dependency);
    let (mut unit_free, mut floor, mut missed) = (start + 1, Wait::default(), false);
    match op.kind {
        Kind::Fence => {
            floor = warp.last_write();
            l1.invalidate();
        }
        Kind::Memory(Space::Shared, access) => {
            let extra = u64::from(warp.next.bank_passes().saturating_sub(1));
            let latency =
                if access == Access::Store { op.latency.into() } else { timing.shared_latency };
            unit_free += extra;
            result = Wait::new(start + extra + u64::from(latency), Stall::Shared);
        }
        Kind::Memory(space, access) if warp.next.lanes > 0 => {
            let (local, atomic) = (space == Space::Local, access == Access::Atomic);
            let window = u64::from(sm.0) * 64 + u64::from(slot);
            let mut request = Request {
                access,
                lines: warp.stream.lines(warp.next),
                offset: if local { LOCAL_BASE + window * LOCAL_STRIDE } else { 0 },
                bypass: atomic || access == Access::LoadL2 || !(local || timing.l1_global),
                now,
                start,
            };
            // Lanes of an atomic that name one address take turns.
            let bytes = u64::from(warp.next.lanes) * u64::from(op.width);
            let mut turns =
                if atomic { bytes.div_ceil(request.sectors().max(1) * SECTOR_BYTES) } else { 1 };
            let outcome = loop {
                let outcome = l1.access(timing, &request, l2.as_deref_mut(), &mut counters.traffic);
                if turns <= 1 {
                    break outcome;
                }
                (turns, request.start) = (turns - 1, outcome.unit_free);
            };
            if let Some(from) = outcome.shares_from {
                warp.delay_loads(from, outcome.done - 1);
            }
            result =
                Wait::new(outcome.done, if outcome.missed { Stall::Memory } else { Stall::L1 });
            (unit_free, missed) = (outcome.unit_free, outcome.missed && access != Access::Store);
            if missed {
                counters.misses += 1;
                counters.miss_cycles += outcome.done - now;
            }
            if atomic && timing.atomics_block {
                floor = result;
            }
        }
        _ => {}
    }
    counters.busy[Pipe::Memory as usize] += unit_free.saturating_sub(start + 1);
    Accessed { unit_free, result, floor, missed }
}
