//! `warpsched devices`

use std::fmt::Write;

use anyhow::Result;
use serde_json::{Value, json};
use warpsched::Device;
use warpsched_sim::Machine;
use warpsched_sim::machine::Setting;

use crate::{Verdict, output};

/// List the presets, or print one device in full as a device file
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  warpsched devices\n  warpsched devices v100 --set sms=8 > my.toml"
)]
pub struct Args {
    /// A preset, a device file or an Accel-Sim config folder
    device: Option<String>,
    /// Override one of its keys; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "device")]
    set: Vec<Setting>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

const COLUMNS: [&str; 8] = [
    "name",
    "sms",
    "warp_slots",
    "block_slots",
    "schedulers",
    "registers",
    "shared",
    "warp_policy",
];

pub fn run(args: Args) -> Result<Verdict> {
    let text = match args.device {
        Some(name) => {
            let table = Machine::load(&name)?.with(&args.set)?.to_table()?;
            if args.json { serde_json::to_string_pretty(&table)? } else { table.to_string() }
        }
        None if args.json => {
            let object = |row| COLUMNS.iter().map(|key| key.to_string()).zip(row).collect();
            serde_json::to_string_pretty(&presets().map(object).collect::<Vec<Value>>())?
        }
        None => listing()?,
    };
    output::print(text)?;
    Ok(Verdict::Passed)
}

fn presets() -> impl Iterator<Item = [Value; COLUMNS.len()]> {
    Device::preset_names().filter_map(|name| {
        let device = Device::preset(name)?;
        Some([
            json!(name),
            json!(device.sms),
            json!(device.warp_slots),
            json!(device.block_slots),
            json!(device.schedulers),
            json!(device.resources.registers.size),
            json!(device.resources.shared.size),
            json!(device.warp_policy),
        ])
    })
}

fn listing() -> Result<String> {
    let mut text = String::new();
    for row in [COLUMNS.map(Value::from)].into_iter().chain(presets()) {
        let [name, rest @ ..] = row.map(|cell| cell.as_str().map_or(cell.to_string(), Into::into));
        write!(text, "{name:<10}")?;
        for (cell, column) in rest.iter().zip(&COLUMNS[1..]) {
            write!(text, "  {cell:>width$}", width = column.len())?;
        }
        text.push('\n');
    }
    Ok(text)
}
