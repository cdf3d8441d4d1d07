//! The whole model against the whole shadow, cycle by cycle.

use std::collections::BTreeSet;

use warpsched::device::{BarrierMembers, FreeAt, Sharing};
use warpsched::{
    Arrival, Cap, Capacity, Cycle, Device, Event, Gpu, Quota, Resource, SmId, TenantId, WarpId,
};

use super::audit::Audit;
use super::{Trial, contents, on_fitting_tables};
use crate::naive::{Scheduler, Warp};
use crate::{Dice, Shadow};

/// No trial that the dice make has anything like this many events.
const EVENT_LIMIT: usize = 1_000_000;
/// Nor does any of their latencies or quotas keep a device quiet for this many cycles.
const QUIET_LIMIT: Cycle = 200;
/// A kernel with more unplaced blocks than this is cancelled rather than drained.
const DRAINED_BLOCKS: u32 = 20;

/// The model makes the shadow's decisions and refuses what it does, whether it is stepped through
/// every cycle or skips; and once the inputs stop, all admitted work finishes and leaves nothing.
pub fn whole_gpu(dice: &mut Dice<'_>, trial: &mut Trial) {
    on_fitting_tables!(play, dice, trial)
}

fn play<C: Capacity>(dice: &mut Dice<'_>, trial: &mut Trial) {
    let device = trial.device.clone();
    let mut model = Box::new(Gpu::<C>::new());
    model.configure(&device).expect("a valid device");
    let (shadow, audit) = (Shadow::new(&device), Audit::default());
    let (now, skips) = (dice.origin(), dice.one_in(2));
    let mut pair = Pair { model, shadow, audit, trial, now, skips };
    let habits = Habits::new(dice);
    pair.decide(true);
    while !dice.is_spent() {
        habits.play(&device, dice, &mut pair);
        if !pair.advance() {
            return;
        }
    }
    let can_deadlock = habits.can_deadlock(&device);
    pair.drain(habits.barriers == Barriers::WholeBlock && !can_deadlock, can_deadlock);
}

/// How the environment behaves throughout one trial. Each rate is "once in so many cycles".
struct Habits {
    host_rate: u8,
    exit_rate: u8,
    ready_rate: u8,
    firmware_rate: u8,
    barriers: Barriers,
}

#[derive(Clone, Copy, PartialEq)]
enum Barriers {
    Unused,
    WholeBlock,
    Wild,
}

impl Habits {
    fn new(dice: &mut Dice<'_>) -> Self {
        Self {
            host_rate: dice.pick(&[4, 2, 12]),
            exit_rate: dice.pick(&[2, 3, 8]),
            ready_rate: dice.pick(&[4, 2, 16]),
            firmware_rate: dice.pick(&[4, 2, 16]),
            barriers: dice.pick(&[Barriers::Unused, Barriers::WholeBlock, Barriers::Wild]),
        }
    }

    /// Whether warps can wait for arrivals that never come, through no fault of the scheduler.
    fn can_deadlock(&self, device: &Device) -> bool {
        match self.barriers {
            Barriers::Unused => false,
            Barriers::WholeBlock => device.barrier_members != BarrierMembers::Live,
            Barriers::Wild => true,
        }
    }

    /// Gives one cycle's inputs, in the spec's order.
    fn play(&self, device: &Device, dice: &mut Dice<'_>, pair: &mut Pair<'_, impl Capacity>) {
        let issued = pair.issued();
        let (has_pairs, has_tenants) = (device.sharing != Sharing::None, device.tenants > 0);
        for index in 0..pair.shadow.sms.len() {
            let sm = SmId(index as u16);
            if pair.shadow.sms[index].sm.live().next().is_none() {
                continue;
            }
            for &(_, warp) in issued.iter().filter(|issue| has_tenants && issue.0 == sm) {
                if dice.one_in(4) {
                    pair.offer(Event::Lanes { sm, warp, lanes: dice.within(0, device.warp_size) });
                }
            }
            if has_pairs && dice.one_in(8) {
                pair.offer(dice.unlock(&pair.shadow.sms[index].sm));
            }
            while self.barriers != Barriers::Unused && dice.one_in(4) {
                let mut arrival = dice.arrival(&pair.shadow.sms[index].sm);
                if self.barriers == Barriers::WholeBlock {
                    arrival = Arrival { barrier: 0, count: 0, wait: true, ..arrival };
                }
                pair.offer(Event::Arrive(arrival));
            }
            while dice.one_in(self.exit_rate) {
                pair.offer(Event::Exit { sm, warp: dice.warp(&pair.shadow.sms[index].sm) });
            }
            if dice.one_in(self.ready_rate) {
                pair.offer(dice.ready(sm));
            }
            if has_pairs && dice.one_in(self.ready_rate) {
                pair.offer(dice.needs(sm));
            }
        }
        if dice.one_in(32) {
            // A decision in place of an input, or masks for an SM that may be idle or absent.
            let sm = SmId(dice.within(0, device.sms));
            let (ready, decision) = (dice.ready(sm), Event::Finish { kernel: dice.kernel() });
            pair.offer(dice.pick(&[ready, ready, decision]));
        }
        while dice.one_in(self.host_rate) {
            pair.offer(dice.host_event(device));
        }
        while dice.one_in(if has_pairs || has_tenants { self.firmware_rate } else { 64 }) {
            let sm = SmId(dice.within(0, device.sms - 1) + u16::from(dice.one_in(32)));
            pair.offer(dice.firmware_event(device, sm));
        }
    }
}

