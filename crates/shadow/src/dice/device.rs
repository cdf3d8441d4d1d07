//! Random valid devices, with every variant of the spec.

use strum::VariantArray;
use warpsched::device::{Charge, FreeAt, ResourceSpec, Scope};
use warpsched::{Device, PerResource, Resource, SmId};

use super::Dice;

impl Dice<'_> {
    /// A valid device that fits [`Tables`](crate::compare::Tables). Most are tiny, so that they
    /// fill up; some reach the ends of the model's machine words.
    pub fn device(&mut self) -> Device {
        let sms = if self.one_in(64) { self.within(63, 66) } else { self.mostly(1, 3, &[4, 5, 9]) };
        let warp_slots = self.mostly(1, 16, &[32, 33, 63, 64]);
        let warp_size = self.pick(&[32, 1, 3, 64]);
        let mut device = Device {
            sms,
            sms_per_tpc: self.mostly(1, 3, &[256]),
            warp_size,
            warp_slots,
            block_slots: self.mostly(1, 6, &[32, 63, 64]).min(if sms > 4 { 4 } else { 64 }),
            schedulers: self.mostly(1, 4, &[7, 8]).min(warp_slots),
            max_threads: u32::from(warp_size) * self.pick(&[255, 64, 5]),
            resources: PerResource::from_fn(|_| self.resource()),
            carveouts: Default::default(),
            kernel_slots: self.pick(&[8, 8, 5, 3, 2, 1]),
            max_kernels: self.pick(&[u16::MAX, 8, 3, 2, 1]),
            share_sms: !self.one_in(4),
            local_drain: self.one_in(2),
            placement: self.variant(),
            sm_order: self.variant(),
            fit: self.variant(),
            overtaking: self.variant(),
            block_slot: self.variant(),
            free_at: self.variant(),
            launch_latency: self.pick(&[0, 0, 1, 2, 7]),
            dispatch_latency: self.pick(&[0, 0, 1, 2, 7]),
            free_latency: self.pick(&[1, 1, 2, 3, 7]),
            dispatch_interval: self.pick(&[1, 1, 1, 2, 3, 7]),
            dispatch_blocks: self.pick(&[1, 1, 1, 2, 5, u16::MAX]),
            warp_policy: self.variant(),
            active_warps: self.mostly(1, 3, &[64]),
            warp_limit: self.pick(&[0, 0, 0, 1, 2, 255]),
            advance_on_stall: self.one_in(2),
            warp_slot: self.variant(),
            start_interval: self.pick(&[1, 0, 0, 1, 2, 5]),
            barrier_ids: self.mostly(1, 3, &[16]),
            barrier_members: self.variant(),
            tenants: self.pick(&[0, 2, 1, 4]),
            quota_scheme: self.variant(),
            epoch_cycles: self.pick(&[8, 2, 3, 20]),
            sharing: self.variant(),
            private_percent: self.pick(&[10, 1, 33, 50, 100]),
            seed: self.pick(&[0, 12345, u16::MAX]),
            ..Device::fpga()
        };
        if let Some(resource) = device.sharing.resource() {
            device.free_at = FreeAt::Retire;
            let spec = &mut device.resources[resource];
            // Make it the scarce one, as a rule, and small: the shadow has an owner for each unit.
            if spec.scope == Scope::Device || spec.size == 0 && !self.one_in(8) {
                *spec = ResourceSpec { ranged: true, ..ResourceSpec::default() };
                spec.size = self.within(8, 64);
            } else if spec.ranged && spec.granule > 4 {
                (spec.size, spec.granule, spec.reserved) = (spec.size / spec.granule * 4, 4, 0);
            }
        }
        if sms > 1 && self.one_in(4) {
            device.disabled_sms.set(SmId(self.within(0, sms - 1)), true);
        }
        let shared = device.resources.shared;
        if shared.size > 0 && shared.scope == Scope::Sm && !self.one_in(3) {
            let mut sizes: Vec<_> =
                (0..self.within(0, 3)).map(|_| self.within(0, shared.size)).collect();
            sizes.sort_unstable();
            device.carveouts.extend(sizes.into_iter().chain([shared.size]));
        }
        // An SM has only so many counters and range lists.
        for spare in [
            Resource::GlobalShared,
            Resource::ScalarRegisters,
            Resource::Barriers,
            Resource::Registers,
        ] {
            if device.validate().is_err() {
                device.resources[spare].size = 0;
            }
        }
        device
    }

    /// Any variant of an enum.
    pub fn variant<T: VariantArray + Copy>(&mut self) -> T {
        self.pick(T::VARIANTS)
    }

    fn resource(&mut self) -> ResourceSpec {
        let (scope, ranged) = match self.within(0, 7) {
            0..=2 => return ResourceSpec::default(),
            3 | 4 => (Scope::Sm, true),
            5 => (Scope::Sm, false),
            6 => (Scope::Scheduler, false),
            _ => (Scope::Device, false),
        };
        let per = match scope {
            Scope::Scheduler => self.pick(&[Charge::Warp, Charge::Thread]),
            _ => self.variant(),
        };
        let granule = self.pick(&[1, 3, 64, 256]);
        let mut size = granule * self.within(4, 48) + self.pick(&[0, 0, granule - 1]);
        if self.one_in(16) && !ranged {
            size = u32::MAX;
        }
        let [reserved, max_request, max_block] =
            [granule + 1, size / 8, size / 2].map(|amount| if self.one_in(8) { amount } else { 0 });
        ResourceSpec { size, granule, scope, per, ranged, reserved, max_request, max_block }
    }
}
