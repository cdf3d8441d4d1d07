//! ISPA: tensor-core and CUDA-core kernels on the same SMs. Every kernel here is synthetic.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use warpsched::Cycle;
use warpsched::admission::Rules;
use warpsched::colocation::{Effort, Shape, Version};
use warpsched_sim::input::Size;
use warpsched_sim::pairing::{Candidate, Testbed};
use warpsched_sim::workload::{
    Behaviour, Job, Jobs, Kernel, Pairing, Phase, Program, SPILL_PERCENT, Workload,
};
use warpsched_sim::{Machine, Report, Simulation};

const SMS: u16 = 3;
/// Grids, in percent of the profiled ones, that no fit has seen.
const UNSEEN: [[u32; 2]; 6] = [[100, 50], [100, 125], [100, 200], [50, 80], [150, 70], [200, 190]];
/// The grids of the successive kernels of the two applications, in the same terms.
const APPLICATIONS: [[u32; 6]; 2] = [[100, 50, 200, 100, 150, 50], [60, 180, 120, 40, 100, 150]];

pub fn run(_data: Option<&Path>) -> Result<()> {
    let machine = slice_of_a_2080_ti()?;
    let testbed = Testbed::new(&machine.device, &machine.timing);
    println!(
        "ISPA: synthetic kernels on {SMS} SMs of an RTX 2080 Ti, with their share of its memory\n"
    );
    let kernels = Workload::from_scenario(include_str!("ispa.toml"), "ispa.toml")?.kernels;
    let kernels = kernels.into_iter().map(|kernel| Candidate::new(kernel, testbed.device));
    let (tensor, cuda): (Vec<_>, Vec<_>) =
        kernels.collect::<Result<Vec<_>>>()?.into_iter().partition(|k| k.tensor);
    let rows = std::thread::scope(|scope| {
        let row =
            |first| cuda.iter().map(|second| Outcome::measure(&testbed, first, second)).collect();
        let threads: Vec<_> = tensor.iter().map(|first| scope.spawn(move || row(first))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("no panic"))
            .collect::<Result<Vec<Vec<_>>>>()
    })?;
    println!("{:16} {:>26} {:>11}  best plan", "", "makespan cut (plans tried)", "");
    println!(
        "{:16} {:>7} {:>11} {:>11} {:>11} {:>10}",
        "pair", "streams", "paper", "climb", "exhaustive", "throughput"
    );
    rows.iter().flatten().for_each(Outcome::print);

    println!("\n{:58} {:>8} {:>8}", "", "ours", "paper");
    let line =
        |what: &str, ours: f64, paper: &str| println!("{what:58} {:7.1}% {paper:>8}", 100.0 * ours);
    for (units, paper) in [(["tensor", "sp"], "45%"), (["tensor"; 2], "0%"), (["sp"; 2], "0%")] {
        line(
            &format!("micro-kernels, {} + {}: makespan cut", units[0], units[1]),
            micro(&testbed, units)?,
            paper,
        );
    }
    let all = || rows.iter().flatten();
    line(
        "unmodified kernels on two streams: mean makespan cut",
        mean(all().map(|o| o.streams)),
        "0%",
    );
    let papers = [["21.3%", "15.3%", "40.3%"], ["10.1%", "7.1%", "15.6%"]];
    for ((first, row), paper) in tensor.iter().zip(&rows).zip(papers) {
        let (name, gains) = (&first.kernel.name, || row.iter().map(|o| o.throughput));
        line(
            &format!("{name}: mean makespan cut"),
            mean(row.iter().map(|o| o.searches[1].0)),
            paper[0],
        );
        line(&format!("{name}: system throughput over streams, mean"), mean(gains()), paper[1]);
        line(
            &format!("{name}: system throughput over streams, best"),
            quantile(gains(), 100),
            paper[2],
        );
    }
    let errors = |side: usize| all().flat_map(|o| &o.errors).map(move |errors| errors[side]);
    line("error of the time alone: mean", mean(errors(0)), "2.1%");
    line("error of the time together: mean", mean(errors(1)), "3.7%");
    line("error of the time together: median (target: 5%)", quantile(errors(1), 50), "");
    line("error of the time together: worst", quantile(errors(1), 100), "8.5%");
    for (index, name) in [(0, "the paper's search"), (1, "our search")] {
        let gaps = || all().map(|o| (1.0 - o.searches[index].0) / (1.0 - o.searches[2].0) - 1.0);
        line(&format!("{name}, behind exhaustive: mean"), mean(gaps()), "");
        line(&format!("{name}, behind exhaustive: worst (target: 2%)"), quantile(gaps(), 100), "");
    }
    let cuts: Vec<f64> = all().flat_map(|o| o.chosen.clone()).collect();
    let losses = cuts.iter().filter(|&&cut| cut < 0.0).count();
    line("pairs chosen online: least makespan cut", quantile(cuts.iter().copied(), 0), "");
    println!(
        "{losses} of {} pairs chosen online were slower than running in turn (target: none)",
        cuts.len()
    );
    Ok(())
}

