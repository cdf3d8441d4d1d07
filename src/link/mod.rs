//! The driver of the FPGA top, on any `embedded-hal` SPI device. `docs/fpga.md` has the protocol.
//!
//! No call waits: each sends a bounded number of frames, and each frame at most [`ATTEMPTS`] times.
//! After an error of the bus, any call can be repeated, and no event is lost or doubled.
//!
//! ```
//! use warpsched::check::{Checker, Level, Settings};
//! use warpsched::link::{Error, Link};
//! use warpsched::{Device, Event, KernelId, Launch, Small};
//!
//! fn check<S: embedded_hal::spi::SpiDevice>(spi: S) -> Result<(), Error<S::Error>> {
//!     let (device, mut checker) = (Device::fpga(), Checker::<Small, 64>::new());
//!     checker.configure(&device, &Settings::default(), Level::Exact)?;
//!     let mut link = Link::new(spi);
//!     link.connect(&device)?;
//!     link.input(&Event::Launch(Launch::new(KernelId(1), 40, 64)), &mut checker)?;
//!     while link.kernels().next().is_some() {
//!         link.run_until(link.cycle() + 1000)?;
//!         link.drain(&mut checker)?;
//!     }
//!     Ok(checker.finish()?)
//! }
//! ```

mod decode;
mod design;
mod encode;
mod error;
mod frame;
mod layout;
pub mod records;
pub mod registers;
mod roster;
mod session;
mod sink;

use embedded_hal::spi::{ErrorType, SpiDevice};

pub use design::{model_only, parameters, policy, too_large};
pub use error::Error;
pub use frame::ATTEMPTS;
pub use layout::Layout;
pub use session::MAX_BURSTS;
pub use sink::Sink;

use self::layout::Word;
use self::registers::{
    Counter, Epoch, Identity, MAGIC, Parameter, Pipelines, Policy, Restart, Seed, VERSION,
};
use self::session::Session;
use crate::issue::Counters;
use crate::qos::{Probe, Reading};
use crate::{Cycle, Device, Event, KernelId, SmId, TenantId, bits};

/// How the on-chip pipelines behave: after an issue, each of these has a chance of one in 2^n.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Odds {
    /// The warp exits; at most 12.
    pub exit: u8,
    /// It arrives at a barrier; at most 8.
    pub arrive: u8,
    /// It waits for up to `warp_slots` cycles; at most 8.
    pub sleep: u8,
}

impl Odds {
    /// What [`Link::connect`] sets.
    pub const DEFAULT: Self = Self { exit: 5, arrive: 4, sleep: 2 };
}

/// A design behind an SPI device in mode 0. As a [`Probe`], it shows the counters as of the last
/// [`read_counters`](Self::read_counters), and the blocks as of the last [`drain`](Self::drain).
#[derive(Debug)]
pub struct Link<S: SpiDevice> {
    spi: S,
    session: Option<Session>,
}

type Outcome<T, S> = Result<T, Error<<S as ErrorType>::Error>>;

impl<S: SpiDevice> Link<S> {
    /// A link that is not connected yet.
    pub const fn new(spi: S) -> Self {
        Self { spi, session: None }
    }

    /// The bus.
    pub fn spi(&mut self) -> &mut S {
        &mut self.spi
    }

    /// Checks that the design is this version of the FPGA top, built for `device`.
    pub fn identify(&mut self, device: &Device) -> Outcome<(), S> {
        let [id] = frame::exchange(&mut self.spi, Identity::CODE, 0)?;
        if Ok(id) != (Identity { version: VERSION, magic: MAGIC }).pack() {
            return Err(Error::WrongId(id));
        }
        for (index, (name, expected)) in (0..).zip(parameters(device)) {
            let Parameter { value: found } = frame::read(&mut self.spi, index)?;
            if found != expected {
                return Err(Error::WrongParameter { name, expected, found });
            }
        }
        Ok(())
    }

