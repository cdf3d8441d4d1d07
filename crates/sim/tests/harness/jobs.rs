//! Jobs, reshaped kernels and pairing, through scenarios.

use warpsched::colocation::{Effort, Freedom};
use warpsched::{Cycle, Event};
use warpsched_sim::jobs::{JobOutcome, JobsReport};
use warpsched_sim::machine::Setting;
use warpsched_sim::pairing::{Candidate, Testbed};
use warpsched_sim::workload::{Access, Kind, Source, Space, Warp, Workload};
use warpsched_sim::{Machine, Report, Simulation};

const PAIR: &str = r#"
[[kernel]]
name = "gemm"
blocks = 8
threads = 256
registers = 128
shared = "64KiB"
program = "r1 = load a; store shared r1; barrier; loop 60 { r2 = tensor r1 r2; r3 = tensor r1 r3 }"
[[kernel]]
name = "fft"
blocks = 64
threads = 128
registers = 33
shared = "2KiB"
program = "r1 = load a; barrier; loop 60 { r2 = sp r1 r2; r3 = sp r1 r3 }"
"#;

fn machine() -> Machine {
    let settings = ["sms=2", "tenants=2", "launch_latency=0", "kernel_slots=4"];
    Machine::load("rtx2080ti")
        .unwrap()
        .with(&settings.map(|s| s.parse::<Setting>().unwrap()))
        .unwrap()
}

fn scenario(text: &str) -> Workload {
    Workload::from_scenario(text, "s.toml").unwrap()
}

fn run(text: &str) -> (Report, JobsReport) {
    let (Machine { device, timing, .. }, workload) = (machine(), scenario(text));
    let simulation = Simulation::new(&device, &timing, &workload);
    let report = simulation.clone().run().unwrap();
    assert_eq!(simulation.without_skipping().run().unwrap(), report);
    (report.clone(), report.host.unwrap())
}

fn story(host: &JobsReport) -> Vec<(JobOutcome, Option<Cycle>, Cycle)> {
    host.jobs.iter().map(|job| (job.outcome, job.start, job.end)).collect()
}

#[test]
fn sharing_memory_halves_the_time_of_four_jobs() {
    for (reservation, end, peak) in [("memory = 400", 20, 800), ("exclusive = true", 40, 1000)] {
        let (report, host) = run(&format!(
            "host.memory = 1000\n[[job]]\n{reservation}\nrepeat = 4\nphases = [{{ host = 10 }}]"
        ));
        assert_eq!((report.cycles, host.peak_memory), (end, peak));
    }
}

