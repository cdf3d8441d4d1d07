//! What the host and its firmware send.

use anyhow::Result;
use warpsched::device::Sharing;
use warpsched::{Cap, Device, Event, KernelId, Launch, PerResource, Quota, SmId, TenantId};

use super::Run;

impl Run<'_, '_> {
    /// Gives this cycle's commands, and says whether one was a reset.
    pub fn command(&mut self, era: u32) -> Result<bool> {
        let mut reset = false;
        let mut burst = false;
        loop {
            if self.one_in(if burst { 100 * era } else { 12 * era }) {
                reset |= self.offer(Event::Reset)?;
            } else if self.one_in(self.mood.cancel) {
                let kernel = if self.rng.bool() { self.last_placed } else { self.kernel_id() };
                self.offer(Event::Cancel { kernel })?;
            } else if burst || self.one_in(self.mood.launch) {
                let launch = self.launch();
                self.offer(Event::Launch(launch))?;
            } else {
                return Ok(reset);
            }
            burst = self.one_in(3);
            if !burst {
                return Ok(reset);
            }
        }
    }

    /// Gives this cycle's writes of the mechanisms that the device has.
    pub fn write(&mut self) -> Result<()> {
        let Device { tenants, sms, sharing, block_slots, .. } = *self.device;
        if sharing != Sharing::None && self.one_in(10 * self.mood.write) {
            let (sm, tenths) = (SmId(self.rng.u16(..sms)), self.rng.u8(..=10));
            self.offer(Event::Throttle { sm, tenths })?;
        }
        if tenants == 0 || !self.one_in(self.mood.write) {
            return Ok(());
        }
        let (tenant, flag) = (TenantId(self.rng.u8(..tenants)), self.rng.bool());
        let blocks = if self.one_in(3) { Cap::NONE } else { self.skewed(block_slots.into()) as u8 };
        let share = if self.one_in(3) { 0 } else { self.skewed(2000) };
        let (is_cap, first) = (self.rng.bool(), self.rng.u16(..sms));
        let written = if self.one_in(4) { 0..sms } else { first..first + 1 };
        for sm in written.map(SmId) {
            self.offer(match is_cap {
                true => Event::Cap(Cap { sm, tenant, blocks, preempt: flag }),
                false => Event::Quota(Quota { sm, tenant, share, guaranteed: flag }),
            })?;
        }
        if self.one_in(40) {
            self.offer(Event::Epoch)?;
        }
        Ok(())
    }

    /// One of few enough ids that they are reused, some differing only in high bits.
    fn kernel_id(&mut self) -> KernelId {
        let index = self.rng.u32(..2 * u32::from(self.device.kernel_slots));
        KernelId(index % 4 + index / 4 * 8192)
    }

    /// Makes the shared resource the only limit, with a little of it left over for partners.
    fn favour_pairs(&mut self, launch: &mut Launch) {
        let device = self.device;
        let whole = self.rng.u32(1..=device.block_slots.div_ceil(2).into());
        let part = |size: u32| size / (whole + 1) + size / (4 * whole * (whole + 1));
        launch.threads = u32::from(device.schedulers) * u32::from(device.warp_size);
        launch.blocks += 4 * u32::from(device.sms) * whole;
        launch.request = PerResource::splat(0);
        match device.sharing {
            Sharing::Shared => launch.request.shared = part(device.resources.shared.size),
            _ => launch.request.registers = part(device.resources.registers.size) / launch.threads,
        }
    }

    fn launch(&mut self) -> Launch {
        let device = self.device;
        let lanes = u32::from(device.warp_size);
        let slots = u32::from(device.warp_slots);
        let blocks = 1 + self.skewed(2 * u32::from(device.sms) * u32::from(device.block_slots));
        let threads = 1 + self.skewed(device.max_threads.min(slots * lanes) - 1);
        let mut launch = Launch::new(self.kernel_id(), blocks, threads);
        launch.request.registers = self.skewed(device.resources.registers.size / slots / lanes * 4);
        if !self.one_in(4) {
            launch.request.shared = self.skewed(device.resources.shared.size);
        }
        launch.request.barriers = self.skewed(device.resources.barriers.size.min(16));
        if device.sharing != Sharing::None && self.rng.bool() {
            self.favour_pairs(&mut launch);
        }
        if self.one_in(8) {
            launch.local = self.rng.u32(..1 << 16);
        }
        let streams = if self.one_in(3) { 4 } else { 256 };
        launch.stream = Some(if self.one_in(30) { 0 } else { self.rng.u32(1..streams) });
        if self.one_in(3) {
            launch.priority = self.rng.i32(-8..8);
        }
        if device.tenants > 0 && !self.one_in(3) {
            launch.tenant = Some(TenantId(self.rng.u8(..device.tenants)));
            launch.carveout = self.skewed(device.resources.shared.size);
        }
        launch.after = launch.after.map(|_| self.one_in(8).then(|| self.kernel_id()));
        launch
    }
}
