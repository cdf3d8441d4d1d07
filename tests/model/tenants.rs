//! Caps, preemption and quotas, after Wang et al. (ISCA 2017), and how they meet the locks.

use warpsched::capacity::Row;
use warpsched::device::{QuotaScheme, Sharing, WarpChoice};
use warpsched::issue::{Counters, SmTables};
use warpsched::{
    Block, Cap, Device, Event, Fixed, KernelId, Launch, Placement, Quota, Rule, SmId, TenantId,
    WarpId,
};

use crate::sharing::{pairing, sharing};
use crate::talk::{Talk, kernel, only, small};

fn co_run(device: Device) -> Talk {
    Talk::new(&Device { tenants: 2, epoch_cycles: 10, warp_policy: WarpChoice::Lrr, ..device })
}

fn of(tenant: u8, launch: Launch) -> Launch {
    Launch { tenant: Some(TenantId(tenant)), ..launch }
}

impl Talk {
    fn cap(&mut self, tenant: u8, blocks: u8, preempt: bool) {
        let cap = Cap { sm: SmId(0), tenant: TenantId(tenant), blocks, preempt };
        self.offer(Event::Cap(cap)).unwrap();
    }

    fn quota(&mut self, tenant: u8, share: u32, guaranteed: bool) {
        let quota = Quota { sm: SmId(0), tenant: TenantId(tenant), share, guaranteed };
        self.offer(Event::Quota(quota)).unwrap();
    }

    fn balance(&self) -> i64 {
        self.gpu.sms()[0].tables().tenants()[0].balance
    }
}

#[test]
fn a_kernel_at_its_cap_is_passed_over() {
    let mut gpu = co_run(small());
    gpu.cap(0, 1, false);
    gpu.launch(of(0, kernel(1, 3, 1)));
    gpu.launch(of(1, kernel(2, 1, 1)));
    assert_eq!(only("place", gpu.settle()), ["1: place 1.0 on SM 0", "2: place 2.0 on SM 0"]);
    gpu.cap(0, 0, false);
    assert!(gpu.settle().is_empty(), "without `preempt`, the surplus is left to drain");
}

#[test]
fn a_lowered_cap_preempts_the_youngest_one_at_a_time_and_they_resume_first() {
    let mut gpu = co_run(Device { block_slots: 3, ..small() });
    gpu.launch(of(0, kernel(1, 4, 1)));
    gpu.until(10);
    gpu.cap(0, 1, true);
    assert_eq!(gpu.until(11), ["11: preempt 1.2"]);
    assert_eq!(gpu.gpu.sms()[0].tables().due_preempt(), None);
    assert!(gpu.until(20).is_empty());
    gpu.exit([2]);
    assert_eq!(gpu.until(30), ["21: retire 1.2", "22: preempt 1.1"]);
    gpu.exit([1]);
    gpu.until(40);
    gpu.cap(0, Cap::NONE, true);
    assert_eq!(only("SM", gpu.settle()), ["41: resume 1.2 on SM 0", "42: resume 1.1 on SM 0"]);
}

#[test]
fn cancelling_a_waiting_kernel_leaves_its_tenants_saved_blocks() {
    let mut gpu = co_run(small());
    (1..=2).for_each(|id| gpu.launch(of(0, kernel(id, 1, 1))));
    gpu.until(10);
    gpu.cap(0, 0, true);
    gpu.until(11);
    gpu.drain();
    let mut saved_after_cancel = |id| {
        gpu.offer(Event::Cancel { kernel: KernelId(id) }).unwrap();
        assert_eq!(only("finish", gpu.settle()).len(), 1);
        gpu.gpu.dispatcher().tables().saved(TenantId(0)).count()
    };
    assert_eq!([2, 1].map(&mut saved_after_cancel), [1, 0]);
}

/// One warp of tenant 0, in the first cycle of an epoch that grants 70.
fn granted_70(quota_scheme: QuotaScheme, guaranteed: bool) -> Talk {
    let mut gpu = co_run(Device { quota_scheme, ..small() });
    gpu.launch(of(0, kernel(1, 1, 1)));
    gpu.until(9);
    gpu.quota(0, 70, guaranteed);
    gpu.offer(Event::Epoch).unwrap();
    gpu.until(10);
    gpu
}

#[test]
fn a_spent_quota_gates_until_the_next_epoch() {
    for (scheme, reloaded) in [(QuotaScheme::Naive, 70), (QuotaScheme::Rollover, 44)] {
        let mut gpu = granted_70(scheme, true);
        gpu.ready(1);
        let after_each_cycle = [(); 4].map(|()| (gpu.issues().len(), gpu.balance()));
        assert_eq!(after_each_cycle, [(1, 38), (1, 6), (1, -26), (0, -26)]);
        assert_eq!(gpu.gpu.next_cycle(gpu.now), Some(20));
        assert_eq!((gpu.until(20).len(), gpu.balance()), (0, reloaded));
        assert_eq!(gpu.issues(), [0]);
    }
}

#[test]
fn only_a_guaranteed_tenant_rolls_quota_over() {
    use QuotaScheme::{Naive, Rollover};
    for (scheme, guaranteed, reloaded) in
        [(Naive, true, 70), (Rollover, true, 90), (Rollover, false, 70)]
    {
        let mut gpu = granted_70(scheme, guaranteed);
        gpu.ready(1);
        gpu.order(2);
        gpu.offer(Event::Lanes { sm: SmId(0), warp: WarpId(0), lanes: 18 }).unwrap();
        gpu.ready(0);
        assert_eq!(gpu.balance(), 20);
        gpu.until(20);
        assert_eq!(gpu.balance(), reloaded);
    }
}

