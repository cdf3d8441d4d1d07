use std::collections::BTreeSet;

use warpsched::Device;
use warpsched::device::BarrierMembers;
use warpsched_sim::workload::{Behaviour, Kind, Workload};
use warpsched_sim::{Machine, Simulation};

#[test]
fn a_seed_gives_one_workload_which_survives_being_written_as_a_scenario() {
    let device = Device::preset("v100").unwrap();
    for seed in 0..200 {
        let workload = Workload::random(seed, &device);
        assert_eq!(workload, Workload::random(seed, &device));
        assert_eq!(
            workload,
            Workload::from_scenario(&workload.to_scenario().unwrap(), "s").unwrap()
        );
    }
}

#[test]
fn a_few_seeds_use_every_feature() {
    let device = Device::preset("fpga").unwrap();
    let mut seen = BTreeSet::new();
    for workload in (0..40).map(|seed| Workload::random(seed, &device)) {
        for kernel in &workload.kernels {
            let kinds: Vec<Kind> = match &kernel.behaviour {
                Behaviour::Program(program) => program.ops().iter().map(|op| op.kind).collect(),
                _ => Vec::new(),
            };
            let features = [
                !workload.resets.is_empty(),
                kernel.cancel.is_some(),
                kernel.stream == 0,
                kernel.priority != 0,
                kernel.after.len() > 1,
                kernel.local > 0,
                kernel.shared > 0,
                kernel.threads % 32 != 0,
                kinds.is_empty(),
                kinds.iter().filter(|&&kind| kind == Kind::Exit).count() > 1,
                kinds.iter().any(|kind| matches!(kind, Kind::Barrier(barrier) if !barrier.wait)),
            ];
            seen.extend(features.into_iter().enumerate());
        }
    }
    assert_eq!(seen.len(), 2 * 11, "each should be both present and absent: {seen:?}");
}

#[test]
fn every_kernel_fits_and_every_run_ends() {
    let Machine { device: fpga, timing, .. } = Machine::load("fpga").unwrap();
    let devices = [
        Device { sms: 2, ..Device::preset("sm_35").unwrap() },
        Device { sms: 2, ..Device::preset("sm_90").unwrap() },
        Device { warp_size: 8, warp_slots: 2, barrier_ids: 1, ..fpga.clone() },
        Device { warp_size: 64, barrier_members: BarrierMembers::Declared, ..fpga.clone() },
        Device { start_interval: 0, barrier_members: BarrierMembers::Resident, ..fpga.clone() },
        Device { start_interval: 9, barrier_members: BarrierMembers::Resident, ..fpga.clone() },
        Device { start_interval: 9, ..fpga.clone() },
        fpga,
    ];
    for (seed, device) in (0..400).zip(devices.iter().cycle()) {
        let workload = Workload::random(seed, device);
        if let Err(error) = Simulation::new(device, &timing, &workload).run() {
            panic!("seed {seed}: {error:#}\n{}", workload.to_scenario().unwrap());
        }
    }
}