/// The model and the shadow, in the same cycle.
struct Pair<'a, C: Capacity> {
    model: Box<Gpu<C>>,
    shadow: Shadow,
    audit: Audit,
    trial: &'a mut Trial,
    now: Cycle,
    /// Whether the model is stepped only in the cycles that it asks for.
    skips: bool,
}

impl<C: Capacity> Pair<'_, C> {
    fn offer(&mut self, event: Event) {
        let Self { model, shadow, now, .. } = self;
        // An input that can be refused reaches no SM but the one that it names.
        let named = event.sm().map_or(0, |sm| usize::from(sm.0));
        let snapshot = |gpu: &Gpu<C>| {
            let (dispatcher, sm) = (gpu.dispatcher().clone(), gpu.sms().get(named).cloned());
            move |gpu: &Gpu<C>| {
                *gpu.dispatcher() == dispatcher && gpu.sms().get(named) == sm.as_ref()
            }
        };
        let input = |gpu: &mut Gpu<C>| gpu.input(*now, &event);
        if self.trial.offer((*now, &event), shadow.check(&event), &mut **model, input, snapshot) {
            shadow.input(*now, &event);
            self.audit.note(&event);
            let frees =
                matches!(event, Event::Exit { .. }) && shadow.device().free_at == FreeAt::Exit;
            self.compare(frees || event.sm().is_none(), |sm| {
                event == Event::Reset || event.sm() == Some(sm)
            });
        }
    }

    /// Moves on one cycle, unless time has run out.
    fn advance(&mut self) -> bool {
        let due = self.model.next_cycle(self.now);
        assert!(due.is_none_or(|due| due > self.now), "the model asks for a past cycle");
        self.now += 1;
        let has_time = self.now < Cycle::MAX;
        if has_time {
            self.decide(!self.skips || due == Some(self.now));
        }
        has_time
    }

    fn decide(&mut self, steps_model: bool) {
        let (now, blocks) = (self.now, self.shadow.dispatcher.ledger.holders().count());
        let (expected, mut seen) = (self.shadow.step(now), Vec::new());
        self.trial.operations += 1;
        self.trial.log.extend(expected.iter().map(|&event| (now, event)));
        if steps_model {
            assert_eq!(self.model.step(now, |&event| seen.push(event)), Ok(()), "cycle {now}");
        }
        assert_eq!(seen, expected, "the decisions of cycle {now} (stepped: {steps_model})");
        seen.iter().for_each(|event| self.audit.note(event));
        // A block is reserved or freed without an event.
        let has_moved = blocks != self.shadow.dispatcher.ledger.holders().count()
            || seen.iter().any(|event| matches!(event, Event::Place(_) | Event::Finish { .. }));
        self.compare(has_moved, |sm| seen.iter().any(|event| event.sm() == Some(sm)));
    }

    /// Compares the tables that an operation has touched.
    fn compare(&self, dispatcher: bool, sm: impl Fn(SmId) -> bool) {
        if dispatcher {
            contents::dispatcher(self.model.dispatcher().tables(), &self.shadow.dispatcher.ledger);
        }
        assert_eq!(self.model.sms().len(), self.shadow.sms.len(), "the number of SMs");
        for (model, shadow) in self.model.sms().iter().zip(&self.shadow.sms) {
            if sm(shadow.sm.id) {
                contents::sm(model.tables(), shadow);
            }
        }
    }

    /// The warps that have issued in this cycle.
    fn issued(&self) -> Vec<(SmId, WarpId)> {
        let this_cycle = self.trial.log.iter().rev().take_while(|&&(cycle, _)| cycle == self.now);
        let issue = |&(_, event): &(Cycle, Event)| match event {
            Event::Issue { sm, warp, .. } => Some((sm, warp)),
            _ => None,
        };
        this_cycle.filter_map(issue).collect()
    }

    /// Makes every warp ready and in need of the common part, and lifts what would stall the device
    /// by request: endless grids, caps of 0 and tiny quotas.
    fn prepare_to_drain(&mut self) {
        let (ledger, mut inputs) = (&self.shadow.dispatcher.ledger, Vec::new());
        for scheduler in &self.shadow.sms {
            let (sm, all) = (scheduler.sm.id, u64::MAX);
            inputs.push(Event::Ready { sm, warps: all, long_wait: 0 });
            inputs.push(Event::Needs { sm, common: all, memory: all });
        }
        for Scheduler { sm: tables, .. } in &self.shadow.sms {
            let (sm, share) = (tables.id, 2 * u32::from(ledger.device.warp_size));
            for (tenant, state) in (0..).map(TenantId).zip(&tables.tenants) {
                if ledger.cap(tenant, sm) == 0 {
                    inputs.push(Event::Cap(Cap { sm, tenant, blocks: 1, preempt: true }));
                }
                if (1..share.into()).contains(&state.share) {
                    inputs.push(Event::Quota(Quota {
                        sm,
                        tenant,
                        share,
                        guaranteed: state.guaranteed,
                    }));
                }
            }
        }
        let endless = ledger.kernels.iter().filter(|kernel| kernel.fresh() > DRAINED_BLOCKS);
        inputs.extend(endless.map(|kernel| Event::Cancel { kernel: kernel.launch.kernel }));
        inputs.into_iter().for_each(|input| self.offer(input));
    }

    /// Runs what is left. A warp exits after it issues; if `syncs`, only after it has issued, met its
    /// block at a barrier, and issued again. So every lock and quota has to let it through.
    fn drain(&mut self, syncs: bool, can_deadlock: bool) {
        if !self.advance() {
            return;
        }
        self.prepare_to_drain();
        let mut synced = BTreeSet::new();
        loop {
            assert!(self.trial.log.len() < EVENT_LIMIT, "the model never comes to rest");
            if !self.advance() {
                return;
            }
            let (mut arrivals, mut exits) = (Vec::new(), Vec::new());
            for (sm, warp) in self.issued() {
                if syncs && synced.insert((sm, warp)) {
                    arrivals.push(Arrival { sm, warp, barrier: 0, count: 0, wait: true });
                } else {
                    exits.push((sm, warp));
                }
            }
            for Scheduler { sm, .. } in &self.shadow.sms {
                let is_saved = |w: &&Warp| sm.resident(w.block).is_some_and(|r| r.is_preempted);
                exits.extend(
                    sm.live().filter(is_saved).map(|warp| (sm.id, WarpId(warp.slot as u8))),
                );
            }
            arrivals.into_iter().for_each(|arrival| self.offer(Event::Arrive(arrival)));
            for (sm, warp) in exits {
                synced.remove(&(sm, warp));
                self.offer(Event::Exit { sm, warp });
            }
            let last_event = self.trial.log.last().map_or(0, |&(cycle, _)| cycle);
            if self.model.next_cycle(self.now).is_none() || self.now - last_event > QUIET_LIMIT {
                break;
            }
        }
        let has_waiters = self.model.sms().iter().any(|sm| sm.tables().waiting() != 0);
        // Nor can work finish that is due after the last cycle.
        if can_deadlock && has_waiters || self.now > Cycle::MAX - QUIET_LIMIT {
            return;
        }
        assert_eq!(self.model.next_cycle(self.now), None, "a drained device wants to run");
        assert!(self.audit.is_settled(), "admitted work never finishes");
        let tables = self.model.dispatcher().tables();
        for sm in self.model.sms().iter().map(|sm| sm.tables()) {
            let held = Resource::ALL.map(|resource| tables.held(sm.id(), resource));
            let is_empty = sm.is_idle() && tables.warps_held(sm.id()) == 0 && held == [0; _];
            assert!(is_empty, "SM {} holds something on a drained device", sm.id());
        }
    }
}

/// Follows a whole run of anything that wraps the model: given the inputs of `log`, the shadow has
/// to make its decisions up to cycle `limit`, and all its kernels have to finish.
pub fn follow(device: &Device, log: &[(Cycle, Event)], limit: Cycle) {
    let (mut shadow, mut audit) = (Shadow::new(device), Audit::default());
    let mut events = log.iter().peekable();
    for cycle in 0..=log.last().map_or(0, |&(cycle, _)| cycle).min(limit) {
        let (expected, mut seen) = (shadow.step(cycle), Vec::new());
        while let Some((_, event)) = events.next_if(|&&(when, _)| when == cycle) {
            audit.note(event);
            if event.is_input() {
                assert_eq!(shadow.check(event), [], "cycle {cycle}: {event:?} is illegal");
                shadow.input(cycle, event);
            } else {
                seen.push(*event);
            }
        }
        assert_eq!(seen, expected, "the decisions of cycle {cycle}");
    }
    for (cycle, event) in events {
        assert!(*cycle > limit, "the log goes back in time");
        audit.note(event);
    }
    assert!(audit.is_settled(), "admitted work never finishes");
}
