//! The model against the shadow, after every operation.

use warpsched::check::{Level, Record};
use warpsched_shadow::compare::{self, Property, Trial};
use warpsched_sim::Machine;

use crate::Case;

/// The whole model, under legal and illegal inputs.
pub fn gpu(bytes: &[u8], case: &mut Case) {
    holds(compare::whole_gpu, Level::Exact, bytes, case);
}

/// The dispatcher's tables, under any decisions.
pub fn dispatcher(bytes: &[u8], case: &mut Case) {
    holds(compare::dispatcher_commits, Level::Legal, bytes, case);
}

/// An SM's tables, under any decisions.
pub fn sm(bytes: &[u8], case: &mut Case) {
    holds(compare::sm_commits, Level::Legal, bytes, case);
}

/// Memory admission against its own shadow. It has no log, so a failure is only a message.
pub fn admission(bytes: &[u8], _: &mut Case) {
    assert_eq!(Trial::run(compare::admission, bytes).failure, None);
}

/// Co-location plans, which the dispatcher has to be able to carry out.
pub fn plans(bytes: &[u8], case: &mut Case) {
    holds(compare::plans, Level::Exact, bytes, case);
}

/// A failure is saved as the shadow's log, which the checker holds against the model at `level`.
fn holds(property: Property, level: Level, bytes: &[u8], case: &mut Case) {
    let trial = Trial::run(property, bytes);
    if let Some(failure) = &trial.failure {
        case.replay_log(&Machine::new("fuzz", trial.device.clone()), &records(&trial), level);
        panic!("{failure}");
    }
    case.rules = trial.refusals;
}

/// A trial's events, as a design that shows everything would log them.
pub(crate) fn records(trial: &Trial) -> Vec<Record> {
    let record = |(cycle, event): &_| Record::from_event(*cycle, event).for_device(&trial.device);
    trial.log.iter().map(record).collect()
}
