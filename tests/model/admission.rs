//! Worked examples of memory admission.

use warpsched::admission::{Admission, ClientId, Decision, Policy, Refusal, Request, Rules};

type Tables = Admission<32, 3>;

fn tables(totals: &[u64], policy: Policy, patience: u32) -> Tables {
    let mut admission = Tables::new();
    admission.configure(totals, Rules { policy, patience }).unwrap();
    admission
}

fn ask(admission: &mut Tables, now: u64, priority: i32, request: Request) -> ClientId {
    let client = admission.connect(priority).unwrap();
    admission.reserve(now, client, request).unwrap();
    client
}

fn settle(admission: &mut Tables, now: u64) -> Vec<Decision> {
    std::iter::from_fn(|| admission.poll(now)).collect()
}

fn hold(admission: &mut Tables, device: u8, bytes: u64) -> ClientId {
    let client =
        ask(admission, 0, 0, Request { devices: Some(1 << device), ..Request::bytes(bytes) });
    assert_eq!(settle(admission, 0), [Decision::Granted { client, device, bytes }]);
    client
}

#[test]
fn each_policy_serves_its_own_waiters() {
    let expected = [
        (Policy::Fifo, ["", ""]),
        (Policy::Mmu, ["BE", "BDE"]),
        (Policy::PriorityFifo, ["", "C"]),
        (Policy::PriorityMmu, ["D", "C"]),
        (Policy::PriorityMmuLenient, ["DE", "CE"]),
    ];
    for patience in [Rules::UNBOUNDED, Rules::DEFAULT.patience] {
        for (policy, served) in expected {
            let grants = [400, 600].map(|freed| {
                let mut admission = tables(&[1000], policy, patience);
                let holder = hold(&mut admission, 0, 1000);
                let waiters =
                    [(700, 1), (300, 1), (500, 0), (200, 0), (100, 1)].map(|(bytes, priority)| {
                        ask(&mut admission, 0, priority, Request::bytes(bytes))
                    });
                admission.release(holder, 0, freed).unwrap();
                let name = |decision| match decision {
                    Decision::Granted { client, .. } => {
                        char::from(b'A' + waiters.iter().position(|&w| w == client).unwrap() as u8)
                    }
                    Decision::TimedOut { .. } => '?',
                };
                settle(&mut admission, 1).into_iter().map(name).collect::<String>()
            });
            assert_eq!(grants, served, "{policy}");
        }
    }
}

#[test]
fn the_freest_allowed_device_is_chosen() {
    for (devices, device) in [(None, 1), (Some(0b101), 2)] {
        let mut admission = tables(&[1000; 3], Policy::Fifo, Rules::UNBOUNDED);
        (0..)
            .zip([700, 200, 200])
            .for_each(|(device, bytes)| _ = hold(&mut admission, device, bytes));
        let client = ask(&mut admission, 0, 0, Request { devices, ..Request::bytes(200) });
        assert_eq!(settle(&mut admission, 0), [Decision::Granted { client, device, bytes: 200 }]);
    }
}

#[test]
fn an_exclusive_request_waits_for_the_last_byte() {
    let mut admission = tables(&[1000], Policy::Mmu, Rules::UNBOUNDED);
    let holder = hold(&mut admission, 0, 1);
    let client = ask(&mut admission, 0, 0, Request::EXCLUSIVE);
    assert_eq!(settle(&mut admission, 0), []);
    admission.release(holder, 0, 1).unwrap();
    assert_eq!(settle(&mut admission, 1), [Decision::Granted { client, device: 0, bytes: 1000 }]);
    admission.release(client, 0, 0).unwrap();
    assert_eq!(admission.free(0), Some(1000));
}

#[test]
fn a_time_out_lets_the_next_in() {
    let mut admission = tables(&[1000], Policy::Fifo, Rules::UNBOUNDED);
    hold(&mut admission, 0, 600);
    let [a, b] = [(0, 700), (10, 300)].map(|(now, bytes)| {
        ask(&mut admission, now, 0, Request { timeout: Some(60), ..Request::bytes(bytes) })
    });
    assert_eq!((settle(&mut admission, 59), admission.next_deadline()), (vec![], Some(60)));
    let granted = Decision::Granted { client: b, device: 0, bytes: 300 };
    assert_eq!(settle(&mut admission, 60), [Decision::TimedOut { client: a }, granted]);
}

#[test]
fn sharing_halves_the_time_of_four_jobs() {
    for (request, end) in [(Request::bytes(400), 20), (Request::EXCLUSIVE, 40)] {
        let mut admission = tables(&[1000], Policy::Fifo, Rules::UNBOUNDED);
        (0..4).for_each(|_| _ = ask(&mut admission, 0, 0, request));
        let mut now = 0;
        while admission.waiting().len() > 0 {
            for decision in settle(&mut admission, now) {
                let Decision::Granted { client, .. } = decision else { panic!("{decision:?}") };
                admission.disconnect(client).unwrap();
            }
            now += 10;
        }
        assert_eq!(now, end);
    }
}

#[test]
fn only_the_papers_rules_starve_a_large_request() {
    let served_after = |patience| {
        let mut admission = tables(&[1000], Policy::Mmu, patience);
        let mut small = hold(&mut admission, 0, 100);
        let large = ask(&mut admission, 0, 0, Request::bytes(950));
        (0..100).find(|&now| {
            let next = ask(&mut admission, now, 0, Request::bytes(100));
            settle(&mut admission, now);
            admission.disconnect(std::mem::replace(&mut small, next)).unwrap();
            settle(&mut admission, now);
            admission.held(large, 0) == Ok(950)
        })
    };
    assert_eq!(served_after(Rules::UNBOUNDED), None);
    assert_eq!(served_after(Rules::DEFAULT.patience), Some(8));
}

#[test]
fn what_can_never_be_served_is_refused_at_once() {
    let mut admission = tables(&[1000, 500], Policy::Fifo, Rules::UNBOUNDED);
    let client = hold(&mut admission, 0, 400);
    let on = |devices, bytes| Request { devices: Some(devices), ..Request::bytes(bytes) };
    for request in [Request::bytes(1001), Request::bytes(601), on(0b10, 501), on(0b01, 0)] {
        assert_eq!(admission.reserve(0, client, request), Err(Refusal::NeverFits));
    }
    assert_eq!(Refusal::NeverFits.to_string(), "the request can never fit");
    assert_eq!(admission.reserve(0, client, on(0b100, 1)), Err(Refusal::UnknownDevice));
    admission.disconnect(client).unwrap();
    assert_eq!(admission.connect(0).unwrap().slot, client.slot);
    assert_eq!(admission.release(client, 0, 1), Err(Refusal::UnknownClient));
    for totals in [&[][..], &[1, 0], &[1; 4]] {
        assert_eq!(admission.configure(totals, Rules::DEFAULT), Err(Refusal::BadDevices));
    }
}
