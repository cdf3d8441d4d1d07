//! Whole workloads through the harness, against the shadow and against the RTL.

use anyhow::{Result, ensure};

use warpsched::device::{Sharing, SmChoice};
use warpsched::{Cycle, Device, Event, Occupancy, PerResource};
use warpsched_rtl::{Cosim, RandomInputs, Replay};
use warpsched_shadow::Dice;
use warpsched_shadow::compare::follow;
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Memory, Report, Simulation};

use crate::Case;

/// The shadow cannot skip, so it follows a long run for only this many cycles, counted over all SMs.
const FOLLOWED: Cycle = 50_000;

/// A random workload on a random device runs to its end, with the shadow following every event.
pub fn workload(bytes: &[u8], case: &mut Case) {
    let dice = &mut Dice::new(bytes);
    let machine = Machine::new("fuzz", dice.device());
    // What a device reserves for each block can leave no room for the smallest kernel.
    if Occupancy::new(&machine.device, 1, &PerResource::splat(0)).blocks() == 0 {
        return;
    }
    let workload = random_workload(dice, &machine.device);
    let (memory, name) = dice.pick(&[(Memory::Ideal, "ideal"), (Memory::Cached, "cached")]);
    case.replay(|case| format!("run {} --memory {name}", arguments(case, &workload, &machine)));

    let (_, log) = run(&machine, &workload, memory, usize::MAX).expect("a random workload ends");
    follow(&machine.device, &log, FOLLOWED / Cycle::from(machine.device.sms));
}

/// The Verilated RTL agrees with the model, under random policies. Its sizes are few, since each
/// needs a build.
pub fn rtl(bytes: &[u8], case: &mut Case) {
    let dice = &mut Dice::new(bytes);
    let size = match dice.variant() {
        Sharing::None => Device::fpga(),
        sharing => {
            Device { tenants: 2, sharing, block_slots: 4, ..Device::preset("fpga-tiny").unwrap() }
        }
    };
    let device = Device {
        placement: dice.pick(&[SmChoice::MostRoom, SmChoice::RoundRobin]),
        sm_order: dice.variant(),
        local_drain: dice.one_in(2),
        max_kernels: dice.pick(&[8, 3, 2, 1]),
        warp_policy: dice.variant(),
        active_warps: dice.within(1, 4),
        warp_slot: dice.variant(),
        quota_scheme: dice.variant(),
        epoch_cycles: dice.within(2, 200),
        private_percent: dice.within(1, 100),
        seed: dice.within(0, u16::MAX),
        ..size
    };
    let (cosim, machine) =
        (Cosim::new(&device).expect("a device that the RTL has"), Machine::new("fuzz", device));
    let verdict = if dice.one_in(2) {
        let (seed, cycles) = (dice.within(0, u32::MAX).into(), dice.within(1, 3000));
        case.replay(|case| {
            format!(
                "cosim --random-inputs {seed} --cycles {cycles} {}",
                case.device_option(&machine)
            )
        });
        cosim.run(&RandomInputs { seed, cycles })
    } else {
        let workload = &random_workload(dice, &machine.device);
        case.replay(|case| format!("cosim {}", arguments(case, workload, &machine)));
        cosim.run(&Replay { workload, timing: &machine.timing, memory: Memory::Cached })
    };
    match verdict {
        Ok(Ok(_)) => {}
        Ok(Err(mismatch)) => panic!("{mismatch}"),
        // A few cycles of random inputs may hold no event, which is rightly refused.
        Err(error) => assert!(error.to_string().contains("nothing to co-simulate"), "{error:#}"),
    }
}

/// A run's report and events. It fails if there are more of those than `limit`.
pub(crate) fn run(
    machine: &Machine,
    workload: &Workload,
    memory: Memory,
    limit: usize,
) -> Result<(Report, Vec<(Cycle, Event)>)> {
    let mut log = Vec::new();
    let mut observer = |cycle: Cycle, event: &Event| {
        log.push((cycle, *event));
        ensure!(log.len() <= limit, "the run was cut off");
        Ok(())
    };
    let simulation = Simulation::new(&machine.device, &machine.timing, workload).memory(memory);
    Ok((simulation.run_observed(&mut observer)?, log))
}

/// A seeded workload, cut down by as much as the dice say, so that a failure can shrink.
fn random_workload(dice: &mut Dice<'_>, device: &Device) -> Workload {
    let mut workload = Workload::random(dice.within(0, u32::MAX).into(), device);
    workload.kernels.truncate(dice.within(1, 20));
    workload.resets.truncate(dice.within(0, 3));
    for kernel in &mut workload.kernels {
        kernel.blocks = kernel.blocks.min(dice.within(1, 24));
    }
    workload
}

fn arguments(case: &Case, workload: &Workload, machine: &Machine) -> String {
    let scenario = workload.to_scenario().expect("a random workload has a scenario");
    let scenario = case.write("scenario.toml", scenario.as_bytes());
    format!("{scenario:?} {}", case.device_option(machine))
}
