//! Which devices are accepted, and what is said about the others.

use warpsched::capacity::H100;
use warpsched::device::{Charge, ResourceSpec, Scope, SmSet};
use warpsched::{Capacity, Device, Fixed, Host, PerResource, Resource, SmId, Small};

use crate::talk::small;

fn verdict(change: impl FnOnce(&mut Device)) -> String {
    let mut device = small();
    change(&mut device);
    device.validate().map_or_else(|refusal| refusal.to_string(), |()| "valid".into())
}

#[test]
fn each_number_has_a_range() {
    type Setter = fn(&mut Device, u16);
    let keys: [(&str, Setter, Option<u16>); 14] = [
        ("sms", |d, n| d.sms = n, Some(256)),
        ("sms_per_tpc", |d, n| d.sms_per_tpc = n, Some(256)),
        ("warp_size", |d, n| d.warp_size = n as u8, None),
        ("warp_slots", |d, n| d.warp_slots = n as u8, Some(64)),
        ("block_slots", |d, n| d.block_slots = n as u8, Some(64)),
        ("schedulers", |d, n| d.schedulers = n as u8, Some(8)),
        ("max_threads", |d, n| d.max_threads = n.into(), None),
        ("kernel_slots", |d, n| d.kernel_slots = n, Some(65534)),
        ("max_kernels", |d, n| d.max_kernels = n, None),
        ("free_latency", |d, n| d.free_latency = n, None),
        ("dispatch_interval", |d, n| d.dispatch_interval = n, None),
        ("dispatch_blocks", |d, n| d.dispatch_blocks = n, None),
        ("active_warps", |d, n| d.active_warps = n as u8, Some(64)),
        ("barrier_ids", |d, n| d.barrier_ids = n as u8, Some(16)),
    ];
    for (key, set, max) in keys {
        assert_eq!(verdict(|d| set(d, 0)), format!("`{key}` is 0, but must be at least 1"));
        assert_eq!(verdict(|d| set(d, 1)), "valid");
        assert_eq!(verdict(|d| set(d, max.unwrap_or(u16::MAX))), "valid");
        if let Some(max) = max {
            let expected = format!("`{key}` is {}, but the limit is {max}", max + 1);
            assert_eq!(verdict(|d| set(d, max + 1)), expected);
        }
    }
    let too_many = verdict(|d| (d.warp_slots, d.schedulers) = (2, 3));
    assert_eq!(too_many, "`schedulers` is 3, but the limit is 2");
}

#[test]
fn some_sm_has_to_be_enabled() {
    let disabling = |sms: &[u16]| {
        verdict(|d| {
            d.sms = 2;
            sms.iter().for_each(|&sm| d.disabled_sms.set(SmId(sm), true));
        })
    };
    assert_eq!(disabling(&[1]), "valid");
    assert_eq!(disabling(&[0, 1]), "`disabled_sms` leaves no SM");
    assert_eq!(disabling(&[2]), "`disabled_sms` names an SM that the device lacks");
}

#[test]
fn a_resource_has_to_make_sense() {
    let plain = ResourceSpec { size: 64, ..ResourceSpec::default() };
    let ranged = ResourceSpec { ranged: true, ..plain };
    let cases = [
        (ResourceSpec { granule: 0, size: 0, ..plain }, ""),
        (ResourceSpec { granule: 0, ..plain }, "needs a granule of at least 1"),
        (ResourceSpec { scope: Scope::Device, ..ranged }, "is ranged, so needs scope `sm`"),
        (ResourceSpec { scope: Scope::Scheduler, ..ranged }, "is ranged, so needs scope `sm`"),
        (ResourceSpec { size: u32::MAX, ..plain }, ""),
        (ResourceSpec { size: 1 << 27, granule: 2, ..ranged }, ""),
        (
            ResourceSpec { size: (1 << 26) + 1, ..ranged },
            "is ranged, so may have at most 2^26 granules",
        ),
        (
            ResourceSpec { scope: Scope::Scheduler, ..plain },
            "is pooled, so must be charged per warp or thread",
        ),
    ];
    for (spec, cause) in cases {
        let expected =
            if cause.is_empty() { "valid".into() } else { format!("`barriers` {cause}") };
        assert_eq!(verdict(|d| d.resources.barriers = spec), expected);
    }
}

#[test]
fn an_sm_has_only_so_many_counters_and_range_lists() {
    let counted = ResourceSpec { size: 64, per: Charge::Warp, ..ResourceSpec::default() };
    let ranged = ResourceSpec { ranged: true, ..counted };
    let pooled = ResourceSpec { scope: Scope::Scheduler, ..counted };
    let global = ResourceSpec { scope: Scope::Device, ..counted };
    let with = |specs: [ResourceSpec; 5]| {
        let resources = PerResource::from_fn(|resource| specs[resource as usize]);
        verdict(|d| (d.schedulers, d.resources) = (4, resources))
    };
    assert_eq!(with([pooled, pooled, pooled, ranged, ranged]), "valid");
    for extra in [counted, global] {
        assert_eq!(
            with([pooled, pooled, pooled, ranged, extra]),
            "`counted resources and pools` is 13, but the limit is 12"
        );
    }
    assert_eq!(with([ranged, ranged, ranged, counted, counted]), "valid");
    assert_eq!(
        with([ranged, ranged, ranged, ranged, counted]),
        "`ranged resources` is 4, but the limit is 3"
    );
}

