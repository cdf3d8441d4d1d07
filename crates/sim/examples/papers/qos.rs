//! QoS, after Wang et al.: how often each scheme meets its goals.

use std::path::Path;

use anyhow::Result;
use warpsched::Device;
use warpsched::device::QuotaScheme;
use warpsched::qos::Partition;
use warpsched_sim::workload::{Corun, Goal, Kernel};

use crate::kernels::{corun, gpu, in_parallel, kernels, mean};

const CYCLES: u64 = 160_000;
/// Goals as shares of solo IPC. A kernel without a goal can be starved and two with goals can take
/// turns, so all are feasible.
const PAIR_GOALS: [[f64; 1]; 3] = [[0.5], [0.7], [0.9]];
const TRIO_GOALS: [[f64; 2]; 1] = [[0.35, 0.45]];
const OVERSHOOT: f64 = 1.05;

/// Which kernels run, and the goals of the first of them.
type Case = (Vec<usize>, &'static [f64]);

pub fn run(data: Option<&Path>) -> Result<()> {
    println!("QoS, after Wang et al.");
    let kernels = kernels(data)?;
    let solo = in_parallel(&kernels, |kernel| {
        Ok(corun(&gpu().0, Corun::default(), vec![kernel.clone()], CYCLES)?.corun[0].thread_ipc)
    })?;
    let count = kernels.len();
    let ring =
        |first: usize, steps: &[usize]| steps.iter().map(|step| (first + step) % count).collect();
    let pairs = (0..count).flat_map(|k| {
        (1..).zip(&PAIR_GOALS).map(move |(step, goals)| (ring(k, &[0, step]), &goals[..]))
    });
    let trios = (0..count)
        .flat_map(|k| TRIO_GOALS.iter().map(move |goals| (ring(k, &[0, 1, 3]), &goals[..])));
    let (pairs, trios): (Vec<Case>, Vec<Case>) = (pairs.collect(), trios.collect());

    let as_published = Corun { partition: Partition::Threads, margin: 0.0, ..Corun::default() };
    let spatial = Corun { partition: Partition::Spatial, ..as_published };
    let schemes = [
        ("spatial", QuotaScheme::Naive, spatial, "78.8%"),
        ("naive", QuotaScheme::Naive, as_published.clone(), "about 20%"),
        ("history", QuotaScheme::History, as_published.clone(), ""),
        ("elastic", QuotaScheme::Elastic, as_published.clone(), ""),
        ("rollover", QuotaScheme::Rollover, as_published, "88.4%"),
        ("our defaults", QuotaScheme::Rollover, Corun::default(), ""),
    ];
    println!(
        "{} pairs with one goal and {} trios with two; all goals are feasible.",
        pairs.len(),
        trios.len()
    );
    println!("{:14}{:^39}{:^39}", "", "pairs", "trios");
    let heading = format!("{:>8}{:>11}{:>8}{:>12}", "met", "within 5%", "of goal", "throughput");
    println!("{:14}{heading}{heading}   pairs met, as recalled from the paper", "scheme");
    let mut trios_met = Vec::new();
    for (name, quota_scheme, settings, published) in schemes {
        let device = Device { quota_scheme, ..gpu().0 };
        let outcomes = |cases: &[Case]| {
            in_parallel(cases, |case| outcome(&device, &settings, &kernels, &solo, case))
        };
        let (pairs, trios) = (Tally::of(&outcomes(&pairs)?), Tally::of(&outcomes(&trios)?));
        println!("{name:14}{pairs}{trios}   {published}");
        trios_met.push(trios);
    }
    let (spatial, rollover) = (&trios_met[0], &trios_met[4]);
    println!(
        "Trios, rollover against spatial: goals met in {:.0}% against {:.0}% (paper: 43.8% more often), \
         throughput {:+.1}% (paper: +20.5%)",
        100.0 * rollover.met,
        100.0 * spatial.met,
        100.0 * (rollover.throughput / spatial.throughput - 1.0),
    );
    Ok(())
}

struct Outcome {
    /// The least and the greatest IPC over its goal.
    reached: (f64, f64),
    throughput: f64,
}

fn outcome(
    device: &Device,
    settings: &Corun,
    kernels: &[Kernel],
    solo: &[f64],
    (members, goals): &Case,
) -> Result<Outcome> {
    let with_goal = |(position, &member): (usize, &usize)| Kernel {
        goal: goals.get(position).map(|share| Goal::ThreadIpc(share * solo[member])),
        ..kernels[member].clone()
    };
    let report = corun(
        device,
        settings.clone(),
        members.iter().enumerate().map(with_goal).collect(),
        CYCLES,
    )?;
    let reached =
        report.corun.iter().filter_map(|course| Some(course.thread_ipc / course.goal_thread_ipc?));
    Ok(Outcome {
        reached: reached.fold((f64::MAX, 0.0), |(least, most), r| (r.min(least), r.max(most))),
        throughput: report
            .corun
            .iter()
            .zip(members)
            .map(|(c, &member)| c.thread_ipc / solo[member])
            .sum(),
    })
}

/// Means over the cases.
struct Tally {
    met: f64,
    met_closely: f64,
    reached: f64,
    throughput: f64,
}

impl Tally {
    fn of(outcomes: &[Outcome]) -> Self {
        let over = |figure: fn(&Outcome) -> f64| mean(outcomes.iter().map(figure));
        Self {
            met: over(|o| (o.reached.0 >= 1.0).into()),
            met_closely: over(|o| (o.reached.0 >= 1.0 && o.reached.1 <= OVERSHOOT).into()),
            reached: over(|o| o.reached.0),
            throughput: over(|o| o.throughput),
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [met, closely, reached] =
            [self.met, self.met_closely, self.reached].map(|share| 100.0 * share);
        write!(f, "{met:>7.0}%{closely:>10.0}%{reached:>7.1}%{:>12.2}", self.throughput)
    }
}
