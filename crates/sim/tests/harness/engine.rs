//! Whole runs: the host's commands, the events' order, and the report.

use anyhow::{Result, bail};
use warpsched::issue::IssueView;
use warpsched::{Cycle, Device, Event, Gpu, Small, WarpId, WarpPolicy};
use warpsched_sim::workload::{Behaviour, Workload};
use warpsched_sim::{Hinted, Memory, Outcome, Pipe, Report, Simulation, Stall, Timing};

fn scenario(text: &str) -> Workload {
    Workload::from_scenario(text, "test.toml").unwrap()
}

fn run(device: &Device, text: &str) -> Result<Report> {
    Simulation::new(device, &Timing::default(), &scenario(text)).run()
}

pub fn record(simulation: Simulation) -> (Report, Vec<(Cycle, Event)>) {
    try_record(simulation).unwrap()
}

pub fn try_record(simulation: Simulation) -> Result<(Report, Vec<(Cycle, Event)>)> {
    let mut events = Vec::new();
    let report = simulation.run_observed(&mut |cycle, event: &Event| {
        events.push((cycle, *event));
        Ok(())
    });
    Ok((report?, events))
}

#[test]
fn a_fixed_block_exits_its_duration_after_its_place() {
    let workload = scenario(
        "[[kernel]]\nblocks = 2\nthreads = 128\nblock_cycles = 100\nlast_block_cycles = 1",
    );
    let (_, events) = record(Simulation::new(&Device::fpga(), &Timing::default(), &workload));
    let cycles = |is: fn(&Event) -> bool| -> Vec<_> {
        events.iter().filter(|(_, event)| is(event)).map(|&(cycle, _)| cycle).collect()
    };
    let places = cycles(|event| matches!(event, Event::Place(_)));
    let exits = cycles(|event| matches!(event, Event::Exit { .. }));
    // The last block's four warps start one a cycle, and exit just after.
    assert_eq!(exits, [[places[1] + 5; 4], [places[0] + 100; 4]].concat());
}

#[test]
fn a_full_table_and_many_dependencies_only_delay_launches() {
    let mut workload =
        scenario(&"[[kernel]]\nblocks = 1\nthreads = 32\nblock_cycles = 1\n".repeat(21));
    for (index, kernel) in (0..).zip(&mut workload.kernels) {
        let cycles = 900 - 40 * u64::from(index);
        kernel.behaviour = Behaviour::Fixed { block_cycles: cycles, last_block_cycles: cycles };
        kernel.stream = index + 1;
    }
    workload.kernels[20].after = (0..20).rev().collect();
    let report = Simulation::new(&Device::fpga(), &Timing::default(), &workload).run().unwrap();
    let (last, others) = report.kernels.split_last().unwrap();
    assert!(others.iter().all(|kernel| kernel.blocks == 1 && kernel.end < last.start));
}

#[test]
fn cancels_and_resets_show_in_the_report() {
    let mut workload = scenario(
        &"[[kernel]]\nblocks = 100\nthreads = 512\nprogram = 'loop 50 { r1 = sfu r1 }'\n".repeat(3),
    );
    workload.kernels[0].cancel = Some(100);
    workload.kernels[2].launch = 5000;
    workload.resets = vec![5000];
    let report = Simulation::new(&Device::fpga(), &Timing::default(), &workload).run().unwrap();
    let outcomes: Vec<_> = report.kernels.iter().map(|kernel| kernel.outcome).collect();
    assert_eq!(outcomes, [Outcome::Cancelled, Outcome::Reset, Outcome::Finished]);
    assert_eq!((report.kernels[0].blocks, report.kernels[1].end), (4, 5000));
    assert_eq!(report.kernels[2].blocks, 100);
}

#[test]
fn a_unit_that_is_booked_past_a_reset_is_fully_used_and_stalls_its_warps() {
    let workload = scenario(
        "resets = [200]\n[[kernel]]\nblocks = 4\nthreads = 128\nprogram = 'loop 9 { sp }'",
    );
    let timing = Timing { sp_interval: 10_000, ..Timing::default() };
    let report = Simulation::new(&Device::fpga(), &timing, &workload).run().unwrap();
    assert_eq!(report.kernels[0].unit_use[&Pipe::Sp], 1.0);
    let stalls = &report.kernels[0].stalls;
    assert!(stalls[&Stall::UnitBusy] > 10 * stalls[&Stall::NotSelected], "{stalls:?}");
}

#[test]
fn a_kernel_that_never_fits_is_refused_before_any_event() {
    let workload = scenario(
        "[[kernel]]\nblocks = 1\nthreads = 32\nblock_cycles = 1\n\
         [[kernel]]\nname = 'big'\nblocks = 1\nthreads = 32\nshared = 20480\nblock_cycles = 1",
    );
    let (device, timing) = (Device::fpga(), Timing::default());
    let run =
        Simulation::new(&device, &timing, &workload).run_observed(&mut |_, _: &Event| bail!("ran"));
    let error = run.unwrap_err().to_string();
    assert!(error.contains("`big`") && error.contains("20480 wanted, 16384 present"), "{error}");
}

#[test]
fn an_observer_can_stop_the_run() {
    let workload = scenario("[[kernel]]\nblocks = 9\nthreads = 256\nprogram = 'r1 = sp r1'");
    let mut issues = 0;
    let mut observer = |_, event: &Event| {
        issues += u32::from(matches!(event, Event::Issue { .. }));
        if issues > 0 { bail!("enough") } else { Ok(()) }
    };
    let run =
        Simulation::new(&Device::fpga(), &Timing::default(), &workload).run_observed(&mut observer);
    assert_eq!((run.unwrap_err().to_string().as_str(), issues), ("enough", 1));
}

