//! The occupancy of each kernel in the output of `ptxas -v`.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use warpsched_sim::demangled;
use warpsched_sim::ptxas::{Compiled, Log};

use super::{Answer, Args};

#[derive(Serialize)]
pub struct Answers {
    /// A lone kernel's answer is also where it would be without `--ptxas`.
    #[serde(flatten)]
    only: Option<Answer>,
    kernels: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    kernel: Compiled,
    #[serde(flatten)]
    answer: Answer,
}

pub fn answer(file: &Path, args: &Args) -> Result<Answers> {
    let log = Log::load(file)?;
    let preset = args.device.device.clone().map_or_else(|| log.preset(), Ok)?;
    let device = args.device.machine(None, &preset)?.device;
    let entry = |kernel: &Compiled| {
        let shape = kernel.shape(args.threads.unwrap_or(0), args.shared);
        Ok(Entry { kernel: kernel.clone(), answer: Answer::new(&device, shape, args.carveout)? })
    };
    let kernels = log.select(&device, args.kernel.as_deref())?.into_iter().map(entry);
    let kernels = kernels.collect::<Result<Vec<_>>>()?;
    Ok(Answers { only: (kernels.len() == 1).then(|| kernels[0].answer.clone()), kernels })
}

impl fmt::Display for Answers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Entry { kernel, answer } in &self.kernels {
            let Compiled { name, architecture, registers, shared, barriers } = kernel;
            writeln!(
                f,
                "{} ({architecture}): registers {registers}, static shared {shared}, barriers {barriers}",
                demangled(name).escape_debug()
            )?;
            writeln!(f, "{}\n", answer.to_string().trim_end())?;
        }
        Ok(())
    }
}
