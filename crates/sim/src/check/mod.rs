//! The checker for hosts: full-size tables, recent history, and a report that people can read.
//!
//! ```
//! use warpsched::check::Level;
//! use warpsched_sim::Machine;
//! use warpsched_sim::check::Session;
//!
//! let log = r#"{"cycle":0,"event":"launch","kernel":0,"blocks":1,"threads":32}
//!              {"cycle":9,"event":"finish","kernel":0}"#;
//! let mut session = Session::new(&Machine::load("fpga")?, Level::Legal)?;
//! session.read_log(log.as_bytes(), "run.jsonl")?;
//! let violation = session.finish().violation.unwrap();
//! assert_eq!((violation.rule.to_string().as_str(), violation.cycle), ("early-finish", 9));
//! # anyhow::Ok(())
//! ```

mod coverage;
mod evidence;
mod history;
mod report;

use std::fmt::Display;
use std::io::Read;

use anyhow::Result;
use warpsched::check::{Checker, Level, Record, Stop};
use warpsched::{Capacity, Cycle, Device, Event, Host};

pub use self::coverage::Coverage;
pub use self::evidence::Evidence;
use self::history::History;
pub use self::report::{Report, Verdict};
use crate::Machine;
use crate::log::LogReader;

const HOST_TENANTS: u8 = size_of::<<Host as Capacity>::PerTenant<u8>>() as u8;

/// One check of one design's events.
///
/// A violation shows once a later cycle begins, or in [`finish`](Self::finish). From then on every
/// call returns [`Stop::Broken`]. A [`Stop::Malformed`] record is left out, and the check goes on,
/// but can no longer pass.
pub struct Session {
    checker: Box<Checker<Host>>,
    machine: Machine,
    history: History,
    events: u64,
    ended: bool,
    /// What was wrong with the first event that was left out.
    left_out: Option<String>,
    /// What a record's `line` counts if it is a waveform's time.
    time_unit: Option<String>,
}

impl Session {
    /// Starts a check against a device and its `[check]` settings.
    pub fn new(machine: &Machine, level: Level) -> Result<Self> {
        let mut session = Self {
            checker: crate::embed::boxed::<Checker<Host>>()?,
            machine: machine.clone(),
            history: History::new(machine.device.sms),
            events: 0,
            ended: false,
            left_out: None,
            time_unit: None,
        };
        session.restart(machine, level).map(|()| session)
    }

    /// Starts another check on the same tables, which is quicker than a new session.
    pub fn restart(&mut self, machine: &Machine, level: Level) -> Result<()> {
        // A co-run gives a device its tenants, so its log is checked as if that had been done.
        let tenants =
            if machine.device.tenants == 0 { HOST_TENANTS } else { machine.device.tenants };
        let device = Device { tenants, ..machine.device.clone() };
        self.checker.configure(&device, &machine.check, level)?;
        (self.machine, self.history, self.events) = (machine.clone(), History::new(device.sms), 0);
        (self.ended, self.left_out, self.time_unit) = (false, None, None);
        Ok(())
    }

    /// Takes the next record.
    #[inline]
    pub fn push(&mut self, record: &Record) -> Result<(), Stop> {
        if let Err(stop) = self.checker.push(record) {
            if let Stop::Malformed(_) = stop {
                self.leave_out(stop);
            }
            return Err(stop);
        }
        self.history.push(self.events, record);
        self.events += 1;
        Ok(())
    }

    /// Notes an event that could not be made into a record, so that the check cannot pass even if
    /// the caller ignores the error.
    #[cold]
    pub fn leave_out(&mut self, why: impl Display) {
        self.left_out.get_or_insert_with(|| format!("{why:#}"));
    }

    /// Takes the next event of a design that shows everything.
    #[inline]
    pub fn event(&mut self, cycle: Cycle, event: &Event) -> Result<(), Stop> {
        self.push(&Record::from_event(cycle, event).for_device(&self.machine.device))
    }

    /// Declares that no record before `cycle` is still to come, so that deadlines can pass.
    pub fn advance(&mut self, cycle: Cycle) -> Result<(), Stop> {
        self.checker.advance(cycle)
    }

    /// Takes a record from a file, and says whether to read on. A malformed one is an error.
    #[inline]
    pub fn take(&mut self, record: &Record) -> Result<bool> {
        match self.push(record) {
            Ok(()) => Ok(true),
            Err(Stop::Broken(_)) => Ok(false),
            Err(malformed) => Err(malformed.into()),
        }
    }

    /// Takes a JSON Lines log, up to its end or a violation. Errors start with `name` and a line.
    pub fn read_log(&mut self, log: impl Read, name: &str) -> Result<()> {
        let read = LogReader::new(log, name).read(|record| self.take(record));
        read.inspect_err(|error| self.leave_out(error))
    }

    /// Says that the records come from a waveform, so that reports give times in this unit.
    pub fn set_time_unit(&mut self, unit: String) {
        self.time_unit = Some(unit);
    }

    /// Ends the log, and gives the verdict.
    pub fn finish(&mut self) -> Report {
        // The report takes a violation from the checker.
        _ = self.checker.finish();
        self.ended = true;
        self.report()
    }

    /// The report so far. Until [`finish`](Self::finish), its verdict is never a pass.
    pub fn report(&self) -> Report {
        Report::new(self)
    }

    /// The checker, with its tables and counts.
    pub fn checker(&self) -> &Checker<Host> {
        &self.checker
    }
}
