//! The `legal` and `policy` levels: following a design that keeps its own time.
//!
//! Each record is completed from what is known and committed to the model's tables. The
//! dispatcher's are set up to count every resource, since a log may not show addresses and never
//! shows pools; the addresses that it does show are checked beside them.

mod blocks;
mod core_state;
mod deadlines;
mod kernels;
mod order;
mod ranges;
mod sharing;
mod starts;
mod warps;

pub use self::core_state::{BlockEntry, WarpEntry, WarpState};
use self::core_state::{Core, Size};
use self::kernels::Launched;
use super::judge::Judge;
use super::replay::{Change, Replay};
use super::{Corner, Finding, Kind, Level, Malformed, Record, Settings, WarpIds};
use crate::capacity::Row;
use crate::device::{Scope, Sharing, SmSet};
use crate::dispatch::DispatchTables;
use crate::{Capacity, ConfigError, Cycle, Device, KernelId, Resource, Rule, SmId, Violation};

/// A handler's result. It changes nothing that matters when it fails, so it can be tried again.
type Checked = Result<(), Finding>;

#[derive(Clone, Debug)]
pub(super) struct Monitor<C: Capacity> {
    pub device: Device,
    settings: Settings,
    pub judge: Judge,
    pub tables: DispatchTables<C>,
    /// By kernel slot.
    launched: C::PerKernel<Launched>,
    last_launched: Option<KernelId>,
    cores: C::PerSm<Core<C>>,
    /// By a hash of kernel and block, the SM that last took such a block.
    whereabouts: C::PerBlock<u16>,
    /// The device as it is, then without carve-outs, then without addresses either. The last two
    /// serve while the log leaves those out, and a placement has to suit one of the three.
    replays: [Replay<C>; 3],
    pub lost_track_at: Option<Cycle>,
    /// Whether `warp` fields have turned out to be tags.
    tagged: bool,
    /// A `place` of this cycle has been refused so far, so no `start` implies one.
    place_refused: bool,
    /// The SMs with a complete barrier.
    opening: SmSet,
    /// No deadline passes before this cycle.
    next_audit: Cycle,
}

impl<C: Capacity> Monitor<C> {
    pub const fn new() -> Self {
        Self {
            device: Device::EMPTY,
            settings: Settings::DEFAULT,
            judge: Judge::EMPTY,
            tables: Row::EMPTY,
            launched: Row::EMPTY,
            last_launched: None,
            cores: Row::EMPTY,
            whereabouts: Row::EMPTY,
            replays: [const { Replay::new() }; 3],
            lost_track_at: None,
            tagged: false,
            place_refused: false,
            opening: SmSet::EMPTY,
            next_audit: 0,
        }
    }

    pub fn configure(
        &mut self,
        device: &Device,
        settings: &Settings,
        level: Level,
    ) -> Result<(), ConfigError> {
        self.device.clone_from(device);
        self.settings.clone_from(settings);
        self.judge.configure(settings, level);
        (self.tagged, self.lost_track_at) = (settings.warp_ids == WarpIds::Tags, None);
        self.clear()
    }

    fn clear(&mut self) -> Result<(), ConfigError> {
        let device = self.device_after_waivers();
        for (sm, core) in (0..device.sms).zip(&mut *self.cores) {
            core.configure(&device, SmId(sm))?;
        }
        let ([whole, uncarved, counted], window) =
            (&mut self.replays, self.settings.decision_window);
        whole.configure(&device, window)?;
        uncarved
            .configure(&Device { carveouts: heapless::Vec::new(), ..device.clone() }, window)?;
        uncarved.alive = device.carveouts.len() > 1;
        counted.configure(&counting(&device, false), window)?;
        counted.alive = device.ranged_resources() > 0;
        let mut counting = counting(&device, true);
        if let Some(resource) = device.sharing.resource() {
            (counting.sharing, counting.resources[resource].size) = (Sharing::None, 0);
        }
        if !self.settings.reserve_warps {
            counting.warp_slots = 64;
        }
        if !self.judge.applies(Rule::OverCommit) {
            Resource::ALL.iter().for_each(|&resource| counting.resources[resource].size = 0);
        }
        self.tables.configure(&counting)?;
        (self.last_launched, self.opening, self.next_audit) = (None, SmSet::EMPTY, 0);
        Ok(())
    }

