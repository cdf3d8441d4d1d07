//! Which warp issues, under each policy.

use warpsched::device::WarpChoice::{self, *};
use warpsched::{Device, Event, SmId, WarpId};

use crate::talk::{Talk, kernel, small};

fn running(warp_policy: WarpChoice, warps: u32) -> Talk {
    Talk::running(&Device { warp_policy, active_warps: 2, ..small() }, warps)
}

#[test]
fn loose_round_robin_takes_turns_and_passes_over_unready_warps() {
    let mut sm = running(Lrr, 4);
    sm.ready(0b1111);
    assert_eq!(sm.order(5), [0, 1, 2, 3, 0]);
    sm.ready(0b1001);
    assert_eq!(sm.order(3), [3, 0, 3]);
}

#[test]
fn greedy_policies_stay_with_a_warp_and_then_go_by_age() {
    for (policy, next) in [(Gto, 0), (Gty, 3)] {
        let mut sm = running(policy, 4);
        sm.ready(0b0100);
        assert_eq!(sm.order(1), [2]);
        sm.ready(0b1111);
        assert_eq!(sm.order(2), [2, 2]);
        sm.ready(0b1011);
        assert_eq!(sm.order(1), [next]);
        sm.ready(0b1111);
        assert_eq!(sm.order(2), [next, next]);
    }
}

#[test]
fn age_is_the_order_of_starting_and_a_new_warp_inherits_no_greed() {
    for (policy, pick) in [(Oldest, 1), (Gto, 1), (Gty, 0), (Lowest, 0), (Any, 0)] {
        let mut sm = Talk::new(&Device { warp_policy: policy, block_slots: 2, ..small() });
        sm.launch(kernel(1, 3, 1));
        sm.settle();
        sm.ready(0b01);
        assert_eq!(sm.order(1), [0]);
        sm.exit([0]);
        sm.ready(0);
        assert!(sm.settle().last().unwrap().ends_with("start 1.2 as warp 0"));
        sm.ready(0b11);
        assert_eq!(sm.order(1), [pick], "{policy}");
    }
}

#[test]
fn two_level_rotates_within_its_active_set_until_a_member_waits_long() {
    let mut sm = running(TwoLevel, 4);
    sm.ready(0b1111);
    assert_eq!(sm.order(6), [0, 1, 0, 1, 0, 1]);
    sm.offer(Event::Ready { sm: SmId(0), warps: 0b1110, long_wait: 0b0001 }).unwrap();
    assert_eq!(sm.order(4), [2, 1, 2, 1]);
    // With no member ready, it does not idle.
    sm.ready(0b1000);
    assert_eq!(sm.order(1), [3]);
    sm.ready(0b1111);
    assert_eq!(sm.order(3), [1, 2, 1]);
}

#[test]
fn each_scheduler_issues_one_of_its_own_warps() {
    let mut sm = Talk::running(&Device { warp_policy: Lrr, schedulers: 2, ..small() }, 5);
    sm.ready(0b11111);
    assert_eq!([sm.issues(), sm.issues(), sm.issues()], [[0, 1], [2, 3], [4, 1]]);
    sm.ready(0b00101);
    assert_eq!(sm.issues(), [0]);
    let own = &sm.gpu.sms()[0];
    let next = Vec::from_iter((0..own.tables().schedulers()).map(|port| own.choose(port)));
    assert_eq!(next, [Some(WarpId(2)), None]);
}

#[test]
fn a_warp_limit_hides_younger_warps_until_an_older_one_waits_at_a_barrier() {
    let mut sm = Talk::running(&Device { warp_policy: Lrr, warp_limit: 2, ..small() }, 4);
    sm.ready(0b1111);
    assert_eq!(sm.order(4), [0, 1, 0, 1]);
    sm.sync(0);
    assert_eq!(sm.order(4), [2, 1, 2, 1]);
}

/// The microbenchmark of Huerta et al. (MICRO 2025, figure 4), on one scheduler of an A100: each
/// warp has 32 independent instructions, and can issue again `pause` cycles after its second.
/// Returns each cycle's warp, as a digit, or a dot where none issues.
fn issue_order(warps: u8, pause: u64) -> String {
    let warp_policy = Device::preset("a100").unwrap().warp_policy;
    let mut sm = running(warp_policy, warps.into());
    let (mut issued, mut ready_at, mut order) = ([0; 4], [0; 4], String::new());
    while issued.iter().sum::<u8>() < 32 * warps && order.len() < 200 {
        let ready =
            (0..warps.into()).filter(|&warp| issued[warp] < 32 && ready_at[warp] <= sm.now + 1);
        sm.ready(ready.map(|warp| 1 << warp).sum());
        let Some(&warp) = sm.issues().first() else {
            order.push('.');
            continue;
        };
        order += &warp.to_string();
        issued[usize::from(warp)] += 1;
        if issued[usize::from(warp)] == 2 {
            ready_at[usize::from(warp)] = sm.now + pause;
        }
    }
    order
}

fn rest_of(warps: &str) -> String {
    warps.chars().map(|warp| warp.to_string().repeat(30)).collect()
}

#[test]
fn on_silicon_a_stall_hands_over_to_the_youngest_and_the_oldest_runs_last() {
    // The paper counts four idle cycles for warp 0; a stall counted from its issue gives three.
    assert_eq!(issue_order(4, 4), format!("332211{}00...{}", rest_of("321"), rest_of("0")));
}

#[test]
fn on_silicon_a_yield_hands_over_for_one_cycle() {
    assert_eq!(issue_order(4, 2), format!("3322{}1100{}", rest_of("32"), rest_of("10")));
    assert_eq!(issue_order(1, 2), format!("00.{}", rest_of("0")));
}

#[test]
fn a_warp_stays_the_oldest_however_many_come_and_go() {
    let mut sm = Talk::new(&Device { warp_policy: Oldest, block_slots: 3, ..small() });
    sm.launch(kernel(1, 200, 1));
    sm.settle();
    sm.exit([0]);
    // Slot 2 has the oldest warp, and slot 0 the next oldest.
    for _ in 0..140 {
        sm.ready(0);
        sm.settle();
        sm.exit([1]);
        sm.settle();
        sm.ready(0b111);
        assert_eq!(sm.issues(), [2]);
    }
}