    /// Identifies the design, gives it the policies of `device`, and starts it afresh. It pauses
    /// at the end of cycle 0.
    pub fn connect(&mut self, device: &Device) -> Outcome<(), S> {
        self.session = None;
        device.validate()?;
        if let Some(key) = model_only(device).chain(too_large(device)).next() {
            return Err(Error::Unsupported(key));
        }
        self.identify(device)?;
        frame::write(&mut self.spi, Policy::from(policy(device)))?;
        let epoch_cycles = if device.tenants > 0 { device.epoch_cycles } else { 0 };
        frame::write(&mut self.spi, Epoch { epoch_cycles })?;
        frame::write(&mut self.spi, Seed { seed: device.seed.into() })?;
        self.set_odds(Odds::DEFAULT)?;
        frame::write(&mut self.spi, Restart { unused: 0 })?;
        self.session = Some(Session::new(device));
        Ok(())
    }

    /// Changes how the on-chip pipelines behave.
    pub fn set_odds(&mut self, odds: Odds) -> Outcome<(), S> {
        let masks = [odds.exit, odds.arrive, odds.sleep].map(|n| bits::below(n) as u32);
        frame::write(&mut self.spi, Pipelines::from(masks))
    }

    /// Lets the design run to the end of `cycle`, at most 2^31 ahead. It stalls whenever the trace
    /// is full, so [`drain`](Self::drain) comes next. An earlier cycle than before changes nothing.
    pub fn run_until(&mut self, cycle: Cycle) -> Outcome<(), S> {
        self.session.as_mut().ok_or(Error::Disconnected)?.run_until(&mut self.spi, cycle)
    }

    /// Gives the design a `launch`, `cancel`, `reset`, `cap`, `quota`, `epoch` or `throttle`, in
    /// the cycle that it has reached. `sink` gets the trace up to that point, and then the input.
    ///
    /// If the bus fails, the design may or may not have taken the input. Give the same one again,
    /// and it takes effect exactly once. Until then, any other is refused as [`Error::Unsettled`].
    pub fn input(&mut self, event: &Event, sink: &mut impl Sink) -> Outcome<(), S> {
        self.session.as_mut().ok_or(Error::Disconnected)?.input(&mut self.spi, event, sink)
    }

    /// Hands `sink` the trace, in up to [`MAX_BURSTS`] reads. Says whether that has reached the end
    /// of the cycle that the design was to [run until](Self::run_until).
    pub fn drain(&mut self, sink: &mut impl Sink) -> Outcome<bool, S> {
        self.session.as_mut().ok_or(Error::Disconnected)?.drain(&mut self.spi, sink)
    }

    /// Reads every tenant's counters. They are all of one cycle if the design has paused.
    pub fn read_counters(&mut self) -> Outcome<(), S> {
        let session = self.session.as_mut().ok_or(Error::Disconnected)?;
        let Session { device, decoder, .. } = session;
        for (sm, readings) in (0..u32::from(device.sms)).zip(&mut decoder.roster.readings) {
            for (tenant, reading) in (0..u32::from(device.tenants)).zip(readings) {
                let mut read = |which: u32| {
                    frame::read(&mut self.spi, 16 * sm + 4 * tenant + which)
                        .map(|Counter { value }| value)
                };
                reading.counters = Counters {
                    issues: read(0)?,
                    threads: read(1)?,
                    idle: read(2)?,
                    lost: read(3)?,
                };
            }
        }
        // A design that has been reset answers too, with zeros.
        session.peek(&mut self.spi).map(drop)
    }

    /// The cycle that the trace has reached.
    pub fn cycle(&self) -> Cycle {
        self.session.as_ref().map_or(0, |session| session.decoder.now)
    }

    /// The kernels that the trace has not shown to finish, in launch order.
    pub fn kernels(&self) -> impl Iterator<Item = KernelId> {
        self.session.iter().flat_map(|session| session.decoder.roster.ids())
    }
}

impl<S: SpiDevice> Probe for Link<S> {
    fn read(&self, sm: SmId, tenant: TenantId) -> Reading {
        self.session.as_ref().and_then(|s| s.decoder.roster.read(sm, tenant)).unwrap_or_default()
    }

    fn unplaced(&self, tenant: TenantId) -> u32 {
        self.session.as_ref().and_then(|s| s.decoder.roster.unplaced(tenant)).unwrap_or(0)
    }
}
