//! One SM's blocks and warps.

mod commit;
mod holding;

use super::tenants::Tenants;
use super::{Ages, Barriers, IssueView, Locks, stripe};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::device::{BarrierMembers, FreeAt, Sharing, SlotChoice};
use crate::{Block, Capacity, Cycle, Device, KernelId, SlotId, SmId, TenantId, WarpId};

/// A block on an SM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resident {
    /// Which block it is.
    pub block: Block,
    /// The warps that it has in all.
    pub warps: u8,
    /// Those yet to start.
    pub unstarted: u8,
    /// Those that have started and not exited.
    pub live: u8,
    /// The warp slots that it holds.
    pub slots: u64,
    /// How many of the SM's blocks were placed before it.
    older: u8,
    /// Its kernel's tenant.
    pub tenant: Option<TenantId>,
    /// Its barriers.
    pub barriers: Barriers,
}

impl Row for Resident {
    const EMPTY: Self = Self {
        block: Block { kernel: KernelId(0), index: 0, sm: SmId(0), slot: SlotId(0) },
        warps: 0,
        unstarted: 0,
        live: 0,
        slots: 0,
        older: 0,
        tenant: None,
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
    start_interval: u16,
    barrier_ids: u8,
    barrier_members: BarrierMembers,
    warp_slot: SlotChoice,
    free_at: FreeAt,
    pairs: bool,
    /// Whether anything can hold a warp back.
    holds_back: bool,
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
            start_interval: device.start_interval,
            barrier_ids: device.barrier_ids,
            barrier_members: device.barrier_members,
            warp_slot: device.warp_slot,
            free_at: device.free_at,
            pairs: !matches!(device.sharing, Sharing::None),
            holds_back: !matches!(device.sharing, Sharing::None) || device.tenants > 0,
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
    /// The block that is being saved.
    preempted: u64,
    /// Blocks with a warp yet to start.
    starting: u64,
    /// Blocks with a complete barrier.
    opening: u64,
    /// Blocks whose warps have all exited.
    done: u64,
    next_scheduler: u8,
    /// The cycle last [begun](SmTables::begin), if `has_begun`. Its start fixed the next two.
    begun: Cycle,
    has_begun: bool,
    held_back: u64,
    /// The block slot to preempt.
    victim: Option<u8>,
}

impl State {
    const EMPTY: Self = Self {
        taken: 0,
        live: 0,
        waiting: 0,
        ready: 0,
        long_wait: 0,
        resident: 0,
        preempted: 0,
        starting: 0,
        opening: 0,
        done: 0,
        next_scheduler: 0,
        begun: 0,
        has_begun: false,
        held_back: 0,
        victim: None,
    };
}

/// One SM's blocks and warps. They change only through [`commit`](Self::commit) and, with tenants
/// or sharing, [`begin`](Self::begin).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SmTables<C: Capacity> {
    config: Config,
    state: State,
    ages: Ages,
    warps: C::PerWarpSlot<Warp>,
    blocks: C::PerBlockSlot<Resident>,
    tenants: Tenants<C>,
    locks: C::IfPairs<Locks<C>>,
}

const NO_DEVICE: &Device = &Device::EMPTY;

impl<C: Capacity> Row for SmTables<C> {
    const EMPTY: Self = Self {
        config: Config::new(NO_DEVICE, SmId(0)),
        state: State::EMPTY,
        ages: Ages::EMPTY,
        warps: Row::EMPTY,
        blocks: Row::EMPTY,
        tenants: Tenants::EMPTY,
        locks: Row::EMPTY,
    };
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

    /// The warps that are live, ready, not at a barrier and not held back in this cycle.
    #[inline]
    pub fn eligible(&self) -> u64 {
        self.willing() & !self.state.held_back
    }

    #[inline]
    fn willing(&self) -> u64 {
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
        self.blocks_in(self.state.resident)
    }

