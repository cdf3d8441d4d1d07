//! Memory admission after schedGPU: clients reserve device memory before they use it, and wait when
//! there is too little. `docs/admission.md` has the rules.
//!
//! [`reserve`](Admission::reserve), [`release`](Admission::release) and the other inputs decide
//! nothing. Each [`poll`](Admission::poll) makes one decision, in time linear in the waiters.
//!
//! ```
//! use warpsched::admission::{Admission, Decision, Request, Rules};
//!
//! let mut admission = Admission::<8, 1>::new();
//! admission.configure(&[1000], Rules::DEFAULT)?;
//! let (a, b) = (admission.connect(0)?, admission.connect(0)?);
//! admission.reserve(0, a, Request::bytes(700))?;
//! admission.reserve(0, b, Request::bytes(700))?;
//! assert_eq!(admission.poll(0), Some(Decision::Granted { client: a, device: 0, bytes: 700 }));
//! assert_eq!(admission.poll(0), None);
//!
//! admission.disconnect(a)?; // it dies, and its memory is reclaimed
//! assert_eq!(admission.poll(5), Some(Decision::Granted { client: b, device: 0, bytes: 700 }));
//! # Ok::<(), warpsched::admission::Refusal>(())
//! ```

mod choose;
mod types;

pub use types::{ClientId, Decision, Policy, Refusal, Request, Rules};

use crate::Cycle;
use crate::bits::{self, bit};

/// Room for the jobs of a large node. It belongs in a `Box`.
pub type HostAdmission = Admission<4096, 16>;

