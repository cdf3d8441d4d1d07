//! What an SM with tenants or sharing tells the model besides the usual: `lanes`, `needs` and
//! `unlock`. An SM without them calls nothing here.

use anyhow::Result;
use warpsched::bits::{bit, members};
use warpsched::device::Sharing;
use warpsched::{Cycle, Device, Event, SlotId, WarpId};

use super::switch::Restoring;
use super::{Hinted, Observer, Shared, Sm};
use crate::engine::kernels::Running;
use crate::workload::Kind;

#[derive(Debug)]
pub struct Mechanisms {
    /// The cycles in which it has issued.
    pub issuing_cycles: u64,
    /// Its counter of scheduler-cycles lost to busy units, up to `stalled.0`.
    stalls: u64,
    /// Since when how many schedulers have been stalled.
    stalled: (Cycle, u64),
    /// The warps that were live at the end of the last step.
    known: u64,
    /// Those whose next instruction has changed since.
    pub(super) moved: u64,
    /// Those that wait for their context.
    pub(super) parked: u64,
    pub(super) restoring: Vec<Restoring>,
    /// The last `needs` event.
    common: u64,
    memory: u64,
    /// Warps that will not touch the common shared memory again.
    done_with_common: u64,
    /// Warps that a lock or a quota holds back, and since when.
    pub(super) blocked: u64,
    blocked_since: [Cycle; 64],
}

impl Mechanisms {
    pub fn new(device: &Device) -> Option<Box<Self>> {
        (device.tenants > 0 || device.sharing != Sharing::None).then(|| {
            Box::new(Self {
                issuing_cycles: 0,
                stalls: 0,
                stalled: (0, 0),
                known: 0,
                moved: 0,
                parked: 0,
                restoring: Vec::new(),
                common: 0,
                memory: 0,
                done_with_common: 0,
                blocked: 0,
                blocked_since: [0; _],
            })
        })
    }

    pub fn stalls(&self, now: Cycle) -> u64 {
        self.stalls + (now - self.stalled.0) * self.stalled.1
    }
}

impl<W: Hinted> Sm<W> {
    #[inline]
    pub(super) fn mechanisms(&mut self) -> &mut Mechanisms {
        self.mechanisms.as_mut().expect("only a device with tenants or sharing gets here")
    }

    #[inline(always)]
    pub(super) fn tell(&mut self, now: Cycle, event: Event, to: &mut impl Observer) -> Result<()> {
        self.model.commit(now, &event)?;
        to.event(now, &event)
    }

    /// Gives the inputs that precede this cycle's arrivals, while the warps that have just `issued`
    /// are still at that instruction.
    #[inline(never)]
    pub(super) fn before_issue(
        &mut self,
        now: Cycle,
        issued: u64,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let device = shared.setup.device;
        let mechanisms = self.mechanisms();
        mechanisms.moved |= issued;
        mechanisms.issuing_cycles += u64::from(issued != 0);
        let (common, is_restoring) = (issued & mechanisms.common, !mechanisms.restoring.is_empty());
        for slot in members(issued) {
            let warp = &mut self.warps[usize::from(slot)];
            // A second instruction in the same issue would pass no gate.
            warp.ends_pair = true;
            if device.tenants == 0 {
                continue;
            }
            let Running { decoder, counters, .. } = shared.kernels.running(warp.kernel);
            if counters.scheduler_busy.is_empty() {
                counters.scheduler_busy.resize(device.schedulers.into(), [0; _]);
            }
            let (op, lanes) = (&decoder.ops[warp.next.op as usize], warp.next.lanes);
            let [pipes @ .., issues] = &mut counters.scheduler_busy[usize::from(warp.scheduler)];
            pipes[op.pipe as usize] += u64::from(op.interval);
            *issues += 1;
            if lanes < device.warp_size {
                self.tell(
                    now,
                    Event::Lanes { sm: self.front.id, warp: WarpId(slot), lanes },
                    observer,
                )?;
            }
        }
        if common != 0
            && device.sharing == Sharing::Shared
            && shared.setup.workload.sharing.early_release
        {
            self.release_early(now, common, shared, observer)?;
        }
        if is_restoring {
            let arriving =
                members(issued).map(|slot| &self.warps[usize::from(slot)]).filter(|warp| {
                    let decoder = &shared.kernels.running(warp.kernel).decoder;
                    matches!(decoder.ops[warp.next.op as usize].kind, Kind::Barrier(_))
                });
            let schedulers = arriving.fold(0, |set, warp| set | bit(warp.scheduler));
            self.restore(now, schedulers, shared, observer)?;
        }
        Ok(())
    }

