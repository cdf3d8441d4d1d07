//! `warpsched.Admission`

use pyo3::prelude::*;
use warpsched::Cycle;
use warpsched::admission::{Decision, HostAdmission, Refusal, Request};
use warpsched_sim::embed::{self, client_id, client_number};

use crate::Refused;
use crate::convert::bad_input;

/// Reservations of device memory, and the queue for more. `memories` has each device's bytes.
#[pyclass(module = "warpsched")]
pub struct Admission(Box<HostAdmission>);

fn refused(refusal: Refusal) -> PyErr {
    Refused::new_err(refusal.to_string())
}

#[pymethods]
impl Admission {
    #[new]
    #[pyo3(signature = (memories, *, policy = None, patience = None))]
    fn new(memories: Vec<u64>, policy: Option<&str>, patience: Option<u32>) -> PyResult<Self> {
        embed::admission(&memories, policy, patience).map(Self).map_err(bad_input)
    }

    /// Adds a client. A lower `priority` wins.
    #[pyo3(signature = (priority = 0))]
    fn connect(&mut self, priority: i32) -> PyResult<u64> {
        self.0.connect(priority).map(client_number).map_err(refused)
    }

    /// Removes a client, with its request and all that it holds.
    fn disconnect(&mut self, client: u64) -> PyResult<()> {
        client_id(client).and_then(|id| self.0.disconnect(id)).map_err(refused)
    }

    /// Queues a request. A `size` of 0 is a whole device, and `devices` is a mask.
    #[pyo3(signature = (now, client, size, *, devices = None, timeout = None))]
    fn reserve(
        &mut self,
        now: Cycle,
        client: u64,
        size: u64,
        devices: Option<u64>,
        timeout: Option<u64>,
    ) -> PyResult<()> {
        let request = Request { bytes: size, devices, timeout };
        client_id(client).and_then(|id| self.0.reserve(now, id, request)).map_err(refused)
    }

    /// Withdraws the client's request, and says whether it had one.
    fn cancel(&mut self, client: u64) -> PyResult<bool> {
        client_id(client).and_then(|id| self.0.cancel(id)).map_err(refused)
    }

    /// Gives back memory. A `size` of 0 is a whole device.
    fn release(&mut self, client: u64, device: u8, size: u64) -> PyResult<()> {
        client_id(client).and_then(|id| self.0.release(id, device, size)).map_err(refused)
    }

    /// The answers that are due, as `(client, device, size)`. A time-out has no device.
    fn poll(&mut self, now: Cycle) -> Vec<(u64, Option<u8>, u64)> {
        let answer = |decision| match decision {
            Decision::Granted { client, device, bytes } => {
                (client_number(client), Some(device), bytes)
            }
            Decision::TimedOut { client } => (client_number(client), None, 0),
        };
        std::iter::from_fn(|| self.0.poll(now)).map(answer).collect()
    }

    /// When the next request times out.
    fn next_deadline(&self) -> Option<Cycle> {
        self.0.next_deadline()
    }

    /// The bytes of a device that nobody holds.
    #[pyo3(signature = (device = 0))]
    fn available(&self, device: u8) -> PyResult<u64> {
        self.0.free(device).ok_or(Refusal::UnknownDevice).map_err(refused)
    }
}
