//! The tenants' counters. No event shows them, so a second copy of the model follows the inputs.

use std::io::BufRead;

use anyhow::Result;
use warpsched::{Cycle, Device, Event, Gpu, Host, Rule};

use crate::Mismatch;
use crate::trace::read_counters;

pub(crate) struct CounterCheck {
    gpu: Box<Gpu<Host>>,
    /// The last cycle that the model has stepped.
    now: Cycle,
}

impl CounterCheck {
    /// None if the device has no tenants.
    pub fn new(device: &Device) -> Result<Option<Self>> {
        if device.tenants == 0 {
            return Ok(None);
        }
        let mut gpu = crate::model(device)?;
        gpu.step(0, |_| ())?;
        Ok(Some(Self { gpu, now: 0 }))
    }

    /// Follows `events`, and the cycles before `end`.
    pub fn follow(&mut self, events: &[(Cycle, Event)], end: Cycle) -> Result<()> {
        for (cycle, event) in events.iter().filter(|(_, event)| event.is_input()) {
            self.step_to(*cycle)?;
            self.gpu.input(*cycle, event)?;
        }
        self.step_to(end - 1)
    }

    fn step_to(&mut self, cycle: Cycle) -> Result<()> {
        while self.now < cycle {
            self.now = self.gpu.next_cycle(self.now).map_or(cycle, |next| next.min(cycle));
            self.gpu.step(self.now, |_| ())?;
        }
        Ok(())
    }

    /// Reads the RTL's counters. The error is a [`Mismatch`] if they differ.
    pub fn compare(&self, pipe: &mut impl BufRead) -> Result<()> {
        for (sm, tables) in self.gpu.sms().iter().map(|sm| sm.tables()).enumerate() {
            for (tenant, expected) in tables.tenants().iter().map(|row| row.counters).enumerate() {
                let seen = read_counters(pipe)?;
                if seen != expected {
                    let counters =
                        format!("tenant {tenant} on SM {sm}: expected {expected:?}, seen {seen:?}");
                    return Err(Mismatch {
                        cycle: self.now,
                        rule: Rule::CycleExact,
                        expected: None,
                        seen: None,
                        recent: Vec::new(),
                        counters: Some(counters),
                    }
                    .into());
                }
            }
        }
        Ok(())
    }
}
