//! The locks between paired blocks, and the throttle on those that do not own one.

use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::device::Sharing;
use crate::{Capacity, Cycle, Device, SmId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Side {
    /// Its live warps.
    warps: u64,
    /// The ranks of its warps that have exited.
    exited: u64,
    partner: u8,
}

impl Row for Side {
    const EMPTY: Self = Self { warps: 0, exited: 0, partner: 0 };
}

/// Sets of block slots, then of warp slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct State {
    resident: u64,
    /// Blocks that have a partner now.
    paired: u64,
    /// Blocks that have had one.
    was_paired: u64,
    /// Blocks placed after their partner.
    younger: u64,
    /// Blocks that hold the shared-memory lock.
    holders: u64,
    common: u64,
    memory: u64,
    owners: u64,
    non_owners: u64,
    /// Those two, as they stood at the start of the cycle.
    latched: (u64, u64),
    /// Warps that may not use the common part.
    denied: u64,
    /// Those of them whose block could take the lock.
    may_ask: u64,
    /// Ten less the throttle, so that an empty row throttles nothing.
    tenths_off: u8,
}

impl State {
    const EMPTY: Self = Self {
        resident: 0,
        paired: 0,
        was_paired: 0,
        younger: 0,
        holders: 0,
        common: 0,
        memory: 0,
        owners: 0,
        non_owners: 0,
        latched: (0, 0),
        denied: 0,
        may_ask: 0,
        tenths_off: 0,
    };
}

/// One SM's pairs and locks. Its caller has checked each event that it passes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locks<C: Capacity> {
    sharing: Sharing,
    /// The throttle's draw in cycle 0.
    seed: u16,
    state: State,
    sides: C::PerBlockSlot<Side>,
    /// For each warp, how many of its block's warps started before it.
    ranks: C::PerWarpSlot<u8>,
}

impl<C: Capacity> Row for Locks<C> {
    const EMPTY: Self = Self {
        sharing: Sharing::None,
        seed: 0,
        state: State::EMPTY,
        sides: Row::EMPTY,
        ranks: Row::EMPTY,
    };
}

/// The golden ratio in 16 bits: its multiples spread evenly, and cost hardware one adder.
const DRAW_STEP: u16 = 40503;

impl<C: Capacity> Locks<C> {
    /// The live warps of blocks that own their pair's common part.
    pub fn owners(&self) -> u64 {
        self.state.owners
    }

    /// The live warps of their partners.
    pub fn non_owners(&self) -> u64 {
        self.state.non_owners
    }

    /// The live warps that may not use the common part now.
    pub fn denied(&self) -> u64 {
        self.state.denied
    }

    /// The block slots that hold the shared-memory lock.
    pub fn holders(&self) -> u64 {
        self.state.holders
    }

    /// How often, in tenths, a non-owner may access memory.
    pub fn throttle(&self) -> u8 {
        10 - self.state.tenths_off
    }

    /// The partner of the block in `slot`, while both are resident.
    pub fn partner(&self, slot: u8) -> Option<u8> {
        (self.state.paired & bit(slot) != 0).then(|| self.side(slot).partner)
    }

    /// Whether the block in `slot` has a partner, which owns the common part.
    pub fn is_non_owner(&self, slot: u8) -> bool {
        let holds = |slot| self.state.holders & bit(slot) != 0;
        let is_younger = self.state.younger & bit(slot) != 0;
        self.partner(slot).is_some_and(|partner| holds(partner) || is_younger && !holds(slot))
    }

    pub(super) fn configure(&mut self, device: &Device, sm: SmId) {
        self.sharing = device.sharing;
        self.seed = device.seed.wrapping_add(DRAW_STEP.wrapping_mul(sm.0.wrapping_mul(257)));
        self.clear();
    }

    pub(super) fn clear(&mut self) {
        self.state = State::EMPTY;
    }

    /// The warps that wait for a lock.
    #[inline]
    pub(super) fn locked_out(&self) -> u64 {
        self.state.common & self.state.denied
    }

    /// The warps that the throttle holds back in `cycle`, or with `None` in every cycle.
    #[inline]
    pub(super) fn throttled(&self, cycle: Option<Cycle>) -> u64 {
        let draw =
            cycle.map_or(0, |cycle| self.seed.wrapping_add(DRAW_STEP.wrapping_mul(cycle as u16)));
        self.throttled_at(draw)
    }

    #[inline]
    pub(super) fn throttled_at(&self, draw: u16) -> u64 {
        let passes = (u32::from(draw) * 10) >> 16 < self.throttle().into();
        if passes || self.sharing != Sharing::Registers {
            0
        } else {
            self.state.memory & self.state.non_owners
        }
    }