    /// The blocks in `slots`, which are all taken.
    #[inline]
    fn blocks_in(&self, slots: u64) -> impl Iterator<Item = &Resident> {
        bits::members(slots).map_while(|slot| self.blocks.get(usize::from(slot)))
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

    #[inline]
    pub(super) fn start_interval(&self) -> u16 {
        self.config.start_interval
    }

    /// The warp slots that belong to a scheduler.
    #[inline]
    fn slots_of(&self, scheduler: u8) -> u64 {
        self.config.stripe << (scheduler % 64)
    }

    /// The schedulers that have an eligible warp. As a set, they cost no branch each.
    #[inline]
    pub(super) fn busy_schedulers(&self) -> u64 {
        let (mut warps, schedulers) = (self.eligible(), self.config.schedulers);
        let mut width = schedulers;
        // Each step folds twice as many slots onto their scheduler's first.
        while warps != 0 && (1..64).contains(&width) {
            warps |= warps >> width;
            width *= 2;
        }
        warps & bits::below(schedulers)
    }

    /// What a scheduler chooses from, if it has an eligible warp.
    #[inline]
    pub fn view(&self, scheduler: u8) -> Option<IssueView<'_>> {
        let slots = self.slots_of(scheduler);
        let mut eligible = self.eligible() & slots;
        if self.config.warp_limit > 0 {
            eligible &= self.oldest_running(slots);
        }
        let (long_wait, ages) = (self.state.long_wait, &self.ages);
        let (owners, non_owners) = self.locks().map_or((0, 0), Locks::latched);
        (eligible != 0).then_some(IssueView {
            scheduler,
            slots,
            eligible,
            long_wait,
            owners,
            non_owners,
            ages,
        })
    }

    /// The `warp_limit` oldest warps in `slots` that are not at a barrier or held back.
    #[inline(never)]
    fn oldest_running(&self, slots: u64) -> u64 {
        let running = self.live() & !self.waiting() & !self.state.held_back & slots;
        (0..running.count_ones().min(self.config.warp_limit.into()))
            .fold(0, |chosen, _| chosen | self.ages.oldest(running & !chosen).map_or(0, bit))
    }

    /// The block whose warp starts next.
    #[inline]
    pub fn due_start(&self) -> Option<Block> {
        Some(self.blocks_in(self.state.starting).min_by_key(|resident| resident.older)?.block)
    }

    /// The warp slot that the next `start` takes.
    #[inline]
    pub fn next_warp_slot(&self) -> Option<WarpId> {
        let free = self.free_warp_slots();
        if self.config.warp_slot == SlotChoice::Lowest || free == 0 {
            return bits::lowest(free).map(WarpId);
        }
        let mut scheduler = self.state.next_scheduler;
        // Some scheduler has a free slot.
        while free & self.slots_of(scheduler) == 0 {
            scheduler = if scheduler + 1 < self.config.schedulers { scheduler + 1 } else { 0 };
        }
        bits::lowest(free & self.slots_of(scheduler)).map(WarpId)
    }

    /// The waiters of all complete barriers, if any barrier is complete.
    #[inline]
    pub fn due_release(&self) -> Option<u64> {
        (self.state.opening != 0).then(|| {
            let blocks = self.blocks_in(self.state.opening);
            blocks.fold(0, |warps, resident| warps | self.freed_waiters(resident))
        })
    }

    fn freed_waiters(&self, resident: &Resident) -> u64 {
        let complete = resident.barriers.complete();
        let mut freed = resident.slots & self.waiting();
        for warp in bits::members(freed) {
            let barrier = self.warps.get(usize::from(warp)).map_or(0, |row| row.barrier);
            freed &= !(u64::from(!complete >> (barrier % 16) & 1) << warp);
        }
        freed
    }

    /// The block that retires next.
    #[inline]
    pub fn due_retire(&self) -> Option<Block> {
        Some(self.resident(SlotId(bits::lowest(self.state.done)?))?.block)
    }

    /// Whether a release or a retire is due.
    #[inline]
    pub(in crate::issue) fn has_due_ending(&self) -> bool {
        self.state.opening | self.state.done != 0
    }

    /// Whether some block has a warp yet to start.
    #[inline]
    pub(in crate::issue) fn is_starting(&self) -> bool {
        self.state.starting != 0
    }
}
