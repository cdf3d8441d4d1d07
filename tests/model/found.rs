//! Faults that the comparison with the shadow has found.

use warpsched::capacity::Row;
use warpsched::colocation::{Pair, Shape, Subject, Version};
use warpsched::device::{Charge, Sharing};
use warpsched::dispatch::DevicePlacement;
use warpsched::issue::SmTables;
use warpsched::{
    Block, Cap, Device, Event, KernelId, Placement, Resource, SlotId, SmId, TenantId, WarpId,
};
use warpsched_shadow::naive::{Ledger, Scheduler};

use crate::talk::{Tables, Talk, asking, kernel, small};

#[test]
fn a_device_wide_resource_reads_the_same_through_a_disabled_sm() {
    let mut device = Device { sms: 2, ..small() };
    device.disabled_sms.set(SmId(0), true);
    device.resize(Resource::GlobalShared, 100);
    let mut gpu = Talk::new(&device);
    gpu.launch(asking(kernel(1, 1, 1), Resource::GlobalShared, 13));
    gpu.settle();
    let held = |sm| gpu.gpu.dispatcher().tables().held(SmId(sm), Resource::GlobalShared);
    assert_eq!([held(0), held(1), held(2)], [13, 13, 0]);
}

#[test]
fn rounding_warps_up_does_not_charge_a_one_warp_block_as_a_larger_one() {
    let mut device = small();
    device.resources.shared.per = Charge::MultiWarpBlock;
    device.resources.shared.max_block = 100;
    let mut gpu = Talk::new(&device);
    gpu.launch(asking(kernel(1, 1, 1), Resource::Shared, 101));
    gpu.settle();
    assert_eq!(gpu.held(), (1, 1, 0));
}

#[test]
fn a_plan_counts_a_device_wide_resource_that_only_its_first_kernel_takes() {
    let mut device = Device { sms: 3, ..small() };
    device.resize(Resource::GlobalShared, 6);
    let mut shapes = [Shape::new(32, 0, 0); 2];
    shapes[0].request.global_shared = 1;
    let pair = Pair { device: &device, subjects: shapes.map(Subject::new) };
    let [first, second] = pair.unchanged();
    assert_eq!([2, 3].map(|blocks| pair.room([Version { blocks, ..first }, second])), [2, 0]);
}

#[test]
fn a_block_has_no_base_in_a_resource_that_it_takes_none_of() {
    let (mut gpu, mut shadow) = (Talk::new(&small()), Ledger::new(&small()));
    gpu.launch(kernel(1, 1, 1));
    shadow.apply(0, &Event::Launch(kernel(1, 1, 1)));
    let mut tables = gpu.gpu.dispatcher().tables().clone();
    let kept = tables.allot(KernelId(1), SmId(0)).unwrap();
    let mut given = kept;
    given.base.shared = 4;
    tables.commit(1, &Event::Place(given)).unwrap();
    shadow.apply(1, &Event::Place(given));
    assert_eq!(tables.placement(SmId(0), kept.block.slot), Some(kept));
    assert_eq!(shadow.holders().next().unwrap().placement, kept);
}

#[test]
fn a_vacancy_is_refilled_even_if_its_kernel_needs_none_of_the_shared_resource() {
    let mut gpu =
        Talk::new(&Device { sms: 1, block_slots: 2, sharing: Sharing::Registers, ..small() });
    gpu.launch(kernel(1, 3, 1));
    let mut tables = gpu.gpu.dispatcher().tables().clone();
    let first = tables.allot(KernelId(1), SmId(0)).unwrap();
    tables.commit(1, &Event::Place(first)).unwrap();
    // The model would not pair these, but a design under the checker may.
    let partner = Some(first.block.slot);
    let second = Placement { partner, ..tables.allot(KernelId(1), SmId(0)).unwrap() };
    tables.commit(1, &Event::Place(second)).unwrap();
    tables.commit(2, &Event::Retire(second.block)).unwrap();
    let third = tables.choose_for(KernelId(1), &DevicePlacement::default()).unwrap();
    assert_eq!((third.block.slot, third.partner), (second.block.slot, partner));
}

#[test]
fn a_carve_out_is_kept_in_whole_granules() {
    let mut device = small();
    device.resources.shared.granule = 256;
    device.resize(Resource::Shared, 1024);
    let (mut gpu, mut shadow) = (Talk::new(&device), Ledger::new(&device));
    gpu.launch(kernel(1, 1, 1));
    shadow.apply(0, &Event::Launch(kernel(1, 1, 1)));
    let mut tables = gpu.gpu.dispatcher().tables().clone();
    let given = Placement { carveout: 1030, ..tables.allot(KernelId(1), SmId(0)).unwrap() };
    tables.commit(1, &Event::Place(given)).unwrap();
    shadow.apply(1, &Event::Place(given));
    assert_eq!(tables.placement(SmId(0), given.block.slot).unwrap().carveout, 1024);
    assert_eq!(shadow.holders().next().unwrap().placement.carveout, 1024);
}

#[test]
fn a_lock_of_this_cycle_does_not_spare_the_block_that_is_due_for_preemption() {
    let device = Device { tenants: 1, sharing: Sharing::Shared, ..small() };
    let (sm, tenant) = (SmId(0), TenantId(0));
    let block =
        |slot| Block { kernel: KernelId(1), index: u32::from(slot), sm, slot: SlotId(slot) };
    let place = |slot, partner| {
        let tenant = Some(tenant);
        Event::Place(Placement {
            block: block(slot),
            warps: 1,
            tenant,
            partner,
            ..Placement::default()
        })
    };
    let (mut model, mut shadow) = (SmTables::<Tables>::EMPTY, Scheduler::new(&device, sm));
    model.configure(&device, sm).unwrap();
    let events = [
        place(0, None),
        place(1, Some(SlotId(0))),
        Event::Start { block: block(1), warp: WarpId(0) },
        Event::Needs { sm, common: 1, memory: 0 },
        Event::Cap(Cap { sm, tenant, blocks: 1, preempt: true }),
        Event::Ready { sm, warps: 1, long_wait: 0 },
    ];
    model.begin(0);
    for event in &events {
        model.commit(0, event).unwrap();
        shadow.apply(0, event);
    }
    model.begin(1);
    shadow.begin(1);
    assert_eq!(model.locks().unwrap().holders(), 0b10);
    assert_eq!(shadow.sm.check(&Event::Preempt(block(1))), []);
    assert_eq!(model.commit(1, &Event::Preempt(block(1))), Ok(()));
}
