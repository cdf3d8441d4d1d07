//! Pairs, preemption and the firmware in the loop.

use std::collections::HashSet;
use std::mem::discriminant;

use warpsched::device::{BarrierMembers, FreeAt, QuotaScheme, Sharing};
use warpsched::{Cycle, Device, Event, Fixed, Gpu};
use warpsched_sim::corun::Verdict;
use warpsched_sim::workload::{Workload, with_random_sharing};
use warpsched_sim::{Outcome, Report, Simulation, Stall, Timing};

type Log = Vec<(Cycle, Event)>;
type Tables = Fixed<4, 64, 64, 192, 64, 32, 4, 1>;

fn try_run(device: &Device, workload: &Workload, skip: bool) -> anyhow::Result<(Report, Log)> {
    let timing = Timing::default();
    let simulation = Simulation::new(device, &timing, workload).against_solo(true);
    crate::engine::try_record(if skip { simulation } else { simulation.without_skipping() })
}

fn run(device: &Device, scenario: &str) -> (Report, Log) {
    try_run(device, &Workload::from_scenario(scenario, "s.toml").unwrap(), true).unwrap()
}

fn gpu() -> Device {
    Device { sms: 2, tenants: 2, epoch_cycles: 1000, ..Device::fpga() }
}

fn cycles_of(log: &Log, is: fn(&Event) -> bool) -> Vec<Cycle> {
    log.iter().filter(|(_, event)| is(event)).map(|&(cycle, _)| cycle).collect()
}

/// Two kernels that compete for one unit, the first with these keys.
fn rivals(table: &str, keys: &str) -> String {
    let body = "threads = 64\nprogram = 'loop 50 { r1 = sp; r2 = sp }'";
    format!(
        "[corun]\n{table}\n[[kernel]]\nstream = 1\nblocks = 300\n{body}\n{keys}\n[[kernel]]\nstream = 2\nblocks = 600\n{body}"
    )
}

#[test]
fn everything_at_once_ends_loses_no_work_and_follows_from_its_inputs() {
    let fpga = Device::fpga();
    let bases = [
        fpga.clone(),
        Device::preset("fpga-tiny").unwrap(),
        Device { sms: 2, launch_latency: 20, ..Device::preset("sm_90").unwrap() },
        Device { start_interval: 0, barrier_members: BarrierMembers::Resident, ..fpga.clone() },
        Device { start_interval: 5, barrier_members: BarrierMembers::Declared, ..fpga.clone() },
        Device { free_at: FreeAt::Exit, max_kernels: 2, share_sms: false, ..fpga },
    ];
    let seeds = std::env::var("SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let (mut kinds, mut model) = (HashSet::new(), Gpu::<Tables>::new());
    for (seed, base) in (0..seeds).zip(bases.iter().cycle()) {
        let device = with_random_sharing(seed, base);
        let workload = Workload::random(seed, &device);
        let scenario = workload.to_scenario().unwrap();
        assert_eq!(workload, Workload::from_scenario(&scenario, "s").unwrap());
        let (report, log) = try_run(&device, &workload, true)
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}\n{device:?}\n{scenario}"));
        kinds.extend(log.iter().map(|(_, event)| discriminant(event)));

        let mut plain = Workload { corun: None, resets: Vec::new(), ..workload.clone() };
        plain.kernels.iter_mut().for_each(|kernel| (kernel.tenant, kernel.cancel) = (None, None));
        let plain = Simulation::new(base, &Timing::default(), &plain).run().unwrap();
        for (kernel, plain) in report.kernels.iter().zip(&plain.kernels) {
            assert_eq!(kernel.stalls.values().sum::<u64>(), kernel.warp_cycles, "seed {seed}");
            if kernel.outcome == Outcome::Finished {
                assert_eq!(kernel.thread_instructions, plain.thread_instructions, "seed {seed}");
            }
        }

        model.configure(&device).unwrap();
        let (mut rest, mut now) = (&log[..], 0);
        while let Some(&(next, _)) = rest.first() {
            now = if rest.len() == log.len() && now == 0 {
                next
            } else {
                model.next_cycle(now).map_or(next, |due| due.min(next))
            };
            let events = rest.split_off(..rest.partition_point(|event| event.0 == now)).unwrap();
            let (inputs, decisions): (Vec<_>, Vec<_>) =
                events.iter().map(|e| e.1).partition(Event::is_input);
            let mut expected = Vec::new();
            model.step(now, |event| expected.push(*event)).unwrap();
            assert_eq!(decisions, expected, "seed {seed}, cycle {now}");
            inputs.iter().for_each(|input| model.input(now, input).unwrap());
            let mut arrivals = HashSet::new();
            for input in inputs {
                if let Event::Arrive(arrival) = input {
                    assert!(arrivals.insert((arrival.sm, arrival.warp.0 % device.schedulers)));
                }
            }
        }
        if seed % 5 == 0 {
            assert!(try_run(&device, &workload, false).unwrap() == (report, log), "seed {seed}");
        }
    }
    assert_eq!(kinds.len(), 21, "every kind of event should occur");
}

