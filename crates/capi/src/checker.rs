//! The checker's calls.

use warpsched::check::Stop;
use warpsched::{Cycle, Rule};
use warpsched_sim::check::{Report, Session};
use warpsched_sim::input::one_of;

use crate::event::Event;
use crate::handles::{self, Handle};
use crate::status::{Failure, NOTHING, Outcome, Status};

struct Check {
    session: Session,
    finished: bool,
    /// The first event left out. C lets a caller ignore a status, and that must not end in a pass.
    malformed: Option<String>,
}

impl Check {
    fn failure(&self, stop: Stop) -> Failure {
        match self.session.checker().finding() {
            Some(found) if found.violation.rule == Rule::TraceGap => Status::Gap.because(found),
            Some(found) => Status::Violation.because(found),
            None => Status::BadInput.because(stop),
        }
    }

    fn report(&mut self) -> Report {
        if self.finished { self.session.finish() } else { self.session.report() }
    }
}

pub fn new(device: &str, settings: &str, level: &str) -> Outcome<Handle> {
    let session = Session::new(&crate::machine(device, settings)?, one_of("level", level)?)?;
    Ok(handles::add(Check { session, finished: false, malformed: None }))
}

#[inline]
pub fn push(handle: Handle, event: &Event) -> Outcome {
    handles::with(handle, |check: &mut Check| {
        let pushed = match &event.record() {
            Ok(record) => check.session.push(record).map_err(|stop| check.failure(stop)),
            Err(error) => Err(Status::BadInput.because(error)),
        };
        pushed.inspect_err(|failure| {
            if failure.status == Status::BadInput {
                check.malformed.get_or_insert_with(|| failure.message.clone());
            }
        })
    })
}

pub fn advance(handle: Handle, cycle: Cycle) -> Outcome {
    handles::with(handle, |check: &mut Check| {
        check.session.advance(cycle).map_err(|stop| check.failure(stop))
    })
}

pub fn finish(handle: Handle) -> Outcome {
    handles::with(handle, |check: &mut Check| {
        if let Some(why) = &check.malformed {
            return Err(Status::BadInput.because(format_args!("an event was left out: {why}")));
        }
        check.finished = true;
        let violation = check.report().violation;
        violation.map_or(Ok(()), |evidence| Err(check.failure(Stop::Broken(evidence.rule))))
    })
}

pub fn violation(handle: Handle) -> Outcome<(String, Cycle)> {
    handles::with(handle, |check: &mut Check| {
        let found = check.session.checker().finding().ok_or(NOTHING)?;
        Ok((found.violation.rule.to_string(), found.cycle))
    })
}

pub fn report(handle: Handle) -> Outcome<String> {
    handles::with(handle, |check: &mut Check| Ok(check.report().to_string()))
}

pub fn report_json(handle: Handle) -> Outcome<String> {
    handles::with(handle, |check: &mut Check| Ok(serde_json::to_string(&check.report())?))
}
