//! The model's calls.

use warpsched::{Cycle, Violation};
use warpsched_sim::embed::Model;

use crate::event::Event;
use crate::handles::{self, Handle};
use crate::status::{NOTHING, Outcome, Status};

pub fn new(device: &str, settings: &str) -> Outcome<Handle> {
    Ok(handles::add(Model::new(&crate::machine(device, settings)?.device)?))
}

pub fn step(handle: Handle, cycle: Cycle) -> Outcome<Event> {
    handles::with(handle, |model: &mut Model| {
        model.step(cycle)?.as_ref().map(Event::new).ok_or(NOTHING)
    })
}

pub fn input(handle: Handle, event: &Event) -> Outcome {
    handles::with(handle, |model: &mut Model| {
        model.input(&event.record()?).map_err(|error| match error.is::<Violation>() {
            true => Status::Refused.because(error),
            false => error.into(),
        })
    })
}

pub fn next_cycle(handle: Handle) -> Outcome<Cycle> {
    handles::with(handle, |model: &mut Model| model.next_cycle().ok_or(NOTHING))
}
