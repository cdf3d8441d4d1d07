//! One SM's blocks and warps, and the safety rules that guard them.

use super::{Barriers, IssueView, ages, stripe};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::device::{BarrierMembers, FreeAt, SlotChoice};
use crate::{
    Arrival, Block, Capacity, ConfigError, Device, Event, KernelId, Placement, Rule, SlotId, SmId,
    Violation, WarpId,
};

/// A block on an SM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resident {
    /// Which block it is.
    pub block: Block,
    /// The warps that it has in all.
    pub warps: u8,
    /// Those yet to start.
    pub unstarted: u8,
    /// The warp slots that it holds.
    pub slots: u64,
    /// Its barriers.
    pub barriers: Barriers,
}

impl Row for Resident {
    const EMPTY: Self = Self {
        block: Block { kernel: KernelId(0), index: 0, sm: SmId(0), slot: SlotId(0) },
        warps: 0,
        unstarted: 0,
        slots: 0,
        barriers: Barriers::EMPTY,
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Warp {
    block_slot: u8,
    /// Where it waits, if it does.
    barrier: u8,
}

impl Row for Warp {
    const EMPTY: Self = Self { block_slot: 0, barrier: 0 };
}

/// The part of a [`Device`] that an SM needs; a copy of it all would not fit small firmware.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Config {
    sm: SmId,
    warp_slots: u8,
    block_slots: u8,
    schedulers: u8,
    warp_limit: u8,
    barrier_ids: u8,
    barrier_members: BarrierMembers,
    warp_slot: SlotChoice,
    free_at: FreeAt,
    /// The warp slots of scheduler 0.
    stripe: u64,
}

impl Config {
    const fn new(device: &Device, sm: SmId) -> Self {
        Self {
            sm,
            warp_slots: device.warp_slots,
            block_slots: device.block_slots,
            schedulers: device.schedulers,
            warp_limit: device.warp_limit,
            barrier_ids: device.barrier_ids,
            barrier_members: device.barrier_members,
            warp_slot: device.warp_slot,
            free_at: device.free_at,
            stripe: stripe(device.schedulers),
        }
    }
}

/// Sets of warp slots, then of block slots. A row means something only while its bit is set.
#[derive(Clone, Debug, PartialEq, Eq)]
struct State {
    taken: u64,
    live: u64,
    waiting: u64,
    ready: u64,
    long_wait: u64,
    resident: u64,
    /// Blocks with a warp yet to start.
    starting: u64,
    /// Blocks with a complete barrier.
    opening: u64,
    /// Blocks whose warps have all exited.
    done: u64,
    next_scheduler: u8,
}

impl State {
    const EMPTY: Self = Self {
        taken: 0,
        live: 0,
        waiting: 0,
        ready: 0,
        long_wait: 0,
        resident: 0,
        starting: 0,
        opening: 0,
        done: 0,
        next_scheduler: 0,
    };
}

/// One SM's blocks and warps. They change only through [`commit`](Self::commit).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SmTables<C: Capacity> {
    config: Config,
    state: State,
    older_warps: C::PerWarpSlot<u64>,
    warps: C::PerWarpSlot<Warp>,
    older_blocks: C::PerBlockSlot<u64>,
    blocks: C::PerBlockSlot<Resident>,
}

const NO_DEVICE: &Device = &Device::EMPTY;

impl<C: Capacity> Row for SmTables<C> {
    const EMPTY: Self = Self {
        config: Config::new(NO_DEVICE, SmId(0)),
        state: State::EMPTY,
        older_warps: Row::EMPTY,
        warps: Row::EMPTY,
        older_blocks: Row::EMPTY,
        blocks: Row::EMPTY,
    };
}

impl<C: Capacity> SmTables<C> {
    /// Empties the tables and takes on one SM of `device`.
    pub fn configure(&mut self, device: &Device, sm: SmId) -> Result<(), ConfigError> {
        C::check(device)?;
        (self.config, self.state) = (Config::new(device, sm), State::EMPTY);
        Ok(())
    }

