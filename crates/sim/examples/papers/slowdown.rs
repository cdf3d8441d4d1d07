//! Slowdown, inspired by López-Albelda et al.: the error of the estimates, and the fairness that
//! they buy.

use std::path::Path;

use anyhow::Result;
use warpsched::slowdown::Estimator;
use warpsched_sim::corun::{Course, usable_bandwidth};
use warpsched_sim::workload::{Corun, Kernel};

use crate::kernels::{corun, gpu, in_parallel, kernels, mean, settled};

/// The lengths of a run with a fixed partition, and of one in which a controller has to find it.
const FIXED_CYCLES: u64 = 64_000;
const CONTROLLED_CYCLES: u64 = 160_000;
const FAIRNESS: f64 = 0.95;

/// With the paper's median error, and its gain in fairness.
const ESTIMATORS: [(Estimator, &str, &str); 2] =
    [(Estimator::Hsm, "27.92%", "1.21x"), (Estimator::Piecewise, "9.50%", "1.41x")];

/// A kernel and its IPC alone.
type Subject = (Kernel, f64);

/// What became of one pair.
struct Outcome {
    /// By estimator, the errors of both kernels' slowdowns under the even split.
    errors: Vec<[f64; 2]>,
    /// By estimator, the fairness under its controller.
    controlled: Vec<f64>,
    even: f64,
    best_fixed: f64,
}

pub fn run(data: Option<&Path>) -> Result<()> {
    println!("Slowdown, inspired by López-Albelda et al.");
    let subjects = in_parallel(&kernels(data)?, |kernel| {
        let alone = corun(&gpu().0, Corun::default(), vec![kernel.clone()], CONTROLLED_CYCLES)?;
        Ok((kernel.clone(), settled_ipc(&alone.corun[0])))
    })?;
    // Each kernel with the next three.
    let all = (0..subjects.len()).flat_map(|a| (a + 1..subjects.len()).map(move |b| (a, b)));
    let near = all.filter(|(a, b)| (b - a).min(subjects.len() + a - b) <= 3);
    let pairs: Vec<_> = near.map(|(a, b)| [&subjects[a], &subjects[b]]).collect();
    let outcomes = in_parallel(&pairs, |&pair| outcome(pair))?;

    let fairness = |of: &dyn Fn(&Outcome) -> f64| mean(outcomes.iter().map(of));
    let (even, best) = (fairness(&|o| o.even), fairness(&|o| o.best_fixed));
    println!(
        "{} pairs. Mean fairness is {even:.3} with an even split, and {best:.3} ({:.2}x) with the best fixed partition.",
        pairs.len(),
        best / even
    );
    println!(
        "{:12}{:>14}{:>9}{:>12}{:>10}{:>11}{:>8}{:>13}",
        "estimator",
        "median error",
        "paper",
        "mean error",
        "fairness",
        "over even",
        "paper",
        "of the best"
    );
    for (index, (estimator, published_error, published_gain)) in ESTIMATORS.into_iter().enumerate()
    {
        let mut errors: Vec<_> =
            outcomes.iter().flat_map(|o| o.errors[index]).map(|e| 100.0 * e).collect();
        errors.sort_by(f64::total_cmp);
        let median = (errors[errors.len() / 2 - 1] + errors[errors.len() / 2]) / 2.0;
        let controlled = fairness(&|o| o.controlled[index]);
        println!(
            "{estimator:12}{median:>13.2}%{published_error:>9}{:>11.2}%{controlled:>10.3}{:>10.2}x{published_gain:>8}{:>12.1}%",
            mean(errors),
            controlled / even,
            100.0 * controlled / best
        );
    }
    Ok(())
}

fn settled_ipc(course: &Course) -> f64 {
    mean(settled(course).iter().map(|epoch| epoch.thread_ipc))
}

fn outcome(pair: [&Subject; 2]) -> Result<Outcome> {
    let (device, timing) = gpu();
    let run = |settings, caps: [Option<u8>; 2], cycles| {
        let kernels = [0, 1].map(|side| Kernel { cap: caps[side], ..pair[side].0.clone() });
        corun(&device, settings, kernels.into(), cycles).map(|report| report.corun)
    };
    let progress =
        |courses: &[Course]| [0, 1].map(|side| settled_ipc(&courses[side]) / pair[side].1);
    let fairness = |[a, b]: [f64; 2]| a.min(b) / a.max(b);

    let even = run(Corun::default(), [None; 2], FIXED_CYCLES)?;
    let (usable, truth) = (usable_bandwidth(&timing)?, progress(&even));
    let (mut errors, mut controlled) = (Vec::new(), Vec::new());
    for (estimator, ..) in ESTIMATORS {
        errors.push([0, 1].map(|side| {
            let estimates =
                settled(&even[side]).iter().map(|epoch| epoch.sample?.estimate(estimator, &usable));
            let estimate =
                mean(estimates.map(|e| e.map_or(0.0, |e| f64::from(e.progress) / 1000.0)));
            // A kernel that is starved throughout has no estimate, which counts as wholly wrong.
            if estimate > 0.0 { (truth[side] / estimate - 1.0).abs() } else { 1.0 }
        }));
        let settings = Corun { fairness: FAIRNESS, estimator, ..Corun::default() };
        controlled.push(fairness(progress(&run(settings, [None; 2], CONTROLLED_CYCLES)?)));
    }

    // Bisects on the faster kernel's cap; the slower one takes whatever that leaves.
    let faster = usize::from(truth[1] > truth[0]);
    let blocks = settled(&even[faster]).iter().map(|epoch| epoch.blocks).max().unwrap_or(0);
    let (mut best_fixed, mut untried) =
        (fairness(truth), 1..blocks.div_ceil(device.sms.into()) as u8);
    while !untried.is_empty() {
        let (cap, mut caps) = (untried.start.midpoint(untried.end - 1), [None; 2]);
        caps[faster] = Some(cap);
        let seen = progress(&run(Corun::default(), caps, FIXED_CYCLES)?);
        best_fixed = best_fixed.max(fairness(seen));
        untried =
            if seen[faster] > seen[1 - faster] { untried.start..cap } else { cap + 1..untried.end };
    }
    if std::env::var_os("PAPERS_DEVELOPMENT").is_some() {
        let names = pair.map(|subject| &subject.0.name);
        println!(
            "{names:?}: progress {truth:.2?}, errors {errors:.2?}, fairness {controlled:.2?} of {best_fixed:.2}"
        );
    }
    Ok(Outcome { errors, controlled, even: fairness(truth), best_fixed })
}