#[test]
fn carveouts_ascend_to_the_whole_shared_memory() {
    let with = |sizes: [u32; 2]| verdict(|d| d.carveouts = sizes.into());
    assert_eq!(with([0, 65536]), "valid");
    assert_eq!(with([65536, 0]), "`carveouts` must ascend");
    assert_eq!(with([0, 32768]), "`carveouts` must end with the size of `shared`");
    let device_wide = verdict(|d| {
        d.carveouts = [65536].into();
        (d.resources.shared.ranged, d.resources.shared.scope) = (false, Scope::Device);
    });
    assert_eq!(device_wide, "`carveouts` need `shared` to have scope `sm`");
}

#[test]
fn resizing_shared_memory_keeps_the_carveouts_that_still_fit() {
    let resized = |name, resource, kib: u32| {
        let mut device = Device::preset(name).unwrap();
        device.resize(resource, kib << 10);
        assert_eq!((device.validate(), device.resources[resource].size), (Ok(()), kib << 10));
        let carveouts = Vec::from_iter(device.carveouts.iter().map(|bytes| bytes >> 10));
        (carveouts, device.resources.shared.max_request >> 10)
    };
    assert_eq!(resized("v100", Resource::Shared, 32), (vec![0, 8, 16, 32], 0));
    assert_eq!(resized("v100", Resource::Shared, 128), (vec![0, 8, 16, 32, 64, 128], 0));
    assert_eq!(resized("generic", Resource::Shared, 16), (vec![], 0));
    assert_eq!(resized("sm_61", Resource::Shared, 128), (vec![128], 0));
    assert_eq!(resized("sm_61", Resource::Shared, 96), (vec![96], 48));
    assert_eq!(resized("sm_61", Resource::Registers, 32), (vec![96], 48));
}

#[test]
fn a_build_names_the_table_that_is_too_small() {
    let verdict = |device: Device| {
        let checked = Fixed::<3, 8, 6, 8, 8, 4>::check(&device);
        checked.map_or_else(|refusal| refusal.to_string(), |()| "fits".into())
    };
    let shaped = |sms, block_slots| verdict(Device { sms, block_slots, ..small() });
    assert_eq!(shaped(3, 2), "fits");
    assert_eq!(shaped(4, 1), "`sms` is 4, but the limit is 3");
    assert_eq!(shaped(1, 5), "`block_slots` is 5, but the limit is 4");
    assert_eq!(shaped(3, 3), "`sms x block_slots` is 9, but the limit is 8");
    assert_eq!(shaped(2, 4), "`sms x block_slots x ranged resources` is 8, but the limit is 6");
    assert_eq!(
        verdict(Device { kernel_slots: 9, ..small() }),
        "`kernel_slots` is 9, but the limit is 8"
    );
}

#[test]
fn every_preset_is_valid_and_fits_its_tables() {
    for name in Device::preset_names() {
        assert_eq!(Host::check(&Device::preset(name).unwrap()), Ok(()), "{name}");
    }
    assert_eq!(H100::check(&Device::preset("H100").unwrap()), Ok(()));
    assert_eq!(Small::check(&Device::preset("fpga").unwrap()), Ok(()));
    assert_eq!(Device::preset("sm_71"), None);
}

#[test]
fn presets_differ_where_the_architectures_do() {
    // Schedulers, SMs in a TPC, kernels at once, the order of SMs, and registers of an SM and a block.
    let traits = |name| {
        let Device { schedulers, sms_per_tpc, max_kernels, sm_order, resources, .. } =
            Device::preset(name).unwrap();
        let (all, most) = (resources.registers.size >> 10, resources.registers.max_block >> 10);
        format!("{schedulers} {sms_per_tpc} {max_kernels} {sm_order} {all} {most}")
    };
    assert_eq!(traits("sm_37"), "4 1 32 ascending 128 64");
    assert_eq!(traits("sm_53"), "4 1 16 ascending 64 32");
    assert_eq!(traits("sm_60"), "2 2 128 ascending 64 64");
    assert_eq!(traits("sm_61"), "4 1 32 ascending 64 64");
    assert_eq!(traits("v100"), "4 2 128 even-odd 64 64");
    assert_eq!(traits("fpga"), "2 2 8 even-odd 16 0");
    assert_eq!(traits("fpga-tiny"), "1 2 4 even-odd 8 0");
}

#[test]
fn presets_have_the_sizes_and_timings_that_the_manual_gives() {
    let figures = |name| {
        let d = Device::preset(name).unwrap();
        assert_eq!(d.resources.scalar_registers.per, Charge::Warp);
        let sizes = [d.sms, d.warp_slots.into(), d.block_slots.into(), d.kernel_slots];
        let latencies = [d.launch_latency, d.dispatch_latency.into(), d.free_latency.into()];
        let rules = format!("{} {} {} {}", d.sm_order, d.warp_policy, d.warp_slot, d.local_drain);
        format!("{sizes:?} {} {latencies:?} {rules}", d.max_threads)
    };
    assert_eq!(
        ["generic", "fpga", "fpga-tiny", "v100", "h100"].map(figures),
        [
            "[1, 64, 32, 192] 65535 [0, 1, 1] ascending gto lowest false",
            "[4, 16, 4, 8] 512 [4, 7, 2] even-odd gto rotate true",
            "[2, 8, 2, 4] 256 [4, 7, 2] even-odd gto rotate true",
            "[80, 64, 32, 192] 1024 [2340, 2, 2] even-odd gty rotate true",
            "[132, 64, 32, 192] 1024 [1840, 2, 500] even-odd gty rotate true",
        ]
    );
    assert_eq!(Device::fpga().carveouts, [8 << 10, 16 << 10]);
}

#[test]
fn a_set_of_sms_spans_its_words() {
    let mut set = SmSet::EMPTY;
    [3, 64, 70, 255, 256].into_iter().for_each(|sm| set.set(SmId(sm), true));
    set.set(SmId(70), false);
    assert_eq!(Vec::from_iter(set.iter()), [3, 64, 255].map(SmId));
}
