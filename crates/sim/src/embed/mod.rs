//! What the C ABI and the Python package share, so that each only converts values.

mod ask;
mod model;

use anyhow::{Result, anyhow};
use warpsched::admission::{ClientId, HostAdmission, Refusal, Rules};

pub use self::ask::ask;
pub use self::model::Model;
use crate::input::one_of;

/// Makes large tables on the heap. Unless they are optimised into place, they pass through the
/// stack, and the caller's may be small.
pub(crate) fn boxed<T: Default + Send + 'static>() -> Result<Box<T>> {
    let builder = std::thread::Builder::new().stack_size(8 * size_of::<T>() + (1 << 20));
    let make = || Box::write(Box::new_zeroed(), T::default());
    builder.spawn(make)?.join().map_err(|_| anyhow!("no memory for the tables"))
}

/// Memory admission for devices of these sizes, with the default rules where none are given.
pub fn admission(
    totals: &[u64],
    policy: Option<&str>,
    patience: Option<u32>,
) -> Result<Box<HostAdmission>> {
    let rules = Rules {
        policy: policy.map_or(Ok(Rules::DEFAULT.policy), |name| one_of("policy", name))?,
        patience: patience.unwrap_or(Rules::DEFAULT.patience),
    };
    let mut admission = boxed::<HostAdmission>()?;
    admission.configure(totals, rules)?;
    Ok(admission)
}

/// A client as one number.
pub fn client_number(client: ClientId) -> u64 {
    u64::from(client.generation) << 16 | u64::from(client.slot)
}

/// The client that [`client_number`] stands for.
pub fn client_id(number: u64) -> Result<ClientId, Refusal> {
    let generation = (number >> 16).try_into().or(Err(Refusal::UnknownClient))?;
    Ok(ClientId { slot: number as u16, generation })
}
