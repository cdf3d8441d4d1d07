//! What callers of admission say, and what they are told.

use core::fmt;

use crate::device::variants;

variants! {
    /// The order in which waiters are served.
    Policy {
        /// By arrival. One that does not fit holds up the rest.
        Fifo,
        /// Maximum memory utilisation: by arrival, passing over those that do not fit.
        Mmu,
        /// By priority, then arrival. One that does not fit holds up the rest.
        PriorityFifo,
        /// By priority, then arrival. One that does not fit holds up only lower priorities.
        PriorityMmu,
        /// By priority, then arrival, passing over all that do not fit.
        PriorityMmuLenient,
    }
}

/// How waiters are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Their order.
    pub policy: Policy,
    /// How many grants may pass a device's oldest waiter, before the device is kept for it.
    pub patience: u32,
}

impl Rules {
    /// The `patience` of the paper, under which a large or unimportant request can starve.
    pub const UNBOUNDED: u32 = u32::MAX;
    /// Heeds priorities, fills memory, and starves nobody.
    pub const DEFAULT: Self = Self { policy: Policy::PriorityMmu, patience: 8 };
}

/// A client. Once it has disconnected its id is refused, even if the slot is in use again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ClientId {
    /// Its row in the table.
    pub slot: u16,
    /// How many clients that row has had.
    pub generation: u32,
}

/// A wish for memory on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Request {
    /// How much; 0 for a whole device.
    pub bytes: u64,
    /// One bit for each device that will do, or `None` for any.
    pub devices: Option<u64>,
    /// The ticks after which it gives up, or `None` for never. With 0 it does not block.
    pub timeout: Option<u64>,
}

impl Request {
    /// Sole use of any device, however long that takes.
    pub const EXCLUSIVE: Self = Self::bytes(0);

    /// So many bytes on any device, however long that takes.
    pub const fn bytes(bytes: u64) -> Self {
        Self { bytes, devices: None, timeout: None }
    }
}

/// The answer to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Decision {
    /// The client now holds the memory.
    Granted {
        /// Who asked.
        client: ClientId,
        /// Where the memory is.
        device: u8,
        /// How much it is; for an exclusive request, the device's total.
        bytes: u64,
    },
    /// The request is withdrawn.
    TimedOut {
        /// Who asked.
        client: ClientId,
    },
}

/// Why a call is refused. A refused call changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Refusal {
    /// There is no device, one without memory, or more than the tables hold.
    BadDevices,
    /// The table of clients is full.
    TableFull,
    /// The client is not connected.
    UnknownClient,
    /// A device is absent, or a request allows none.
    UnknownDevice,
    /// The client already has a request in the queue.
    AlreadyWaiting,
    /// No allowed device has that much, beside what the client holds there.
    NeverFits,
    /// The client releases more than it holds.
    NotHeld,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BadDevices => "there is no device, one without memory, or too many",
            Self::TableFull => "the table of clients is full",
            Self::UnknownClient => "the client is not connected",
            Self::UnknownDevice => "there is no such device",
            Self::AlreadyWaiting => "the client already has a request waiting",
            Self::NeverFits => "the request can never fit",
            Self::NotHeld => "the client does not hold that much",
        })
    }
}

impl core::error::Error for Refusal {}