#[test]
fn renumbering_lets_a_non_owner_start() {
    let device = Device { sms: 1, sharing: Sharing::Registers, ..Device::fpga() };
    let held = |renumber| {
        let kernel =
            "blocks = 2\nthreads = 256\nregisters = 40\nprogram = 'loop 20 { r30 = sfu r30 }'";
        let (report, _) =
            run(&device, &format!("sharing.renumber = {renumber}\n[[kernel]]\n{kernel}"));
        report.kernels[0].stalls[&Stall::HeldBack]
    };
    assert_eq!(held(true), 0);
    assert!(held(false) > 8 * 20 * 18);
}

#[test]
fn the_shared_lock_covers_the_common_part_until_its_last_use() {
    let device = Device { sms: 1, sharing: Sharing::Shared, ..Device::fpga() };
    let folder = tempfile::tempdir().unwrap();
    let outcome = |early_release, offset| {
        let aids = format!("sharing.early_release = {early_release}\n[[kernel]]\n");
        let program = format!("r1 = load shared offset={offset}; loop 40 {{ r1 = sfu r1 }}");
        let scenario = format!("{aids}blocks = 2\nshared = '10KiB'\nprogram = '{program}'");
        let traces = folder.path().join(format!("{early_release}-{offset}"));
        Workload::from_scenario(&scenario, "s").unwrap().export_traces(&traces).unwrap();
        let [program, trace] = [scenario, format!("{aids}trace = {traces:?}")].map(|text| {
            let (report, log) = run(&device, &text);
            (
                report.cycles / (40 * 18),
                cycles_of(&log, |e| matches!(e, Event::Unlock { .. })).len(),
            )
        });
        assert_eq!(program, trace);
        program
    };
    // The first 1,024 bytes are private, and a warp reads 128.
    assert_eq!(
        [outcome(false, 896), outcome(false, 900), outcome(true, 900)],
        [(1, 0), (2, 0), (1, 2)]
    );
}

#[test]
fn a_preempted_block_pays_for_its_context_twice_and_keeps_its_progress() {
    let kernel = "[[kernel]]\nthreads = 512\nregisters = 8\nshared = 1024";
    let scenario = format!(
        "{kernel}\ntenant = 1\nstream = 1\nblock_cycles = 5000\n\
         {kernel}\ntenant = 0\nstream = 2\nblock_cycles = 100\nlaunch = 1000"
    );
    let (report, log) = run(&Device { sms: 1, ..gpu() }, &scenario);
    let switch = (512 * 8 * 4 + 1024) / 32;
    let preempted = cycles_of(&log, |event| matches!(event, Event::Preempt(_)));
    let resumed = cycles_of(&log, |event| matches!(event, Event::Resume(_)));
    let retired = cycles_of(&log, |event| matches!(event, Event::Retire(_)));
    assert_eq!((preempted.len(), resumed.len()), (1, 1));
    assert_eq!(retired[0], preempted[0] + switch + 2);
    let ran = preempted[0] - report.kernels[0].start;
    assert_eq!(retired[2], resumed[0] + switch + (5000 - ran) + 1);
}

#[test]
fn a_goal_is_met_closely_or_reported() {
    for (share, verdict) in [(0.3, Verdict::Met), (0.8, Verdict::Met), (1.2, Verdict::Infeasible)] {
        let (report, _) = run(&gpu(), &rivals("", &format!("goal_share = {share}")));
        let course = &report.corun[0];
        assert_eq!((course.verdict, report.corun[1].verdict), (Some(verdict), None));
        assert!(course.thread_ipc <= 1.05 * course.goal_thread_ipc.unwrap(), "{course:?}");
        assert_eq!(course.epochs.len() as u64, report.kernels[0].end / 1000);
    }
    let (report, _) =
        run(&gpu(), &rivals("partition = 'spatial'\nadjust = false", "goal_share = 0.8"));
    assert_eq!((report.corun[0].verdict, report.goals_met()), (Some(Verdict::Missed), (0, 1)));
}

