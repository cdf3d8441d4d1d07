//! A user's own policy decides what is its to decide, and cannot break the tables.

use warpsched::dispatch::PlacementView;
use warpsched::issue::IssueView;
use warpsched::{
    Block, Device, Dispatcher, Event, Placement, PlacementPolicy, Resource, Rule, Sm, SmId, WarpId,
    WarpPolicy,
};

use crate::talk::{Tables, asking, kernel, small};

/// Makes the same choice whatever it sees, and keeps what it is shown.
#[derive(Default)]
struct Stubborn {
    choice: Option<u8>,
    observed: Vec<Event>,
    rooms: std::cell::RefCell<Vec<(SmId, u8)>>,
}

impl PlacementPolicy for Stubborn {
    fn choose(&self, view: &PlacementView<'_>) -> Option<SmId> {
        self.rooms.replace(view.rooms().collect());
        self.choice.map(|sm| SmId(sm.into()))
    }

    fn observe(&mut self, event: &Event) {
        self.observed.push(*event);
    }
}

impl WarpPolicy for Stubborn {
    fn choose(&self, _: &IssueView<'_>) -> Option<WarpId> {
        self.choice.map(WarpId)
    }

    fn observe(&mut self, event: &Event) {
        self.observed.push(*event);
    }
}

/// Three SMs, the last disabled, and nine blocks that each take `shared` bytes.
fn dispatcher(choice: Option<u8>, warps: u32, shared: u32) -> Dispatcher<Tables, Stubborn> {
    let mut device = Device { sms: 3, ..small() };
    device.disabled_sms.set(SmId(2), true);
    let mut dispatcher = Dispatcher::with_policy(Stubborn { choice, ..Stubborn::default() });
    dispatcher.configure(&device).unwrap();
    let launch = asking(kernel(1, 9, warps), Resource::Shared, shared);
    dispatcher.input(0, &Event::Launch(launch)).unwrap();
    dispatcher
}

#[test]
fn a_placement_policy_sees_the_room_and_what_was_committed() {
    let mut dispatcher = dispatcher(Some(1), 2, 0);
    (1..=2).for_each(|cycle| dispatcher.step(cycle, |_| ()).unwrap());
    let policy = dispatcher.policy();
    assert_eq!(*policy.rooms.borrow(), [(SmId(0), 4), (SmId(1), 3), (SmId(2), 0)]);
    let seen = Vec::from_iter(policy.observed.iter().map(Event::sm));
    assert_eq!(seen, [None, Some(SmId(1)), Some(SmId(1))]);
}

#[test]
fn a_placement_policy_may_wait() {
    let mut dispatcher = dispatcher(None, 1, 0);
    assert_eq!(dispatcher.step(1, |event| panic!("{event:?}")), Ok(()));
    assert_eq!(dispatcher.next_cycle(1), None);
}

#[test]
fn a_placement_on_an_sm_without_room_is_refused() {
    // The SM, the blocks' warps and shared memory, the blocks that fit, and the rule after that.
    let cases = [
        (0, 1, 0, 4, Rule::BlockSlot),
        (0, 3, 0, 2, Rule::WarpSlot),
        (0, 1, 40_000, 1, Rule::RangeOverlap),
        (2, 1, 0, 0, Rule::UnknownSm),
        (255, 1, 0, 0, Rule::UnknownSm),
    ];
    for (sm, warps, shared, fitting, rule) in cases {
        let mut dispatcher = dispatcher(Some(sm), warps, shared);
        (1..=fitting).for_each(|cycle| dispatcher.step(cycle, |_| ()).unwrap());
        let refusal = dispatcher.step(fitting + 1, |event| panic!("{event:?}")).unwrap_err();
        assert_eq!(refusal.rule, rule);
        assert_eq!(dispatcher.tables().kernels().next().unwrap().placed, fitting as u32);
    }
}

#[test]
fn a_warp_policy_may_pick_only_an_eligible_warp_of_its_own_scheduler() {
    let mut sm = Sm::<Tables, _>::with_policy(Stubborn::default());
    sm.configure(&Device { schedulers: 2, start_interval: 0, ..small() }, SmId(0)).unwrap();
    let placement = Placement { block: Block::default(), warps: 4, ..Placement::default() };
    sm.commit(0, &Event::Place(placement)).unwrap();
    sm.step(1, |_| ()).unwrap();
    sm.commit(1, &Event::Ready { sm: SmId(0), warps: 0b10011, long_wait: 0 }).unwrap();
    assert_eq!(sm.step(2, |event| panic!("{event:?} from a policy that idles")), Ok(()));

    let (tables, observed) = (sm.tables().clone(), sm.policy().observed.clone());
    assert_eq!(observed.len(), 6, "a place, four starts and a ready");
    // Another scheduler's, an unready one, an empty slot, and no slot at all.
    for warp in [1, 2, 4, 255] {
        sm.policy_mut().choice = Some(warp);
        assert_eq!(sm.step(3, |event| panic!("{event:?}")), Err(Rule::NotReady.into()));
        assert!(*sm.tables() == tables && sm.policy().observed == observed);
    }
}