    /// The device with the limits lifted that waived rules enforce, as far as the tables allow.
    fn device_after_waivers(&self) -> Device {
        let mut device = self.device.clone();
        for rule in &self.settings.waive {
            let mut lifted = device.clone();
            let most = |with: &dyn Fn(u8) -> Device| {
                (1..=64).rfind(|&n| C::check(&with(n)).is_ok()).unwrap_or(1)
            };
            match rule {
                Rule::KernelLimit => lifted.max_kernels = u16::MAX,
                Rule::LocalDrain => lifted.local_drain = false,
                Rule::SmExclusive => lifted.share_sms = true,
                Rule::TableFull => lifted.kernel_slots = self.launched.len() as u16,
                Rule::WarpSlot => {
                    lifted.warp_slots = most(&|warp_slots| Device { warp_slots, ..device.clone() })
                }
                Rule::BlockSlot => {
                    lifted.block_slots =
                        most(&|block_slots| Device { block_slots, ..device.clone() })
                }
                Rule::UnknownSm => lifted.disabled_sms = SmSet::EMPTY,
                _ => continue,
            }
            if C::check(&lifted).is_ok() {
                device = lifted;
            }
        }
        device
    }

    /// Checks a record's form. The kinds in `waiting` have come, but have not been followed yet.
    #[inline]
    pub fn admits(&self, record: &Record, waiting: u32) -> Result<(), Malformed> {
        let has_launch = self.judge.shows(Kind::Launch) || waiting & Kind::Launch.bit() != 0;
        if !has_launch && (record.event.places() || record.event == Kind::Start) {
            use super::Field::*;
            let sizes = [Threads, Registers, Shared, Barriers, ScalarRegisters, GlobalShared];
            if let Some(field) = sizes.into_iter().find(|&field| record.get(field).is_some()) {
                return Err(Malformed::NeedsLaunch(field));
            }
        }
        if let Some(field) = record.missing_field(self.device.sms) {
            return Err(Malformed::Missing(record.event, field));
        }
        if self.device.sharing != Sharing::None && record.event.places() && record.slot.is_none() {
            // Partners name each other by slot.
            return Err(Malformed::Missing(record.event, super::Field::Slot));
        }
        let is_of_tags = self.settings.warp_ids == WarpIds::Tags
            && record.is_mask(super::Field::Warps)
            && record.warps.is_some();
        if is_of_tags { Err(Malformed::MaskOfTags) } else { Ok(()) }
    }

    /// Follows one cycle's records, which have these `kinds`, in the `order` of their indices.
    pub fn check_cycle(&mut self, records: &[Record], order: &[u16], kinds: u32) -> Checked {
        self.judge.show(kinds)?;
        let both = Kind::Retire.bit() | Kind::Place.bit();
        self.judge.cover(Corner::RetireAndPlace, kinds & both == both);

        let record = |index: &u16| records.get(usize::from(*index));
        // A design may use in one cycle what the model only has in the next: room that a `retire`
        // frees, say. So a refused record is tried again as the later kinds come in.
        let mut refused = Refused::new();
        let mut last = None;
        for seen in order.iter().filter_map(record) {
            if last.replace(seen.event) != Some(seen.event) && !refused.is_empty() {
                self.retry(&mut refused);
            }
            if seen.event == Kind::Reset || refused.is_full() {
                self.give_up(&mut refused)?;
            }
            if let Err(finding) = self.apply(seen) {
                self.place_refused |= seen.event.places();
                // There was room, or `give_up` made some.
                let _ = refused.push((seen, finding.violation));
            }
        }
        if !refused.is_empty() {
            self.give_up(&mut refused)?;
        }
        if self.opening != SmSet::EMPTY {
            self.open_barriers(records.first().map_or(0, |record| record.cycle));
        }
        Ok(())
    }

    fn retry(&mut self, refused: &mut Refused<'_>) {
        loop {
            let before = refused.len();
            self.open_barriers(refused.first().map_or(0, |(seen, _)| seen.cycle));
            self.place_refused = false;
            refused.retain(|(seen, _)| {
                let fails = self.apply(seen).is_err();
                self.place_refused |= fails && seen.event.places();
                fails
            });
            if refused.len() == before {
                return;
            }
        }
    }

    /// Reports the first record that cannot be applied. One that breaks a waived rule is dropped.
    #[cold]
    fn give_up(&mut self, refused: &mut Refused<'_>) -> Checked {
        self.retry(refused);
        self.place_refused = false;
        for (seen, first) in core::mem::take(refused) {
            let Err(mut finding) = self.apply(seen) else { continue };
            // Its subject may have gone since, which is not why it was refused.
            if matches!(finding.violation.rule, Rule::UnknownWarp | Rule::UnknownKernel) {
                finding.violation = first;
            }
            if self.judge.applies(finding.violation.rule) {
                return Err(finding.caused_by(seen));
            }
        }
        Ok(())
    }

