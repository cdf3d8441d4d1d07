//! A QoS co-run, with the controller in the loop.

use warpsched::check::Exact;
use warpsched::qos::{Controller, Group, Ipc, Member, Partition, Probe};
use warpsched::{Footprint, Rule, TenantId};

use super::*;

const TENANTS: [TenantId; 2] = [TenantId(0), TenantId(1)];

/// Two kernels share every SM, and the second comes late. Returns its IPC while both run.
fn co_run(link: &mut Link<Board>, watch: &mut Watch, goal: u32) -> Result<u64, LinkError> {
    let device = &every_mechanism();
    let mut group = Group::<Tables>::new(Partition::Smk, true);
    let (mut controller, mut writes) = (Controller::new(), Vec::new());
    for (tenant, goal, epochs) in [(TENANTS[0], None, 2), (TENANTS[1], Some(Ipc::whole(goal)), 8)] {
        let launch = Launch { tenant: Some(tenant), ..kernel(tenant.0.into(), 5000, 128) };
        link.input(&Event::Launch(launch), watch)?;
        link.read_counters()?;
        let member = Member { goal, ..Member::new(Footprint::new(device, &launch)?) };
        group.join(device, link.cycle(), tenant, member, link);
        group.divide(device, |event| writes.push(event));
        controller.start(device, &group, |event| writes.push(event));
        for _ in 0..epochs {
            writes.drain(..).try_for_each(|event| link.input(&event, watch))?;
            run_for(link, device.epoch_cycles.into(), watch)?;
            link.read_counters()?;
            group.measure(device, link.cycle(), link);
            controller.end_epoch(device, &mut group, |event| writes.push(event));
        }
    }
    Ok(group.member(TENANTS[1]).unwrap().1.history().over(1))
}

/// The link shows the controller what the model would.
fn compare_readings(link: &Link<Board>, device: &Device, watch: &Watch) {
    let mut model = Box::new(Exact::<Tables, 64>::new());
    model.configure(device, &[]).unwrap();
    watch.events.iter().for_each(|(cycle, event)| model.event(*cycle, event).unwrap());
    for (sm, tenant) in device.enabled_sms().flat_map(|sm| TENANTS.map(|tenant| (sm, tenant))) {
        assert_eq!(link.read(sm, tenant), model.gpu().read(sm, tenant));
        assert!(link.read(sm, tenant).counters.lost > 0);
    }
    for tenant in TENANTS {
        // The model also counts the block that it has chosen and not yet placed.
        assert!(link.unplaced(tenant).abs_diff(model.gpu().unplaced(tenant)) <= 1);
    }
}

#[test]
fn the_controller_holds_a_kernel_to_its_goal_and_the_checker_passes() {
    let device = every_mechanism();
    for goal in [30, 90] {
        let (mut link, mut watch) = connect(board(&device, &[]), &device);
        let ipc = co_run(&mut link, &mut watch, goal).unwrap();
        println!("IPC {ipc} with a goal of {goal}");
        assert!(ipc.abs_diff(goal.into()) <= u64::from(goal / 10));
        assert!(watch.count(|event| matches!(event, Event::Preempt(_))) > 0);
        assert!(watch.count(|event| matches!(event, Event::Resume(_))) > 0);
        compare_readings(&link, &device, &watch);

        for kernel in [0, 1].map(KernelId) {
            link.input(&Event::Cancel { kernel }, &mut watch).unwrap();
        }
        let outcome = run_out(&mut link, &mut watch);
        watch.passes(outcome);
    }
}

#[test]
fn a_design_that_ignores_quotas_fails_the_check() {
    let device = every_mechanism();
    let (mut link, mut watch) = connect(board(&device, &["+ignore-quotas"]), &device);
    assert_eq!(co_run(&mut link, &mut watch, 30), Err(Error::Check(Stop::Broken(Rule::HeldBack))));
}
