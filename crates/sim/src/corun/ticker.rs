//! Firmware's timer.

use warpsched::Cycle;

use crate::Port;

/// Ends a period every so many cycles. It sleeps through those in which nothing happens, so that
/// idle time is free and a deadlock is still found.
#[derive(Clone, Copy, Debug)]
pub struct Ticker {
    period: u64,
    due: Cycle,
    /// The SMs' issues at the last tick.
    issues: u64,
    pub is_quiet: bool,
}

impl Ticker {
    pub fn new(now: Cycle, period: u32) -> Self {
        Self { period: period.into(), due: now + u64::from(period), issues: 0, is_quiet: false }
    }

    /// Whether a period has ended.
    pub fn ticks(&mut self, port: &Port) -> bool {
        let ticks = port.now() >= self.due;
        if ticks {
            self.due = self.first_from(port.now() + 1);
            let issues = port.issuing_cycles();
            self.is_quiet = std::mem::replace(&mut self.issues, issues) == issues;
        }
        ticks
    }

    /// The cycle of the next tick that is needed.
    pub fn next(&self, port: &Port) -> Option<Cycle> {
        if self.is_quiet {
            port.next_activity().map(|cycle| self.first_from(cycle))
        } else {
            Some(self.due)
        }
    }

    fn first_from(&self, cycle: Cycle) -> Cycle {
        self.due + cycle.saturating_sub(self.due).next_multiple_of(self.period)
    }
}
