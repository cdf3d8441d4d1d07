//! Choosing the warp that issues.

use super::Ages;
use crate::bits::prefer;
use crate::device::WarpChoice;
use crate::{Arrival, Device, Event, WarpId, bits};

/// What one scheduler can see when it chooses. Masks have a bit for each warp slot of the SM.
#[derive(Clone, Copy, Debug)]
pub struct IssueView<'a> {
    /// Which scheduler is choosing.
    pub scheduler: u8,
    /// The warp slots that belong to it.
    pub slots: u64,
    /// Those of them that may issue; never empty.
    pub eligible: u64,
    /// The SM's warps that wait for something slow.
    pub long_wait: u64,
    /// The SM's warps whose block owns its pair's common part.
    pub owners: u64,
    /// The SM's warps whose block's partner does.
    pub non_owners: u64,
    pub(super) ages: &'a Ages,
}

impl IssueView<'_> {
    /// The warp of `warps` that started first.
    #[inline]
    pub fn oldest(&self, warps: u64) -> Option<WarpId> {
        self.ages.oldest(warps).map(WarpId)
    }

    /// The warp of `warps` that started last.
    #[inline]
    pub fn youngest(&self, warps: u64) -> Option<WarpId> {
        self.ages.youngest(warps).map(WarpId)
    }
}

/// A way to pick warps. Each SM has one instance, which serves all its schedulers.
pub trait WarpPolicy {
    /// Called before cycle 0, to take on a device and forget all history.
    fn configure(&mut self, _device: &Device) {}

    /// One of `view.eligible`, or `None` to idle for a cycle.
    fn choose(&self, view: &IssueView<'_>) -> Option<WarpId>;

    /// Sees each event that the SM has committed. This is where pointers and history advance.
    fn observe(&mut self, _event: &Event) {}
}

/// The policy that the device's `warp_policy` names. Each mask serves all schedulers at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceWarpPolicy {
    choice: WarpChoice,
    active_warps: u8,
    advance_on_stall: bool,
    /// The slots of scheduler 0, and the same counted down from bit 63.
    stripe: u64,
    mirrored: u64,
    /// Each scheduler's slots up to the one that it last issued.
    passed: u64,
    /// The warp that each scheduler last issued, while it lives.
    last: u64,
    active: u64,
    long_wait: u64,
}

impl DeviceWarpPolicy {
    /// A policy of no device yet.
    pub const EMPTY: Self = Self {
        choice: WarpChoice::Lrr,
        active_warps: 0,
        advance_on_stall: false,
        stripe: 0,
        mirrored: 0,
        passed: 0,
        last: 0,
        active: 0,
        long_wait: 0,
    };

    #[inline]
    fn is_full(&self, slots: u64) -> bool {
        (self.active & slots).count_ones() >= self.active_warps.into()
    }

    #[inline]
    fn issued(&mut self, warp: u8) {
        // Its scheduler's slots from this one up, and from this one down.
        let (from, up_to) = (self.stripe << (warp % 64), self.mirrored >> (63 - warp % 64));
        let (slots, own) = (from | up_to, from & up_to);
        self.passed = self.passed & !from | up_to;
        self.last = self.last & !slots | own;
        if self.choice == WarpChoice::TwoLevel && !self.is_full(slots) {
            self.active |= own & !self.long_wait;
        }
    }
}

impl Default for DeviceWarpPolicy {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl WarpPolicy for DeviceWarpPolicy {
    fn configure(&mut self, device: &Device) {
        let stripe = super::stripe(device.schedulers);
        *self = Self {
            choice: device.warp_policy,
            active_warps: device.active_warps,
            advance_on_stall: device.advance_on_stall,
            stripe,
            mirrored: stripe.reverse_bits(),
            ..Self::EMPTY
        };
    }

    #[inline(always)]
    fn choose(&self, view: &IssueView<'_>) -> Option<WarpId> {
        let eligible = view.eligible;
        let in_turn = |warps| bits::rotate(warps, self.passed).map(WarpId);
        match self.choice {
            WarpChoice::Gto => view.oldest(prefer(eligible, self.last)),
            WarpChoice::Gty => view.youngest(prefer(eligible, self.last)),
            WarpChoice::Oldest => view.oldest(eligible),
            WarpChoice::OwnerFirst => {
                view.oldest(prefer(prefer(eligible, view.owners), !view.non_owners))
            }
            WarpChoice::TwoLevel if self.is_full(view.slots) => {
                in_turn(prefer(eligible, self.active))
            }
            WarpChoice::Lrr | WarpChoice::TwoLevel => in_turn(eligible),
            WarpChoice::Lowest | WarpChoice::Any => bits::lowest(eligible).map(WarpId),
        }
    }

    #[inline(always)] // The caller knows the event's kind, so all but one arm folds away.
    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Issue { warp, stalled, .. } if !stalled || self.advance_on_stall => {
                self.issued(warp.0);
            }
            Event::Ready { long_wait, .. } => {
                self.long_wait = long_wait;
                self.active &= !long_wait;
            }
            Event::Arrive(Arrival { warp, wait: true, .. }) => self.active &= !bits::bit(warp.0),
            Event::Exit { warp, .. } => {
                self.active &= !bits::bit(warp.0);
                self.last &= !bits::bit(warp.0);
            }
            Event::Reset => (self.passed, self.last, self.active, self.long_wait) = (0, 0, 0, 0),
            _ => {}
        }
    }
}
