//! One SM as the checker follows it: the model's tables, and what a log adds to them.

use heapless::Deque;

use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::check::{Record, Settings};
use crate::device::MAX_SCHEDULERS;
use crate::issue::{DeviceWarpPolicy, Resident, SmTables};
use crate::{
    Block, Capacity, ConfigError, Cycle, Device, Event, PerResource, SlotId, SmId, Violation,
    WarpId, WarpPolicy,
};

/// What is known of a block's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Known,
    /// The log does not say, so more warps may start.
    Open,
    /// It was open until its warps passed a barrier, which shows that all had started.
    Sealed,
    /// It is no real block, but holds the warps whose blocks the log does not name.
    Anonymous,
}

/// What the checker knows of a block besides its row in the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Guest {
    pub size: Size,
    /// Whether the dispatcher's tables hold it too.
    pub is_dispatched: bool,
    pub slot: Option<u8>,
    pub carveout: Option<u32>,
    /// The start and end of each range that the log shows.
    pub ranges: PerResource<Option<(u32, u32)>>,
    pub placed_at: Cycle,
    /// When it was placed, or a warp of it last exited.
    pub changed_at: Cycle,
}

impl Row for Guest {
    const EMPTY: Self = Self {
        size: Size::Known,
        is_dispatched: false,
        slot: None,
        carveout: None,
        ranges: PerResource::splat(None),
        placed_at: 0,
        changed_at: 0,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Warp {
    /// The log's name for it.
    pub tag: u32,
    /// Since when it has been eligible, or its barrier complete.
    pub since: Cycle,
}

impl Row for Warp {
    const EMPTY: Self = Self { tag: 0, since: 0 };
}

/// One scheduler's last cycle with an issue, and its issues then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Port {
    pub issued_at: Cycle,
    pub issued: u64,
    pub issues: u8,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::check) struct Core<C: Capacity> {
    pub(super) tables: SmTables<C>,
    pub(super) policy: DeviceWarpPolicy,
    pub(super) guests: C::PerBlockSlot<Guest>,
    pub(super) warps: C::PerWarpSlot<Warp>,
    pub(super) ports: [Port; MAX_SCHEDULERS as usize],
    /// The waiters whose barrier is complete, and which the design has yet to release.
    pub(super) held: u64,
    /// `ready` masks, each with the cycle from which it counts.
    masks: Deque<(Cycle, u64, u64), { Settings::MAX_READY_LATENCY as usize + 1 }>,
    /// The last cycle that the tables have begun.
    begun: Option<Cycle>,
    pub(super) started_at: Option<Cycle>,
    /// When a scheduler last issued more than its width, as it may if warps are only tags.
    pub(super) crowded_at: Option<Cycle>,
    /// When a warp slot last came free on a full SM.
    pub(super) unfilled_at: Cycle,
    /// When a warp last left the running ones, which lets another in under `warp_limit`.
    pub(super) thinned_at: Cycle,
}

impl<C: Capacity> Row for Core<C> {
    const EMPTY: Self = Self {
        tables: Row::EMPTY,
        policy: DeviceWarpPolicy::EMPTY,
        guests: Row::EMPTY,
        warps: Row::EMPTY,
        ports: [Port { issued_at: 0, issued: 0, issues: 0 }; _],
        held: 0,
        masks: Deque::new(),
        begun: None,
        started_at: None,
        crowded_at: None,
        unfilled_at: 0,
        thinned_at: 0,
    };
}

impl<C: Capacity> Core<C> {
    pub(super) fn configure(&mut self, device: &Device, sm: SmId) -> Result<(), ConfigError> {
        *self = Self::EMPTY;
        self.policy.configure(device);
        self.tables.configure(device, sm)?;
        self.tables.expect_tenants(false);
        Ok(())
    }

    /// Commits an event that counts from `cycle` on, and shows it to the policy.
    #[inline(always)] // As for the tables' `commit`.
    pub(super) fn commit(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        let (eligible, was_full) = (self.tables.eligible(), self.tables.free_warp_slots() == 0);
        self.tables.commit(cycle, event)?;
        self.policy.observe(event);
        self.stamp(self.tables.eligible() & !eligible, cycle);
        if was_full {
            self.unfilled_at = cycle;
        }
        Ok(())
    }

    #[inline]
    fn stamp(&mut self, warps: u64, cycle: Cycle) {
        for warp in bits::members(warps) {
            self.warps.get_mut(usize::from(warp)).into_iter().for_each(|row| row.since = cycle);
        }
    }

