//! Choosing the SM that gets a block.

use crate::device::{SmChoice, SmOrder};
use crate::{Device, Event, KernelId, SmId};

/// An SM's room above its rank in the tie order, so that the largest key is the `most-room` choice.
/// It is signed because every vector unit has a signed 16-bit maximum.
pub(super) type RoomKey = i16;

#[inline]
pub(super) fn room_key(order: SmOrder, sm: SmId, room: u8) -> RoomKey {
    let rank = match order {
        SmOrder::Ascending => sm.0 as u8,
        SmOrder::EvenOdd => (sm.0 as u8).rotate_right(1),
    };
    RoomKey::from(room) << 8 | RoomKey::from(!rank)
}

/// What a placement policy can see when it chooses.
#[derive(Clone, Copy, Debug)]
pub struct PlacementView<'a> {
    /// The kernel whose turn it is.
    pub kernel: KernelId,
    /// The number of its next block.
    pub block: u32,
    pub(super) order: SmOrder,
    pub(super) keys: &'a [RoomKey],
}

impl PlacementView<'_> {
    /// Each SM in ascending order, with the further blocks of this kernel that it could take.
    #[inline]
    pub fn rooms(&self) -> impl Iterator<Item = (SmId, u8)> {
        self.keys.iter().enumerate().map(|(sm, key)| (SmId(sm as u16), (key >> 8) as u8))
    }

    /// The SM with the most room, ties following the device's `sm_order`.
    #[inline]
    pub fn most_room(&self) -> Option<SmId> {
        let [room, rank] = self.keys.iter().fold(0, |best, &key| key.max(best)).to_be_bytes();
        let sm = match self.order {
            SmOrder::Ascending => !rank,
            SmOrder::EvenOdd => (!rank).rotate_left(1),
        };
        (room > 0).then_some(SmId(sm.into()))
    }

    /// The first SM with room from `first` on, wrapping.
    #[inline]
    pub fn first_from(&self, first: SmId) -> Option<SmId> {
        let with_room = |from: usize| {
            let offset = self.keys.get(from..)?.iter().position(|key| key >> 8 > 0)?;
            Some(SmId((from + offset) as u16))
        };
        with_room(first.0.into()).or_else(|| with_room(0))
    }
}

/// A way to pick SMs.
pub trait PlacementPolicy {
    /// Called before cycle 0, to take on a device and forget all history.
    fn configure(&mut self, _device: &Device) {}

    /// An SM with room, or `None` to wait until the policy has observed something new.
    fn choose(&self, view: &PlacementView<'_>) -> Option<SmId>;

    /// Sees each event that the dispatcher has committed: a `place` when it is chosen, and a
    /// `retire` when its room is free. This is where pointers and history advance.
    fn observe(&mut self, _event: &Event) {}
}

/// The policy that the device's `placement` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DevicePlacement {
    choice: SmChoice,
    /// The SM after the one last chosen.
    next: SmId,
}

impl DevicePlacement {
    /// A policy of no device yet.
    pub const EMPTY: Self = Self { choice: SmChoice::MostRoom, next: SmId(0) };
}

impl Default for DevicePlacement {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl PlacementPolicy for DevicePlacement {
    fn configure(&mut self, device: &Device) {
        *self = Self { choice: device.placement, ..Self::EMPTY };
    }

    #[inline]
    fn choose(&self, view: &PlacementView<'_>) -> Option<SmId> {
        match self.choice {
            SmChoice::MostRoom => view.most_room(),
            SmChoice::RoundRobin => view.first_from(self.next),
            SmChoice::Lowest | SmChoice::Any => view.first_from(SmId(0)),
            SmChoice::ById => {
                let id = view.kernel.0.wrapping_add(view.block);
                view.first_from(SmId(id.checked_rem(view.keys.len() as u32)? as u16))
            }
        }
    }

    #[inline]
    fn observe(&mut self, event: &Event) {
        match event {
            Event::Place(placement) | Event::Resume(placement) => {
                self.next = SmId(placement.block.sm.0.wrapping_add(1))
            }
            Event::Reset => self.next = SmId(0),
            _ => {}
        }
    }
}
