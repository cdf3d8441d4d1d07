//! `launch`, `cancel` and `finish`.

use super::core_state::Size;
use super::{Checked, Monitor};
use crate::capacity::Row;
use crate::check::numbers::BlockNumbers;
use crate::check::replay::Change;
use crate::check::{Corner, Finding, Kind, Record};
use crate::dispatch::Kernel;
use crate::{Capacity, Cycle, Detail, Event, Footprint, KernelId, Launch, Rule, Violation};

/// What the checker knows of a kernel besides its row in the tables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Launched {
    /// On the device as it is.
    pub footprint: Footprint,
    pub numbers: BlockNumbers,
    /// Its cycle, unless `seq` or the level fix its order among that cycle's launches.
    pub unordered_in: Option<Cycle>,
    pub after: [Option<KernelId>; Launch::MAX_AFTER],
    /// Blocks that were chosen before a cancel still appear, so the tables learn of it late.
    pub cancelled_at: Option<Cycle>,
    /// When it was cancelled, or a block of it last retired.
    pub changed_at: Cycle,
}

impl Row for Launched {
    const EMPTY: Self = Self {
        footprint: Row::EMPTY,
        numbers: BlockNumbers::EMPTY,
        unordered_in: None,
        after: [None; _],
        cancelled_at: None,
        changed_at: 0,
    };
}

impl<C: Capacity> Monitor<C> {
    pub(super) fn kernel(&self, id: KernelId) -> Result<(&Kernel, &Launched), Rule> {
        let (slot, kernel) = self.tables.find(id)?;
        Ok((kernel, self.launched.get(usize::from(slot)).ok_or(Rule::UnknownKernel)?))
    }

    pub(super) fn launched_mut(&mut self, id: KernelId) -> Result<&mut Launched, Rule> {
        let (slot, _) = self.tables.find(id)?;
        self.launched.get_mut(usize::from(slot)).ok_or(Rule::UnknownKernel)
    }

    pub(super) fn launch(&mut self, seen: &Record) -> Checked {
        let mut launch = seen.launch(&self.device);
        if !self.judge.applies(Rule::StreamOrder) {
            (launch.stream, launch.after) = (None, [None; _]);
        }
        let footprint = Footprint::new(&self.device, &launch)?;
        if let Some(warps) = seen.warps {
            self.judge
                .unless_waived(Rule::WarpCount.require_equal(footprint.warps.into(), warps))?;
        }
        let event = Event::Launch(launch);
        while let Err(why) = self.tables.commit(seen.cycle, &event) {
            self.excuse_by_finishing(why, seen)?;
        }
        let is_ordered = seen.seq.is_some() || self.judge.applies(Rule::KernelChoice);
        let unordered_in = Some(seen.cycle).filter(|_| !is_ordered);
        *self.launched_mut(launch.kernel)? =
            Launched { footprint, unordered_in, after: launch.after, ..Row::EMPTY };
        self.replay(seen.cycle, Change::Commit(event));

        use Rule::*;
        self.judge.count(&[EmptyLaunch, NeverFits, DuplicateKernel, TableFull]);
        let is_partial = launch.threads.checked_rem(self.device.warp_size.into()) != Some(0);
        let last = self.last_launched.replace(launch.kernel);
        self.judge.cover(Corner::PartialWarp, is_partial);
        self.judge.cover(Corner::IdWrap, last.is_some_and(|last| launch.kernel <= last));
        self.judge.cover(Corner::KernelSlotsFull, self.tables.is_full());
        let mut blockers = self.tables.blockers(launch.kernel);
        self.judge.cover(Corner::BlockedLaunch, blockers.any(|blocker| !blocker.is_done()));
        Ok(())
    }

    pub(super) fn cancel(&mut self, seen: &Record) -> Checked {
        let id = KernelId(seen.kernel.unwrap_or(0));
        let Ok((kernel, _)) = self.kernel(id) else {
            // An implied `finish` may have come before the design's own.
            return Ok(Rule::UnknownKernel.require(self.judge.hides(Kind::Finish))?);
        };
        let is_running = kernel.resident > 0 && kernel.placed < kernel.blocks;
        let launched = self.launched_mut(id)?;
        launched.cancelled_at.get_or_insert(seen.cycle);
        launched.changed_at = seen.cycle;
        self.replay(seen.cycle, Change::Commit(Event::Cancel { kernel: id }));
        self.judge.count(&[Rule::UnknownKernel]);
        self.judge.cover(Corner::CancelRunning, is_running);
        Ok(())
    }

