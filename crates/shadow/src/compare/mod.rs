//! The properties that hold between the model and the shadow. Each panics where they disagree.

mod admission;
mod audit;
mod colocation;
mod commits;
mod contents;
mod gpu;

pub use admission::admission;
pub use colocation::plans;
pub use commits::{dispatcher_commits, sm_commits};
pub use gpu::{follow, whole_gpu};

use std::collections::BTreeSet;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use warpsched::{Cycle, Device, Event, Fixed, Rule, Violation};

use crate::Dice;
use crate::naive::Broken;

/// Table sizes for any device that [`Dice`] makes. Some of those fill them exactly.
pub type Tables = Fixed<66, { 66 * 4 }, { 66 * 4 * 3 }, 8, 64, 64, 4, 1>;

/// Table sizes for most of them. Snapshots take most of a trial's time, and these are much smaller.
type Tiny = Fixed<5, { 5 * 6 }, { 5 * 6 * 3 }, 8, 16, 6, 4, 1>;

/// Plays a property on the smaller tables if the trial's device fits them.
macro_rules! on_fitting_tables {
    ($play:ident, $dice:ident, $trial:ident) => {
        match super::Tiny::check(&$trial.device) {
            Ok(()) => $play::<super::Tiny>($dice, $trial),
            Err(_) => $play::<super::Tables>($dice, $trial),
        }
    };
}
use on_fitting_tables;

/// A property: it plays what the dice say, and notes in the trial what happened.
pub type Property = fn(&mut Dice<'_>, &mut Trial);

/// One run of a property.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The device.
    pub device: Device,
    /// The shadow's events. After a failure, the last ones are those in dispute.
    pub log: Vec<(Cycle, Event)>,
    /// The cycles and events that were compared.
    pub operations: u64,
    /// The rules under which the model rightly refused something.
    pub refusals: BTreeSet<Rule>,
    /// What went wrong, if anything.
    pub failure: Option<String>,
}

impl Trial {
    /// Runs `property` on a device and operations that `bytes` choose.
    pub fn run(property: Property, bytes: &[u8]) -> Self {
        let mut dice = Dice::new(bytes);
        let (device, log, refusals) = (dice.device(), Vec::new(), BTreeSet::new());
        let mut trial = Self { device, log, operations: 0, refusals, failure: None };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| property(&mut dice, &mut trial))) {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            trial.failure = Some(text.or(panic.downcast_ref().copied()).unwrap_or("panic").into());
        }
        trial
    }

    /// Offers an event to the model, which has to refuse it and stay as it was exactly if the shadow
    /// finds a rule `broken`. Returns whether it was accepted.
    fn offer<M, Unchanged: FnOnce(&M) -> bool>(
        &mut self,
        (cycle, event): (Cycle, &Event),
        broken: Broken,
        model: &mut M,
        commit: impl FnOnce(&mut M) -> Result<(), Violation>,
        snapshot: impl FnOnce(&M) -> Unchanged,
    ) -> bool {
        self.operations += 1;
        self.log.push((cycle, *event));
        if broken.is_empty() {
            assert_eq!(commit(model), Ok(()), "the model refuses a legal event");
            return true;
        }
        let is_unchanged = snapshot(model);
        let Err(Violation { rule, .. }) = commit(model) else {
            panic!("the model accepts an event that breaks {broken:?}");
        };
        assert!(broken.contains(&rule), "the model names {rule:?}, but {broken:?} is broken");
        assert!(is_unchanged(model), "the event was refused, yet changed the model");
        self.refusals.insert(rule);
        self.log.pop();
        false
    }
}

/// A test of whether a model is still as it is now.
fn snapshot<M: Clone + PartialEq>(model: &M) -> impl FnOnce(&M) -> bool + use<M> {
    let before = model.clone();
    move |after| *after == before
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{:?}", self.failure.as_deref().unwrap_or("passed"), self.device)?;
        self.log.iter().try_for_each(|(cycle, event)| writeln!(f, "{cycle}: {event:?}"))
    }
}
