//! Logs with caps, preemption, quotas and pairs.

use warpsched::Rule::*;
use warpsched::SmId;
use warpsched::check::{Level, WarpState};
use warpsched::device::Sharing;

use super::{Bench, bench};

fn with_a_tenant() -> Bench {
    bench().at(Level::Policy).open_ended().device(|d| (d.tenants, d.epoch_cycles) = (1, 20))
}

fn with_pairs(sharing: Sharing) -> Bench {
    bench().open_ended().device(|device| device.sharing = sharing)
}

#[test]
fn the_youngest_block_is_preempted_and_saved_blocks_resume_first_and_in_order() {
    let log = "0 launch kernel=0 blocks=3 threads=32 tenant=0; 1 place; 2 place; 3 start warp=0
        4 start warp=1; 5 cap tenant=0 blocks=0 preempt=1; 5 ready warps=0x3; 6 preempt block=1
        7 issue warp=0; 7 exit warp=1; 8 retire block=1; 9 preempt block=0; 10 exit warp=0
        11 retire block=0; 12 cap tenant=0 blocks=9; 14 resume block=1; 15 resume block=0";
    let bench = with_a_tenant();
    let victim = bench.twins(log, ["6 preempt block=1", "6 preempt block=0"], VictimChoice, 6);
    assert_eq!(victim.expected.unwrap().block, Some(1));
    bench.twins(log, ["6 preempt", "3 preempt"], PreemptVictim, 3);
    bench.twins(log, ["issue warp=0", "issue warp=1"], HeldBack, 7);
    bench.twins(log, ["resume block=1", "resume block=2"], NotSaved, 14);
    bench.twins(log, ["resume block=1", "place block=2"], KernelChoice, 14);
    bench.twins(log, ["15 resume", "13 resume"], KernelChoice, 13);
    let any_order = bench.clone().waiving(KernelChoice).run(&log.replace("15 resume", "13 resume"));
    assert_eq!((any_order.finding(), any_order.lost_track_at()), (None, None));

    let stopped = bench.run(log.split("7 exit").next().unwrap());
    let states = Vec::from_iter(stopped.warps(SmId(0)).map(|warp| warp.state));
    assert_eq!(states, [WarpState::Eligible, WarpState::HeldBack]);
    // Of a block of unknown size, nothing says whether it has fully started.
    bench.passes("1 start block=0 warp=0; 2 preempt block=0");
}

#[test]
fn a_cap_needs_an_enabled_sm_and_lanes_may_name_a_tag() {
    let log = "0 cap sm=0 tenant=0 blocks=1; 1 start sm=0 warp=70; 2 lanes sm=0 warp=70 lanes=3";
    let bench = with_a_tenant().device(|device| {
        device.sms = 2;
        device.disabled_sms.set(SmId(1), true);
    });
    bench.twins(log, ["cap sm=0", "cap sm=1"], UnknownSm, 0);
    bench.twins(log, ["warp=70 lanes", "warp=0 lanes"], UnknownWarp, 2);
    bench.at(Level::Legal).waiving(UnknownSm).passes("0 launch kernel=0 threads=32; 1 place sm=1");
}

#[test]
fn a_warp_is_due_from_when_its_quota_lets_it_go_on() {
    let log = "0 launch kernel=0 threads=32 tenant=0; 1 start warp=0; 2 ready warps=0x1
        2 quota tenant=0 share=32 guaranteed=1; 2 epoch; 4 issue warp=0; 24 issue warp=0; 50 end";
    let bench = with_a_tenant().set(|settings| settings.deadlines.issue = 10);
    bench.twins(log, ["24 issue", "23 issue"], HeldBack, 23);
    bench.twins(log, ["24 issue warp=0", ""], IssueDeadline, 35);
}

#[test]
fn a_window_of_any_length_loses_no_change() {
    let caps: String = (0..1100).map(|cycle| format!("{cycle} cap tenant=0 blocks=1;")).collect();
    let bench = with_a_tenant().set(|settings| settings.decision_window = 5000);
    bench.passes(&format!("{caps} 2000 launch kernel=0 threads=32; 2001 place"));
}

#[test]
fn only_a_partner_fits_beside_a_block_that_takes_most() {
    for (sharing, request) in
        [(Sharing::Shared, "shared=10000"), (Sharing::Registers, "registers=700")]
    {
        let log = format!(
            "0 launch kernel=0 blocks=2 threads=64 {request}; 1 place slot=0; 2 place slot=1 partner=0"
        );
        with_pairs(sharing).twins(&log, [" partner=0", ""], OverCommit, 2);
        with_pairs(sharing).twins(&log, ["partner=0", "partner=1"], Pairing, 2);
    }
    let own_partner = "0 launch kernel=0 threads=32; 1 place slot=1 partner=1; 2 retire";
    with_pairs(Sharing::Shared).waiving(Pairing).passes(own_partner);
}

#[test]
fn hidden_releases_leave_open_who_has_the_shared_memory_lock() {
    let log = "0 launch kernel=0 blocks=2 threads=32 shared=10000; 1 place slot=0
        2 place slot=1 partner=0; 3 start warp=0; 4 start warp=1; 5 ready warps=0x3
        5 needs common=0x3; 8 issue warp=0";
    let unsure = log.replace("8 issue warp=0", "6 arrive warp=0; 8 issue warp=1; 9 end");
    with_pairs(Sharing::Shared).twins(log, ["issue warp=0", "issue warp=1"], HeldBack, 8);
    with_pairs(Sharing::Shared).twins(&unsure, ["9 end", "9 release warps=0x1"], HeldBack, 8);
    let registers = unsure.replace("shared=10000", "registers=1500");
    with_pairs(Sharing::Registers).fails(&registers, HeldBack, 8);
}

#[test]
fn a_throttled_warp_is_not_due_in_the_cycles_that_a_log_skips() {
    let log = "0 launch kernel=0 blocks=2 threads=32 registers=1500; 1 place slot=0
        2 place slot=1 partner=0; 3 start warp=0; 4 start warp=1; 5 ready warps=0x2
        5 needs memory=0x2; 5 throttle tenths=8";
    let bench = with_pairs(Sharing::Registers).set(|settings| settings.deadlines.issue = 10);
    (90..95).for_each(|end| bench.passes(&format!("{log}; {end} end")));
    bench.fails(&format!("{log}; 5 throttle tenths=10; 90 end"), IssueDeadline, 17);
}

#[test]
fn under_a_warp_limit_a_warp_is_due_from_when_an_older_one_is_held_back() {
    let log = "0 launch kernel=0 warps=1 tenant=0; 0 launch kernel=1 warps=1; 1 start warp=0
        2 start warp=1; 3 ready warps=0x2; 20 cap tenant=0 blocks=0 preempt=1; 21 preempt kernel=0
        30 ready warps=0x2; 99 end";
    let limited = with_a_tenant().device(|device| device.warp_limit = 1);
    limited.set(|settings| settings.deadlines.issue = 10).fails(log, IssueDeadline, 33);
}
