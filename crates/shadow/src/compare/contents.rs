//! The model's tables hold what the shadow's do, as seen through every public accessor.

use warpsched::device::{Scope, Sharing};
use warpsched::dispatch::DispatchTables;
use warpsched::issue::SmTables;
use warpsched::{Capacity, Resource, SlotId, SmId, TenantId, WarpId};

use crate::naive::{Kernel, Ledger, Scheduler, Standing, mask, unit};

/// Asserts that two iterators give the same items.
macro_rules! assert_same {
    ($model:expr, $shadow:expr, $what:literal) => {
        if !Iterator::eq($model, $shadow) {
            assert_eq!(Vec::from_iter($model), Vec::from_iter($shadow), $what);
        }
    };
}

/// Compares the kernels, the blocks and what they hold.
pub fn dispatcher(model: &DispatchTables<impl Capacity>, shadow: &Ledger) {
    let (device, kernels) = (&shadow.device, &shadow.kernels);
    let id = |kernel: &Kernel| kernel.launch.kernel;
    assert_same!(model.kernels().map(|k| k.id), kernels.iter().map(id), "the kernels");
    assert_eq!(model.is_full(), kernels.len() == device.kernel_slots.into(), "a full table");
    let done = kernels.iter().find(|kernel| shadow.is_done(kernel));
    assert_eq!(model.due_finish(), done.map(id), "the kernel that finishes next");
    for (row, kernel) in model.kernels().zip(kernels) {
        let id = row.id;
        assert_eq!(
            (row.placed, row.blocks - row.placed, row.resident.into(), row.blockers.into()),
            (kernel.placed, kernel.fresh(), shadow.unfreed(kernel), kernel.blockers.len()),
            "kernel {id}: placed, unplaced and unfreed blocks, and blockers"
        );
    }
    for tenant in (0..device.tenants).map(TenantId) {
        let own = || kernels.iter().filter(|kernel| kernel.launch.tenant == Some(tenant));
        let saved = || own().flat_map(|kernel| kernel.saved.iter().copied());
        assert_same!(model.saved(tenant), saved(), "tenant {tenant}'s saved blocks");
    }
    let everywhere = shadow.everywhere();
    for (sm, floor) in (0..).map(SmId).zip(&shadow.floors) {
        let blocks = || floor.holders().map(|holder| holder.placement.block);
        assert_same!(model.blocks(sm), blocks(), "the blocks on SM {sm}");
        assert_eq!(u64::from(model.warps_held(sm)), floor.warps(), "the warps on SM {sm}");
        for resource in Resource::ALL.into_iter().filter(|&r| device.resources[r].size > 0) {
            let spec = &device.resources[resource];
            let units = match spec.scope {
                Scope::Device => everywhere[resource],
                _ => floor.held(device, resource),
            };
            let held = units * u64::from(unit(device, resource));
            assert_eq!(u64::from(model.held(sm, resource)), held, "{resource} on SM {sm}");
            assert!(held <= spec.size.into(), "{resource} is over-committed on SM {sm}");
        }
    }
}

/// Compares what the tables work out for one kernel on one SM, which is too slow to do for all.
pub fn prospects(
    model: &DispatchTables<impl Capacity>,
    shadow: &Ledger,
    kernel: &Kernel,
    sm: SmId,
) {
    let id = kernel.launch.kernel;
    let blockers = || kernel.blockers.iter().copied();
    assert_same!(model.blockers(id).map(|k| k.id), blockers(), "the blockers of kernel {id}");
    let (footprint, shape) = (model.footprint(id).expect("a footprint"), &kernel.shape);
    assert_eq!(
        [
            u64::from(footprint.warps),
            footprint.occupancy.into(),
            footprint.pairs.into(),
            footprint.carveout.into()
        ],
        [shape.warps, shape.occupancy, shape.pairs, shape.carveout],
        "kernel {id}: warps, occupancy, pairs and carve-out"
    );
    if let Some(tenant) = kernel.launch.tenant.filter(|_| sm.0 < shadow.device.sms) {
        assert_eq!(
            model.cap(tenant, sm),
            shadow.cap(tenant, sm),
            "tenant {tenant}'s cap on SM {sm}"
        );
    }
    let room = shadow.room(kernel, sm);
    assert_eq!(u64::from(model.room(id, sm)), room, "room for kernel {id} on SM {sm}");
    if room > 0 {
        assert_eq!(model.allot(id, sm), Some(shadow.allot(kernel, sm)), "the allotment");
    }
    let slots = shadow.floors.get(usize::from(sm.0)).map_or(&[][..], |floor| &floor.slots);
    for slot in 0..=slots.len() {
        let placement = slots.get(slot).and_then(|slot| Some(slot.as_ref()?.placement));
        assert_eq!(model.placement(sm, SlotId(slot as u8)), placement, "slot {slot} of SM {sm}");
    }
}