    /// Those of `warps`, which could otherwise issue, that ask for a lock that is free.
    #[inline]
    pub(super) fn asking(&self, warps: u64) -> u64 {
        warps & self.state.common & self.state.may_ask
    }

    /// The owners and the non-owners that this cycle's choices go by.
    #[inline]
    pub(super) fn latched(&self) -> (u64, u64) {
        self.state.latched
    }

    /// Starts a cycle, in which these warps ask for a lock.
    #[inline]
    pub(super) fn begin(&mut self, asking: u64) {
        self.state.latched = (self.state.owners, self.state.non_owners);
        if asking != 0 {
            self.grant(asking);
        }
    }

    /// Gives the lock to the blocks of the `asking` warps; of two partners, to the older.
    fn grant(&mut self, asking: u64) {
        let asks = |slot| self.side(slot).warps & asking != 0;
        let loses =
            |slot| self.state.younger & bit(slot) != 0 && self.partner(slot).is_some_and(asks);
        let granted = bits::members(self.state.resident).filter(|&slot| asks(slot) && !loses(slot));
        self.state.holders |= granted.fold(0, |slots, slot| slots | bit(slot));
        self.refresh();
    }

    pub(super) fn set_needs(&mut self, common: u64, memory: u64) {
        (self.state.common, self.state.memory) = (common, memory);
    }

    pub(super) fn set_throttle(&mut self, tenths: u8) {
        self.state.tenths_off = 10u8.saturating_sub(tenths);
    }

    /// `partner` is the slot that the dispatcher named, whose block may have retired since.
    pub(super) fn place(&mut self, slot: u8, partner: Option<u8>) {
        self.change(slot, |side| *side = Side { partner: partner.unwrap_or(0), ..Side::EMPTY });
        if let Some(partner) = partner.filter(|&partner| self.state.resident & bit(partner) != 0) {
            self.change(partner, |side| side.partner = slot);
            self.state.paired |= bit(slot) | bit(partner);
            self.state.was_paired |= bit(slot) | bit(partner);
            self.state.younger = self.state.younger & !bit(partner) | bit(slot);
        }
        self.state.resident |= bit(slot);
        self.refresh();
    }

    pub(super) fn start(&mut self, slot: u8, warp: u8, rank: u8) {
        self.change(slot, |side| side.warps |= bit(warp));
        if let Some(own) = self.ranks.get_mut(usize::from(warp)) {
            *own = rank;
        }
        self.refresh();
    }

    pub(super) fn exit(&mut self, slot: u8, warp: u8) {
        let rank = self.rank(warp);
        self.change(slot, |side| {
            side.warps &= !bit(warp);
            side.exited |= bit(rank);
        });
        self.refresh();
    }

    pub(super) fn unlock(&mut self, slot: u8) {
        self.state.holders &= !bit(slot);
        self.refresh();
    }

    pub(super) fn retire(&mut self, slot: u8) {
        self.state.paired &= !(bit(slot) | self.partner(slot).map_or(0, bit));
        self.state.resident &= !bit(slot);
        self.state.was_paired &= !bit(slot);
        self.unlock(slot);
    }

    /// Derives the warp masks, which every cycle reads, from the blocks, which change seldom.
    fn refresh(&mut self) {
        let (mut owners, mut non_owners, mut denied, mut may_ask) = (0, 0, 0, 0);
        for slot in bits::members(self.state.resident) {
            let (Side { warps, partner, .. }, is_non_owner) =
                (self.side(slot), self.is_non_owner(slot));
            if is_non_owner {
                non_owners |= warps;
            } else if self.state.was_paired & bit(slot) != 0 {
                owners |= warps;
            }
            if self.sharing == Sharing::Registers && is_non_owner {
                let exited = self.side(partner).exited;
                let waits = bits::members(warps).filter(|&warp| exited & bit(self.rank(warp)) == 0);
                denied |= waits.fold(0, |warps, warp| warps | bit(warp));
            } else if self.sharing == Sharing::Shared && self.state.holders & bit(slot) == 0 {
                denied |= warps;
                if self.partner(slot).map_or(0, bit) & self.state.holders == 0 {
                    may_ask |= warps;
                }
            }
        }
        self.state = State { owners, non_owners, denied, may_ask, ..self.state };
    }

    fn side(&self, slot: u8) -> Side {
        self.sides.get(usize::from(slot)).copied().unwrap_or(Side::EMPTY)
    }

    fn change(&mut self, slot: u8, change: impl FnOnce(&mut Side)) {
        if let Some(side) = self.sides.get_mut(usize::from(slot)) {
            change(side);
        }
    }

    fn rank(&self, warp: u8) -> u8 {
        self.ranks.get(usize::from(warp)).copied().unwrap_or(0)
    }
}
