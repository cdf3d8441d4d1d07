//! Kinds of fault that public GPU designs and simulators have had, and what the model does instead.

use warpsched::device::{Charge, SlotChoice, WarpChoice};
use warpsched::{
    Device, Event, Fixed, Gpu, KernelId, Launch, Limit, Occupancy, PerResource, Resource, Rule,
    SlotId, SmId, WarpId,
};

use crate::talk::{Talk, asking, kernel, only, small};

#[test]
fn a_barrier_waits_for_warps_that_have_not_started() {
    let mut gpu = Talk::new(&Device { start_interval: 5, ..small() });
    gpu.launch(kernel(1, 1, 4));
    assert_eq!(gpu.until(4), ["1: place 1.0 on SM 0", "2: start 1.0 as warp 0"]);
    gpu.sync(0);
    gpu.ready(0b0001);
    let starts = ["7: start 1.0 as warp 1", "12: start 1.0 as warp 2", "17: start 1.0 as warp 3"];
    assert_eq!(gpu.until(20), starts);
    (1..4).for_each(|warp| gpu.sync(warp));
    assert_eq!(gpu.until(22), ["21: release 0b1111", "22: issue 0"]);
}

#[test]
fn a_block_larger_than_an_sm_is_refused_at_launch() {
    let mut gpu = Talk::new(&small());
    let refusal = gpu.offer(Event::Launch(Launch::new(KernelId(1), 1, 257))).unwrap_err();
    assert_eq!(refusal.to_string(), "never-fits: warp_slots: 9 wanted, 8 present");
    assert_eq!(gpu.gpu.dispatcher().tables().kernels().count(), 0);
    gpu.launch(Launch::new(KernelId(1), 1, 256));
    assert_eq!(only("finish", gpu.drain()), ["11: finish 1"]);
}

#[test]
fn a_kernel_does_not_finish_with_a_block_in_transit() {
    let mut gpu = Talk::new(&Device { block_slots: 2, dispatch_latency: 5, ..small() });
    gpu.launch(kernel(1, 3, 1));
    gpu.until(20);
    gpu.exit([0, 1]);
    assert_eq!(gpu.until(26), ["21: retire 1.0", "22: retire 1.1"]);
    assert!(gpu.gpu.sms()[0].tables().is_idle());
    let last_block = ["27: place 1.2 on SM 0", "28: start 1.2 as warp 0", "29: retire 1.2"];
    assert_eq!(gpu.drain(), [&last_block[..], &["30: finish 1"]].concat());
}

#[test]
fn barriers_of_one_block_keep_their_own_phases() {
    let mut gpu = Talk::running(&small(), 1);
    let mut phases_after = |barrier| {
        gpu.arrive(0, barrier, 1, false);
        gpu.until(gpu.now + 1);
        gpu.gpu.sms()[0].tables().resident(SlotId(0)).unwrap().barriers.phases()
    };
    assert_eq!([phases_after(1), phases_after(0), phases_after(1)], [0b10, 0b11, 0b01]);
}

#[test]
fn a_barrier_releases_only_its_own_block() {
    let mut gpu = Talk::new(&small());
    gpu.launch(kernel(1, 2, 2));
    gpu.until(10);
    [0, 2, 1].into_iter().for_each(|warp| gpu.sync(warp));
    assert_eq!(gpu.settle(), ["11: release 0b11"]);
    assert_eq!(gpu.gpu.sms()[0].tables().waiting(), 0b100);
}

#[test]
fn a_device_past_the_tables_is_refused_before_cycle_0() {
    let with_warps = |warp_slots| Device { warp_slots, ..small() };
    let mut gpu = Gpu::<Fixed<1, 4, 4, 8, 32, 4>>::new();
    let refusal = gpu.configure(&with_warps(64)).unwrap_err();
    assert_eq!(refusal.to_string(), "`warp_slots` is 64, but the limit is 32");

    gpu.configure(&with_warps(32)).unwrap();
    gpu.input(0, &Event::Launch(kernel(1, 1, 32))).unwrap();
    gpu.input(0, &Event::Ready { sm: SmId(0), warps: 1 << 31, long_wait: 0 }).unwrap();
    let mut last = None;
    (1..40).for_each(|cycle| gpu.step(cycle, |&event| last = Some(event)).unwrap());
    assert_eq!(last, Some(Event::Issue { sm: SmId(0), warp: WarpId(31), stalled: false }));
}

#[test]
fn three_policies_make_three_legal_picks() {
    for (warp_policy, pick) in [(WarpChoice::Lrr, 2), (WarpChoice::Gto, 1), (WarpChoice::Lowest, 0)]
    {
        let mut gpu = Talk::running(&Device { warp_policy, ..small() }, 3);
        gpu.ready(0b010);
        assert_eq!(gpu.issues(), [1]);
        gpu.ready(0b111);
        assert_eq!(gpu.issues(), [pick], "{warp_policy}");
    }
}

#[test]
fn queued_kernels_outlast_a_drained_device() {
    let mut gpu = Talk::new(&small());
    (1..=4).for_each(|id| gpu.launch(Launch { stream: Some(7), ..kernel(id, 1, 1) }));
    assert_eq!(
        only("finish", gpu.drain()),
        ["4: finish 1", "8: finish 2", "12: finish 3", "16: finish 4"]
    );
}