/// Compares an SM's blocks, warps and barriers, and the decisions that are due.
pub fn sm(model: &SmTables<impl Capacity>, scheduler: &Scheduler) {
    let (shadow, device) = (&scheduler.sm, &scheduler.sm.device);
    let all = |count: u8| u64::MAX >> (64 - count);
    let live = mask(shadow.live().map(|warp| warp.slot));
    let waiting = mask(shadow.live().filter(|warp| warp.barrier.is_some()).map(|warp| warp.slot));
    assert_eq!([model.live(), model.waiting()], [live, waiting], "the live and waiting warps");
    let held_warps = mask(shadow.warps.iter().map(|warp| warp.slot));
    let held_blocks = mask(shadow.residents.iter().map(|r| r.block.slot.0.into()));
    assert_eq!(model.free_warp_slots(), all(device.warp_slots) ^ held_warps, "free warp slots");
    assert_eq!(model.free_block_slots(), all(device.block_slots) ^ held_blocks, "free block slots");
    assert_eq!(model.is_idle(), shadow.residents.is_empty(), "whether the SM is idle");
    assert_eq!(model.residents().count(), shadow.residents.len(), "the number of blocks");
    for warp in &shadow.warps {
        let id = WarpId(warp.slot as u8);
        assert_eq!(model.block_of(id), warp.is_live.then_some(warp.block), "warp {id}'s block");
        assert_eq!(model.barrier_of(id).map(usize::from), warp.barrier, "warp {id}'s barrier");
    }
    for resident in &shadow.residents {
        let row = model.resident(resident.block.slot).expect("a block in its slot");
        let warps = shadow.warps.iter().filter(|warp| warp.block == resident.block);
        assert_eq!(
            (row.block, row.warps.into(), row.unstarted.into(), row.slots),
            (
                resident.block,
                resident.warps,
                resident.warps - resident.started,
                mask(warps.map(|warp| warp.slot))
            ),
            "a block: its warps, those unstarted, and its warp slots"
        );
        let barriers = || resident.barriers.iter().enumerate();
        assert_same!(
            row.barriers.pending().map(|(id, b)| (id.into(), b.arrived.into(), b.count)),
            barriers().filter(|(_, b)| b.arrived > 0).map(|(id, b)| (id, b.arrived, b.count)),
            "the barriers that have arrivals"
        );
        let phases = mask(barriers().filter(|(_, barrier)| barrier.phase).map(|(id, _)| id));
        assert_eq!(u64::from(row.barriers.phases()), phases, "the barriers' phases");
    }
    for (row, tenant) in model.tenants().iter().zip(&shadow.tenants) {
        assert_eq!(row.counters, tenant.counters, "a tenant's counters");
    }
    let preempted =
        shadow.live().filter(|w| shadow.resident(w.block).is_some_and(|r| r.is_preempted));
    assert_eq!(model.preempted_warps(), mask(preempted.map(|warp| warp.slot)), "preempted warps");
    assert_eq!(model.due_start(), scheduler.due_start(), "the block that starts next");
    assert_eq!(model.next_warp_slot(), scheduler.next_warp_slot(), "the next warp slot");
    assert_eq!(model.due_release(), shadow.due_release(), "the next release");
    assert_eq!(model.due_retire(), scheduler.due_retire(), "the block that retires next");
}

/// Compares what an SM works out at the start of a cycle, which both sides have just begun.
pub fn masks(model: &SmTables<impl Capacity>, scheduler: &Scheduler) {
    let shadow = &scheduler.sm;
    let eligible = mask(shadow.live().filter(|warp| shadow.is_eligible(warp)).map(|w| w.slot));
    assert_eq!(model.held_back() & model.live(), shadow.held_back, "the warps held back");
    assert_eq!(model.eligible(), eligible, "the eligible warps");
    assert_same!(
        model.tenants().iter().map(|tenant| tenant.balance),
        shadow.tenants.iter().map(|tenant| tenant.balance),
        "what is left of each quota"
    );
    assert_eq!(model.quotas_spent(), shadow.quotas_spent(), "whether all quotas are spent");
    let Some(locks) = model.locks() else {
        return assert_eq!(shadow.device.sharing, Sharing::None, "the SM has no locks");
    };
    for resident in &shadow.residents {
        let (slot, partner) = (resident.block.slot.0, shadow.partner(resident));
        assert_eq!(
            (locks.partner(slot), locks.holders() >> slot & 1 == 1, locks.is_non_owner(slot)),
            (
                partner.map(|partner| partner.block.slot.0),
                resident.has_lock,
                shadow.standing(resident) == Standing::NonOwner
            ),
            "slot {slot}: its partner, whether it has the lock, and whether it is the non-owner"
        );
        assert!(!resident.has_lock || partner.is_none_or(|other| !other.has_lock), "two holders");
    }
}
