//! The model against the shadow, after every operation.

use warpsched::Rule;
use warpsched::check::{Level, Record};
use warpsched_shadow::compare::{self, Property, Trial};
use warpsched_sim::Machine;

use crate::{Case, checker};

/// The whole model, under legal and illegal inputs.
pub fn gpu(bytes: &[u8], case: &mut Case) {
    holds(compare::whole_gpu, Some(Level::Exact), bytes, case);
}

/// The dispatcher's tables, under any decisions.
pub fn dispatcher(bytes: &[u8], case: &mut Case) {
    holds(compare::dispatcher_commits, Some(Level::Legal), bytes, case);
}

/// An SM's tables, under any decisions. The checker would refuse the log for its block numbers.
pub fn sm(bytes: &[u8], case: &mut Case) {
    holds(compare::sm_commits, None, bytes, case);
}

/// Memory admission against its own shadow. It has no log, so a failure is only a message.
pub fn admission(bytes: &[u8], _: &mut Case) {
    assert_eq!(Trial::run(compare::admission, bytes).failure, None);
}

/// Co-location plans, which the dispatcher has to be able to carry out.
pub fn plans(bytes: &[u8], case: &mut Case) {
    holds(compare::plans, None, bytes, case);
}

/// A failure is saved as the shadow's log, which the checker holds against the model at `level`.
/// Without a level, its message has the device and the events.
fn holds(property: Property, level: Option<Level>, bytes: &[u8], case: &mut Case) {
    let trial = Trial::run(property, bytes);
    if let Some(failure) = &trial.failure {
        let Some(level) = level else { panic!("{trial}") };
        if case.explains {
            replay(&trial, level, case);
        }
        panic!("{failure}");
    }
    case.rules = trial.refusals;
}

fn replay(trial: &Trial, level: Level, case: &mut Case) {
    let mut machine = Machine::new("fuzz", trial.device.clone());
    // The log stops at the failure, which is not to count against a mended model.
    machine.check.waive.extend([Rule::Unfinished, Rule::EmptyLog]);
    if checker::check(case, &machine, &records(trial), level).is_some_and(|report| report.passed())
    {
        eprintln!("That passes with this model: no decision differs, only a table or a refusal.");
    }
}

/// A trial's events, as a design that shows everything would log them.
pub(crate) fn records(trial: &Trial) -> Vec<Record> {
    let record = |(cycle, event): &_| Record::from_event(*cycle, event).for_device(&trial.device);
    trial.log.iter().map(record).collect()
}
