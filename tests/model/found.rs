//! Faults that the comparison with the shadow has found.

use warpsched::device::Charge;
use warpsched::{Device, Resource, SmId};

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