    /// Applies an event whole, or refuses it and changes nothing. Events that concern only the
    /// dispatcher are ignored.
    #[inline(always)] // The caller mostly knows the event's kind, so all but one arm folds away.
    pub fn commit(&mut self, event: &Event) -> Result<(), Violation> {
        Rule::UnknownSm.require(event.sm().is_none_or(|sm| sm == self.config.sm))?;
        match *event {
            Event::Ready { warps, long_wait, .. } => {
                (self.state.ready, self.state.long_wait) = (warps, long_wait);
            }
            Event::Issue { warp, .. } => {
                if self.eligible() & bit(warp.0) == 0 {
                    return self.require_running(warp).and(Err(Rule::NotReady.into()));
                }
            }
            Event::Place(ref placement) => self.place(placement)?,
            Event::Start { block, warp } => self.start(block, warp)?,
            Event::Arrive(ref arrival) => self.arrive(arrival)?,
            Event::Release { warps, .. } => self.release(warps)?,
            Event::Exit { warp, .. } => self.exit(warp)?,
            Event::Retire(block) => self.retire(block)?,
            Event::Reset => self.state = State::EMPTY,
            Event::Launch(_) | Event::Cancel { .. } | Event::Finish { .. } => {}
        }
        Ok(())
    }

    fn place(&mut self, &Placement { block, warps, .. }: &Placement) -> Result<(), Violation> {
        let slot = block.slot.0;
        Rule::BlockSlot.require(self.free_block_slots() & bit(slot) != 0)?;
        Rule::WarpCount.require(warps > 0)?;
        let row = self.blocks.get_mut(usize::from(slot)).ok_or(Rule::BlockSlot)?;
        *row = Resident { block, warps, unstarted: warps, ..Resident::EMPTY };
        ages::push(&mut self.older_blocks, slot, self.state.resident);
        self.state.resident |= bit(slot);
        self.state.starting |= bit(slot);
        Ok(())
    }

    fn start(&mut self, block: Block, WarpId(warp): WarpId) -> Result<(), Violation> {
        Rule::WarpCount.require(self.find(block)?.unstarted > 0)?;
        Rule::WarpSlot.require(self.free_warp_slots() & bit(warp) != 0)?;
        let row = self.warps.get_mut(usize::from(warp)).ok_or(Rule::WarpSlot)?;
        let resident = self.blocks.get_mut(usize::from(block.slot.0)).ok_or(Rule::UnknownBlock)?;
        row.block_slot = block.slot.0;
        resident.slots |= bit(warp);
        resident.unstarted -= 1;
        if resident.unstarted == 0 {
            self.state.starting &= !bit(block.slot.0);
        }
        ages::push(&mut self.older_warps, warp, self.state.live);
        self.state.taken |= bit(warp);
        self.state.live |= bit(warp);
        self.state.next_scheduler = (warp + 1).checked_rem(self.config.schedulers).unwrap_or(0);
        Ok(())
    }

    fn arrive(&mut self, arrival: &Arrival) -> Result<(), Violation> {
        self.require_running(arrival.warp)?;
        Rule::BarrierId.require(arrival.barrier < self.config.barrier_ids)?;
        let row = self.warps.get_mut(usize::from(arrival.warp.0)).ok_or(Rule::UnknownWarp)?;
        let slot = row.block_slot;
        let resident = self.blocks.get_mut(usize::from(slot)).ok_or(Rule::UnknownBlock)?;
        resident.barriers.arrive(arrival, resident.warps)?;
        if arrival.wait {
            row.barrier = arrival.barrier;
            self.state.waiting |= bit(arrival.warp.0);
        }
        test_barriers(resident, &mut self.state, self.config.barrier_members);
        Ok(())
    }

    fn release(&mut self, warps: u64) -> Result<(), Violation> {
        Rule::BarrierRelease.require_equal(self.due_release().unwrap_or(0), warps)?;
        self.open_barriers();
        self.wake(warps);
        Ok(())
    }

    fn exit(&mut self, warp: WarpId) -> Result<(), Violation> {
        self.require_running(warp)?;
        let slot = self.warps.get(usize::from(warp.0)).ok_or(Rule::UnknownWarp)?.block_slot;
        let resident = self.blocks.get_mut(usize::from(slot)).ok_or(Rule::UnknownBlock)?;
        self.state.live &= !bit(warp.0);
        if self.config.free_at == FreeAt::Exit {
            self.state.taken &= !bit(warp.0);
            resident.slots &= !bit(warp.0);
        }
        if resident.unstarted == 0 && resident.slots & self.state.live == 0 {
            self.state.done |= bit(slot);
        } else if self.config.barrier_members == BarrierMembers::Live {
            test_barriers(resident, &mut self.state, BarrierMembers::Live);
        }
        Ok(())
    }

