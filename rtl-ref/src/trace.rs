//! The replies that come from `sim/ws_cosim.sv`.

use std::io::{self, BufRead};

use anyhow::{Result, bail};
use warpsched::issue::{Counters, stripe};
use warpsched::{
    Block, Cycle, Device, Event, KernelId, PerResource, Placement, Resource, SlotId, SmId,
    TenantId, WarpId, bits,
};

fn word(pipe: &mut impl BufRead) -> io::Result<u32> {
    let mut bytes = [0; 4];
    pipe.read_exact(&mut bytes).map(|()| u32::from_ne_bytes(bytes))
}

/// Reads one of the sets of counters that follow a flush, by SM and then by tenant.
pub(crate) fn read_counters(pipe: &mut impl BufRead) -> io::Result<Counters> {
    Ok(Counters { issues: word(pipe)?, threads: word(pipe)?, idle: word(pipe)?, lost: word(pipe)? })
}

/// Reads the trace port's records, `ws_cosim::reply_e`, up to a flush.
pub(crate) fn read_decisions(
    pipe: &mut impl BufRead,
    device: &Device,
    seen: &mut Vec<(Cycle, Event)>,
) -> Result<()> {
    let mut word = || word(pipe);
    let stripe = stripe(device.schedulers);
    let bytes = |granules: u32| granules.saturating_mul(device.unit(Resource::Shared));
    let mut cycle = 0;
    loop {
        let reply = word()?;
        match reply {
            0 => return Ok(()),
            1 => {
                cycle = u64::from(word()?) | u64::from(word()?) << 32;
                continue;
            }
            _ => {}
        }
        let sm = SmId(word()? as u16);
        let mut block = || -> io::Result<_> {
            Ok(Block { kernel: KernelId(word()?), index: word()?, sm, slot: SlotId(word()? as u8) })
        };
        let event = match reply {
            2 => Event::Finish { kernel: KernelId(word()?) },
            3 => {
                let placement = Placement {
                    block: block()?,
                    warps: word()? as u8,
                    base: PerResource { shared: bytes(word()?), ..PerResource::splat(0) },
                    carveout: bytes(word()?),
                    tenant: bits::lowest(word()?.into()).map(TenantId),
                    partner: word()?.try_into().ok().map(SlotId),
                };
                if word()? == 0 { Event::Place(placement) } else { Event::Resume(placement) }
            }
            4 => {
                let warps = u64::from(word()?) | u64::from(word()?) << 32;
                let by_scheduler = (0..device.schedulers).map(|index| warps & stripe << index);
                for warp in by_scheduler.flat_map(bits::members).map(WarpId) {
                    seen.push((cycle, Event::Issue { sm, warp, stalled: false }));
                }
                continue;
            }
            5 => Event::Start { block: block()?, warp: WarpId(word()? as u8) },
            6 => Event::Release { sm, warps: u64::from(word()?) | u64::from(word()?) << 32 },
            7 => Event::Retire(block()?),
            8 => Event::Preempt(block()?),
            _ => bail!("the simulator sent the unknown record {reply}"),
        };
        seen.push((cycle, event));
    }
}
