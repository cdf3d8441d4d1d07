//! Pairs of blocks and their locks, after Jatala, Anantpur and Karkare (HPDC 2016).

use warpsched::capacity::Row;
use warpsched::device::{ResourceSpec, Scope, Sharing, WarpChoice};
use warpsched::issue::SmTables;
use warpsched::{
    Block, Device, Event, Fixed, Footprint, Launch, Placement, Resource, SlotId, SmId, WarpId,
};

use crate::talk::{Talk, asking, kernel, only, small};

/// An SM with 100 of the shared resource in one piece, charged per block.
pub fn sharing(sharing: Sharing) -> Device {
    let mut device = Device { sharing, warp_policy: WarpChoice::Lrr, ..small() };
    let spec = ResourceSpec { size: 100, ranged: true, ..ResourceSpec::default() };
    device.resources[sharing.resource().unwrap()] = spec;
    device
}

/// A kernel of which one whole block and one partner fit that SM.
pub fn pairing(device: &Device, blocks: u32, warps: u32) -> Launch {
    asking(kernel(1, blocks, warps), device.sharing.resource().unwrap(), 60)
}

/// Warps 0 and 1 are the first block's, and 2 and 3 its partner's.
fn pair(device: &Device, blocks: u32) -> Talk {
    let mut gpu = Talk::new(device);
    gpu.launch(pairing(device, blocks, 2));
    gpu.until(10);
    gpu
}

#[test]
fn the_papers_resident_blocks() {
    // The SM's registers, the percentage that is private, and a block's threads and registers.
    let resident = |size, private_percent, threads, per_block| {
        let mut device = Device {
            warp_slots: 48,
            block_slots: 8,
            private_percent,
            ..sharing(Sharing::Registers)
        };
        device.resources.registers.size = size;
        let launch = Launch { threads, ..asking(kernel(1, 99, 1), Resource::Registers, per_block) };
        let footprint = Footprint::new(&device, &launch).unwrap();
        let mut gpu = Talk::new(&device);
        gpu.launch(launch);
        gpu.settle();
        assert_eq!(gpu.held().0, footprint.resident_blocks().into());
        (footprint.resident_blocks(), footprint.pairs)
    };
    assert_eq!(resident(35_000, 50, 32, 10_000), (4, 1));
    assert_eq!(resident(36, 80, 32, 10), (3, 0));
    assert_eq!(resident(32_768, 10, 256, 9216), (6, 3), "hotspot");
    assert_eq!(resident(32_768, 10, 192, 6912), (8, 4), "LIB");
    assert_eq!(resident(32_768, 10, 256, 6144), (6, 1), "backprop, which threads cap");
}

#[test]
fn sharing_needs_a_resource_that_stays_with_its_block() {
    let mut device = sharing(Sharing::Shared);
    device.free_at = warpsched::device::FreeAt::Exit;
    assert_eq!(
        device.validate().unwrap_err().to_string(),
        "`sharing` needs `free_at` to be `retire`"
    );
    device.resources.shared.scope = Scope::Device;
    let refusal = device.validate().unwrap_err().to_string();
    assert_eq!(refusal, "`sharing` needs a resource that belongs to the SM");
}

#[test]
fn a_register_lock_passes_warp_by_warp() {
    let mut gpu = pair(&sharing(Sharing::Registers), 2);
    gpu.ready(0b1111);
    assert_eq!(gpu.order(4), [0, 1, 2, 3], "private registers need no lock");
    gpu.needs(0b1111, 0);
    assert_eq!(gpu.order(4), [0, 1, 0, 1]);
    gpu.exit([1]);
    assert_eq!(gpu.order(4), [3, 0, 3, 0]);
    let locks = gpu.gpu.sms()[0].tables().locks().unwrap();
    assert_eq!([locks.denied(), locks.non_owners()], [0b0100, 0b1100]);
}

#[test]
fn the_shared_memory_lock_goes_to_the_first_to_ask_until_it_unlocks() {
    let mut gpu = pair(&sharing(Sharing::Shared), 2);
    gpu.needs(0b1111, 0);
    gpu.ready(0b0100);
    assert_eq!(gpu.until(12), ["12: issue 2"], "taking the lock costs a cycle");
    assert_eq!(gpu.gpu.sms()[0].tables().locks().unwrap().owners(), 0b1100);
    gpu.ready(0b0111);
    assert_eq!(gpu.order(2), [2, 2]);
    gpu.offer(Event::Unlock { sm: SmId(0), slot: SlotId(1) }).unwrap();
    assert_eq!(gpu.until(17), ["16: issue 0", "17: issue 1"], "of two that ask, the older wins");
}

