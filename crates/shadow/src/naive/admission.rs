//! `docs/admission.md` read literally: sort the queue, walk it, and add up the holdings every time.

use warpsched::admission::{ClientId, Decision, Policy, Refusal, Request, Rules};

/// The shadow of [`warpsched::admission::Admission`].
#[derive(Clone, Debug)]
pub struct Admission {
    rules: Rules,
    totals: Vec<u64>,
    /// Each connected client, with its priority.
    pub clients: Vec<(ClientId, i32)>,
    /// Every grant and, negative, every release: client, device and bytes.
    ledger: Vec<(ClientId, usize, i128)>,
    /// In order of arrival.
    pub queue: Vec<Waiter>,
}

/// A request that has had no answer.
#[derive(Clone, Debug)]
pub struct Waiter {
    /// Who asked.
    pub client: ClientId,
    /// The devices that it could use.
    pub devices: Vec<usize>,
    /// When it times out.
    pub deadline: Option<u128>,
    priority: i32,
    bytes: u64,
    /// The device of each grant that passed it while it was the oldest there.
    passed_on: Vec<usize>,
}

impl Admission {
    /// Devices with these totals, and no client.
    pub fn new(totals: &[u64], rules: Rules) -> Self {
        Self { rules, totals: totals.to_vec(), clients: vec![], ledger: vec![], queue: vec![] }
    }

    /// What one client holds on a device or, with `None`, all of them.
    pub fn held(&self, client: Option<ClientId>, device: usize) -> i128 {
        let counts = |who, on| on == device && client.is_none_or(|client| client == who);
        self.ledger.iter().filter(|entry| counts(entry.0, entry.1)).map(|entry| entry.2).sum()
    }

    /// What nobody holds.
    pub fn free(&self, device: usize) -> i128 {
        i128::from(self.totals[device]) - self.held(None, device)
    }

    /// Forgets a client.
    pub fn disconnect(&mut self, client: ClientId) -> Result<(), Refusal> {
        self.cancel(client)?;
        self.clients.retain(|entry| entry.0 != client);
        self.ledger.retain(|entry| entry.0 != client);
        Ok(())
    }

    /// Withdraws a client's request.
    pub fn cancel(&mut self, client: ClientId) -> Result<bool, Refusal> {
        self.priority(client)?;
        Ok(self.queue.extract_if(.., |waiter| waiter.client == client).count() > 0)
    }

    /// Queues a request.
    pub fn reserve(&mut self, now: u64, client: ClientId, request: Request) -> Result<(), Refusal> {
        let priority = self.priority(client)?;
        if self.queue.iter().any(|waiter| waiter.client == client) {
            return Err(Refusal::AlreadyWaiting);
        }
        let mut devices: Vec<usize> = match request.devices {
            None => (0..self.totals.len()).collect(),
            Some(mask) => (0..64).filter(|device| mask >> device & 1 == 1).collect(),
        };
        if devices.last().is_none_or(|&last| last >= self.totals.len()) {
            return Err(Refusal::UnknownDevice);
        }
        let bytes = request.bytes;
        devices.retain(|&device| {
            self.size(bytes, device) + self.held(Some(client), device) <= self.size(0, device)
        });
        if devices.is_empty() {
            return Err(Refusal::NeverFits);
        }
        let deadline = request.timeout.map(|timeout| u128::from(now) + u128::from(timeout));
        self.queue.push(Waiter { client, devices, deadline, priority, bytes, passed_on: vec![] });
        Ok(())
    }

    /// Gives memory back.
    pub fn release(&mut self, client: ClientId, device: usize, bytes: u64) -> Result<(), Refusal> {
        self.priority(client)?;
        if device >= self.totals.len() {
            return Err(Refusal::UnknownDevice);
        }
        if self.size(bytes, device) > self.held(Some(client), device) {
            return Err(Refusal::NotHeld);
        }
        self.ledger.push((client, device, -self.size(bytes, device)));
        Ok(())
    }

    /// All that is due: grants, then time-outs, then the grants that those allow.
    pub fn settle(&mut self, now: u64) -> Vec<Decision> {
        let mut decisions: Vec<_> = std::iter::from_fn(|| self.grant()).collect();
        let due = |waiter: &mut Waiter| waiter.deadline.is_some_and(|at| at <= now.into());
        let expired = self.queue.extract_if(.., due);
        decisions.extend(expired.map(|waiter| Decision::TimedOut { client: waiter.client }));
        decisions.extend(std::iter::from_fn(|| self.grant()));
        decisions
    }

    fn grant(&mut self) -> Option<Decision> {
        let mut order: Vec<usize> = (0..self.queue.len()).collect();
        if !matches!(self.rules.policy, Policy::Fifo | Policy::Mmu) {
            order.sort_by_key(|&index| self.queue[index].priority);
        }
        let (index, device) = order.iter().enumerate().find_map(|(ahead, &index)| {
            let mut open = self.queue[index].devices.clone();
            open.retain(|&device| self.is_open(index, &order[..ahead], device));
            open.sort_by_key(|&device| -self.free(device));
            Some((index, *open.first()?))
        })?;
        let oldest = self.oldest(device);
        self.queue[oldest].passed_on.push(device);
        let Waiter { client, bytes, .. } = self.queue.remove(index);
        let bytes = self.size(bytes, device);
        self.ledger.push((client, device, bytes));
        Some(Decision::Granted { client, device: device as u8, bytes: bytes as u64 })
    }

    /// Whether a waiter may take `device`, given that those `ahead` of it were passed over.
    fn is_open(&self, index: usize, ahead: &[usize], device: usize) -> bool {
        let (waiter, oldest) = (&self.queue[index], self.oldest(device));
        if self.size(waiter.bytes, device) > self.free(device) {
            return false;
        }
        let passed = self.queue[oldest].passed_on.iter().filter(|&&on| on == device).count();
        if passed >= self.rules.patience as usize {
            return index == oldest;
        }
        let mut rivals = ahead.iter().map(|&other| &self.queue[other]);
        !rivals.any(|rival| {
            rival.devices.contains(&device)
                && match self.rules.policy {
                    Policy::Fifo | Policy::PriorityFifo => true,
                    Policy::PriorityMmu => rival.priority < waiter.priority,
                    Policy::Mmu | Policy::PriorityMmuLenient => false,
                }
        })
    }

    fn oldest(&self, device: usize) -> usize {
        self.queue.iter().position(|waiter| waiter.devices.contains(&device)).expect("a waiter")
    }

    fn size(&self, bytes: u64, device: usize) -> i128 {
        if bytes == 0 { self.totals[device] } else { bytes }.into()
    }

    fn priority(&self, client: ClientId) -> Result<i32, Refusal> {
        let entry = self.clients.iter().find(|entry| entry.0 == client);
        entry.map(|entry| entry.1).ok_or(Refusal::UnknownClient)
    }
}
