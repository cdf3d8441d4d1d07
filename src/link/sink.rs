//! Where a design's events go.

use crate::check::{Checker, Record, Stop};
use crate::{Capacity, Cycle, Event};

/// Takes a design's inputs and decisions, in order. A [`Checker`] is one, and so is a closure.
pub trait Sink {
    /// Takes an event.
    fn event(&mut self, cycle: Cycle, event: &Event) -> Result<(), Stop>;

    /// Learns that no event before `cycle` is still to come.
    fn reach(&mut self, _cycle: Cycle) -> Result<(), Stop> {
        Ok(())
    }
}

impl<C: Capacity, const BURST: usize> Sink for Checker<C, BURST> {
    fn event(&mut self, cycle: Cycle, event: &Event) -> Result<(), Stop> {
        self.push(&Record::from_event(cycle, event))
    }

    fn reach(&mut self, cycle: Cycle) -> Result<(), Stop> {
        self.advance(cycle)
    }
}

impl<F: FnMut(Cycle, &Event) -> Result<(), Stop>> Sink for F {
    fn event(&mut self, cycle: Cycle, event: &Event) -> Result<(), Stop> {
        self(cycle, event)
    }
}