#[test]
fn a_vacancy_keeps_its_charge_for_the_next_partner() {
    let mut gpu = pair(&sharing(Sharing::Shared), 3);
    assert_eq!(gpu.held(), (2, 4, 66));
    gpu.exit([0, 1]);
    assert_eq!(only("place", gpu.settle()), ["12: place 1.2 on SM 0"]);
    assert_eq!(gpu.held(), (2, 4, 66));
    gpu.exit([2, 3]);
    gpu.settle();
    assert_eq!(gpu.held(), (1, 2, 66));
    gpu.drain();
    assert_eq!(gpu.held(), (0, 0, 0));
}

#[test]
fn owner_first_puts_unshared_blocks_between_owners_and_non_owners() {
    let device = Device { warp_policy: WarpChoice::OwnerFirst, ..sharing(Sharing::Registers) };
    let mut gpu = Talk::new(&device);
    gpu.launch(kernel(2, 1, 1));
    gpu.launch(pairing(&device, 2, 1));
    gpu.launch(kernel(3, 1, 1));
    gpu.settle();
    let mut first_of = |ready| {
        gpu.ready(ready);
        gpu.issues()
    };
    assert_eq!([0b1111, 0b1101, 0b1100, 0b0100].map(&mut first_of), [[1], [0], [3], [2]]);
}

#[test]
fn the_throttle_lets_that_share_of_a_non_owners_accesses_through() {
    for tenths in [0, 3, 10] {
        let mut gpu = pair(&sharing(Sharing::Registers), 2);
        gpu.offer(Event::Throttle { sm: SmId(0), tenths }).unwrap();
        gpu.needs(0, 0b1111);
        gpu.ready(0b0100);
        assert!(gpu.order(1000).len().abs_diff(100 * usize::from(tenths)) <= 2);
        gpu.ready(0b0001);
        assert_eq!(gpu.order(10).len(), 10, "an owner is never throttled");
    }
}

/// Each warp uses the common part, meets its block at a barrier, uses it again and exits. Every
/// order of issue is tried.
#[test]
fn paired_blocks_with_barriers_finish_in_any_order_and_never_share_a_lock() {
    fn explore(gpu: &Talk, issued: [u8; 4], per_warp: bool) -> usize {
        if issued == [2; 4] {
            let mut gpu = gpu.clone();
            assert_eq!(only("finish", gpu.settle()).len(), 1);
            return 1;
        }
        let mut orders = 0;
        for warp in (0..4).filter(|&warp| issued[warp] < 2) {
            let (mut gpu, mut issued) = (gpu.clone(), issued);
            gpu.ready(1 << warp);
            // A release, a retire and the grant of a lock each take a cycle.
            if !(0..4).any(|_| !gpu.issues().is_empty()) {
                continue;
            }
            issued[warp] += 1;
            let is_inside =
                |warps: &[u8]| warps.iter().any(|&n| n > 0) && warps.iter().any(|&n| n < 2);
            let rival = warp ^ 2;
            let rivals = if per_warp { rival..rival + 1 } else { rival & 2..(rival & 2) + 2 };
            assert!(!is_inside(&issued[rivals]), "two holders at {issued:?}");
            if issued[warp] == 1 {
                gpu.sync(warp as u8)
            } else {
                gpu.exit([warp as u8])
            }
            orders += explore(&gpu, issued, per_warp);
        }
        assert!(orders > 0, "a deadlock at {issued:?}");
        orders
    }
    // Within a block there are four orders. Either block can win the shared-memory lock. With
    // registers the first goes first, but a warp of the second can overtake its last instruction.
    for (kind, orders) in [(Sharing::Shared, 2 * 4 * 4), (Sharing::Registers, 4 * (4 + 2))] {
        let mut gpu = pair(&sharing(kind), 2);
        gpu.needs(0b1111, 0);
        assert_eq!(explore(&gpu, [0; 4], kind == Sharing::Registers), orders);
    }
}

#[test]
fn partners_fit_in_what_whole_blocks_leave_of_each_pool() {
    let mut device =
        Device { schedulers: 2, private_percent: 50, sharing: Sharing::Registers, ..small() };
    device.resize(Resource::Registers, 3200);
    let launch = asking(kernel(1, 9, 2), Resource::Registers, 20);
    let footprint = Footprint::new(&device, &launch).unwrap();
    assert_eq!((footprint.occupancy, footprint.pairs), (2, 1));
}

#[test]
fn tables_without_tenants_still_lock() {
    let (mut tables, block) = (SmTables::<Fixed<1, 4, 4, 8, 8, 4, 0, 1>>::EMPTY, Block::default());
    tables.configure(&sharing(Sharing::Shared), SmId(0)).unwrap();
    tables.commit(0, &Event::Place(Placement { block, warps: 1, ..Placement::default() })).unwrap();
    tables.commit(0, &Event::Start { block, warp: WarpId(2) }).unwrap();
    tables.commit(0, &Event::Needs { sm: SmId(0), common: 0b100, memory: 0 }).unwrap();
    tables.begin(1);
    assert_eq!(tables.held_back(), 0b100);
}