#[test]
fn a_warp_issues_until_it_exits_and_frees_its_slot_once() {
    for instructions in [3, 1] {
        let mut gpu = Talk::running(&small(), 1);
        gpu.ready(0b1);
        assert_eq!(gpu.order(instructions), vec![0; instructions]);
        gpu.exit([0]);
        let again = gpu.offer(Event::Exit { sm: SmId(0), warp: WarpId(0) });
        assert_eq!(again, Err(Rule::UnknownWarp.into()));
        let now = gpu.now;
        assert_eq!(
            gpu.settle(),
            [format!("{}: retire 1.0", now + 1), format!("{}: finish 1", now + 2)]
        );
        assert_eq!(gpu.held(), (0, 0, 0));
    }
}

#[test]
fn an_empty_block_or_grid_is_refused_and_leaves_nothing() {
    let mut gpu = Talk::new(&small());
    let idle = gpu.gpu.clone();
    for launch in [kernel(1, 0, 1), kernel(1, 1, 0)] {
        assert_eq!(gpu.offer(Event::Launch(launch)), Err(Rule::EmptyLaunch.into()));
    }
    assert!(gpu.gpu == idle);
}

#[test]
fn a_block_is_freed_against_its_own_kernel() {
    let mut device = small();
    device.resize(Resource::Shared, 16 << 10);
    let mut gpu = Talk::new(&device);
    gpu.launch(asking(kernel(1, 1, 2), Resource::Shared, 4 << 10));
    gpu.launch(asking(kernel(2, 1, 4), Resource::Shared, 8 << 10));
    gpu.until(10);
    assert_eq!(gpu.held(), (2, 6, 12 << 10));
    gpu.exit([0, 1]);
    assert_eq!(gpu.settle(), ["11: retire 1.0", "12: finish 1"]);
    assert_eq!(gpu.held(), (1, 4, 8 << 10));
}

#[test]
fn barrier_slots_cap_residency_and_are_named() {
    let residents = |slots, warps| {
        let mut device = Device { warp_slots: 40, block_slots: 16, ..small() };
        device.resize(Resource::Barriers, slots);
        device.resources.barriers.per = Charge::MultiWarpBlock;
        let mut gpu = Talk::new(&device);
        let launch = asking(kernel(1, 20, warps), Resource::Barriers, 1);
        gpu.launch(launch);
        gpu.settle();
        let occupancy = Occupancy::new(&device, launch.threads, &launch.request);
        (gpu.held().0, Vec::from_iter(occupancy.limited_by()))
    };
    let barriers = Limit::Resource(Resource::Barriers);
    assert_eq!(residents(16, 2), (16, vec![Limit::BlockSlots, barriers]));
    assert_eq!(residents(4, 2), (4, vec![barriers]));
    assert_eq!(residents(4, 1), (16, vec![Limit::BlockSlots]));
}

#[test]
fn five_thousand_kernels_leak_nothing() {
    let mut device = small();
    device.resize(Resource::Barriers, 1);
    let mut gpu = Talk::new(&device);
    // Each takes all of everything, so the next cannot run if anything is left behind.
    let request = PerResource { registers: 256, shared: 64 << 10, ..PerResource::splat(1) };
    for id in 1..=5000 {
        gpu.launch(Launch { request, ..kernel(id, 1, 8) });
        assert_eq!(only("finish", gpu.drain()).len(), 1);
        let (tables, sm) = (gpu.gpu.dispatcher().tables(), gpu.gpu.sms()[0].tables());
        assert_eq!(Resource::ALL.map(|resource| tables.held(SmId(0), resource)), [0; 5]);
        assert_eq!((gpu.held(), tables.kernels().count()), ((0, 0, 0), 0));
        assert_eq!((sm.free_warp_slots(), sm.free_block_slots()), (0xff, 0xf));
    }
}

#[test]
fn whether_kernels_share_an_sm_is_a_setting() {
    let start = |share_sms| {
        let mut gpu = Talk::new(&Device { share_sms, ..small() });
        (1..=2).for_each(|id| gpu.launch(kernel(id, 2, 2)));
        gpu.until(20);
        gpu
    };
    assert_eq!(start(true).held(), (4, 8, 0));
    let mut gpu = start(false);
    assert_eq!(gpu.held(), (2, 4, 0));
    gpu.exit(0..4);
    assert_eq!(only("place", gpu.settle()), ["23: place 2.0 on SM 0", "24: place 2.1 on SM 0"]);
}

#[test]
fn warps_pile_onto_one_scheduler_unless_slots_rotate() {
    for (warp_slot, warps) in [(SlotChoice::Lowest, "0000"), (SlotChoice::Rotate, "0123")] {
        let mut gpu = Talk::new(&Device { schedulers: 4, block_slots: 1, warp_slot, ..small() });
        gpu.launch(kernel(1, 4, 1));
        let starts = only("start", gpu.drain());
        assert_eq!(String::from_iter(starts.iter().filter_map(|line| line.chars().last())), warps);
    }
}
