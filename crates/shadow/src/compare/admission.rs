//! Admission agrees with its shadow, over-commits and leaks nothing, and forgets nobody.

use std::collections::HashMap;
use std::fmt::Debug;

use strum::VariantArray;
use warpsched::admission::{Admission, ClientId, Decision, Policy, Refusal, Request, Rules};

use super::Trial;
use crate::Dice;
use crate::naive::admission as naive;

const CLIENTS: usize = 8;
type Model = Admission<CLIENTS, 3>;

/// Plays random clients, some of which die or make no sense.
pub fn admission(dice: &mut Dice<'_>, trial: &mut Trial) {
    let totals: Vec<u64> =
        (0..dice.within(1, 3)).map(|_| dice.pick(&[10, 10, 10, 7, 1, u64::MAX])).collect();
    let patience = dice.pick(&[Rules::UNBOUNDED, 0, 1, 1, 2, 8]);
    let rules = Rules { policy: dice.pick(Policy::VARIANTS), patience };
    let mut model = Model::new();
    model.configure(&totals, rules).expect("the devices are valid");
    let shadow = naive::Admission::new(&totals, rules);
    let mut both = Both { model, shadow, rules, totals, allowance: HashMap::new() };

    let mut now = dice.origin();
    let mut known = vec![ClientId { slot: u16::MAX, generation: 0 }];
    while !dice.is_spent() {
        trial.operations += 1;
        let live = dice.any_of(both.shadow.clients.iter().map(|client| client.0));
        let client = live.filter(|_| !dice.one_in(16)).unwrap_or_else(|| dice.pick(&known));
        match dice.within(0, 11) {
            0 | 1 => known.extend(both.connect(dice.pick(&[0, 0, 1, -1, i32::MIN, i32::MAX]))),
            2..=6 => both.reserve(now, client, request(dice)),
            7 | 8 => {
                let device = dice.within(0, 3);
                let held = both.shadow.held(Some(client), device.into()) as u64;
                let bytes = dice.pick(&[held, held, 1, 0, held.wrapping_add(1)]);
                let expected = both.shadow.release(client, device.into(), bytes);
                both.expect(expected, |model| model.release(client, device, bytes));
            }
            9 => both.disconnect(client),
            10 => {
                let expected = both.shadow.cancel(client);
                both.expect(expected, |model| model.cancel(client));
            }
            _ => now = now.saturating_add(dice.within(1, 5)),
        }
        if !dice.one_in(4) {
            both.settle(now);
        }
    }
    both.drain(now);
}

fn request(dice: &mut Dice<'_>) -> Request {
    Request {
        bytes: if dice.one_in(16) { u64::MAX } else { dice.within(0, 11) },
        devices: dice.one_in(3).then(|| dice.within(0, 8)),
        timeout: dice.one_in(3).then(|| dice.pick(&[0, 1, 3, 9, u64::MAX])),
    }
}

struct Both {
    model: Model,
    shadow: naive::Admission,
    rules: Rules,
    totals: Vec<u64>,
    /// The grants that each waiter may still have to watch on each of its devices.
    allowance: HashMap<(ClientId, usize), u64>,
}

impl Both {
    fn expect<T: PartialEq + Debug>(
        &mut self,
        expected: Result<T, Refusal>,
        call: impl FnOnce(&mut Model) -> Result<T, Refusal>,
    ) {
        let before = self.model.clone();
        assert_eq!(call(&mut self.model), expected);
        assert!(expected.is_ok() || self.model == before, "a refused call changed the model");
    }

    fn connect(&mut self, priority: i32) -> Option<ClientId> {
        let client = self.model.connect(priority).ok();
        assert_eq!(client.is_some(), self.shadow.clients.len() < CLIENTS);
        self.shadow.clients.extend(client.map(|client| (client, priority)));
        client
    }

    fn disconnect(&mut self, client: ClientId) {
        let expected = self.shadow.disconnect(client);
        self.expect(expected, |model| model.disconnect(client));
    }

    fn reserve(&mut self, now: u64, client: ClientId, request: Request) {
        let expected = self.shadow.reserve(now, client, request);
        self.expect(expected, |model| model.reserve(now, client, request));
        if let (Ok(()), Some(waiter)) = (expected, self.shadow.queue.last()) {
            let bound = self.shadow.queue.len() as u64 * (u64::from(self.rules.patience) + 1) - 1;
            self.allowance.retain(|key, _| key.0 != client);
            self.allowance.extend(waiter.devices.iter().map(|&device| ((client, device), bound)));
        }
    }

    fn settle(&mut self, now: u64) {
        let mut decisions = Vec::new();
        while let Some(decision) = self.model.poll(now) {
            decisions.push(decision);
            let Decision::Granted { device, .. } = decision else { continue };
            for waiter in self.model.waiting() {
                if let Some(left) = self.allowance.get_mut(&(waiter, device.into())) {
                    *left = left.checked_sub(1).expect("a waiter starves");
                }
            }
        }
        assert_eq!(decisions, self.shadow.settle(now), "{:?}", self.shadow);
        assert!(self.model.waiting().eq(self.shadow.queue.iter().map(|waiter| waiter.client)));
        let deadline = self.shadow.queue.iter().filter_map(|waiter| waiter.deadline).min();
        assert_eq!(self.model.next_deadline(), deadline.and_then(|at| at.try_into().ok()));
        for (device, &total) in (0..).zip(&self.totals) {
            let mut sum = self.model.free(device).map(i128::from).expect("the device exists");
            for &(client, _) in &self.shadow.clients {
                let held = self.model.held(client, device).map(i128::from);
                assert_eq!(held, Ok(self.shadow.held(Some(client), device.into())));
                sum += held.unwrap_or(0);
            }
            assert_eq!(sum, total.into(), "memory is over-committed or leaked");
        }
    }

    /// Once those that hold memory have gone, some waiter has to be served, until none is left.
    fn drain(&mut self, now: u64) {
        while !self.shadow.clients.is_empty() {
            self.settle(now);
            let waits = |client| self.shadow.queue.iter().any(|waiter| waiter.client == client);
            let holds = |client| (0..3).any(|device| self.shadow.held(Some(client), device) > 0);
            let mut clients = self.shadow.clients.iter().map(|client| client.0);
            let leaver = clients.find(|&client| holds(client) || !waits(client));
            self.disconnect(leaver.expect("a waiter is forgotten though all memory is free"));
        }
        self.settle(now);
    }
}
