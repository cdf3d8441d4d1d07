//! What can go wrong on a link.

use core::fmt;

use crate::check::Stop;
use crate::{ConfigError, Violation};

/// Why a call on a [`Link`](super::Link) failed. `E` is the error of the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error<E> {
    /// The bus failed on the last attempt.
    Bus(E),
    /// The last attempt's request or reply was corrupted.
    Corrupt,
    /// Nothing drove the data line on the last attempt.
    Silent,
    /// Something else answers, or another version: this is its `Identity` register.
    WrongId(u32),
    /// The design was built for another device.
    WrongParameter {
        /// The RTL's parameter.
        name: &'static str,
        /// What the device needs.
        expected: u32,
        /// What the design has.
        found: u32,
    },
    /// The device makes no sense.
    Device(ConfigError),
    /// The design cannot take this value of a device key or of a field of a register.
    Unsupported(&'static str),
    /// The input breaks a rule, and had no effect.
    Refused(Violation),
    /// The link is not connected, or the design has been reset or has lost power since it was.
    Disconnected,
    /// An earlier input may or may not have been taken, and has to be given again first.
    Unsettled,
    /// The design answers, but has not taken the command.
    Stuck,
    /// The trace has this word, which means nothing there.
    BadRecord(u32),
    /// The checker has stopped.
    Check(Stop),
}

impl<E: fmt::Debug> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bus(error) => write!(f, "the bus failed: {error:?}"),
            Self::Corrupt => f.write_str("frames are being corrupted"),
            Self::Silent => f.write_str("nothing answers on the bus"),
            Self::WrongId(id) => write!(f, "another design answers, with the id {id:#010x}"),
            Self::WrongParameter { name, expected, found } => {
                write!(f, "the design has {name} = {found}, and the device needs {expected}")
            }
            Self::Device(error) => error.fmt(f),
            Self::Unsupported(name) => write!(f, "the design cannot take this `{name}`"),
            Self::Refused(violation) => violation.fmt(f),
            Self::Disconnected => f.write_str("the link is not connected, or the design was reset"),
            Self::Unsettled => f.write_str("the input that failed has to be given again first"),
            Self::Stuck => f.write_str("the design does not take the command"),
            Self::BadRecord(word) => write!(f, "the trace has the stray word {word:#010x}"),
            Self::Check(stop) => stop.fmt(f),
        }
    }
}

impl<E: fmt::Debug> core::error::Error for Error<E> {}

impl<E> From<Violation> for Error<E> {
    fn from(violation: Violation) -> Self {
        Self::Refused(violation)
    }
}

impl<E> From<ConfigError> for Error<E> {
    fn from(error: ConfigError) -> Self {
        Self::Device(error)
    }
}

impl<E> From<Stop> for Error<E> {
    fn from(stop: Stop) -> Self {
        Self::Check(stop)
    }
}
