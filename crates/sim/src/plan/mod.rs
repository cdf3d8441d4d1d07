//! What `warpsched plan` asks and answers.

mod answer;
mod operand;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use warpsched::colocation::{Effort, Freedom, Pair, Subject};
use warpsched::{Device, Occupancy};

pub use self::answer::Answer;
use self::operand::{Entrant, Operand};
use crate::Memory;
use crate::input::{any_case, spelled};
use crate::machine::Target;
use crate::pairing::Testbed;
use crate::workload::SPILL_PERCENT;

/// Whether two kernels can share an SM, how to reshape them so that they do, and the gain.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// The first kernel or, alone, a workload of exactly two.
    pub a: String,
    /// The second kernel.
    pub b: Option<String>,
    /// Threads per block of the kernels from `ptxas -v`: one for both, or one each.
    #[serde(default)]
    pub threads: Vec<u32>,
    /// Their dynamic shared memory, in the same way.
    #[serde(default)]
    pub shared: Vec<u32>,
    /// Which of `a` and `b` cannot be reshaped.
    #[serde(default)]
    pub library: Vec<String>,
    /// How many plans to simulate.
    #[serde(default = "climb", deserialize_with = "any_case")]
    pub search: Effort,
    /// Simulate nothing.
    #[serde(default)]
    pub fit_only: bool,
    /// The memory model.
    #[serde(default, deserialize_with = "any_case")]
    pub memory: Memory,
    /// See [`SPILL_PERCENT`].
    #[serde(default = "usual_spill")]
    pub spill_percent: u32,
}

fn climb() -> Effort {
    Effort::Climb
}

fn usual_spill() -> u32 {
    SPILL_PERCENT
}

impl Question {
    /// Answers it for the target's device, or else for the one that the kernels name.
    pub fn answer(&self, target: &Target) -> Result<Answer> {
        ensure!(self.spill_percent <= 100, "`spill_percent` is at most 100");
        ensure!(!self.threads.contains(&0), "a block needs at least one thread");
        ensure!(
            self.library.iter().all(|side| matches!(&*spelled(side), "a" | "b")),
            "`library` lists a or b"
        );
        let operands = match &self.b {
            Some(b) => [Operand::load(&self.a)?, Operand::load(b)?],
            None => Operand::load(&self.a)?.split()?,
        };
        let scenario = operands.iter().find_map(Operand::device);
        let preset = match operands.iter().find_map(Operand::log) {
            Some(log) if target.device.is_none() && scenario.is_none() => log.preset()?,
            _ => "v100".to_owned(),
        };
        let machine = target.machine(scenario, &preset)?;
        let device = &machine.device;

        let mut entrants = self.entrants(&operands, device)?;
        // As in the paper, the tensor-core kernel is placed first.
        entrants
            .sort_by_key(|entrant| !entrant.candidate.as_ref().is_some_and(|kernel| kernel.tensor));
        let pair = Pair { device, subjects: entrants.each_ref().map(|entrant| entrant.subject) };
        let mut answer = Answer::new(&machine.name, &pair, &entrants);
        if let [Some(first), Some(second)] =
            entrants.each_ref().map(|entrant| entrant.candidate.as_ref())
            && !self.fit_only
        {
            let Self { memory, spill_percent, .. } = *self;
            let testbed = Testbed { device, timing: &machine.timing, memory, spill_percent };
            answer.add_timing(&pair, &testbed.search([first, second], self.search)?);
        }
        Ok(answer)
    }

    fn entrants(&self, operands: &[Operand; 2], device: &Device) -> Result<[Entrant; 2]> {
        let logs = operands.iter().filter_map(Operand::log).count();
        for (option, given) in [("--threads", self.threads.len()), ("--shared", self.shared.len())]
        {
            ensure!(
                given <= logs,
                "{option} is for kernels from `ptxas -v`, of which there are {logs}"
            );
        }
        let entrant = |index: usize| {
            let own =
                |values: &[u32]| if index == 0 { values.first() } else { values.last() }.copied();
            let mut entrant =
                operands[index].entrant(device, own(&self.threads), own(&self.shared))?;
            if self.library.iter().any(|side| spelled(side) == ["a", "b"][index]) {
                entrant.subject.freedom = Freedom::None;
                entrant
                    .candidate
                    .iter_mut()
                    .for_each(|candidate| candidate.freedom = Freedom::None);
            }
            let Subject { shape, .. } = entrant.subject;
            if let Some(misfit) = Occupancy::new(device, shape.threads, &shape.request).misfit() {
                bail!("kernel `{}` can never run on this device ({misfit})", entrant.name);
            }
            Ok(entrant)
        };
        Ok([entrant(0).context("kernel A")?, entrant(1).context("kernel B")?])
    }
}
