//! The specification, read as literally as possible: linear scans, one owner per granule, no
//! caches, and no skipping of cycles. Keep it obvious rather than quick.

pub mod admission;
mod dispatcher;
mod floor;
mod ledger;
mod scheduler;
mod shape;
mod sm;

pub use dispatcher::Dispatcher;
pub use floor::{Floor, Holder};
pub use ledger::{Kernel, Ledger};
pub use scheduler::Scheduler;
pub use shape::{Shape, unit};
pub use sm::{Barrier, Resident, Sm, Standing, Tenant, Warp};

use warpsched::{Cycle, Device, Event, Rule, SmId, TenantId};

/// Every rule that an event would break. The model may name any one of them.
pub type Broken = Vec<Rule>;

/// The rules whose condition is true.
fn broken<const N: usize>(conditions: [(Rule, bool); N]) -> Broken {
    conditions.into_iter().filter(|&(_, is_broken)| is_broken).map(|(rule, _)| rule).collect()
}

/// `0..count`, starting from `first` and wrapping.
fn rotation(first: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |step| (first + step) % count)
}

/// Whether `sm` is there and enabled.
fn has_sm(device: &Device, sm: SmId) -> bool {
    sm.0 < device.sms && !device.disabled_sms.contains(sm)
}

/// Whether a tenant is named that the device does not have.
fn lacks_tenant(device: &Device, tenant: Option<TenantId>) -> bool {
    tenant.is_some_and(|tenant| tenant.0 >= device.tenants)
}

/// The mask with these bits set.
pub fn mask(slots: impl IntoIterator<Item = usize>) -> u64 {
    slots.into_iter().fold(0, |mask, slot| mask | 1 << slot)
}

/// A whole GPU. It has to be stepped through every cycle.
#[derive(Clone, Debug)]
pub struct Shadow {
    /// The dispatcher.
    pub dispatcher: Dispatcher,
    /// The warp scheduler of each SM.
    pub sms: Vec<Scheduler>,
}

impl Shadow {
    /// An idle GPU. The device has to be valid.
    pub fn new(device: &Device) -> Self {
        let sms = (0..device.sms).map(|sm| Scheduler::new(device, SmId(sm))).collect();
        Self { dispatcher: Dispatcher::new(device), sms }
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.dispatcher.ledger.device
    }

    /// The decisions of `cycle`.
    pub fn step(&mut self, cycle: Cycle) -> Vec<Event> {
        let mut events = self.dispatcher.step(cycle);
        for (id, sm) in (0..).map(SmId).zip(&mut self.sms) {
            let arrivals = events.iter().filter(|event| match event {
                Event::Place(placement) | Event::Resume(placement) => placement.block.sm == id,
                _ => false,
            });
            let decisions = sm.step(cycle, arrivals);
            events.extend(decisions);
        }
        for event in &events {
            match *event {
                Event::Retire(block) => self.dispatcher.retire(cycle, block),
                Event::Preempt(_) => self.dispatcher.input(cycle, event),
                _ => {}
            }
        }
        events
    }

    /// The rules that an input would break.
    pub fn check(&self, event: &Event) -> Broken {
        match addressee(event) {
            None => vec![Rule::NotAnInput],
            Some(Addressee::Device) => self.dispatcher.ledger.check(event),
            Some(_) if matches!(event, Event::Cap(_)) => self.dispatcher.ledger.check(event),
            Some(Addressee::Sm(sm)) if sm.0 >= self.device().sms => vec![Rule::UnknownSm],
            Some(Addressee::Sm(sm)) => self.sms[usize::from(sm.0)].sm.check(event),
        }
    }

    /// Applies an input that breaks no rule.
    pub fn input(&mut self, cycle: Cycle, event: &Event) {
        self.dispatcher.input(cycle, event);
        let Some(Addressee::Sm(id)) = addressee(event) else {
            return self.sms.iter_mut().for_each(|sm| sm.apply(cycle, event));
        };
        let scheduler = &mut self.sms[usize::from(id.0)];
        if let Event::Exit { warp, .. } = *event {
            let block = scheduler.sm.block_of(warp.0.into()).expect("a live warp").block;
            self.dispatcher.ledger.warp_exited(block);
        }
        scheduler.apply(cycle, event);
    }
}

enum Addressee {
    Device,
    Sm(SmId),
}

/// Whom an event is an input of, unless it is a decision.
fn addressee(event: &Event) -> Option<Addressee> {
    use Event::*;
    Some(Addressee::Sm(match *event {
        Launch(_) | Cancel { .. } | Reset | Epoch => return Some(Addressee::Device),
        Ready { sm, .. } | Exit { sm, .. } | Needs { sm, .. } | Lanes { sm, .. } => sm,
        Unlock { sm, .. } | Throttle { sm, .. } => sm,
        Arrive(arrival) => arrival.sm,
        Cap(cap) => cap.sm,
        Quota(quota) => quota.sm,
        Place(_) | Resume(_) | Start { .. } | Issue { .. } | Release { .. } => return None,
        Retire(_) | Preempt(_) | Finish { .. } => return None,
    }))
}
