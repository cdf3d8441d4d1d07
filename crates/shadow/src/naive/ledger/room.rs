//! Where a kernel's next block could go.

use warpsched::{Block, Placement, Resource, SlotId, SmId};

use super::{Kernel, Ledger};
use crate::naive::shape::{paired_resource, shared_units, unit};
use crate::naive::{Floor, Holder, has_sm};

impl Ledger {
    /// The carve-out of the TPC of `sm`, if that holds a block.
    pub(super) fn busy_carveout(&self, sm: SmId) -> Option<u64> {
        let mut tpcs = self.floors.chunks(self.device.sms_per_tpc.into());
        let floors = tpcs.nth((sm.0 / self.device.sms_per_tpc).into())?;
        let holder = floors.iter().flat_map(Floor::holders).next()?;
        Some(shared_units(&self.device, holder.placement.carveout))
    }

    pub(super) fn must_drain(&self, kernel: &Kernel) -> bool {
        let is_above_mark = self.device.local_drain && kernel.launch.local > self.local_mark;
        is_above_mark && self.holders().next().is_some()
    }

    pub(super) fn is_kept_out(&self, kernel: &Kernel, floor: &Floor) -> bool {
        let is_other = |holder: &Holder| holder.placement.block.kernel != kernel.launch.kernel;
        !self.device.share_sms && floor.holders().any(is_other)
    }

    /// The further blocks of `kernel` that its tenant's cap allows on `sm`; 0 on a disabled SM.
    pub fn headroom(&self, kernel: &Kernel, sm: SmId) -> u64 {
        if !has_sm(&self.device, sm) {
            return 0;
        }
        let Some(tenant) = kernel.launch.tenant else { return u64::MAX };
        let holders = self.floors[usize::from(sm.0)].holders();
        let own = holders.filter(|holder| holder.placement.tenant == Some(tenant)).count();
        u64::from(self.cap(tenant, sm)).saturating_sub(own as u64)
    }

    /// The floor of `sm` and the carve-out that it offers, unless it is closed to `kernel`.
    fn offer(&self, kernel: &Kernel, sm: SmId) -> Option<(&Floor, u64)> {
        let floor = self.floors.get(usize::from(sm.0))?;
        let carveout = self.busy_carveout(sm).unwrap_or(kernel.shape.carveout);
        let is_closed = self.headroom(kernel, sm) == 0
            || self.must_drain(kernel)
            || self.is_kept_out(kernel, floor)
            || carveout < kernel.shape.carveout;
        (!is_closed).then_some((floor, carveout))
    }

    /// The further whole blocks of `kernel` that `sm` could take.
    pub fn room(&self, kernel: &Kernel, sm: SmId) -> u64 {
        let Some((floor, carveout)) = self.offer(kernel, sm) else { return 0 };
        let room = floor.room(&self.device, &kernel.shape, carveout, &self.everywhere());
        room.min(self.headroom(kernel, sm))
    }

    /// The room on `sm` for a block of `kernel` as a partner.
    pub fn partner_room(&self, kernel: &Kernel, sm: SmId) -> u64 {
        let (device, everywhere) = (&self.device, self.everywhere());
        let may_pair = paired_resource(device).is_some() && kernel.saved.is_empty();
        let Some((floor, carveout)) = self.offer(kernel, sm).filter(|_| may_pair) else { return 0 };
        let fits = match lowest_vacancy(floor, kernel) {
            Some(_) => {
                let shape = kernel.shape.scaled(device, 0);
                floor.room_but_for_slots(device, &shape, carveout, &everywhere)
            }
            None => floor.room(device, &kernel.shape.private(device), carveout, &everywhere),
        };
        if fits > 0 { floor.singles(kernel.launch.kernel).count() as u64 } else { 0 }
    }

    /// What the next block of `kernel` would get on an SM, but for its slot and addresses.
    pub fn outline(&self, kernel: &Kernel, sm: SmId) -> Placement {
        let carveout = self.busy_carveout(sm).unwrap_or(kernel.shape.carveout);
        let (id, index) = (kernel.launch.kernel, kernel.next_block());
        Placement {
            block: Block { kernel: id, index, sm, slot: SlotId(0) },
            warps: kernel.shape.warps as u8,
            carveout: carveout as u32 * unit(&self.device, Resource::Shared),
            tenant: kernel.launch.tenant,
            ..Placement::default()
        }
    }

    /// The next block of `kernel` as a whole one, on an SM that has room.
    pub fn allot(&self, kernel: &Kernel, sm: SmId) -> Placement {
        let (floor, carveout) = self.offer(kernel, sm).expect("an SM with room");
        let mut placement = self.outline(kernel, sm);
        floor.allot(&self.device, &kernel.shape, carveout, None, &mut placement);
        placement
    }

    /// The next block of `kernel` as a partner, on an SM that has room for that.
    pub fn allot_partner(&self, kernel: &Kernel, sm: SmId) -> Placement {
        let (device, mut placement) = (&self.device, self.outline(kernel, sm));
        let (floor, carveout) = self.offer(kernel, sm).expect("an SM with room");
        let slot = lowest_vacancy(floor, kernel);
        let partner = match slot.and_then(|slot| floor.vacancy(slot)) {
            Some(stake) => {
                floor.allot(
                    device,
                    &kernel.shape.scaled(device, 0),
                    carveout,
                    slot,
                    &mut placement,
                );
                placement.base[paired_resource(device).expect("sharing")] = stake.base;
                stake.mate
            }
            None => {
                floor.allot(device, &kernel.shape.private(device), carveout, None, &mut placement);
                floor.singles(kernel.launch.kernel).next()
            }
        };
        Placement { partner: partner.map(|slot| SlotId(slot as u8)), ..placement }
    }
}

fn lowest_vacancy(floor: &Floor, kernel: &Kernel) -> Option<usize> {
    let owner = |slot| floor.vacancy(slot).map(|stake| stake.kernel);
    (0..floor.slots.len()).find(|&slot| owner(slot) == Some(kernel.launch.kernel))
}
