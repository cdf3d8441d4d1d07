//! Profiles the jobs' kernels as they are first needed, and asks the model which pair to launch.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use warpsched::Cycle;
use warpsched::colocation::{self, Curve, Effort, Line, Plan, Prospect, Ready, Version};

use super::Call;
use crate::pairing::{Candidate, Testbed};
use crate::workload::{Jobs, Pairing, Phase};

/// A predicted gain counts only above this share of the two times alone.
const MARGIN_PERCENT: u8 = 5;

/// A pair to launch.
pub struct Choice {
    pub calls: [Call; 2],
    pub plan: Plan,
    /// The predicted time of the two in turn, and together.
    pub predicted: Option<[Cycle; 2]>,
}

pub struct Pairs<'a> {
    testbed: Testbed<'a>,
    profiled: bool,
    /// Each of the jobs' kernels, at the middle one of its grids.
    pub candidates: Vec<Candidate>,
    /// The grids that each is launched with, ascending.
    grids: Vec<Vec<u32>>,
    lines: HashMap<usize, Line>,
    profiles: HashMap<[usize; 2], Option<(Plan, Prospect)>>,
    /// For each pair of launches that the model has picked, whether a simulation bore it out.
    confirmed: HashMap<[(usize, u32); 2], bool>,
}

impl<'a> Pairs<'a> {
    pub fn new(jobs: &Jobs, testbed: Testbed<'a>) -> Result<Self> {
        let mut grids = vec![BTreeSet::new(); jobs.kernels.len()];
        for phase in jobs.list.iter().flat_map(|job| job.phases.iter()) {
            if let Phase::Kernel { index, blocks } = *phase {
                grids[index].insert(blocks);
            }
        }
        let grids: Vec<Vec<u32>> = grids.into_iter().map(Vec::from_iter).collect();
        let candidates = jobs.kernels.iter().zip(&grids).map(|(kernel, grids)| {
            let middle = grids.get(grids.len() / 2).copied().unwrap_or(kernel.blocks);
            Ok(Candidate::new(kernel.clone(), testbed.device)?.with_grid(middle))
        });
        Ok(Self {
            testbed,
            profiled: jobs.pairing == Pairing::Profiled,
            candidates: candidates.collect::<Result<_>>()?,
            grids,
            lines: HashMap::new(),
            profiles: HashMap::new(),
            confirmed: HashMap::new(),
        })
    }

    /// The model's pick. Its error can exceed the margin, so a pick is first simulated as it would
    /// be launched, and dropped if it gains too little after all.
    pub fn choose(&mut self, ready: &[Call]) -> Result<Option<Choice>> {
        while let Some(choice) = self.pick(ready)? {
            if !self.profiled || self.confirmed.contains_key(&key(choice.calls)) {
                return Ok(Some(choice));
            }
            let [first, second] =
                choice.calls.map(|call| self.candidates[call.kernel].with_grid(call.blocks));
            let alone = [self.testbed.alone(&first.kernel)?, self.testbed.alone(&second.kernel)?];
            let together = self.testbed.together([&first, &second], choice.plan)?;
            self.confirmed.insert(
                key(choice.calls),
                colocation::is_worthwhile(alone, together, MARGIN_PERCENT),
            );
        }
        Ok(None)
    }

    fn pick(&mut self, ready: &[Call]) -> Result<Option<Choice>> {
        // Of calls that are alike, only the oldest can win.
        let mut seen = HashSet::new();
        let distinct = ready.iter().filter(|call| seen.insert((call.kernel, call.blocks)));
        let (tensor, cuda): (Vec<Call>, Vec<Call>) =
            distinct.partition(|call| self.candidates[call.kernel].tensor);
        for kernels in tensor.iter().flat_map(|a| cuda.iter().map(|b| [a.kernel, b.kernel])) {
            if !self.profiles.contains_key(&kernels) {
                let profile = self.profile(kernels)?;
                self.profiles.insert(kernels, profile);
            }
        }
        let alone =
            |call: &Call| self.lines.get(&call.kernel).map_or(0, |line| line.at(call.blocks));
        let queue = |calls: &[Call]| -> Vec<_> {
            calls.iter().map(|call| Ready { task: call.job as u32, alone: alone(call) }).collect()
        };
        let profile = |[i, j]: [usize; 2]| self.profiles[&[tensor[i].kernel, cuda[j].kernel]];
        let prospect = |[i, j]: [usize; 2]| {
            let is_dropped = self.confirmed.get(&key([tensor[i], cuda[j]])) == Some(&false);
            profile([i, j]).filter(|_| !is_dropped).map_or(Prospect::Apart, |profile| profile.1)
        };
        let choice = colocation::choose(&queue(&tensor), &queue(&cuda), MARGIN_PERCENT, prospect);
        Ok(choice.and_then(|choice| {
            let calls = [tensor[choice.places[0]], cuda[choice.places[1]]];
            let predicted =
                choice.together.map(|together| [calls.iter().map(alone).sum(), together]);
            Some(Choice { calls, plan: profile(choice.places)?.0, predicted })
        }))
    }

    fn profile(&mut self, kernels: [usize; 2]) -> Result<Option<(Plan, Prospect)>> {
        let (testbed, candidates) = (self.testbed, kernels.map(|kernel| &self.candidates[kernel]));
        if !self.profiled {
            let pair = testbed.pair(candidates);
            let [first, second] = pair.unchanged();
            let plan = [
                first,
                Version { blocks: pair.room([first, second]).min(second.blocks), ..second },
            ];
            return Ok(pair.fits(plan).then_some((plan, Prospect::Fits)));
        }
        let found = testbed.search(candidates, Effort::Climb)?.found;
        let Some((plan, together)) = found.best.filter(|_| found.winner().is_some()) else {
            return Ok(None);
        };
        for (kernel, candidate) in kernels.into_iter().zip(candidates) {
            if !self.lines.contains_key(&kernel) {
                self.lines.insert(kernel, testbed.line(candidate, &self.grids[kernel])?);
            }
        }
        let curve = match kernels.map(|kernel| self.grids[kernel].len()) {
            // The one co-run that can occur has been measured.
            [1, 1] => Curve([Curve::sample(found.alone, together); 3]),
            _ => testbed.curve(candidates, found.alone, plan)?,
        };
        Ok(Some((plan, Prospect::Profiled(curve))))
    }
}

fn key(calls: [Call; 2]) -> [(usize, u32); 2] {
    calls.map(|call| (call.kernel, call.blocks))
}
