//! The calls of memory admission.

use warpsched::Cycle;
use warpsched::admission::{Decision, HostAdmission, Refusal, Request};
use warpsched_sim::embed::{self, client_id, client_number};
use warpsched_sim::input::parse_size;

use crate::handles::{self, Handle};
use crate::status::{NOTHING, Outcome, Status};

fn with<R>(
    handle: Handle,
    act: impl FnOnce(&mut HostAdmission) -> Result<R, Refusal>,
) -> Outcome<R> {
    handles::with(handle, |admission: &mut Box<HostAdmission>| {
        act(admission).map_err(|refusal| Status::Refused.because(refusal))
    })
}

fn device_id(device: u32) -> Result<u8, Refusal> {
    device.try_into().or(Err(Refusal::UnknownDevice))
}

pub fn new(memories: &str, policy: &str, patience: i64) -> Outcome<Handle> {
    let totals = memories.split(',').map(parse_size).collect::<Result<Vec<_>, _>>()?;
    let patience = (patience >= 0).then(|| patience.try_into().unwrap_or(u32::MAX));
    let policy = Some(policy).filter(|name| !name.is_empty());
    Ok(handles::add(embed::admission(&totals, policy, patience)?))
}

pub fn connect(handle: Handle, priority: i32) -> Outcome<u64> {
    with(handle, |admission| admission.connect(priority).map(client_number))
}

pub fn disconnect(handle: Handle, client: u64) -> Outcome {
    with(handle, |admission| admission.disconnect(client_id(client)?))
}

pub fn reserve(
    handle: Handle,
    now: Cycle,
    client: u64,
    bytes: u64,
    devices: u64,
    timeout: i64,
) -> Outcome {
    let (devices, timeout) = ((devices != 0).then_some(devices), timeout.try_into().ok());
    let request = Request { bytes, devices, timeout };
    with(handle, |admission| admission.reserve(now, client_id(client)?, request))
}

pub fn cancel(handle: Handle, client: u64) -> Outcome {
    with(handle, |admission| admission.cancel(client_id(client)?))?.then_some(()).ok_or(NOTHING)
}

pub fn release(handle: Handle, client: u64, device: u32, bytes: u64) -> Outcome {
    with(handle, |admission| admission.release(client_id(client)?, device_id(device)?, bytes))
}

pub fn poll(handle: Handle, now: Cycle) -> Outcome<(u64, u32, u64)> {
    Ok(match with(handle, |admission| Ok(admission.poll(now)))?.ok_or(NOTHING)? {
        Decision::Granted { client, device, bytes } => {
            (client_number(client), device.into(), bytes)
        }
        Decision::TimedOut { client } => (client_number(client), 0, 0),
    })
}

pub fn next_deadline(handle: Handle) -> Outcome<Cycle> {
    with(handle, |admission| Ok(admission.next_deadline()))?.ok_or(NOTHING)
}

pub fn available(handle: Handle, device: u32) -> Outcome<u64> {
    with(handle, |admission| admission.free(device_id(device)?).ok_or(Refusal::UnknownDevice))
}
