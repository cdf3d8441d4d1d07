//! The model, run in lock-step with a design.

use heapless::Vec;

use super::{Finding, Kind, Record};
use crate::{Capacity, ConfigError, Cycle, Device, Event, Gpu, Rule};

/// Feeds a design's inputs to the model, and compares the decisions of the two in every cycle.
///
/// This is the `exact` level without the ones below it, for a trace port that is complete. Within a
/// cycle, decisions may come in any order, and inputs in the specification's. `BURST` bounds the
/// model's decisions in one cycle.
#[derive(Clone, Debug)]
pub struct Exact<C: Capacity, const BURST: usize = 20_480> {
    gpu: Gpu<C>,
    /// The cycle that the model has made its decisions for.
    now: Option<Cycle>,
    /// Those decisions; the design has shown the first `matched`.
    decisions: Vec<Event, BURST>,
    matched: usize,
    /// The kinds of decision that the design does not show, as a mask.
    hidden: u32,
}

impl<C: Capacity, const BURST: usize> Default for Exact<C, BURST> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Capacity, const BURST: usize> Exact<C, BURST> {
    /// A checker of no device yet.
    pub const fn new() -> Self {
        Self { gpu: Gpu::new(), now: None, decisions: Vec::new(), matched: 0, hidden: 0 }
    }

    /// Starts a run on `device`, of a design that does not show the `hidden` kinds of decision.
    pub fn configure(&mut self, device: &Device, hidden: &[Kind]) -> Result<(), ConfigError> {
        self.gpu.configure(device)?;
        self.hidden = Kind::set(hidden);
        self.restart_clock();
        Ok(())
    }

    /// The model.
    pub fn gpu(&self) -> &Gpu<C> {
        &self.gpu
    }

    /// Takes one of the design's events. Cycles never go back.
    #[inline]
    pub fn event(&mut self, cycle: Cycle, event: &Event) -> Result<(), Finding> {
        self.advance(cycle)?;
        let seen = || Record::from_event(cycle, event);
        if event.is_input() {
            let refused = self.gpu.input(cycle, event).err();
            // A refusal may only follow from a decision that the design left out.
            return refused.map_or(Ok(()), |why| self.settle().and(Err(Finding::of(why, &seen()))));
        }
        if self.take(|decision| decision == event) { Ok(()) } else { Err(self.mismatch(&seen())) }
    }

    /// Declares that the design has shown all its events up to and including `cycle`.
    #[inline]
    pub fn through(&mut self, cycle: Cycle) -> Result<(), Finding> {
        self.advance(cycle)?;
        self.settle()
    }

    /// Takes a decision of which the design may show only some fields.
    pub(super) fn decision(&mut self, seen: &Record) -> Result<(), Finding> {
        self.advance(seen.cycle)?;
        let agrees = |decision: &Event| seen.is_part_of(&Record::from_event(seen.cycle, decision));
        if seen.stalled != Some(true) && self.take(agrees) {
            return Ok(());
        }
        Err(self.mismatch(seen))
    }

    /// Lets the next event have any cycle, as after a reset.
    pub(super) fn restart_clock(&mut self) {
        (self.now, self.matched) = (None, 0);
        self.decisions.clear();
    }

    #[inline]
    pub(super) fn advance(&mut self, cycle: Cycle) -> Result<(), Finding> {
        if self.now.is_some_and(|now| now >= cycle) { Ok(()) } else { self.step_to(cycle) }
    }

    fn step_to(&mut self, cycle: Cycle) -> Result<(), Finding> {
        while self.now != Some(cycle) {
            self.settle()?;
            let skips = self.now.filter(|now| now + 1 < cycle);
            let next = skips.and_then(|now| self.gpu.next_cycle(now)).unwrap_or(cycle).min(cycle);
            self.restart_clock();
            self.now = Some(next);
            let (decisions, hidden, mut fits) = (&mut self.decisions, self.hidden, true);
            let stepped = self.gpu.step(next, |event| {
                if hidden == 0 || Record::from_event(next, event).event.bit() & hidden == 0 {
                    fits &= decisions.push(*event).is_ok();
                }
            });
            let stepped = stepped.and_then(|()| Ok(Rule::TableFull.require(fits)?));
            stepped.map_err(|why| Finding::at(why, next))?;
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, agrees: impl Fn(&Event) -> bool) -> bool {
        let open = self.decisions.get_mut(self.matched..).unwrap_or_default();
        let Some((first, rest)) = open.split_first_mut() else { return false };
        if !agrees(first) {
            let Some(found) = rest.iter_mut().find(|decision| agrees(decision)) else {
                return false;
            };
            core::mem::swap(first, found);
        }
        self.matched += 1;
        true
    }

    /// The model's decisions of this cycle that the design has not shown.
    fn unmatched(&self) -> impl Iterator<Item = Record> {
        let (cycle, device) = (self.now.unwrap_or(0), self.gpu.dispatcher().tables().device());
        let open = self.decisions.iter().skip(self.matched);
        open.map(move |decision| Record::from_event(cycle, decision).for_device(device))
    }

    #[inline]
    fn settle(&self) -> Result<(), Finding> {
        if self.matched == self.decisions.len() {
            return Ok(());
        }
        let missing = Finding::at(Rule::CycleExact, self.now.unwrap_or(0));
        Err(Finding { expected: self.unmatched().next(), ..missing })
    }

    #[cold]
    fn mismatch(&self, seen: &Record) -> Finding {
        let device = self.gpu.dispatcher().tables().device();
        let scheduler = |record: &Record| record.warp?.checked_rem(device.schedulers.into());
        let rivals = self.unmatched().filter(|expected| {
            expected.event == seen.event && (expected.sm == seen.sm || seen.event.places())
        });
        let expected = rivals.min_by_key(|expected| scheduler(expected) != scheduler(seen));
        Finding { expected, ..Finding::of(Rule::CycleExact, &seen.for_device(device)) }
    }
}