    fn retire(&mut self, block: Block) -> Result<(), Violation> {
        let (slots, own) = (self.find(block)?.slots, bit(block.slot.0));
        Rule::EarlyRetire.require(self.state.done & own != 0)?;
        self.state.taken &= !slots;
        self.state.resident &= !own;
        self.state.opening &= !own;
        self.state.done &= !own;
        Ok(())
    }

    fn find(&self, block: Block) -> Result<&Resident, Rule> {
        self.resident(block.slot).filter(|row| row.block == block).ok_or(Rule::UnknownBlock)
    }

    fn require_running(&self, WarpId(warp): WarpId) -> Result<(), Violation> {
        Rule::UnknownWarp.require(self.state.live & bit(warp) != 0)?;
        Rule::BarrierWait.require(self.state.waiting & bit(warp) == 0)
    }
}

/// The halves of a `release`, and what else the checker needs to follow a design that keeps its
/// own time or shows only some of its state.
impl<C: Capacity> SmTables<C> {
    /// Clears the complete barriers, and leaves their waiters waiting.
    pub(crate) fn open_barriers(&mut self) {
        for slot in bits::members(core::mem::take(&mut self.state.opening)) {
            if let Some(resident) = self.blocks.get_mut(usize::from(slot)) {
                resident.barriers.open();
            }
        }
    }

    /// Ends these warps' waits.
    pub(crate) fn wake(&mut self, warps: u64) {
        self.state.waiting &= !warps;
    }

    /// Changes a block's size, so that it has this many warps yet to start.
    pub(crate) fn set_unstarted(&mut self, SlotId(slot): SlotId, unstarted: u8) {
        let (state, own) = (&mut self.state, bit(slot));
        let Some(resident) = self.blocks.get_mut(usize::from(slot)) else { return };
        resident.warps = (resident.warps - resident.unstarted).min(u8::MAX - unstarted) + unstarted;
        resident.unstarted = unstarted;
        (state.starting, state.done) = (state.starting & !own, state.done & !own);
        if unstarted > 0 {
            state.starting |= own;
        } else if resident.slots & state.live == 0 {
            state.done |= own;
        } else if self.config.barrier_members != BarrierMembers::Resident {
            test_barriers(resident, state, self.config.barrier_members);
        }
    }

    /// Frees warp slots as their warps exit, whatever the device says.
    pub(crate) fn free_at_exit(&mut self) {
        self.config.free_at = FreeAt::Exit;
    }
}

fn test_barriers(resident: &mut Resident, state: &mut State, members: BarrierMembers) {
    let live = || (resident.slots & state.live).count_ones() as u8;
    resident.barriers.test(match members {
        BarrierMembers::Live => live().saturating_add(resident.unstarted),
        BarrierMembers::Declared => resident.warps,
        BarrierMembers::Resident => live(),
    });
    if resident.barriers.complete() != 0 {
        state.opening |= bit(resident.block.slot.0);
    }
}

/// What the tables hold, and what is due by the rules that no policy can change.
impl<C: Capacity> SmTables<C> {
    /// Which SM this is.
    #[inline]
    pub fn id(&self) -> SmId {
        self.config.sm
    }

