//! The trace's words, as events.

use super::Sink;
use super::layout::Word;
use super::records::{
    Arrive, Base, Carveout, Common, Cycle as CycleRecord, Exit, Finish, Issue, Lanes, Needs,
    Paused, Place, Preempt, Ready, Release, Retire, Shape, Start, Taken,
};
use super::registers::{MAX_SLOTS, MAX_SMS};
use super::roster::Roster;
use crate::bits::{below, lowest, members};
use crate::check::Stop;
use crate::issue::stripe;
use crate::{
    Arrival, Block, Cycle, Device, Event, KernelId, PerResource, Placement, Resource, SlotId, SmId,
    TenantId, WarpId,
};

/// What a word turned out to be.
pub(super) enum Decoded {
    /// Events or a part of one, and what the sink made of them.
    Events(Result<(), Stop>),
    /// The echo of the host's command.
    Taken,
    Paused,
}

/// What earlier words have said about later ones.
#[derive(Debug, Default)]
pub(super) struct Decoder {
    pub now: Cycle,
    pub roster: Roster,
    /// The kernel and the number of the block that was last placed in each slot.
    occupants: [[(KernelId, u32); MAX_SLOTS]; MAX_SMS],
    base: u32,
    carveout: u32,
    shape: u32,
    common: u32,
}

impl Decoder {
    /// None if the word is of no known kind, or has the tag of no kernel.
    pub fn decode(&mut self, device: &Device, word: u32, sink: &mut dyn Sink) -> Option<Decoded> {
        let (kind, sm, now) = ((word >> 27) as u8, SmId((word >> 24) as u16 % 8), self.now);
        let bytes = |units: u32| units.saturating_mul(device.unit(Resource::Shared));
        let mut each = |warps: u32, event: &dyn Fn(WarpId) -> Event| {
            let schedulers = (0..device.schedulers).map(|n| stripe(device.schedulers) << (n % 64));
            let mut warps = schedulers.flat_map(|slots| members(slots & u64::from(warps)));
            Some(Decoded::Events(warps.try_for_each(|warp| sink.event(now, &event(WarpId(warp))))))
        };
        let part = |kept: &mut u32, value| {
            *kept = value;
            Some(Decoded::Events(Ok(())))
        };
        let event = match kind {
            CycleRecord::CODE => {
                return self.reach(CycleRecord::unpack(word).low, Decoded::Events(Ok(())));
            }
            Taken::CODE => return self.reach(Taken::unpack(word).low, Decoded::Taken),
            Paused::CODE => return self.reach(Paused::unpack(word).low, Decoded::Paused),

            Base::CODE => return part(&mut self.base, bytes(Base::unpack(word).shared)),
            Carveout::CODE => {
                return part(&mut self.carveout, bytes(Carveout::unpack(word).shared));
            }
            Shape::CODE => return part(&mut self.shape, word),
            Common::CODE => return part(&mut self.common, Common::unpack(word).warps),

            Issue::CODE => {
                let Issue { warps } = Word::unpack(word);
                return each(warps, &|warp| Event::Issue { sm, warp, stalled: false });
            }
            Lanes::CODE => {
                let Lanes { warps, lanes } = Word::unpack(word);
                return each(warps, &|warp| Event::Lanes { sm, warp, lanes: lanes as u8 });
            }
            Arrive::CODE => {
                let Arrive { warps, barrier, count, waits } = Word::unpack(word);
                let (barrier, count, wait) = (barrier as u8, count as u8, waits != 0);
                let arrival = |warp| Event::Arrive(Arrival { sm, warp, barrier, count, wait });
                return each(warps, &arrival);
            }
            Exit::CODE => return each(Exit::unpack(word).warps, &|warp| Event::Exit { sm, warp }),

            Finish::CODE => Event::Finish { kernel: self.roster.id(Finish::unpack(word).tag)? },
            Place::CODE => self.place(sm, Word::unpack(word))?,
            Start::CODE => {
                let Start { slot, warp } = Word::unpack(word);
                Event::Start { block: self.block(sm, slot)?, warp: WarpId(warp as u8) }
            }
            Release::CODE => Event::Release { sm, warps: Release::unpack(word).warps.into() },
            Retire::CODE => Event::Retire(self.block(sm, Retire::unpack(word).slot)?),
            Preempt::CODE => Event::Preempt(self.block(sm, Preempt::unpack(word).slot)?),
            Ready::CODE => {
                let warps = Ready::unpack(word).warps.into();
                Event::Ready { sm, warps, long_wait: below(device.warp_slots) & !warps }
            }
            Needs::CODE => {
                let (common, memory) = (self.common.into(), Needs::unpack(word).memory.into());
                Event::Needs { sm, common, memory }
            }
            _ => return None,
        };
        self.roster.follow(&event);
        Some(Decoded::Events(sink.event(now, &event)))
    }

    /// Moves on to the first cycle with these low 24 bits.
    fn reach(&mut self, low: u32, decoded: Decoded) -> Option<Decoded> {
        self.now = self.now.checked_add(Cycle::from(low).wrapping_sub(self.now) % (1 << 24))?;
        Some(decoded)
    }

    fn place(&mut self, sm: SmId, Place { slot, index }: Place) -> Option<Event> {
        let Shape { tag, warps, tenant, paired, partner, resume } = Word::unpack(self.shape);
        let occupant = self.occupants.get_mut(usize::from(sm.0))?.get_mut(slot as usize)?;
        *occupant = (self.roster.id(tag)?, index);
        let placement = Placement {
            block: self.block(sm, slot)?,
            warps: warps as u8,
            base: PerResource { shared: self.base, ..PerResource::splat(0) },
            carveout: self.carveout,
            tenant: lowest(tenant.into()).map(TenantId),
            partner: (paired != 0).then_some(SlotId(partner as u8)),
        };
        Some(if resume == 0 { Event::Place(placement) } else { Event::Resume(placement) })
    }

    fn block(&self, sm: SmId, slot: u32) -> Option<Block> {
        let &(kernel, index) = self.occupants.get(usize::from(sm.0))?.get(slot as usize)?;
        Some(Block { kernel, index, sm, slot: SlotId(slot as u8) })
    }
}
