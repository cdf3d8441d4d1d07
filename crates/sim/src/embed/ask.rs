//! The commands that have one answer, from JSON to JSON.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, to_value};
use warpsched::colocation::Shape;

use crate::input::{Size, any_case, unknown, with_suggestion};
use crate::machine::Target;
use crate::{Memory, Simulation, occupancy, plan};

#[derive(Deserialize)]
#[serde(expecting = "an object of options")]
struct Options {
    device: Option<String>,
    #[serde(default)]
    settings: toml::Table,
    #[serde(flatten)]
    others: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    workload: PathBuf,
    #[serde(default, deserialize_with = "any_case")]
    memory: Memory,
    #[serde(default)]
    solo: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Block {
    threads: u32,
    registers: u32,
    #[serde(default)]
    shared: Size,
    barriers: Option<u32>,
    carveout: Option<i32>,
}

/// Answers `occupancy`, `plan` or `run` as the command does with `--json`.
///
/// `options` has the command's options by name, and `settings` for those of `--set`.
pub fn ask(command: &str, options: Value) -> Result<Value> {
    let Options { device, settings, others } = read(options)?;
    let target = Target::new(device, &settings);
    Ok(match command {
        "occupancy" => {
            let block: Block = read(others)?;
            let device = target.device.as_ref().context("missing field `device`")?;
            let mut shape = Shape::new(block.threads, block.registers, block.shared.0);
            shape.request.barriers = block.barriers.unwrap_or(1);
            let device = target.machine(None, device)?.device;
            to_value(occupancy::Answer::new(&device, shape, block.carveout)?)
        }
        "plan" => to_value(read::<plan::Question>(others)?.answer(&target)?),
        "run" => {
            let Run { workload, memory, solo } = read(others)?;
            let (workload, machine) = target.load(&workload, "v100")?;
            let simulation = Simulation::new(&machine.device, &machine.timing, &workload);
            to_value(
                simulation.memory(memory).against_solo(solo || workload.corun.is_some()).run()?,
            )
        }
        _ => bail!(unknown("command", command, ["occupancy", "plan", "run"])),
    }?)
}

fn read<T: DeserializeOwned>(options: Value) -> Result<T> {
    serde_json::from_value(options).map_err(|error| anyhow!(with_suggestion(&error.to_string())))
}