/// Launch latency is left out, as these kernels are thousands of times shorter than the paper's.
fn slice_of_a_2080_ti() -> Result<Machine> {
    let mut machine = Machine::load("rtx2080ti")?;
    let Machine { device, timing, .. } = &mut machine;
    let channels = (timing.dram_channels * u32::from(SMS)).div_ceil(device.sms.into());
    timing.l2_size = Size(timing.l2_size.0 / timing.dram_channels * channels);
    (timing.dram_channels, device.sms, device.tenants, device.launch_latency) =
        (channels, SMS, 2, 0);
    Ok(machine)
}

/// The cut for two equally long kernels of one 512-thread block per SM, each using only one unit.
fn micro(testbed: &Testbed<'_>, units: [&str; 2]) -> Result<f64> {
    let kernel = |unit: &str, turns: u64| {
        let text = format!(
            "loop {turns} {{ r1 = {unit} r1; r2 = {unit} r2; r3 = {unit} r3; r4 = {unit} r4 }}"
        );
        let plain = Kernel::new(unit, Behaviour::Program(Arc::new(Program::parse(&text, 0)?)));
        Candidate::new(Kernel { blocks: SMS.into(), threads: 512, ..plain }, testbed.device)
    };
    let [first, second] =
        units.map(|unit| kernel(unit, 100 * 50_000 / testbed.alone(&kernel(unit, 100)?.kernel)?));
    let kernels = [&first?, &second?];
    let in_turn = testbed.alone(&kernels[0].kernel)? + testbed.alone(&kernels[1].kernel)?;
    Ok(cut(testbed.together(kernels, testbed.pair(kernels).unchanged())?, in_turn))
}

/// All that is measured of one pair.
struct Outcome {
    name: String,
    streams: f64,
    /// For each effort, the makespan cut and the plans tried.
    searches: Vec<(f64, usize)>,
    plan: String,
    /// On unseen grids: the error of the second kernel's time alone, and of the time together.
    errors: Vec<[f64; 2]>,
    throughput: f64,
    /// The cut of each pair that the online picker launched.
    chosen: Vec<f64>,
}

