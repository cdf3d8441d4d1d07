//! A dispatcher and its SMs, wired together.

use crate::capacity::Row;
use crate::device::SmSet;
use crate::event::earlier;
use crate::{Capacity, ConfigError, Cycle, Device, Dispatcher, Event, Rule, Sm, SmId, Violation};

/// The whole model, with the device's own policies. A snapshot is a `clone`.
///
/// In each cycle, call [`step`](Self::step) and then give that cycle's [inputs](Self::input).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu<C: Capacity> {
    dispatcher: Dispatcher<C>,
    sms: C::PerSm<Sm<C>>,
    /// The SMs that hold a block; the others have nothing to decide.
    busy: SmSet,
}

impl<C: Capacity> Default for Gpu<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Capacity> Gpu<C> {
    /// A model of no device yet.
    pub const fn new() -> Self {
        Self { dispatcher: Dispatcher::new(), sms: Row::EMPTY, busy: SmSet::EMPTY }
    }

    /// Empties the tables and takes on `device`. A refused device changes nothing.
    pub fn configure(&mut self, device: &Device) -> Result<(), ConfigError> {
        self.dispatcher.configure(device)?;
        self.busy = SmSet::EMPTY;
        (0..device.sms).zip(&mut *self.sms).try_for_each(|(id, sm)| sm.configure(device, SmId(id)))
    }

    /// The dispatcher.
    pub fn dispatcher(&self) -> &Dispatcher<C> {
        &self.dispatcher
    }

    /// The warp schedulers, by SM.
    pub fn sms(&self) -> &[Sm<C>] {
        self.sms.get(..self.dispatcher.tables().device().sms.into()).unwrap_or_default()
    }

    /// Makes the decisions of `cycle`, and hands each to `emit`.
    pub fn step(&mut self, cycle: Cycle, mut emit: impl FnMut(&Event)) -> Result<(), Violation> {
        let Self { dispatcher, sms, busy } = self;
        // The two halves agree by construction, so the rule alone is enough to say that they do not.
        let mut fault = None;
        let mut note =
            |wired: Result<(), Violation>| fault = fault.or(wired.err().map(|why| why.rule));
        dispatcher.step(cycle, |event| {
            if let Some(id) = event.sm()
                && let Some(sm) = sms.get_mut(usize::from(id.0))
            {
                note(commit(sm, cycle, event));
                busy.set(id, true);
            }
            emit(event);
        })?;
        for id in busy.iter() {
            let Some(sm) = sms.get_mut(usize::from(id.0)) else { break };
            sm.step(cycle, |event| {
                if let Event::Retire(_) | Event::Preempt(_) = event {
                    note(dispatcher.input(cycle, event));
                }
                emit(event);
            })?;
            if sm.tables().is_idle() {
                busy.set(id, false);
            }
        }
        fault.map_or(Ok(()), |rule| Err(rule.into()))
    }

    /// Applies an input of `cycle`, or refuses it and changes nothing. Decisions are refused.
    pub fn input(&mut self, cycle: Cycle, event: &Event) -> Result<(), Violation> {
        Rule::NotAnInput.require(event.is_input())?;
        let count = usize::from(self.dispatcher.tables().device().sms);
        let sms = self.sms.get_mut(..count).unwrap_or_default();
        let Some(id) = event.sm() else {
            if let Event::Epoch | Event::Reset = event {
                sms.iter_mut().try_for_each(|sm| commit(sm, cycle, event))?;
            }
            match event {
                Event::Epoch => return Ok(()),
                Event::Reset => self.busy = SmSet::EMPTY,
                _ => {}
            }
            return self.dispatcher.input(cycle, event);
        };
        let sm = sms.get_mut(usize::from(id.0)).ok_or(Rule::UnknownSm)?;
        match *event {
            Event::Exit { warp, .. } => {
                let block = sm.tables().block_of(warp).ok_or(Rule::UnknownWarp)?;
                commit(sm, cycle, event)?;
                return self.dispatcher.warp_exited(block);
            }
            Event::Cap(_) => self.dispatcher.input(cycle, event)?,
            _ => {}
        }
        commit(sm, cycle, event)
    }

    /// The first cycle after `now` that needs a [`step`](Self::step), if no input comes first.
    /// Skipping to it gives the same events as stepping there.
    pub fn next_cycle(&self, now: Cycle) -> Option<Cycle> {
        let mut next = self.dispatcher.next_cycle(now);
        for id in self.busy.iter() {
            if next == now.checked_add(1) {
                break;
            }
            let own = self.sms.get(usize::from(id.0)).and_then(|sm| sm.next_cycle(now));
            next = earlier(next, own);
        }
        next
    }
}

/// [`Sm::commit`] is inlined at every call; this is the one copy for events of any kind.
fn commit<C: Capacity>(sm: &mut Sm<C>, cycle: Cycle, event: &Event) -> Result<(), Violation> {
    sm.commit(cycle, event)
}
