//! Keeping step with a design's trace and its count of commands.

use embedded_hal::spi::SpiDevice;

use super::decode::{Decoded, Decoder};
use super::encode::Encoded;
use super::layout::Word;
use super::registers::{BURST_WORDS, Command, FIFO_WORDS, Trace, Until};
use super::{Error, Outcome, Sink, frame};
use crate::{Cycle, Device, Event, Rule, Violation};

/// The most reads of the trace in one call: enough to empty the FIFO, and then to see an echo.
pub const MAX_BURSTS: usize = 2 * FIFO_WORDS.div_ceil(BURST_WORDS);

/// An input that the caller has not yet been told the outcome of.
#[derive(Debug)]
struct Pending {
    event: Event,
    encoded: Encoded,
    /// Known once the trace has echoed it.
    outcome: Option<Result<(), Violation>>,
}

/// All that a new connection forgets.
#[derive(Debug)]
pub(super) struct Session {
    pub device: Device,
    pub decoder: Decoder,
    /// The words of the trace that have been decoded.
    position: u16,
    /// The commands that the trace has echoed.
    ticket: u8,
    pending: Option<Pending>,
    until: Cycle,
    /// Whether the design is known to have been told of `until`.
    knows_until: bool,
    /// The cycle of the last pause in the trace.
    paused: Option<Cycle>,
}

impl Session {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            decoder: Decoder::default(),
            position: 0,
            ticket: 0,
            pending: None,
            until: 0,
            knows_until: true,
            paused: None,
        }
    }

    pub fn run_until<S: SpiDevice>(&mut self, spi: &mut S, cycle: Cycle) -> Outcome<(), S> {
        if cycle.saturating_sub(self.decoder.now) > 1 << 31 {
            return Err(Error::Unsupported("cycle"));
        }
        (self.until, self.knows_until) = (self.until.max(cycle), false);
        frame::write(spi, Until { cycle: self.until as u32 })?;
        self.knows_until = true;
        Ok(())
    }

    /// Sends an input, and reads the trace up to its echo. The design ignores a ticket that it has
    /// had, so a repeat can start from the beginning.
    pub fn input<S: SpiDevice>(
        &mut self,
        spi: &mut S,
        event: &Event,
        sink: &mut dyn Sink,
    ) -> Outcome<(), S> {
        let pending = match &mut self.pending {
            Some(pending) if pending.event == *event => pending,
            Some(_) => return Err(Error::Unsettled),
            none => {
                let encoded = Encoded::new(&self.device, &self.decoder.roster, event)?;
                none.insert(Pending { event: *event, encoded, outcome: None })
            }
        };
        if pending.outcome.is_none() {
            for &(address, value) in &pending.encoded.writes {
                let [_] = frame::exchange(spi, address, value)?;
            }
            let action = pending.encoded.action as u32;
            frame::write(spi, Command { ticket: self.ticket.into(), action })?;
        }
        for _ in 0..MAX_BURSTS {
            if let Some(Pending { outcome: Some(outcome), .. }) = self.pending {
                self.pending = None;
                return Ok(outcome?);
            }
            self.burst(spi, sink)?;
        }
        Err(Error::Stuck)
    }

    pub fn drain<S: SpiDevice>(&mut self, spi: &mut S, sink: &mut dyn Sink) -> Outcome<bool, S> {
        if !self.knows_until {
            self.run_until(spi, self.until)?;
        }
        for _ in 0..MAX_BURSTS {
            if self.burst(spi, sink)? == 0 {
                break;
            }
        }
        Ok(self.paused == Some(self.until))
    }

    /// How many words the trace has, and the first of them. The design keeps them until a later
    /// read says that they came. Only this read shows whether the design has been reset.
    pub fn peek<S: SpiDevice>(&self, spi: &mut S) -> Outcome<(u32, [u32; BURST_WORDS]), S> {
        let [state, words @ ..]: [u32; 1 + BURST_WORDS] =
            frame::exchange(spi, Trace::CODE, self.position.into())?;
        let Trace { available, started } = Word::unpack(state);
        if started == 0 { Err(Error::Disconnected) } else { Ok((available, words)) }
    }

    /// Follows one read of the trace, and says how many words it had.
    fn burst<S: SpiDevice>(&mut self, spi: &mut S, sink: &mut dyn Sink) -> Outcome<u32, S> {
        let (available, words) = self.peek(spi)?;
        for word in words.into_iter().take(available as usize) {
            self.position = self.position.wrapping_add(1);
            self.follow(word, sink).ok_or(Error::BadRecord(word))??;
        }
        Ok(available)
    }

    /// None if the word makes no sense here.
    fn follow<E>(&mut self, word: u32, sink: &mut dyn Sink) -> Option<Result<(), Error<E>>> {
        let decoded = self.decoder.decode(&self.device, word, sink)?;
        let Decoder { now, roster, .. } = &mut self.decoder;
        let verdict = match decoded {
            Decoded::Events(verdict) => verdict,
            Decoded::Paused => {
                self.paused = Some(*now);
                sink.reach(*now)
            }
            Decoded::Taken => {
                let pending = self.pending.as_mut().filter(|pending| pending.outcome.is_none())?;
                self.ticket = self.ticket.wrapping_add(1);
                pending.outcome = Some(Ok(()));
                match pending.event {
                    Event::Launch(launch) => roster.add(&launch, pending.encoded.tag),
                    // The kernel finished while this was on the way, so the design ignored it.
                    Event::Cancel { kernel } if roster.tag(kernel).is_none() => {
                        pending.outcome = Some(Err(Rule::UnknownKernel.into()));
                        return Some(Ok(()));
                    }
                    event => _ = roster.follow(&event),
                }
                sink.event(*now, &pending.event)
            }
        };
        Some(verdict.map_err(Error::Check))
    }
}
