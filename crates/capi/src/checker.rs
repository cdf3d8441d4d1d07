//! The checker's calls.

use warpsched::check::Stop;
use warpsched::{Cycle, Rule};
use warpsched_sim::check::Session;
use warpsched_sim::input::one_of;

use crate::event::Event;
use crate::handles::{self, Handle};
use crate::status::{Failure, NOTHING, Outcome, Status};

fn failure(session: &Session, stop: Stop) -> Failure {
    match session.checker().finding() {
        Some(found) if found.violation.rule == Rule::TraceGap => Status::Gap.because(found),
        Some(found) => Status::Violation.because(found),
        None => Status::BadInput.because(stop),
    }
}

pub fn new(device: &str, settings: &str, level: &str) -> Outcome<Handle> {
    Ok(handles::add(Session::new(&crate::machine(device, settings)?, one_of("level", level)?)?))
}

#[inline]
pub fn push(handle: Handle, event: &Event) -> Outcome {
    handles::with(handle, |session: &mut Session| match &event.record() {
        Ok(record) => session.push(record).map_err(|stop| failure(session, stop)),
        Err(error) => {
            session.leave_out(error);
            Err(Status::BadInput.because(error))
        }
    })
}

pub fn advance(handle: Handle, cycle: Cycle) -> Outcome {
    handles::with(handle, |session: &mut Session| {
        session.advance(cycle).map_err(|stop| failure(session, stop))
    })
}

pub fn finish(handle: Handle) -> Outcome {
    handles::with(handle, |session: &mut Session| {
        let report = session.finish();
        if let Some(why) = report.left_out {
            return Err(Status::BadInput.because(format_args!("an event was left out: {why}")));
        }
        report.violation.map_or(Ok(()), |found| Err(failure(session, Stop::Broken(found.rule))))
    })
}

pub fn violation(handle: Handle) -> Outcome<(String, Cycle)> {
    handles::with(handle, |session: &mut Session| {
        let found = session.checker().finding().ok_or(NOTHING)?;
        Ok((found.violation.rule.to_string(), found.cycle))
    })
}

pub fn report(handle: Handle) -> Outcome<String> {
    handles::with(handle, |session: &mut Session| Ok(session.report().to_string()))
}

pub fn report_json(handle: Handle) -> Outcome<String> {
    handles::with(handle, |session: &mut Session| Ok(serde_json::to_string(&session.report())?))
}
