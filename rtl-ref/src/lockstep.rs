//! A running simulator, held against the model's events.

use std::io::{self, BufReader, BufWriter};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Error, Result, anyhow, ensure};
use warpsched::{Cycle, Event};

use crate::counters::CounterCheck;
use crate::driver::Driver;
use crate::trace::read_decisions;
use crate::{Agreement, Cosim, Mismatch, Progress};

/// The RTL's decisions are fetched and compared after this many events or cycles.
const BATCH: usize = 1 << 14;
/// The RTL steps through idle cycles too, and this many take it hours.
const MAX_CYCLE: Cycle = 1 << 32;

pub(crate) struct Lockstep<'a> {
    driver: Driver<'a, BufWriter<ChildStdin>>,
    replies: BufReader<ChildStdout>,
    /// After the pipes, so that they are closed first.
    _child: Reaped,
    cosim: &'a Cosim,
    /// The model's inputs and decisions. Those from `unchecked` on are still to be compared.
    events: Vec<(Cycle, Event)>,
    unchecked: usize,
    seen: Vec<(Cycle, Event)>,
    counters: Option<CounterCheck>,
    now: Cycle,
    agreement: Agreement,
}

/// Replaces a pipe's error, which a caller could take for its own reader having gone.
fn explain(error: Error) -> Error {
    if error.is::<io::Error>() { anyhow!("the simulator stopped early") } else { error }
}

/// A simulator that is waited for. It ends, with its waveform whole, when its requests do.
struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        // The verdict stands, however it ended.
        let _ = self.0.wait();
    }
}

impl<'a> Lockstep<'a> {
    pub fn start(mut simulator: Command, cosim: &'a Cosim) -> Result<Self> {
        let mut child = (simulator.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
            .with_context(|| format!("cannot run {}", simulator.get_program().display()))?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).context("no pipe")?;
        Ok(Self {
            _child: Reaped(child),
            driver: Driver::new(BufWriter::new(requests), &cosim.device, cosim.widths)?,
            replies: BufReader::with_capacity(1 << 16, replies),
            cosim,
            events: Vec::new(),
            unchecked: 0,
            seen: Vec::new(),
            counters: CounterCheck::new(&cosim.device)?,
            now: 0,
            agreement: Agreement::default(),
        })
    }

    /// Takes the model's next event. The error is a [`Mismatch`] if the RTL has been found to differ.
    #[inline]
    pub fn event(&mut self, cycle: Cycle, event: &Event) -> Result<()> {
        if cycle != self.now {
            ensure!(
                cycle <= MAX_CYCLE,
                "the run reaches cycle {cycle}; the RTL's limit is {MAX_CYCLE}"
            );
            self.now = cycle;
            while self.events.len() > BATCH || cycle - self.agreement.cycles > BATCH as Cycle {
                self.compare_until(cycle.min(self.agreement.cycles + BATCH as Cycle + 1))?;
            }
        }
        self.events.push((cycle, *event));
        if event.is_input() { self.driver.input(cycle, event).map_err(explain) } else { Ok(()) }
    }

    /// Compares up to the cycle of the last event.
    pub fn finish(mut self) -> Result<Agreement> {
        self.compare_until(self.now + 1)?;
        Ok(self.agreement)
    }

    fn compare_until(&mut self, end: Cycle) -> Result<()> {
        self.seen.clear();
        (self.driver.run_until(end).and_then(|()| self.driver.flush()).map_err(Into::into))
            .and_then(|()| read_decisions(&mut self.replies, &self.cosim.device, &mut self.seen))
            .map_err(explain)?;

        let mut seen = self.seen.iter();
        for (index, expected) in self.events.iter().enumerate().skip(self.unchecked) {
            if !expected.1.is_input() {
                let actual = seen.next();
                if actual != Some(expected) {
                    return Err(self.mismatch(index, actual).into());
                }
            }
            self.agreement.count(&expected.1);
        }
        if let Some(extra) = seen.next() {
            return Err(self.mismatch(self.events.len(), Some(extra)).into());
        }
        if let Some(counters) = &mut self.counters {
            counters.follow(&self.events[self.unchecked..], end)?;
            counters.compare(&mut self.replies).map_err(explain)?;
        }
        self.agreement.cycles = end;
        (self.cosim.progress)(Progress::Compared(end));
        self.events.drain(..self.events.len().saturating_sub(BATCH / 16));
        self.unchecked = self.events.len();
        Ok(())
    }

    fn mismatch(&self, index: usize, seen: Option<&(Cycle, Event)>) -> Mismatch {
        let (agreed, rest) = self.events.split_at(index);
        Mismatch::new(&self.cosim.device, agreed, [rest.first(), seen])
    }
}
