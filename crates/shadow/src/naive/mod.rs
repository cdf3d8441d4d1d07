//! The specification, read as literally as possible: linear scans, one owner per granule, no
//! caches, and no skipping of cycles. Keep it obvious rather than quick.

mod dispatcher;
mod floor;
mod ledger;
mod scheduler;
mod shape;
mod sm;

pub use dispatcher::Dispatcher;
pub use floor::{Floor, Tenant};
pub use ledger::{Kernel, Ledger};
pub use scheduler::Scheduler;
pub use shape::Shape;
pub use sm::{Barrier, Resident, Sm, Warp};

use warpsched::{Cycle, Device, Event, Rule, SmId};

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
        for sm in &mut self.sms {
            events.extend(sm.step(cycle));
        }
        for event in &events {
            match *event {
                Event::Place(placement) => {
                    self.sms[usize::from(placement.block.sm.0)].apply(cycle, event);
                }
                Event::Retire(block) => self.dispatcher.retire(cycle, block),
                _ => {}
            }
        }
        events
    }

    /// The rules that an input would break.
    pub fn check(&self, event: &Event) -> Broken {
        match (event, sm_of_input(event)) {
            (Event::Launch(_) | Event::Cancel { .. } | Event::Reset, _) => {
                self.dispatcher.ledger.check(event)
            }
            (_, Some(sm)) if sm.0 >= self.device().sms => vec![Rule::UnknownSm],
            (_, Some(sm)) => self.sms[usize::from(sm.0)].sm.check(event),
            (_, None) => vec![Rule::NotAnInput],
        }
    }

    /// Applies an input that breaks no rule.
    pub fn input(&mut self, cycle: Cycle, event: &Event) {
        match (*event, sm_of_input(event)) {
            (Event::Reset, _) => *self = Self::new(self.device()),
            (_, None) => self.dispatcher.input(cycle, event),
            (_, Some(id)) => {
                let scheduler = &mut self.sms[usize::from(id.0)];
                if let Event::Exit { warp, .. } = *event {
                    let block = scheduler.sm.block_of(warp.0.into()).expect("a live warp").block;
                    self.dispatcher.ledger.warp_exited(block);
                }
                scheduler.apply(cycle, event);
            }
        }
    }
}

fn sm_of_input(event: &Event) -> Option<SmId> {
    match *event {
        Event::Ready { sm, .. } | Event::Exit { sm, .. } => Some(sm),
        Event::Arrive(arrival) => Some(arrival.sm),
        _ => None,
    }
}