#[test]
fn jobs_are_refused_time_out_and_die() {
    let (_, host) = run("host = { memory = 1000, admission = 'fifo' }
        job = [
          { memory = 600, dies = 500, phases = [{ host = 9000 }] },
          { memory = 1001, phases = [] },
          { memory = 700, timeout = 60, phases = [] },
          { memory = 300, arrival = 10, phases = [{ host = 5 }, { host = 0 }, { host = 5 }] },
          { memory = 900, arrival = 80, dies = 90, phases = [] },
          { memory = 900, arrival = 80, phases = [{ host = 7 }] },
          { memory = 100, arrival = 81, timeout = 0, phases = [] },
          { arrival = 82, phases = [{ host = 1 }] },
        ]");
    use JobOutcome::*;
    let expected = [
        (Died, Some(0), 500),
        (Refused, None, 0),
        (TimedOut, None, 60),
        (Finished, Some(60), 70),
        (Died, None, 90),
        (Finished, Some(500), 507),
        (TimedOut, None, 81),
        (Finished, Some(82), 83),
    ];
    assert_eq!(story(&host), expected);
}

#[test]
fn a_dead_job_keeps_its_memory_until_its_blocks_have_drained() {
    let (report, host) = run("host.memory = 1000
        kernel = [{ name = 'k', blocks = 99, threads = 1024, block_cycles = 1000 }]
        job = [
          { exclusive = true, dies = 1500, phases = [{ kernel = 'k' }, { kernel = 'k' }] },
          { exclusive = true, phases = [{ kernel = 'k', blocks = 1 }] },
        ]");
    assert_eq!(report.kernels.iter().map(|kernel| kernel.blocks).collect::<Vec<_>>(), [4, 1]);
    let drained = report.kernels[0].end;
    assert_eq!(story(&host)[0], (JobOutcome::Died, Some(0), drained));
    assert!(drained > 2000 && host.jobs[1].start == Some(drained));
}

#[test]
fn launches_wait_for_the_table_and_survive_deaths_and_resets() {
    let (report, host) = run("resets = [2500]
        kernel = [{ name = 'k', blocks = 2, threads = 1024, block_cycles = 1000 }, { block_cycles = 9, stream = 1 }]
        job = [
          { repeat = 6, phases = [{ kernel = 'k' }, { kernel = 'k' }] },
          { dies = 1, phases = [{ kernel = 'k' }] },
        ]");
    assert_eq!(
        (host.jobs[6].outcome, report.kernels[host.jobs[6].kernels[0]].blocks),
        (JobOutcome::Died, 0)
    );
    assert!(host.jobs[..6].iter().all(|job| (job.outcome, job.end) == (JobOutcome::Reset, 2500)));
}

#[test]
fn a_reset_ends_the_job_whose_kernel_it_ends_and_frees_its_memory() {
    let (_, host) = run("resets = [500]
        host.memory = 100
        kernel = [{ name = 'k', block_cycles = 1000 }]
        job = [
          { memory = 100, phases = [{ kernel = 'k' }, { host = 9000 }] },
          { memory = 100, phases = [{ kernel = 'k' }] },
          { phases = [{ host = 600 }, { kernel = 'k' }] },
        ]");
    let outcomes: Vec<_> = host.jobs.iter().map(|job| job.outcome).collect();
    assert_eq!(outcomes, [JobOutcome::Reset, JobOutcome::Finished, JobOutcome::Finished]);
    assert_eq!((host.jobs[0].end, host.jobs[1].start), (500, Some(500)));
}

#[test]
fn a_profiled_pair_is_co_resident_and_beats_streams() {
    let jobs = "[[job]]\nphases = [{ kernel = 'fft' }]\n[[job]]\nphases = [{ kernel = 'gemm' }]";
    let text = |pairing| format!("host.pairing = '{pairing}'\n{PAIR}{jobs}");
    let ((paired, host), (streams, _)) = (run(&text("profiled")), run(&text("off")));
    let [pair] = &host.pairs[..] else { panic!("{host:?}") };
    assert!(paired.cycles * 10 < streams.cycles * 8, "{paired}\n{streams}");
    assert!(pair.predicted.unwrap().abs_diff(pair.cycles) * 50 < pair.cycles, "{pair:?}");
    assert_eq!(paired.thread_instructions > streams.thread_instructions, pair.plan[0].parts > 1);
    assert!(run(&text("unprofiled")).1.pairs.is_empty(), "as they are, they do not fit");

    let Machine { device, timing, .. } = machine();
    let (mut resident, mut most) = ([0; 2], [0; 2]);
    let mut watch = |_, event: &Event| {
        match *event {
            Event::Place(placed) if placed.block.sm.0 == 0 => {
                resident[placed.block.kernel.0 as usize] += 1
            }
            Event::Retire(block) if block.sm.0 == 0 => resident[block.kernel.0 as usize] -= 1,
            _ => {}
        }
        most = [0, 1].map(|side| most[side].max(resident[side]));
        Ok(())
    };
    Simulation::new(&device, &timing, &scenario(&text("profiled")))
        .run_observed(&mut watch)
        .unwrap();
    assert_eq!(most, pair.plan.map(|version| version.blocks));
}

#[test]
fn two_tensor_kernels_gain_next_to_nothing() {
    let Machine { device, timing, .. } = machine();
    let text = "kernel = [{ blocks = 8, threads = 512, program = 'loop 99 { r1 = tensor r1; r2 = tensor r2 }' }]";
    let kernel = Candidate::new(scenario(text).kernels.remove(0), &device).unwrap();
    let searched = Testbed::new(&device, &timing).search([&kernel; 2], Effort::Paper).unwrap();
    assert!((0.98..1.02).contains(&searched.trials[0].1), "{searched:?}");
}

/// The kinds of the instructions of each warp of each block.
fn instructions(keys: &str) -> Vec<Vec<Vec<Kind>>> {
    let kernel = scenario(&format!("[[kernel]]\n{keys}")).kernels.remove(0);
    let mut source = Source::new(&kernel, 32).unwrap();
    let mut warps = vec![Warp::default(); kernel.threads as usize / 32];
    let block = |_| {
        source.next_block(&mut warps).unwrap();
        warps
            .iter_mut()
            .map(|warp| warp.map(|inst| source.ops()[inst.op as usize].kind).collect())
            .collect()
    };
    (0..kernel.blocks).map(block).collect()
}

#[test]
fn elastic_blocks_do_the_same_work_and_a_gemm_loads_more() {
    let keys = "blocks = 3\nthreads = 128\nshared = 64\nprogram = 'r1 = load a; warps 1 { r1 = UNIT r1 }; barrier'";
    let with =
        |unit, parts| instructions(&format!("elastic = {parts}\n{}", keys.replace("UNIT", unit)));
    assert_eq!((with("sp", 2).len(), with("sp", 2).concat()), (6, with("sp", 1).concat()));
    let loads = |parts| {
        with("tensor", parts)
            .concat()
            .concat()
            .iter()
            .filter(|kind| matches!(kind, Kind::Memory(..)))
            .count()
    };
    assert_eq!([1, 2, 4].map(loads), [12, 24, 48]);
}

#[test]
fn a_register_cap_spills_in_proportion() {
    let spills = |cap| {
        let kinds = instructions(&format!(
            "registers = 40\nmax_registers = {cap}\nprogram = 'loop 400 {{ r1 = sp r1 }}'"
        ));
        let count = |access| {
            kinds[0][0].iter().filter(|&&kind| kind == Kind::Memory(Space::Local, access)).count()
        };
        [count(Access::Load), count(Access::Store)]
    };
    assert_eq!([48, 40, 32, 24].map(spills), [[0; 2], [0; 2], [20; 2], [40; 2]]);
}

#[test]
fn a_kernel_that_counts_its_warps_is_not_split() {
    let workload = scenario(
        "kernel = [{ threads = 128, program = 'barrier 1 count=4' }, { block_cycles = 5 }]",
    );
    let freedoms: Vec<_> =
        workload.kernels.iter().map(|kernel| kernel.traits(32).unwrap().freedom).collect();
    assert_eq!(freedoms, [Freedom::Registers, Freedom::Persistent]);
}

#[test]
fn a_bad_job_names_its_line() {
    let kernel = "[[kernel]]\nname = 'gemm'\nblock_cycles = 1\n";
    let cases = [
        (
            "[[job]]\nphases = [\n{ kernel = 'gem' }]",
            "6: unknown kernel `gem`; did you mean `gemm`?",
        ),
        ("[[job]]\nphases = [{ host = 1, kernel = 'gemm' }]", "5: a phase is"),
        ("[[job]]\nmemory = '1GiB'\nphases = []", "4: a job reserves memory, so `[host]` needs"),
        ("[[job]]\nmemory = 0\nphases = []", "4: `memory` cannot be 0"),
        ("[[job]]\narrival = 9\ndies = 8\nphases = []", "6: `dies` is 8"),
        ("[[job]]\nrepeat = 4096\nphases = []\n[[job]]\nphases = []", "7: more than 4096 jobs"),
        (
            "stream = 1\n[[job]]\nphases = [{ kernel = 'gemm' }]",
            "1: a job launches this kernel, so it takes no `stream`",
        ),
        ("[host]\npatience = -1", "5: `patience` is a count"),
        ("[host]\nadmission = 'fifi'", "5: unknown value `fifi`; did you mean `fifo`?"),
        ("elastic = 2", "4: only a program or a trace"),
    ];
    for (text, expected) in cases {
        let error =
            Workload::from_scenario(&format!("{kernel}{text}"), "s.toml").unwrap_err().to_string();
        assert!(error.starts_with(&format!("s.toml:{expected}")), "{error}");
    }
}
