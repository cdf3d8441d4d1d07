//! What the dispatcher keeps for one tenant: its caps, and its saved blocks.

use crate::bits::bit;
use crate::capacity::Row;
use crate::{Block, Cap, Capacity, Rule, SmId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct OnSm {
    /// The block slots whose block is being saved.
    preempted: u64,
    /// The block slots whose block was saved before.
    resumed: u64,
    /// Inverted, so that an empty row has no cap.
    not_cap: u8,
    blocks: u8,
}

impl Row for OnSm {
    const EMPTY: Self = Self { preempted: 0, resumed: 0, not_cap: !Cap::NONE, blocks: 0 };
}

impl OnSm {
    fn headroom(&self) -> u8 {
        (!self.not_cap).saturating_sub(self.blocks)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tenant<C: Capacity> {
    sms: C::PerSm<OnSm>,
    /// The SMs on which it has no headroom.
    capped_sms: u16,
    /// A ring of block numbers. Saved blocks go before new ones and a tenant runs one kernel at a
    /// time, so there are never more than the device has block slots.
    saved: C::PerBlock<u32>,
    first_saved: u16,
    saved_len: u16,
}

impl<C: Capacity> Row for Tenant<C> {
    const EMPTY: Self =
        Self { sms: Row::EMPTY, capped_sms: 0, saved: Row::EMPTY, first_saved: 0, saved_len: 0 };
}

impl<C: Capacity> Tenant<C> {
    pub fn clear(&mut self) {
        self.sms.fill(OnSm::EMPTY);
        (self.capped_sms, self.saved_len) = (0, 0);
    }

    pub fn capped_sms(&self) -> u16 {
        self.capped_sms
    }

    pub fn cap(&self, sm: SmId) -> u8 {
        !self.on(sm).not_cap
    }

    /// The further blocks that its cap allows on `sm`.
    #[inline]
    pub fn headroom(&self, sm: SmId) -> u8 {
        self.on(sm).headroom()
    }

    pub fn is_preempted(&self, block: Block) -> bool {
        self.on(block.sm).preempted & bit(block.slot.0) != 0
    }

    pub fn is_resumed(&self, block: Block) -> bool {
        self.on(block.sm).resumed & bit(block.slot.0) != 0
    }

    pub fn set_cap(&mut self, cap: &Cap) {
        self.update(cap.sm, |on| on.not_cap = !cap.blocks);
    }

    pub fn mark_preempted(&mut self, block: Block) {
        self.update(block.sm, |on| on.preempted |= bit(block.slot.0));
    }

    pub fn add(&mut self, block: Block, resumed: bool) {
        self.update(block.sm, |on| {
            on.blocks += 1;
            on.resumed |= if resumed { bit(block.slot.0) } else { 0 };
        });
    }

    pub fn remove(&mut self, block: Block) {
        self.update(block.sm, |on| {
            on.blocks -= 1;
            on.preempted &= !bit(block.slot.0);
            on.resumed &= !bit(block.slot.0);
        });
    }

    /// The numbers of the saved blocks, in the order that they resume.
    pub fn saved(&self) -> impl Iterator<Item = u32> {
        (0..self.saved_len).filter_map(|position| self.saved.get(self.ring_row(position)?).copied())
    }

    pub fn save(&mut self, index: u32) -> Result<(), Rule> {
        let row = self
            .ring_row(self.saved_len)
            .filter(|_| usize::from(self.saved_len) < self.saved.len());
        *row.and_then(|row| self.saved.get_mut(row)).ok_or(Rule::TableFull)? = index;
        self.saved_len += 1;
        Ok(())
    }

    /// Takes a block out of the saved list. The model takes the first; other designs may not.
    pub fn unsave(&mut self, index: u32) -> Option<()> {
        let position = self.saved().position(|saved| saved == index)? as u16;
        for later in (1..=position).rev() {
            let (row, earlier) =
                (self.ring_row(later)?, *self.saved.get(self.ring_row(later - 1)?)?);
            *self.saved.get_mut(row)? = earlier;
        }
        self.first_saved = self.ring_row(1)? as u16;
        self.saved_len -= 1;
        Some(())
    }

    pub fn drop_saved(&mut self) {
        self.saved_len = 0;
    }

    fn ring_row(&self, position: u16) -> Option<usize> {
        (usize::from(self.first_saved) + usize::from(position)).checked_rem(self.saved.len())
    }

    fn on(&self, sm: SmId) -> OnSm {
        self.sms.get(usize::from(sm.0)).copied().unwrap_or(OnSm::EMPTY)
    }

    fn update(&mut self, sm: SmId, change: impl FnOnce(&mut OnSm)) {
        let Some(on) = self.sms.get_mut(usize::from(sm.0)) else { return };
        self.capped_sms -= u16::from(on.headroom() == 0);
        change(on);
        self.capped_sms += u16::from(on.headroom() == 0);
    }
}
