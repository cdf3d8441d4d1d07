//! Occupancy, worked by hand from NVIDIA's published limits.

use warpsched::occupancy::{CachePreference, SharedHints};
use warpsched::{Device, Footprint, KernelId, Launch, Occupancy, PerResource, Resource};

fn request(registers: u32, shared: u32) -> PerResource<u32> {
    PerResource { registers, shared, barriers: 1, ..PerResource::default() }
}

/// The blocks and their limits, or why there are none.
fn occupancy(preset: &str, threads: u32, request: PerResource<u32>) -> String {
    let occupancy = Occupancy::new(&Device::preset(preset).unwrap(), threads, &request);
    let limits = Vec::from_iter(occupancy.limited_by().map(|limit| limit.to_string()));
    let fitting = format!("{} by {}", occupancy.blocks(), limits.join(", "));
    occupancy.misfit().map_or(fitting, |misfit| misfit.to_string())
}

#[test]
fn each_limit_can_be_the_one_that_binds() {
    assert_eq!(occupancy("v100", 32, request(16, 0)), "32 by block_slots");
    assert_eq!(occupancy("v100", 96, request(16, 0)), "21 by warp_slots");
    assert_eq!(occupancy("v100", 256, request(32, 0)), "8 by warp_slots, registers");
    assert_eq!(occupancy("v100", 32, request(16, 32 << 10)), "3 by shared");
    let barriers = PerResource { barriers: 16, ..request(16, 0) };
    assert_eq!(occupancy("h100", 32, barriers), "4 by barriers");
    assert_eq!(occupancy("a100", 32, barriers), "32 by block_slots");
}

#[test]
fn registers_come_in_pools_that_each_round_down() {
    // 41 registers round up to 1,536 a warp, so each of the four pools holds 10 warps.
    assert_eq!(occupancy("v100", 10 * 32, request(41, 0)), "4 by registers");
    assert_eq!(occupancy("v100", 11 * 32, request(41, 0)), "3 by registers");
}

#[test]
fn from_ampere_on_each_block_reserves_a_kibibyte() {
    assert_eq!(occupancy("a100", 32, request(16, 40 << 10)), "4 by shared");
    assert_eq!(occupancy("a100", 32, request(16, (40 << 10) + 1)), "3 by shared");
}

#[test]
fn a_block_that_never_fits_is_told_why() {
    assert_eq!(occupancy("v100", 1025, request(16, 0)), "max_threads: 1025 wanted, 1024 present");
    assert_eq!(
        occupancy("sm_61", 32, request(256, 0)),
        "registers.max_request: 256 wanted, 255 present"
    );
    assert_eq!(
        occupancy("sm_61", 32, request(16, 49153)),
        "shared.max_request: 49153 wanted, 49152 present"
    );
    assert_eq!(occupancy("v100", 32, request(16, 98305)), "shared: 98560 wanted, 98304 present");
    // Five warps are charged as eight against the limit on a block.
    assert_eq!(
        occupancy("sm_53", 160, request(136, 0)),
        "registers.max_block: 34816 wanted, 32768 present"
    );
}

#[test]
fn hints_choose_the_carveout() {
    let blocks = |preset, threads, kib: u32, hints| {
        let device = Device::preset(preset).unwrap();
        Occupancy::with_hints(&device, threads, &request(16, kib << 10), hints).map(|o| o.blocks())
    };
    let none = SharedHints::default();
    let percent = |percent| SharedHints { carveout: Some(percent), ..none };
    let (l1, equal) = (CachePreference::L1, CachePreference::Equal);
    let prefer = |cache| SharedHints { cache, ..none };

    let volta =
        [none, percent(-1), percent(0), percent(16), percent(100), prefer(l1), prefer(equal)];
    assert_eq!(volta.map(|hints| blocks("v100", 32, 8, hints).unwrap()), [12, 12, 1, 2, 12, 1, 8]);
    assert_eq!(blocks("v100", 32, 20, percent(0)), Some(1));
    assert_eq!(blocks("v100", 32, 8, SharedHints { cache: l1, ..percent(100) }), Some(12));

    let kepler = [none, prefer(l1), prefer(equal), percent(101)];
    assert_eq!(kepler.map(|hints| blocks("sm_35", 32, 8, hints).unwrap()), [6, 2, 4, 6]);
    assert_eq!([16, 17].map(|kib| blocks("sm_35", 32, kib, prefer(l1))), [Some(1), Some(2)]);

    let older = Device { compute_capability: 60, ..Device::preset("v100").unwrap() };
    let halfway = Occupancy::with_hints(&older, 32, &request(16, 8 << 10), prefer(equal));
    assert_eq!(halfway.map(|occupancy| occupancy.blocks()), Some(4));

    let plain = SharedHints { without_opt_in: true, ..none };
    assert_eq!([48, 49].map(|kib| blocks("v100", 32, kib, plain)), [Some(2), Some(0)]);
    assert_eq!([blocks("v100", 32, 8, percent(101)), blocks("v100", 0, 8, none)], [None, None]);
}

#[test]
fn a_footprint_is_what_a_whole_block_takes_after_rounding() {
    let device = Device::preset("v100").unwrap();
    let launch = Launch { request: request(41, 1000), ..Launch::new(KernelId(0), 1, 96) };
    let footprint = Footprint::new(&device, &launch).unwrap();
    let amounts = [Resource::Registers, Resource::Shared].map(|r| footprint.amount(&device, r));
    assert_eq!(amounts, [3 * 1536, 1024]);
}