    #[inline]
    fn apply(&mut self, seen: &Record) -> Checked {
        match seen.event {
            Kind::Issue | Kind::Arrive | Kind::Exit | Kind::Release | Kind::Lanes
                if self.ignores_warps() =>
            {
                Ok(())
            }
            Kind::Issue => self.issue(seen),
            Kind::Ready => self.ready(seen),
            Kind::Arrive => self.arrive(seen),
            Kind::Release => self.release(seen),
            Kind::Exit => self.exit(seen),
            Kind::Start => self.start(seen),
            Kind::Place | Kind::Resume => self.place(seen).map(drop),
            Kind::Retire => self.retire(seen),
            Kind::Launch => self.launch(seen),
            Kind::Cancel => self.cancel(seen),
            Kind::Finish => self.finish(seen),
            Kind::Reset => {
                let is_busy = self.cores().any(|core| !core.tables.is_idle());
                self.judge.cover(Corner::ResetBusy, is_busy);
                // These tables have taken this device before.
                let _ = self.clear();
                Ok(())
            }
            Kind::End => Ok(()),
            Kind::Preempt => self.preempt(seen),
            Kind::Lanes
            | Kind::Unlock
            | Kind::Needs
            | Kind::Cap
            | Kind::Quota
            | Kind::Epoch
            | Kind::Throttle => self.sharing_input(seen),
        }
    }

    /// Whether the log shows blocks, and is declared not to show which warps are theirs.
    #[inline]
    fn ignores_warps(&self) -> bool {
        self.settings.hidden.contains(&Kind::Start) && self.shows_blocks()
    }

    fn shows_blocks(&self) -> bool {
        self.judge.shows(Kind::Launch) || self.judge.shows(Kind::Place)
    }

    #[inline]
    pub fn core(&self, sm: SmId) -> Option<&Core<C>> {
        self.cores.get(usize::from(sm.0)).filter(|_| sm.0 < self.device.sms)
    }

    fn cores(&self) -> impl Iterator<Item = &Core<C>> {
        self.cores.iter().take(self.device.sms.into())
    }

    /// Tells the lagging tables of a change.
    fn replay(&mut self, cycle: Cycle, change: Change) {
        let alive = self.replays.iter_mut().filter(|replay| replay.alive);
        alive.for_each(|replay| replay.push(cycle, change));
    }

    /// The checks at the end of a log.
    pub fn conclude(&mut self, cycle: Cycle) -> Checked {
        if !self.judge.shows(Kind::Finish) || !self.judge.applies(Rule::EarlyFinish) {
            while self.imply_finishes(cycle) {}
        }
        let may_stay = self.retire_may_be_hidden();
        let has_blocks = self.cores().any(|core| core.has_work(may_stay));
        let is_busy = has_blocks || self.tables.kernels().next().is_some();
        // Each place, start, issue or finish that could be followed has counted one of these.
        let has_decided = [Rule::UnknownSm, Rule::IssueWidth, Rule::EarlyFinish]
            .iter()
            .any(|&rule| self.judge.occasions(rule) > 0);
        self.judge.count(&[Rule::Unfinished, Rule::EmptyLog]);
        let unfinished = self.judge.unless_waived(Rule::Unfinished.require(!is_busy));
        let empty = self.judge.unless_waived(Rule::EmptyLog.require(has_decided));
        unfinished.and(empty).map_err(|why| Finding::at(why, cycle))
    }
}

/// The records of a cycle that could not be applied yet, and why not at first.
type Refused<'a> = heapless::Vec<(&'a Record, Violation), 512>;

/// An SM's state in `cycle`. It takes only the fields that it needs, so the others can be borrowed.
#[inline]
fn core_at<'a, C: Capacity>(
    cores: &'a mut [Core<C>],
    device: &Device,
    sm: SmId,
    cycle: Cycle,
) -> Result<&'a mut Core<C>, Rule> {
    let core = cores.get_mut(usize::from(sm.0)).filter(|_| sm.0 < device.sms);
    Ok(core.ok_or(Rule::UnknownSm)?.at(cycle))
}

/// `device` without carve-outs, and with amounts in place of ranges and, if asked, of pools.
fn counting(device: &Device, merge_pools: bool) -> Device {
    let mut device = Device { carveouts: heapless::Vec::new(), ..device.clone() };
    for resource in Resource::ALL {
        let spec = &mut device.resources[resource];
        spec.ranged = false;
        if merge_pools && spec.scope == Scope::Scheduler {
            spec.scope = Scope::Sm;
        }
    }
    // Ranges that became counters may leave too few for the pools.
    if merge_pools || device.validate().is_ok() { device } else { counting(&device, true) }
}