    /// Notes a `ready` of `cycle` that counts `latency` later.
    #[inline]
    pub(super) fn set_ready(&mut self, cycle: Cycle, latency: u8, warps: u64, long_wait: u64) {
        let from = cycle.saturating_add(latency.into());
        if self.masks.back().is_some_and(|last| last.0 >= from) {
            self.masks.pop_back();
        }
        // There is one mask a cycle, and those before this cycle are gone.
        let _ = self.masks.push_back((from, warps, long_wait));
    }

    /// Brings the tables to the start of `cycle`, unless they are in it already.
    #[inline]
    pub(super) fn at(&mut self, cycle: Cycle) -> &mut Self {
        if self.tables.holds_back() {
            self.begin_through(cycle);
        }
        self.apply_masks(cycle);
        self
    }

    /// Begins each cycle up to `cycle` in which a lock or a quota can change.
    fn begin_through(&mut self, cycle: Cycle) {
        while self.begun.is_none_or(|begun| begun < cycle) {
            let next = self.begun.map_or(cycle, |begun| begun + 1);
            self.apply_masks(next);
            let masked = self.masks.front().map_or(cycle, |mask| mask.0.min(cycle));
            let to = self.tables.next_latch(next).map_or(masked, |latch| latch.min(masked));
            self.apply_masks(to);
            // The draws of the cycles that are skipped may have gone either way.
            let unsure = if to == next { 0 } else { self.tables.throttled_at_times() };
            let (eligible, held_back) = (self.tables.eligible() & !unsure, self.tables.held_back());
            self.tables.begin(to);
            self.stamp(self.tables.eligible() & !eligible, to);
            if self.tables.held_back() & !held_back != 0 {
                self.thinned_at = to;
            }
            self.begun = Some(to);
        }
    }

    #[inline]
    fn apply_masks(&mut self, cycle: Cycle) {
        while let Some(&(from, warps, long_wait)) = self.masks.front().filter(|m| m.0 <= cycle) {
            self.masks.pop_front();
            // The tables take any mask.
            let _ = self.commit(from, &Event::Ready { sm: self.tables.id(), warps, long_wait });
        }
    }

    /// Clears the complete barriers, and holds their waiters until the design releases them.
    pub(super) fn open_barriers(&mut self, cycle: Cycle) {
        let waiters = self.tables.due_release().unwrap_or(0);
        self.tables.open_barriers();
        self.stamp(waiters & !self.held, cycle);
        self.held |= waiters;
    }

    pub(super) fn wake(&mut self, warps: u64, cycle: Cycle) {
        self.stamp(warps & self.tables.waiting(), cycle);
        self.tables.wake(warps);
        self.held &= !warps;
    }

    /// Ends an open block's growth, because one of its warps leaves a barrier.
    pub(super) fn seal(&mut self, warp: WarpId, cycle: Cycle) {
        let Some(Block { slot, .. }) = self.tables.block_of(warp) else { return };
        let guest = self.guests.get_mut(usize::from(slot.0));
        if let Some(guest) = guest.filter(|guest| guest.size == Size::Open)
            && self.tables.waiting() & !self.held & bit(warp.0) != 0
        {
            guest.size = Size::Sealed;
            self.tables.set_unstarted(slot, 0);
            self.open_barriers(cycle);
        }
    }

    /// The held warps that leave a barrier together with `warp`, itself among them if it is held.
    pub(super) fn fellows(&self, warp: WarpId) -> u64 {
        let site = |warp: WarpId| {
            let since = self.warp(warp.0).since;
            (self.tables.block_of(warp), self.tables.barrier_of(warp), since)
        };
        let held = if self.held & bit(warp.0) == 0 { 0 } else { self.held };
        let held = if self.size_of(warp) == Size::Anonymous { held & bit(warp.0) } else { held };
        bits::members(held)
            .filter(|&w| site(WarpId(w)) == site(warp))
            .fold(0, |set, w| set | bit(w))
    }

    /// Makes a block's warps all have started and exited, where the log will not say so.
    pub(super) fn drain(&mut self, slot: SlotId, cycle: Cycle) {
        let live = self.tables.resident(slot).map_or(0, |row| row.slots) & self.tables.live();
        self.wake(live, cycle);
        for warp in bits::members(live).map(WarpId) {
            // The warp is live and awake.
            let _ = self.commit(cycle, &Event::Exit { sm: self.tables.id(), warp });
        }
        self.tables.set_unstarted(slot, 0);
    }

    /// The slot of the live warp that the log calls `tag`, or else one that no warp has.
    #[inline]
    pub(super) fn slot_of(&self, tag: u32, tagged: bool) -> WarpId {
        let slot = match tagged {
            true => bits::members(self.tables.live()).find(|&slot| self.warp(slot).tag == tag),
            false => tag.try_into().ok(),
        };
        WarpId(slot.unwrap_or(u8::MAX))
    }