#[test]
fn a_deadlock_says_who_waits_for_whom() {
    let text = "[[kernel]]\nname = 'a'\nblocks = 1\nthreads = 64\n\
                program = 'warps 0 { barrier 0 }; warps 1 { barrier 1 }'\n\
                [[kernel]]\nname = 'b'\nblocks = 1\nthreads = 32\nblock_cycles = 1";
    let error = run(&Device::fpga(), text).unwrap_err().to_string();
    for part in
        ["block 0 of `a` on SM 0", "warps [1] wait at barrier 1", "`b` waits for kernel `a`"]
    {
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn a_policy_that_never_picks_is_reported() {
    #[derive(Clone)]
    struct Never;
    impl WarpPolicy for Never {
        fn choose(&self, _: &IssueView<'_>) -> Option<WarpId> {
            None
        }
    }
    impl Hinted for Never {}
    let workload = scenario("[[kernel]]\nblocks = 1\nthreads = 32\nprogram = 'r1 = sp r1'");
    let run =
        Simulation::new(&Device::fpga(), &Timing::default(), &workload).warp_policy(Never).run();
    assert!(run.unwrap_err().to_string().contains("warps [0] wait for the warp policy"));
}

#[test]
fn a_run_may_start_late_but_not_end_past_the_limit() {
    let late = |launch: u64| {
        let mut workload =
            scenario("[[kernel]]\nblocks = 8\nthreads = 64\nprogram = 'r1 = load a; store b r1'");
        workload.kernels[0].launch = launch;
        Simulation::new(&Device::fpga(), &Timing::default(), &workload)
            .run()
            .map(|r| r.kernels[0].cycles)
    };
    assert!(late(0).unwrap().abs_diff(late(1 << 47).unwrap()) <= 3);
    assert!(late(1 << 48).unwrap_err().to_string().contains("the limit"));
}

/// Random workloads on devices and timings that between them take every path of the engine.
fn random_runs(mut check: impl FnMut(Simulation, &Device)) {
    let collectors = Timing { operand_collectors: 2, atomics_block: true, ..Timing::default() };
    let timings = [Timing::default(), collectors, Timing::for_capability(6, 1)];
    for seed in 0..60 {
        let mut device = Device::preset(["fpga", "fpga-tiny"][seed % 2]).unwrap();
        device.start_interval = [1, 0, 3, 1, 1][seed % 5];
        if seed % 7 == 0 {
            device.free_at = warpsched::device::FreeAt::Exit;
        }
        let workload = Workload::random(seed as u64, &device);
        let memory = if seed % 4 == 0 { Memory::Ideal } else { Memory::Cached };
        check(Simulation::new(&device, &timings[seed % 3], &workload).memory(memory), &device);
    }
}

#[test]
fn skipping_idle_cycles_changes_no_event() {
    random_runs(|simulation, _| {
        assert!(record(simulation.clone()) == record(simulation.without_skipping()));
    });
}

#[test]
fn the_inputs_alone_give_the_same_decisions_in_the_specified_order() {
    let rank = |event: &Event| match event {
        Event::Finish { .. } => (0, None, 0),
        Event::Place(_) => (0, None, 1),
        Event::Issue { .. } => (1, event.sm(), 0),
        Event::Start { .. } => (1, event.sm(), 1),
        Event::Release { .. } => (1, event.sm(), 2),
        Event::Retire(_) => (1, event.sm(), 3),
        Event::Arrive(_) => (1, event.sm(), 4),
        Event::Exit { .. } => (1, event.sm(), 5),
        Event::Ready { .. } => (1, event.sm(), 6),
        _ => (2, None, 0),
    };
    random_runs(|simulation, device| {
        let (report, events) = record(simulation);
        assert!(events.is_sorted_by_key(|(cycle, event)| (*cycle, rank(event))));
        assert_eq!(events.last().map(|&(cycle, _)| cycle), Some(report.cycles));

        let (inputs, decisions): (Vec<_>, Vec<_>) = events.iter().partition(|(_, e)| e.is_input());
        let mut gpu = Gpu::<Small>::new();
        gpu.configure(device).unwrap();
        let (mut inputs, mut replayed) = (inputs.into_iter().peekable(), Vec::new());
        for now in 0..=report.cycles {
            gpu.step(now, |event| replayed.push((now, *event))).unwrap();
            while let Some((_, input)) = inputs.next_if(|&(cycle, _)| cycle == now) {
                gpu.input(now, &input).unwrap();
            }
        }
        assert!(replayed == decisions);
    });
}

#[test]
fn stalls_add_up_to_the_lives_that_the_events_show() {
    random_runs(|simulation, _| {
        let (report, events) = record(simulation);
        let (mut lives, mut live, mut last, mut issues) = (0, 0, 0, 0);
        for (cycle, event) in events {
            (lives, last) = (lives + live * (cycle - last), cycle);
            match event {
                Event::Start { .. } => live += 1,
                Event::Exit { .. } => live -= 1,
                Event::Reset => live = 0,
                Event::Issue { .. } => issues += 1,
                _ => {}
            }
        }
        let kernels = || report.kernels.iter();
        assert!(kernels().all(|k| k.stalls.values().sum::<u64>() == k.warp_cycles));
        assert_eq!(kernels().map(|k| k.warp_cycles).sum::<u64>(), lives);
        assert_eq!(kernels().map(|k| k.stalls[&Stall::Issued]).sum::<u64>(), issues);
    });
}
