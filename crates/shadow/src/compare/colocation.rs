//! Every plan is co-resident when the shadow dispatches it, and leaves no room for another block.

use warpsched::colocation::{Freedom, Pair, Plan, Shape, Side, Subject};
use warpsched::device::{Fit, Overtaking, Scope, Sharing};
use warpsched::{Cap, Device, Event, KernelId, Launch, PerResource, Resource, SmId, TenantId};

use super::Trial;
use crate::{Dice, Shadow};

/// Dispatches some of the plans for two random kernels.
pub fn plans(dice: &mut Dice<'_>, trial: &mut Trial) {
    trial.device.tenants = trial.device.tenants.max(2);
    let device = trial.device.clone();
    let pair = Pair { device: &device, subjects: [subject(dice, &device), subject(dice, &device)] };
    for _ in 0..3 {
        let Some(plan) = dice.any_of(pair.options()) else { return };
        let wanted = plan.map(|version| version.blocks);
        for resident in dispatch(&pair, plan, wanted, trial) {
            assert_eq!(resident, wanted, "{:?} under {plan:?}", pair.subjects);
        }
        if is_exact(&device) {
            let mut full = plan;
            full[1].blocks = pair.room(plan);
            for resident in dispatch(&pair, full, [wanted[0], Cap::NONE], trial) {
                assert_eq!(resident[1], full[1].blocks, "{:?} under {full:?}", pair.subjects);
            }
        }
    }
}

/// On other devices the room that a pair states is only a lower bound.
fn is_exact(device: &Device) -> bool {
    let global = Resource::ALL.iter().any(|&kind| device.resources[kind].scope == Scope::Device);
    let in_order = device.fit != Fit::Slot && device.overtaking != Overtaking::Rotate;
    in_order && !global && device.sharing == Sharing::None
}

fn subject(dice: &mut Dice<'_>, device: &Device) -> Subject {
    let warp_size = u32::from(device.warp_size);
    let warps = dice.within(1, u32::from(device.warp_slots).div_ceil(2));
    let threads = warps * warp_size - dice.pick(&[0, 0, warp_size / 2]);
    let request = PerResource::from_fn(|resource| {
        let spec = &device.resources[resource];
        let charges = match spec.per {
            warpsched::device::Charge::Thread => warps * warp_size,
            warpsched::device::Charge::Warp => warps,
            _ => 1,
        };
        dice.within(0, spec.size / charges / 2)
    });
    let freedom =
        dice.pick(&[Freedom::Elastic, Freedom::Registers, Freedom::Persistent, Freedom::None]);
    Subject { freedom, ..Subject::new(Shape { threads, request }) }
}

/// The blocks of each kernel on each enabled SM, once nothing more can be placed.
fn dispatch(pair: &Pair<'_>, plan: Plan, caps: [u8; 2], trial: &mut Trial) -> Vec<[u8; 2]> {
    let device = pair.device;
    let mut shadow = Shadow::new(device);
    let sms = || (0..device.sms).map(SmId).filter(|&sm| !device.disabled_sms.contains(sm));
    for (tenant, side) in (0..).zip(Side::BOTH) {
        let Shape { threads, request } = side.of(pair.shapes(plan));
        let launch = Launch {
            request,
            stream: None,
            tenant: Some(TenantId(tenant)),
            carveout: pair.carveout(plan),
            ..Launch::new(KernelId(tenant.into()), 1 << 20, threads)
        };
        let (tenant, blocks) = (TenantId(tenant), side.of(caps));
        let cap = |sm| Event::Cap(Cap { sm, tenant, blocks, preempt: false });
        for event in sms().map(cap).chain([Event::Launch(launch)]) {
            assert_eq!(shadow.check(&event), [], "{event:?}");
            shadow.input(0, &event);
        }
    }
    let mut resident = vec![[0; 2]; device.sms.into()];
    let pause = u64::from(device.launch_latency)
        + u64::from(device.dispatch_latency + device.dispatch_interval);
    let (mut cycle, mut last_place) = (0, 1);
    while cycle <= last_place + pause {
        cycle += 1;
        for event in shadow.dispatcher.step(cycle) {
            let Event::Place(placement) = event else { continue };
            resident[usize::from(placement.block.sm.0)][placement.block.kernel.0 as usize] += 1;
            (last_place, trial.operations) = (cycle, trial.operations + 1);
        }
    }
    sms().map(|sm| resident[usize::from(sm.0)]).collect()
}
