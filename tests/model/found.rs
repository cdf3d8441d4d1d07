//! Faults that the comparison with the shadow has found.

use warpsched::colocation::{Pair, Shape, Subject, Version};
use warpsched::device::{Charge, Sharing};
use warpsched::dispatch::DevicePlacement;
use warpsched::{Device, Event, KernelId, Placement, Resource, SmId};
use warpsched_shadow::naive::Ledger;

use crate::talk::{Talk, asking, kernel, small};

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