#[test]
fn an_elastic_epoch_ends_once_the_quotas_are_spent() {
    let epochs = |quota_scheme| {
        let (_, log) = run(&Device { quota_scheme, ..gpu() }, &rivals("", "goal_share = 0.3"));
        cycles_of(&log, |event| *event == Event::Epoch).len()
    };
    assert_eq!(epochs(QuotaScheme::Rollover), 2);
    assert!(epochs(QuotaScheme::Elastic) > 2);
}

#[test]
fn a_slowdown_bound_wins_blocks() {
    let slowdown = |keys| run(&gpu(), &rivals("", keys)).0.solo.unwrap().slowdowns[0].unwrap();
    assert!(slowdown("") > 1.8);
    assert!(slowdown("max_slowdown = 1.6") <= 1.6);
}

#[test]
fn a_slowdown_bound_wins_whole_sms_where_blocks_do_not_fit_together() {
    let kernel = |stream, blocks| {
        let body = "threads = 64\nshared = 9000\nprogram = 'loop 50 { r1 = sp; r2 = sp }'";
        format!("[[kernel]]\nstream = {stream}\nblocks = {blocks}\n{body}\n")
    };
    let slowdown = |keys| {
        let scenario = format!("[corun]\n{}{}{keys}", kernel(1, 900), kernel(2, 300));
        run(&Device { sms: 4, ..gpu() }, &scenario).0.solo.unwrap().slowdowns[1].unwrap()
    };
    assert!(slowdown("") > 3.0);
    assert!(slowdown("max_slowdown = 2.5") <= 2.5);
}

#[test]
fn slowdown_counts_from_when_a_kernel_is_queued() {
    let kernel =
        |stream| format!("[[kernel]]\nthreads = 512\nstream = {stream}\nblock_cycles = 100000\n");
    let (report, _) = run(&Device { sms: 1, ..Device::fpga() }, &[1, 2, 0].map(kernel).concat());
    let solo = report.solo.unwrap();
    let tenths = |value: f64| (10.0 * value).round() as u32;
    assert_eq!(solo.slowdowns.iter().map(|s| tenths(s.unwrap())).collect::<Vec<_>>(), [10, 20, 10]);
    assert_eq!([solo.throughput, solo.turnaround, solo.fairness].map(tenths), [15, 15, 5]);
}

#[test]
fn firmware_neither_hides_a_deadlock_nor_ticks_through_idle_time() {
    let device = Device { sharing: Sharing::Registers, ..gpu() };
    let kernel = "[[kernel]]\nstream = 1\nthreads = 64\ngoal_thread_ipc = 5\nprogram = 'warps 0 { barrier 1 count=2 }'";
    let workload = Workload::from_scenario(kernel, "s").unwrap();
    let error = Simulation::new(&device, &Timing::default(), &workload).run().unwrap_err();
    assert!(error.to_string().starts_with("no progress is possible"), "{error}");

    let hog = "[[kernel]]\nstream = 1\nblocks = 2\nthreads = 512\nblock_cycles = 1000000000000";
    let (report, _) =
        run(&device, &format!("{hog}\n[[kernel]]\nstream = 2\ntenant = 0\nprogram = 'int'"));
    assert!(report.corun[0].epochs.len() < 5);
}

#[test]
fn bad_corun_keys_are_named() {
    let errors = [
        ("stream = 1\ngoal_share = 70", "s:4: `goal_share` is 70; the range is 0.01 to 2"),
        ("stream = 1\ngoal_share = nan", "s:4: `goal_share` is NaN; the range is 0.01 to 2"),
        ("stream = 1\ngoal_share = 0.5\nmax_slowdown = 2", "s:5: a kernel has at most one goal"),
        ("cap = 2", "s:1: a kernel with a goal or a cap needs a nonzero `stream`"),
        ("[corun]", "s:3: a co-run needs kernels on nonzero streams"),
        ("stream = 1\n[corun]\nfairness = 90", "s:4: `fairness` is 90; the range is 0 to 1"),
    ];
    for (keys, expected) in errors {
        let error = Workload::from_scenario(&format!("[[kernel]]\nprogram = 'int'\n{keys}"), "s");
        assert_eq!(error.unwrap_err().to_string(), expected);
    }
}