    /// Unlocks each block whose last access to the common part is among those that have `issued`.
    fn release_early(
        &mut self,
        now: Cycle,
        issued: u64,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let Mechanisms { common, known, mut done_with_common, .. } = *self.mechanisms();
        let blocks = members(issued).filter_map(|warp| self.model.tables().block_of(WarpId(warp)));
        for slot in members(blocks.fold(0, |slots, block| slots | bit(block.slot.0))).map(SlotId) {
            let tables = self.model.tables();
            let Some(block) = tables.resident(slot).filter(|b| b.unstarted == 0) else { continue };
            let warps = block.slots & tables.live() & !done_with_common;
            // A warp that has started in this very cycle has no instructions to look at yet.
            let waits = warps & (common & !issued | !known) != 0;
            let is_done = |slot| {
                let warp = &self.warps[usize::from(slot)];
                let done = !shared.kernels.running(warp.kernel).has_common_ahead(&warp.stream);
                done_with_common |= u64::from(done) << slot;
                done
            };
            // The warps that issued come first: each looks only as far as its next such access, so
            // another warp's long way to its own is not searched again for every one of them.
            let mut issued_first = members(warps & issued).chain(members(warps & !issued));
            if !waits && issued_first.all(is_done) {
                self.tell(now, Event::Unlock { sm: self.front.id, slot }, observer)?;
            }
        }
        self.mechanisms().done_with_common = done_with_common;
        Ok(())
    }

    /// Gives the inputs that follow this cycle's `ready`, and counts stalls. Returns the next cycle
    /// in which the model has something to decide, or a block that is being restored goes on.
    #[inline(never)]
    pub(super) fn after_ready(
        &mut self,
        now: Cycle,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<Cycle> {
        if shared.setup.device.sharing != Sharing::None {
            self.tell_needs(now, shared, observer)?;
        }
        let Some(mechanisms) = &mut self.mechanisms else { return Ok(Cycle::MAX) };
        let tables = self.model.tables();
        let denied = tables.locks().map_or(0, |locks| locks.denied() & mechanisms.common);
        let blocked = tables.out_of_quota() | denied;
        if blocked != mechanisms.blocked {
            for slot in members(blocked & !mechanisms.blocked) {
                mechanisms.blocked_since[usize::from(slot)] = now + 1;
            }
            for slot in members(mechanisms.blocked & !blocked & tables.live() & !tables.waiting()) {
                let (warp, since) = (
                    &mut self.warps[usize::from(slot)],
                    mechanisms.blocked_since[usize::from(slot)],
                );
                warp.count_held(since..now + 1, &mut shared.kernels.running(warp.kernel).counters);
            }
            mechanisms.blocked = blocked;
        }
        if shared.setup.device.sharing == Sharing::Registers {
            let free = self.front.masks.awake & !blocked & !tables.waiting();
            let (ready, held) =
                (free & self.told.0, free & !self.told.0 & !self.front.masks.ending);
            let stripes = (0..tables.schedulers()).map(|scheduler| self.front.stripe << scheduler);
            let stalled = stripes.filter(|slots| held & slots != 0 && ready & slots == 0).count();
            mechanisms.stalls = mechanisms.stalls(now);
            mechanisms.stalled = (now, stalled as u64);
        }
        let due = mechanisms.restoring.iter().map(|block| block.due.max(now + 1));
        Ok(due.chain(self.model.next_cycle(now)).min().unwrap_or(Cycle::MAX))
    }

    #[inline(always)]
    fn tell_needs(
        &mut self,
        now: Cycle,
        shared: &mut Shared,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let live = self.model.tables().live();
        let Some(mechanisms) = &mut self.mechanisms else { return Ok(()) };
        let moved = std::mem::take(&mut mechanisms.moved) | live ^ mechanisms.known;
        mechanisms.known = live;
        mechanisms.done_with_common &= live;
        let (mut common, mut memory) = (mechanisms.common & !moved, mechanisms.memory & !moved);
        for slot in members(moved & live & !self.front.masks.ending & !mechanisms.parked) {
            let warp = &self.warps[usize::from(slot)];
            let needs = shared.kernels.running(warp.kernel).needs(warp.next);
            common |= u64::from(needs.common) << slot;
            memory |= u64::from(needs.memory) << slot;
        }
        if (common, memory) == (mechanisms.common, mechanisms.memory) {
            return Ok(());
        }
        (mechanisms.common, mechanisms.memory) = (common, memory);
        self.tell(now, Event::Needs { sm: self.front.id, common, memory }, observer)
    }
}
