//! Writing an event log.

use std::io::{self, BufWriter, Write};

use warpsched::check::{Kind, Record};
use warpsched::{Cycle, Device, Event};

/// Writes events as JSON Lines, through a buffer of its own.
pub struct LogWriter<W: Write> {
    out: BufWriter<W>,
    device: Device,
    last: Cycle,
}

impl<W: Write> LogWriter<W> {
    /// A log of a run on `device`.
    pub fn new(out: W, device: &Device) -> Self {
        Self { out: BufWriter::with_capacity(1 << 16, out), device: device.clone(), last: 0 }
    }

    /// Writes one of the model's events.
    pub fn event(&mut self, cycle: Cycle, event: &Event) -> io::Result<()> {
        self.record(&Record::from_event(cycle, event).for_device(&self.device))
    }

    /// Writes a record as it is.
    pub fn record(&mut self, record: &Record) -> io::Result<()> {
        self.last = record.cycle;
        serde_json::to_writer(&mut self.out, record)?;
        self.out.write_all(b"\n")
    }

    /// Writes the `end` record, no earlier than the last event, and flushes.
    pub fn end(mut self, cycle: Cycle) -> io::Result<W> {
        self.record(&Record::new(cycle.max(self.last), Kind::End))?;
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }
}