/// The reservations of up to `CLIENTS` clients on up to `DEVICES` devices, and the queue for more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission<const CLIENTS: usize, const DEVICES: usize> {
    rules: Rules,
    memories: heapless::Vec<Memory, DEVICES>,
    clients: [Client<DEVICES>; CLIENTS],
    /// In order of arrival. A client has at most one request here, so it is never full.
    queue: heapless::Vec<Waiter, CLIENTS>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Memory {
    total: u64,
    free: u64,
    /// Grants that have passed its oldest waiter, since that one became the oldest.
    overtakes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Client<const DEVICES: usize> {
    connected: bool,
    generation: u32,
    priority: i32,
    held: [u64; DEVICES],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Waiter {
    client: ClientId,
    priority: i32,
    bytes: u64,
    /// Those that it allows and could ever fit.
    devices: u64,
    deadline: Option<Cycle>,
    /// It has timed out, and the caller is yet to be told.
    expired: bool,
}

impl Memory {
    /// What a request or release of `bytes` comes to: 0 stands for everything.
    fn amount(&self, bytes: u64) -> u64 {
        if bytes == 0 { self.total } else { bytes }
    }
}

impl<const CLIENTS: usize, const DEVICES: usize> Default for Admission<CLIENTS, DEVICES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const CLIENTS: usize, const DEVICES: usize> Admission<CLIENTS, DEVICES> {
    /// The most clients at once.
    pub const CLIENTS: usize = CLIENTS;

    /// Tables with no device. They are all zeros, so a `static` takes no flash.
    pub const fn new() -> Self {
        const { assert!(CLIENTS <= 1 << 16 && DEVICES <= 64) };
        Self {
            rules: Rules { policy: Policy::Fifo, patience: 0 },
            memories: heapless::Vec::new(),
            clients: [Client { connected: false, generation: 0, priority: 0, held: [0; _] }; _],
            queue: heapless::Vec::new(),
        }
    }

    /// Starts afresh, with one device for each of `totals`, in bytes. Every client is disconnected.
    pub fn configure(&mut self, totals: &[u64], rules: Rules) -> Result<(), Refusal> {
        if totals.is_empty() || totals.len() > DEVICES || totals.contains(&0) {
            return Err(Refusal::BadDevices);
        }
        self.rules = rules;
        self.queue.clear();
        self.clients.iter_mut().for_each(|client| client.connected = false);
        self.memories.clear();
        for &total in totals {
            // The count was checked above.
            let _ = self.memories.push(Memory { total, free: total, overtakes: 0 });
        }
        Ok(())
    }

    /// Adds a client. A lower `priority` wins.
    pub fn connect(&mut self, priority: i32) -> Result<ClientId, Refusal> {
        let vacant = self.clients.iter_mut().enumerate().find(|(_, client)| !client.connected);
        let (slot, client) = vacant.ok_or(Refusal::TableFull)?;
        let generation = client.generation.wrapping_add(1);
        *client = Client { connected: true, generation, priority, held: [0; _] };
        Ok(ClientId { slot: slot as u16, generation })
    }

    /// Removes a client that has ended or died, with its request and all that it holds.
    pub fn disconnect(&mut self, id: ClientId) -> Result<(), Refusal> {
        self.cancel(id)?;
        let client = self.client_mut(id)?;
        client.connected = false;
        let held = client.held;
        self.memories.iter_mut().zip(held).for_each(|(memory, bytes)| memory.free += bytes);
        Ok(())
    }

    /// Queues a request, which a later [`poll`](Self::poll) answers.
    pub fn reserve(&mut self, now: Cycle, id: ClientId, request: Request) -> Result<(), Refusal> {
        let Request { bytes, devices, timeout } = request;
        let client = self.client(id)?;
        if self.position(id).is_some() {
            return Err(Refusal::AlreadyWaiting);
        }
        let present = bits::below(self.memories.len() as u8);
        let allowed = devices.unwrap_or(present);
        if allowed == 0 || allowed & !present != 0 {
            return Err(Refusal::UnknownDevice);
        }
        let large_enough = (0..)
            .zip(self.memories.iter().zip(client.held))
            .filter(|(_, (memory, held))| memory.amount(bytes) <= memory.total - held);
        let devices = allowed & large_enough.fold(0, |set, (device, _)| set | bit(device));
        if devices == 0 {
            return Err(Refusal::NeverFits);
        }
        let (priority, deadline) = (client.priority, timeout.and_then(|t| now.checked_add(t)));
        let waiter = Waiter { client: id, priority, bytes, devices, deadline, expired: false };
        self.queue.push(waiter).map_err(|_| Refusal::TableFull)
    }

    /// Withdraws the client's request, and says whether it had one.
    pub fn cancel(&mut self, id: ClientId) -> Result<bool, Refusal> {
        self.client(id)?;
        Ok(self.position(id).and_then(|position| self.dequeue(position)).is_some())
    }

    /// Gives back some of what the client holds on a device; 0 bytes ends an exclusive hold.
    pub fn release(&mut self, id: ClientId, device: u8, bytes: u64) -> Result<(), Refusal> {
        let held = self.held(id, device)?;
        let memory = self.memories.get_mut(usize::from(device)).ok_or(Refusal::UnknownDevice)?;
        let bytes = memory.amount(bytes);
        let left = held.checked_sub(bytes).ok_or(Refusal::NotHeld)?;
        memory.free += bytes;
        self.client_mut(id)?.held.get_mut(usize::from(device)).into_iter().for_each(|h| *h = left);
        Ok(())
    }

    /// Makes the next decision that is due. Call it until it returns `None`: after any other input,
    /// before the requests of a new tick, and at [`next_deadline`](Self::next_deadline).
    pub fn poll(&mut self, now: Cycle) -> Option<Decision> {
        if let Some(position) = self.queue.iter().position(|waiter| waiter.expired) {
            return self.expire(position);
        }
        if let Some((position, device)) =
            choose::next_grant(self.rules, &self.memories, &self.queue)
        {
            return self.grant(position, device);
        }
        // All that are due expire together, so that none profits from another's going first.
        for waiter in &mut self.queue {
            waiter.expired = waiter.deadline.is_some_and(|deadline| deadline <= now);
        }
        self.expire(self.queue.iter().position(|waiter| waiter.expired)?)
    }

    /// The tick at which the next request times out.
    pub fn next_deadline(&self) -> Option<Cycle> {
        self.queue.iter().filter_map(|waiter| waiter.deadline).min()
    }

    /// The bytes of a device that nobody holds.
    pub fn free(&self, device: u8) -> Option<u64> {
        self.memories.get(usize::from(device)).map(|memory| memory.free)
    }

    /// The bytes that a client holds on a device.
    pub fn held(&self, id: ClientId, device: u8) -> Result<u64, Refusal> {
        let held = self.client(id)?.held.get(usize::from(device));
        self.free(device).and(held.copied()).ok_or(Refusal::UnknownDevice)
    }

    /// The clients that wait, in order of arrival.
    pub fn waiting(&self) -> impl ExactSizeIterator<Item = ClientId> {
        self.queue.iter().map(|waiter| waiter.client)
    }

    fn grant(&mut self, position: usize, device: u8) -> Option<Decision> {
        let memory = self.memories.get_mut(usize::from(device))?;
        // This is undone if the waiter is itself the oldest.
        memory.overtakes = memory.overtakes.saturating_add(1);
        let bytes = memory.amount(self.queue.get(position)?.bytes);
        memory.free = memory.free.checked_sub(bytes)?;
        let client = self.dequeue(position)?;
        *self.client_mut(client).ok()?.held.get_mut(usize::from(device))? += bytes;
        Some(Decision::Granted { client, device, bytes })
    }

    fn expire(&mut self, position: usize) -> Option<Decision> {
        Some(Decision::TimedOut { client: self.dequeue(position)? })
    }

    /// Takes a waiter out. Devices on which it was the oldest start counting overtakes again.
    fn dequeue(&mut self, position: usize) -> Option<ClientId> {
        let (older, rest) = self.queue.split_at_mut_checked(position)?;
        let waiter = *rest.first()?;
        let was_oldest = older.iter().fold(waiter.devices, |set, older| set & !older.devices);
        for device in bits::members(was_oldest) {
            self.memories.get_mut(usize::from(device))?.overtakes = 0;
        }
        rest.copy_within(1.., 0);
        self.queue.pop();
        Some(waiter.client)
    }

    fn position(&self, id: ClientId) -> Option<usize> {
        self.waiting().position(|client| client == id)
    }

    fn client(&self, id: ClientId) -> Result<&Client<DEVICES>, Refusal> {
        let client = self.clients.get(usize::from(id.slot));
        client
            .filter(|c| c.connected && c.generation == id.generation)
            .ok_or(Refusal::UnknownClient)
    }

    fn client_mut(&mut self, id: ClientId) -> Result<&mut Client<DEVICES>, Refusal> {
        self.client(id)?;
        self.clients.get_mut(usize::from(id.slot)).ok_or(Refusal::UnknownClient)
    }
}