    /// Whether it holds no block.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.state.resident == 0
    }

    /// The warps that have started and not exited.
    #[inline]
    pub fn live(&self) -> u64 {
        self.state.live
    }

    /// The warps that wait at a barrier.
    #[inline]
    pub fn waiting(&self) -> u64 {
        self.state.waiting
    }

    /// The warps that are live, ready and not at a barrier.
    #[inline]
    pub fn eligible(&self) -> u64 {
        self.state.live & self.state.ready & !self.state.waiting
    }

    /// The warp slots that a `start` may take.
    #[inline]
    pub fn free_warp_slots(&self) -> u64 {
        bits::below(self.config.warp_slots) & !self.state.taken
    }

    /// The block slots that a `place` may take.
    pub fn free_block_slots(&self) -> u64 {
        bits::below(self.config.block_slots) & !self.state.resident
    }

    /// The block in a block slot.
    #[inline]
    pub fn resident(&self, slot: SlotId) -> Option<&Resident> {
        self.blocks.get(usize::from(slot.0)).filter(|_| self.state.resident & bit(slot.0) != 0)
    }

    /// All the blocks, by slot.
    pub fn residents(&self) -> impl Iterator<Item = &Resident> {
        bits::members(self.state.resident).filter_map(|slot| self.resident(SlotId(slot)))
    }

    /// The block of a live warp.
    #[inline]
    pub fn block_of(&self, WarpId(warp): WarpId) -> Option<Block> {
        let row = self.warps.get(usize::from(warp)).filter(|_| self.live() & bit(warp) != 0)?;
        Some(self.resident(SlotId(row.block_slot))?.block)
    }

    /// The barrier that a warp waits at.
    pub fn barrier_of(&self, WarpId(warp): WarpId) -> Option<u8> {
        let row = self.warps.get(usize::from(warp)).filter(|_| self.waiting() & bit(warp) != 0)?;
        Some(row.barrier)
    }

    /// The number of schedulers.
    #[inline]
    pub fn schedulers(&self) -> u8 {
        self.config.schedulers
    }

    /// What a scheduler chooses from, if it has an eligible warp.
    #[inline]
    pub fn view(&self, scheduler: u8) -> Option<IssueView<'_>> {
        let slots = self.config.stripe << (scheduler % 64);
        let mut eligible = self.eligible() & slots;
        if self.config.warp_limit > 0 {
            eligible &= self.oldest_running(slots);
        }
        let (long_wait, older) = (self.state.long_wait, &*self.older_warps);
        (eligible != 0).then_some(IssueView { scheduler, slots, eligible, long_wait, older })
    }

    /// The `warp_limit` oldest warps in `slots` that are not at a barrier.
    fn oldest_running(&self, slots: u64) -> u64 {
        let running = self.live() & !self.waiting() & slots;
        (0..self.config.warp_limit).fold(0, |chosen, _| {
            chosen | ages::oldest(&self.older_warps, running & !chosen).map_or(0, bit)
        })
    }

    /// The block whose warp starts next.
    #[inline]
    pub fn due_start(&self) -> Option<Block> {
        let slot = ages::oldest(&self.older_blocks, self.state.starting)?;
        Some(self.resident(SlotId(slot))?.block)
    }

    /// The warp slot that the next `start` takes.
    #[inline]
    pub fn next_warp_slot(&self) -> Option<WarpId> {
        let free = self.free_warp_slots();
        let next = self.state.next_scheduler;
        match self.config.warp_slot {
            SlotChoice::Lowest => bits::lowest(free),
            SlotChoice::Rotate => (next..self.config.schedulers)
                .chain(0..next)
                .find_map(|scheduler| bits::lowest(free & self.config.stripe << (scheduler % 64))),
        }
        .map(WarpId)
    }

    /// The waiters of all complete barriers, if any barrier is complete.
    #[inline]
    pub fn due_release(&self) -> Option<u64> {
        (self.state.opening != 0).then(|| {
            let opening = bits::members(self.state.opening);
            let blocks = opening.filter_map(|slot| self.resident(SlotId(slot)));
            blocks.fold(0, |warps, resident| warps | self.freed_waiters(resident))
        })
    }

    fn freed_waiters(&self, resident: &Resident) -> u64 {
        let complete = u64::from(resident.barriers.complete());
        bits::members(resident.slots & self.waiting())
            .filter(|&warp| self.barrier_of(WarpId(warp)).is_some_and(|id| complete & bit(id) != 0))
            .fold(0, |warps, warp| warps | bit(warp))
    }

    /// The block that retires next.
    #[inline]
    pub fn due_retire(&self) -> Option<Block> {
        Some(self.resident(SlotId(bits::lowest(self.state.done)?))?.block)
    }

    /// Whether a release or a retire is due.
    #[inline]
    pub(super) fn has_due_ending(&self) -> bool {
        self.state.opening | self.state.done != 0
    }

    /// Whether some block has a warp yet to start.
    #[inline]
    pub(super) fn is_starting(&self) -> bool {
        self.state.starting != 0
    }
}