#[test]
fn an_sm_with_nothing_else_to_do_refills_a_tenant_without_a_goal() {
    for (scheme, issues) in [(QuotaScheme::Naive, 7), (QuotaScheme::Elastic, 3)] {
        let mut gpu = granted_70(scheme, false);
        gpu.ready(1);
        assert_eq!(gpu.until(19).len(), issues);
    }
}

#[test]
fn counters_say_who_was_passed_over_for_whom() {
    let mut gpu = co_run(small());
    gpu.launch(of(0, kernel(1, 1, 2)));
    gpu.launch(of(1, kernel(2, 1, 1)));
    gpu.settle();
    gpu.ready(0b111);
    assert_eq!(gpu.order(3), [0, 1, 2]);
    let counters = Vec::from_iter(gpu.gpu.sms()[0].tables().tenants().iter().map(|t| t.counters));
    let (two_warps, one_warp) = (
        Counters { issues: 2, threads: 64, idle: 4, lost: 2 },
        Counters { issues: 1, threads: 32, idle: 2, lost: 2 },
    );
    assert_eq!(counters, [two_warps, one_warp]);
}

#[test]
fn an_owner_is_preempted_only_after_its_partner() {
    for kind in [Sharing::Registers, Sharing::Shared] {
        let mut gpu = co_run(sharing(kind));
        gpu.launch(of(0, pairing(&sharing(kind), 2, 1)));
        gpu.until(10);
        // With shared memory, this makes the younger block the owner.
        gpu.needs(0b11, 0);
        gpu.ready(0b10);
        gpu.until(11);
        gpu.ready(0);
        gpu.cap(0, 0, true);
        let (first, second) = if kind == Sharing::Shared { (0, 1) } else { (1, 0) };
        assert_eq!(gpu.until(20), [format!("12: preempt 1.{first}")]);
        gpu.exit([first]);
        assert_eq!(only("preempt", gpu.until(30)), [format!("22: preempt 1.{second}")]);
        gpu.cap(0, Cap::NONE, true);
        assert_eq!(only("finish", gpu.drain()).len(), 1);
    }
}

#[test]
fn a_partner_that_was_on_its_way_gets_the_lock_of_a_preempted_owner() {
    for kind in [Sharing::Registers, Sharing::Shared] {
        let device = Device { dispatch_latency: 10, dispatch_interval: 8, ..sharing(kind) };
        let mut gpu = co_run(device.clone());
        gpu.launch(of(0, pairing(&device, 2, 1)));
        gpu.needs(0b11, 0);
        gpu.ready(0b11);
        assert_eq!(gpu.until(14).last().unwrap(), "14: issue 0");
        gpu.cap(0, 0, true);
        assert_eq!(gpu.until(15), ["15: issue 0", "15: preempt 1.0"]);
        gpu.cap(0, Cap::NONE, true);
        assert_eq!(gpu.until(30), ["19: place 1.1 on SM 0", "20: start 1.1 as warp 1"]);
        gpu.exit([0]);
        assert_eq!(gpu.until(33).last().unwrap(), "33: issue 1");
        assert_eq!(only("resume", gpu.drain()).len(), 1);
        assert_eq!(gpu.held(), (0, 0, 0));
    }
}

#[test]
fn a_partner_that_lands_in_the_very_cycle_does_not_spare_the_victim() {
    let device = Device { dispatch_latency: 10, dispatch_interval: 8, ..sharing(Sharing::Shared) };
    let mut gpu = co_run(device.clone());
    gpu.launch(of(0, pairing(&device, 2, 1)));
    gpu.until(18);
    gpu.cap(0, 0, true);
    assert_eq!(gpu.until(19), ["19: place 1.1 on SM 0", "19: preempt 1.0"]);
    let again = Event::Preempt(Block { kernel: KernelId(1), ..Block::default() });
    assert_eq!(gpu.gpu.sms()[0].clone().commit(19, &again), Err(Rule::PreemptVictim.into()));
}

#[test]
fn a_lock_owner_out_of_quota_goes_on_in_the_next_epoch() {
    let mut gpu = co_run(sharing(Sharing::Shared));
    gpu.launch(of(0, pairing(&sharing(Sharing::Shared), 2, 1)));
    gpu.until(9);
    gpu.quota(0, 32, true);
    gpu.offer(Event::Epoch).unwrap();
    gpu.needs(0b11, 0);
    gpu.ready(0b11);
    assert_eq!(gpu.until(25), ["11: issue 0", "21: issue 0"]);
    gpu.exit([0]);
    assert_eq!(gpu.until(35), ["26: retire 1.0", "31: issue 1"]);
}

#[test]
fn tables_without_pairs_still_gate_a_tenant() {
    let mut tables = SmTables::<Fixed<1, 4, 4, 8, 8, 4, 1>>::EMPTY;
    tables.configure(&Device { tenants: 1, ..small() }, SmId(0)).unwrap();
    let (block, tenant) = (Block::default(), TenantId(0));
    for event in [
        Event::Place(Placement { block, warps: 1, tenant: Some(tenant), ..Placement::default() }),
        Event::Start { block, warp: WarpId(2) },
        Event::Quota(Quota { sm: SmId(0), tenant, share: 1, guaranteed: true }),
        Event::Epoch,
    ] {
        tables.commit(0, &event).unwrap();
    }
    assert_eq!(tables.out_of_quota(), 0b100);
    tables.begin(1);
    assert_eq!(tables.held_back(), 0b100);
}