    #[inline]
    pub(super) fn warp(&self, slot: u8) -> &Warp {
        self.warps.get(usize::from(slot)).unwrap_or(&Warp::EMPTY)
    }

    pub(super) fn guest(&self, slot: SlotId) -> &Guest {
        self.guests.get(usize::from(slot.0)).unwrap_or(&Guest::EMPTY)
    }

    pub(super) fn size_of(&self, warp: WarpId) -> Size {
        self.tables.block_of(warp).map_or(Size::Known, |block| self.guest(block.slot).size)
    }

    pub(super) fn residents(&self) -> impl Iterator<Item = (&Resident, &Guest)> + Clone {
        let slots = (0..64).map(SlotId).take(self.guests.len());
        slots.filter_map(|slot| Some((self.tables.resident(slot)?, self.guest(slot))))
    }

    /// The blocks that `seen` could mean, by the fields that it has.
    pub(super) fn named_by(&self, seen: &Record) -> impl Iterator<Item = &Resident> {
        self.tables.residents().filter(|Resident { block, .. }| {
            let guest = self.guest(block.slot);
            seen.block.is_none_or(|index| index == block.index)
                && seen.kernel.is_none_or(|kernel| kernel == block.kernel.0)
                && seen.slot.zip(guest.slot).is_none_or(|(seen, own)| seen == own)
                && guest.size != Size::Anonymous
        })
    }

    /// Whether a block has no live warp, and none known to be yet to start.
    pub(super) fn is_drained(&self, row: &Resident) -> bool {
        let is_open = self.guest(row.block.slot).size != Size::Known;
        row.slots & self.tables.live() == 0
            && (row.unstarted == 0 || is_open && row.warps > row.unstarted)
    }

    /// Whether a log that ended now would leave work undone.
    pub(super) fn has_work(&self, drained_may_stay: bool) -> bool {
        self.residents().any(|(row, guest)| match guest.size {
            // Warps that the log never saw start are fixed threads, which need not end.
            Size::Anonymous => self.started_at.is_some() && !self.is_drained(row),
            _ => !(drained_may_stay && self.is_drained(row)),
        })
    }

    pub(in crate::check) fn block_entries(&self) -> impl Iterator<Item = BlockEntry> {
        let real = self.residents().filter(|(_, guest)| guest.size != Size::Anonymous);
        real.map(|(row, guest)| BlockEntry {
            block: row.block,
            placed_at: guest.placed_at,
            warps: (guest.size == Size::Known).then_some(row.warps),
            started: row.warps - row.unstarted,
            live: (row.slots & self.tables.live()).count_ones() as u8,
            ranges: guest.ranges,
        })
    }

    pub(in crate::check) fn warp_entries(&self) -> impl Iterator<Item = WarpEntry> {
        bits::members(self.tables.live()).map(WarpId).map(|warp| WarpEntry {
            warp: self.warp(warp.0).tag,
            block: self.tables.block_of(warp).filter(|_| self.size_of(warp) != Size::Anonymous),
            state: match self.tables.barrier_of(warp) {
                Some(barrier) if self.held & bit(warp.0) != 0 => WarpState::AwaitsRelease(barrier),
                Some(barrier) => WarpState::AtBarrier(barrier),
                None if self.tables.held_back() & bit(warp.0) != 0 => WarpState::HeldBack,
                None if self.tables.eligible() & bit(warp.0) != 0 => WarpState::Eligible,
                None => WarpState::NotReady,
            },
        })
    }
}

/// A resident block, for reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockEntry {
    /// Which block. Its slot is the checker's own where the log shows none.
    pub block: Block,
    /// When it was placed.
    pub placed_at: Cycle,
    /// Its warps, if the log says.
    pub warps: Option<u8>,
    /// Those that have started.
    pub started: u8,
    /// Those that have started and not exited.
    pub live: u8,
    /// The start and end of each range that the log shows.
    pub ranges: PerResource<Option<(u32, u32)>>,
}

/// A live warp, for reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WarpEntry {
    /// Its slot or tag, as in the log.
    pub warp: u32,
    /// Its block, if the log says.
    pub block: Option<Block>,
    /// What it waits for.
    pub state: WarpState,
}

/// What a live warp waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpState {
    /// Its scheduler.
    Eligible,
    /// Its ready bit, which a log may not show.
    NotReady,
    /// A lock, the throttle, a quota, or its block being saved.
    HeldBack,
    /// Other warps, at this barrier.
    AtBarrier(u8),
    /// The release of this barrier, which is complete.
    AwaitsRelease(u8),
}
