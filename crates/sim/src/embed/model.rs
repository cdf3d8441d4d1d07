//! The model for callers that pull its decisions one by one, and whose clock cannot be trusted.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use warpsched::check::{Malformed, Record, Stop};
use warpsched::{Cycle, Device, Event, Gpu, Host, Rule, Violation};

use crate::MAX_CYCLE;

/// A [`Gpu`] that keeps its own time, and speaks [`Record`]s.
pub struct Model {
    gpu: Box<Gpu<Host>>,
    device: Device,
    /// The last cycle whose decisions are made. Cycle 0 has none, as its tables are empty.
    now: Cycle,
    untaken: VecDeque<(Cycle, Event)>,
}

impl Model {
    /// The most decisions that may pile up. Ready warps issue for ever, so there has to be a limit.
    const MAX_UNTAKEN: usize = 1 << 20;

    /// A model in cycle 0.
    pub fn new(device: &Device) -> Result<Self> {
        let mut gpu = super::boxed::<Gpu<Host>>()?;
        gpu.configure(device)?;
        Ok(Self { gpu, device: device.clone(), now: 0, untaken: VecDeque::new() })
    }

    /// The oldest decision up to `cycle` that has not been taken. The model runs only as far as
    /// that decision, so an input can still answer it in the same cycle.
    #[inline]
    pub fn step(&mut self, cycle: Cycle) -> Result<Option<Record>> {
        while self.untaken.is_empty() && self.now < cycle {
            self.move_towards(cycle)?;
        }
        let due = self.untaken.pop_front_if(|(made, _)| *made <= cycle);
        Ok(due.map(|(made, event)| Record::from_event(made, &event).for_device(&self.device)))
    }

    /// Makes the decisions up to the input's cycle, and applies it. If the model refuses it, the
    /// error is a [`Violation`].
    pub fn input(&mut self, input: &Record) -> Result<()> {
        let event = input.to_input(&self.device).ok_or(Violation::from(Rule::NotAnInput))?;
        if let Some(field) = input.missing_field(self.device.sms) {
            return Err(Stop::Malformed(Malformed::Missing(input.event, field)).into());
        }
        let now = self.now;
        ensure!(input.cycle >= now, "`cycle` goes backwards; the model has reached cycle {now}");
        while self.now < input.cycle {
            let untaken = self.untaken.len();
            ensure!(
                untaken < Self::MAX_UNTAKEN,
                "{untaken} decisions wait for a step to take them"
            );
            self.move_towards(input.cycle)?;
        }
        Ok(self.gpu.input(input.cycle, &event)?)
    }

    /// The first cycle for which [`step`](Self::step) may have a decision, if no input comes.
    pub fn next_cycle(&self) -> Option<Cycle> {
        self.untaken.front().map(|&(made, _)| made).or_else(|| self.gpu.next_cycle(self.now))
    }

    fn move_towards(&mut self, cycle: Cycle) -> Result<()> {
        ensure!(cycle <= MAX_CYCLE, "cycle {cycle} is past the last, which is {MAX_CYCLE}");
        let skips = self.now + 1 < cycle;
        let next = skips.then(|| self.gpu.next_cycle(self.now)).flatten();
        let now = next.unwrap_or(cycle).min(cycle);
        self.now = now;
        Ok(self.gpu.step(now, |event| self.untaken.push_back((now, *event)))?)
    }
}