    pub(super) fn finish(&mut self, seen: &Record) -> Checked {
        let id = KernelId(seen.kernel.unwrap_or(0));
        let has_blocks = self.judge.shows(Kind::Place) || self.judge.shows(Kind::Start);
        if has_blocks && !self.judge.shows(Kind::Launch) {
            return self.finish_unlaunched(id, seen);
        }
        let hides = |kind| self.settings.hidden.contains(&kind);
        if hides(Kind::Retire) && (hides(Kind::Exit) || !self.judge.shows(Kind::Start)) {
            // Nothing else shows that its blocks have ended.
            let own = Record { kernel: seen.kernel, ..Record::new(seen.cycle, Kind::Retire) };
            while let Some(block) = self.find_block(&own) {
                self.remove_block(block, seen.cycle)?;
            }
        }
        let (kernel, _) = self.kernel(id)?;
        if !self.is_over(kernel) {
            let retired = kernel.placed - u32::from(kernel.resident);
            let (expected, seen) = (kernel.blocks.into(), retired.into());
            return Err(Rule::EarlyFinish.with(Detail::Differs { expected, seen }).into());
        }
        self.remove_kernel(id, seen.cycle)?;
        self.judge.count(&[Rule::UnknownKernel, Rule::EarlyFinish, Rule::FinishDeadline]);
        Ok(())
    }

    /// Without its launch, all that is known of a kernel is its resident blocks.
    fn finish_unlaunched(&mut self, id: KernelId, seen: &Record) -> Checked {
        self.judge.unless_hidden(Kind::Launch, Rule::UnknownKernel.into(), seen)?;
        let may_stay = self.retire_may_be_hidden();
        let is_running = self.cores().any(|core| {
            core.residents().any(|(row, guest)| {
                let is_own = guest.size != Size::Anonymous && row.block.kernel == id;
                is_own && !(may_stay && core.is_drained(row))
            })
        });
        Ok(Rule::EarlyFinish.require(!is_running)?)
    }

    /// Whether nothing is left of a kernel but its `finish`.
    pub(super) fn is_over(&self, kernel: &Kernel) -> bool {
        let is_cancelled =
            || self.kernel(kernel.id).is_ok_and(|(_, own)| own.cancelled_at.is_some());
        kernel.is_done() || kernel.resident == 0 && is_cancelled()
    }

    pub(super) fn remove_kernel(
        &mut self,
        kernel: KernelId,
        cycle: Cycle,
    ) -> Result<(), Violation> {
        self.tables.commit(cycle, &Event::Cancel { kernel })?;
        self.tables.commit(cycle, &Event::Finish { kernel })?;
        self.replay(cycle, Change::Commit(Event::Finish { kernel }));
        Ok(())
    }

    /// Finishes kernels that are over, and says whether there were any. One that was cancelled
    /// just now may have a block on its way, so it is finished only if no other is.
    pub(super) fn imply_finishes(&mut self, cycle: Cycle) -> bool {
        let over = |own: &Self, surely: bool| {
            let is_sure =
                |kernel: &Kernel| kernel.is_done() || own.is_past_cancel(kernel.id, cycle);
            let mut over = own.tables.kernels().filter(|kernel| own.is_over(kernel));
            over.find(|kernel| !surely || is_sure(kernel)).map(|kernel| kernel.id)
        };
        let surely = over(self, true).is_some();
        let mut any = false;
        while over(self, surely).is_some_and(|id| self.remove_kernel(id, cycle).is_ok()) {
            any = true;
        }
        any
    }

    /// Whether `id` was cancelled so long before `cycle` that no block of it is on its way.
    pub(super) fn is_past_cancel(&self, id: KernelId, cycle: Cycle) -> bool {
        let lag = self.replays.first().map_or(0, |replay| replay.lag());
        let cancelled_at = self.kernel(id).ok().and_then(|(_, launched)| launched.cancelled_at);
        cancelled_at.is_some_and(|at| cycle > at.saturating_add(lag))
    }

    /// Lets `seen` be tried again if a `finish` that the log may hide could be all that is wrong.
    pub(super) fn excuse_by_finishing(&mut self, why: Violation, seen: &Record) -> Checked {
        use Rule::*;
        let may_help = matches!(why.rule, DuplicateKernel | TableFull | StreamOrder | KernelLimit);
        // With `early-finish` waived, a kernel's `finish` may have been dropped.
        let is_shown = self.judge.shows(Kind::Finish) && self.judge.applies(EarlyFinish);
        if !may_help || is_shown || !self.imply_finishes(seen.cycle) {
            return Err(why.into());
        }
        self.judge.suspend(Kind::Finish, Finding::of(why, seen));
        Ok(())
    }

    /// A log need not keep the order within a cycle, so of that cycle's launches the lower id may
    /// be the earlier. Says whether taking it so unblocks `id`.
    pub(super) fn untangle_launches(&mut self, id: KernelId) -> bool {
        let Ok((_, own)) = self.kernel(id) else { return false };
        let cycle = |id| self.kernel(id).ok().and_then(|(_, launched)| launched.unordered_in);
        let may_be_later = |other: &Kernel| {
            let is_unordered = own.unordered_in.is_some() && cycle(other.id) == own.unordered_in;
            is_unordered
                && other.id > id
                && other.placed == 0
                && !own.after.contains(&Some(other.id))
        };
        let untangles = self.tables.blockers(id).all(may_be_later);
        if untangles {
            self.tables.launch_earlier(id);
        }
        untangles
    }
}
