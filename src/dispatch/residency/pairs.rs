//! Blocks that overlap on one resource, and the vacancies that they leave.
//!
//! A pair is charged one whole need and one private need, each tied to a block slot. Both charges
//! stay until both blocks are gone, as the survivor may be using the common part of either.

use super::{Charge, Holder, Residency};
use crate::bits::{self, bit};
use crate::capacity::Row;
use crate::{Capacity, Footprint, Placement, Resource, Rule, SlotId, SmId};

/// How a block slot is tied to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Tie {
    other: u8,
    /// The pool at which its charge of the shared resource starts.
    pool: u8,
}

impl Row for Tie {
    const EMPTY: Self = Self { other: 0, pool: 0 };
}

/// Sets of one SM's block slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slots {
    tied: u64,
    /// Charged the private need.
    private: u64,
    /// Its block was placed as a partner.
    joined: u64,
    vacant: u64,
}

impl Row for Slots {
    const EMPTY: Self = Self { tied: 0, private: 0, joined: 0, vacant: 0 };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pairs<C: Capacity> {
    slots: C::PerSm<Slots>,
    ties: C::PerBlock<Tie>,
}

impl<C: Capacity> Row for Pairs<C> {
    const EMPTY: Self = Self { slots: Row::EMPTY, ties: Row::EMPTY };
}

impl<C: Capacity> Pairs<C> {
    pub fn clear(&mut self) {
        self.slots.fill(Slots::EMPTY);
    }
}

impl<C: Capacity> Residency<C> {
    /// The resource that pairs share, if they do.
    #[inline]
    pub(in crate::dispatch) fn split(&self) -> Option<Resource> {
        self.pairs.first().and(self.device.sharing.resource())
    }

    #[inline]
    fn slots(&self, sm: SmId) -> Slots {
        let slots = self.split().and_then(|_| self.pairs.first()?.slots.get(usize::from(sm.0)));
        slots.copied().unwrap_or(Slots::EMPTY)
    }

    #[inline]
    pub(super) fn vacancies(&self, sm: SmId) -> u64 {
        self.slots(sm).vacant
    }

    #[inline]
    pub(super) fn private_slots(&self, sm: SmId) -> u64 {
        self.slots(sm).private
    }

    #[inline]
    fn tie(&self, sm: SmId, slot: u8) -> Option<Tie> {
        (self.slots(sm).tied & bit(slot) != 0).then_some(())?;
        self.pairs.first()?.ties.get(self.block_row(sm, slot)).copied()
    }

    /// The partner that a block was placed with.
    #[inline]
    pub(super) fn joined(&self, sm: SmId, slot: u8) -> Option<SlotId> {
        let tie = self.tie(sm, slot).filter(|_| self.slots(sm).joined & bit(slot) != 0)?;
        Some(SlotId(tie.other))
    }

    /// What a block of `kernel` is charged if it goes beside `partner`, or alone.
    #[inline]
    pub(super) fn charge(
        &self,
        kernel: u16,
        sm: SmId,
        partner: Option<SlotId>,
    ) -> Result<Charge<'_>, Rule> {
        let footprint = self.footprint(kernel).ok_or(Rule::UnknownKernel)?;
        let Some(partner) = partner else { return Ok(Charge::whole(footprint)) };
        let resource = self.split().filter(|_| self.is_single(kernel, sm, partner.0));
        let resource = resource.ok_or(Rule::Pairing)?;
        let vacancy = self.tie(sm, partner.0).map(|tie| tie.other);
        let private = if vacancy.is_some() { 0 } else { footprint.private };
        let need = footprint.with_need(resource, private).need.to_array();
        Ok(Charge { footprint, need, vacancy })
    }

    /// Whether `slot` holds a block of `kernel` that has no partner.
    fn is_single(&self, kernel: u16, sm: SmId, slot: u8) -> bool {
        self.holder(sm, SlotId(slot)).is_some_and(|holder| holder.kernel == kernel)
            && self.tie(sm, slot).is_none_or(|tie| self.vacancies(sm) & bit(tie.other) != 0)
    }

    /// The partner that a block of `kernel` would get on `sm`, and how many blocks there lack one.
    pub(in crate::dispatch) fn offer(&self, kernel: u16, sm: SmId) -> Option<(SlotId, u8)> {
        let singles =
            || bits::members(self.taken(sm)).filter(|&slot| self.is_single(kernel, sm, slot));
        let vacancy_first = |&slot: &u8| self.tie(sm, slot).map_or(u8::MAX, |tie| tie.other);
        let partner = SlotId(singles().min_by_key(vacancy_first)?);
        let room = self.room_for(sm, kernel, &self.charge(kernel, sm, Some(partner)).ok()?)?;
        (room > 0).then(|| (partner, singles().count() as u8))
    }

    /// Ties a block that has just been reserved, from pool `pool` on, to its partner.
    pub(super) fn join(&mut self, placement: &Placement, pool: u8) -> Option<()> {
        let (sm, slot, other) = (placement.block.sm, placement.block.slot.0, placement.partner?.0);
        let other_pool = self.holder(sm, SlotId(other))?.pool;
        let rows = [self.block_row(sm, slot), self.block_row(sm, other)];
        let pairs = self.pairs.first_mut()?;
        let slots = pairs.slots.get_mut(usize::from(sm.0))?;
        if slots.vacant & bit(slot) == 0 {
            let [own, partner] = pairs.ties.get_disjoint_mut(rows).ok()?;
            (*own, *partner) = (Tie { other, pool }, Tie { other: slot, pool: other_pool });
            slots.tied |= bit(slot) | bit(other);
            slots.private |= bit(slot);
        }
        slots.vacant &= !bit(slot);
        slots.joined |= bit(slot);
        Some(())
    }

    /// Frees the block in a tied slot, or returns `None` if the slot is not tied.
    #[inline]
    pub(super) fn leave(&mut self, sm: SmId, slot: u8, holder: Holder) -> Option<()> {
        let (resource, other) = (self.split()?, self.tie(sm, slot)?.other);
        let footprint = *self.footprint(holder.kernel)?;
        self.discharge(sm, slot, &footprint.with_need(resource, 0).need.to_array(), holder)?;
        let mut slots = self.slots(sm);
        slots.vacant |= bit(slot);
        slots.joined &= !bit(slot);
        if slots.vacant & bit(other) != 0 {
            for slot in [slot, other] {
                let need = if slots.private & bit(slot) != 0 {
                    footprint.private
                } else {
                    footprint.need[resource]
                };
                let alone = Footprint::EMPTY.with_need(resource, need).need.to_array();
                let holder = Holder { pool: self.tie(sm, slot)?.pool, ..holder };
                self.discharge(sm, slot, &alone, holder)?;
            }
            let keep = !(bit(slot) | bit(other));
            self.sms.get_mut(usize::from(sm.0))?.taken &= keep;
            slots = Slots {
                tied: slots.tied & keep,
                private: slots.private & keep,
                vacant: slots.vacant & keep,
                ..slots
            };
        }
        *self.pairs.first_mut()?.slots.get_mut(usize::from(sm.0))? = slots;
        Some(())
    }
}