impl Outcome {
    fn measure(testbed: &Testbed<'_>, first: &Candidate, second: &Candidate) -> Result<Self> {
        let lengths = [testbed.alone(&first.kernel)?, testbed.alone(&second.kernel)?];
        let second =
            &second.with_grid((u64::from(second.kernel.blocks) * lengths[0] / lengths[1]) as u32);
        let kernels = [first, second];
        let efforts = [Effort::Paper, Effort::Climb, Effort::Exhaustive];
        let searches = efforts
            .map(|effort| testbed.search(kernels, effort))
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let found = searches[1].found;
        let (in_turn, plan) = (found.alone.iter().sum(), found.best.context("no plan fits")?.0);
        let describe = |(version, shape): (Version, Shape)| {
            format!("{}x{}/r{}", version.blocks, shape.threads, version.registers)
        };
        let forms: Vec<_> =
            plan.into_iter().zip(testbed.pair(kernels).shapes(plan)).map(describe).collect();

        let curve = testbed.curve(kernels, found.alone, plan)?;
        let [first_line, second_line] = kernels.map(|kernel| {
            testbed.line(kernel, &[25, 100, 175, 250].map(|percent| grid(kernel, percent)))
        });
        let lines = [first_line?, second_line?];
        let errors = UNSEEN.into_iter().map(|percents| {
            let grids = [0, 1].map(|side| grid(kernels[side], percents[side]));
            let alone = [0, 1].map(|side| lines[side].at(grids[side]));
            let [first, second] = [0, 1].map(|side| kernels[side].with_grid(grids[side]));
            let together = testbed.together([&first, &second], plan)?;
            Ok([
                cut(alone[1], testbed.alone(&second.kernel)?).abs(),
                cut(curve.predict(alone), together).abs(),
            ])
        });

        let once = |pairing| applications(testbed, kernels, [&[100]; 2], pairing);
        let whole =
            |pairing| applications(testbed, kernels, [&APPLICATIONS[0], &APPLICATIONS[1]], pairing);
        let paired = whole(Pairing::Profiled)?;
        // A kernel also pays to write back what the one before it left in the L2, so the pairs are
        // held against the same launches in the same order, one at a time.
        let host = paired.host.as_ref().context("the run has jobs")?;
        let mut launches = vec![first.kernel.clone(); paired.kernels.len()];
        for (side, job) in host.jobs.iter().enumerate() {
            for (&id, percent) in job.kernels.iter().zip(APPLICATIONS[side]) {
                launches[id] = kernels[side].with_grid(grid(kernels[side], percent)).kernel;
            }
        }
        let serial = one_at_a_time(testbed, launches)?;
        let chosen = host.pairs.iter().map(|pair| {
            cut(pair.cycles, pair.kernels.iter().map(|&id| serial.kernels[id].cycles).sum())
        });
        let both =
            one_at_a_time(testbed, kernels.map(|candidate| candidate.kernel.clone()).into())?;
        Ok(Self {
            name: format!("{} + {}", first.kernel.name, second.kernel.name),
            streams: cut(once(Pairing::Off)?.cycles, both.cycles),
            searches: searches
                .iter()
                .map(|s| {
                    (s.found.best.map_or(0.0, |best| cut(best.1, in_turn).max(0.0)), s.trials.len())
                })
                .collect(),
            plan: forms.join(" + "),
            errors: errors.collect::<Result<_>>()?,
            throughput: whole(Pairing::Off)?.cycles as f64 / paired.cycles as f64 - 1.0,
            chosen: chosen.collect(),
        })
    }

    fn print(&self) {
        print!("{:16} {:6.1}%", self.name, 100.0 * self.streams);
        self.searches.iter().for_each(|(cut, tried)| print!(" {:4.1}% ({tried:3})", 100.0 * cut));
        println!(" {:+9.1}%  {}", 100.0 * self.throughput, self.plan);
    }
}

fn one_at_a_time(testbed: &Testbed<'_>, kernels: Vec<Kernel>) -> Result<Report> {
    let workload = Workload { kernels, ..Workload::default() };
    Simulation::new(testbed.device, testbed.timing, &workload).run()
}

/// Runs two jobs, each of which launches its kernel with these grids in turn.
fn applications(
    testbed: &Testbed<'_>,
    kernels: [&Candidate; 2],
    percents: [&[u32]; 2],
    pairing: Pairing,
) -> Result<Report> {
    let job = |index: usize| {
        let phase = |&percent: &u32| Phase::Kernel { index, blocks: grid(kernels[index], percent) };
        Job { phases: percents[index].iter().map(phase).collect(), ..Job::default() }
    };
    let jobs = Jobs {
        memory: u64::MAX,
        rules: Rules::DEFAULT,
        pairing,
        spill_percent: SPILL_PERCENT,
        kernels: kernels.map(|candidate| candidate.kernel.clone()).into(),
        list: vec![job(0), job(1)],
    };
    Simulation::new(
        testbed.device,
        testbed.timing,
        &Workload { jobs: Some(jobs), ..Workload::default() },
    )
    .run()
}

fn grid(candidate: &Candidate, percent: u32) -> u32 {
    (candidate.kernel.blocks * percent).div_ceil(100)
}

fn cut(time: Cycle, base: Cycle) -> f64 {
    1.0 - time as f64 / base as f64
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

fn quantile(values: impl Iterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) * percent / 100).copied().unwrap_or(f64::NAN)
}
