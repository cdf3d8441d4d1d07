//! The keys of a scenario file.

mod corun;
mod jobs;
mod order;
mod read;
mod write;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{Corun, SharingAids};
use crate::input::Size;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    device: Option<Spanned<toml::Value>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resets: Vec<Spanned<u64>>,
    corun: Key<Corun>,
    sharing: Option<SharingAids>,
    #[serde(default)]
    kernel: Vec<Spanned<Entry>>,
    #[serde(default, skip_serializing)]
    host: jobs::HostEntry,
    #[serde(default, skip_serializing)]
    job: Vec<Spanned<jobs::JobEntry>>,
}

type Key<T> = Option<Spanned<T>>;

/// One `[[kernel]]` table.
#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    blocks: Key<u64>,
    threads: Key<u64>,
    registers: Option<u32>,
    shared: Option<Size>,
    local: Option<Size>,
    barriers: Key<u64>,
    stream: Option<u32>,
    priority: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    after: Vec<Spanned<String>>,
    launch: Key<u64>,
    cancel: Key<u64>,
    repeat: Key<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    copies: Vec<CopyEntry>,
    block_cycles: Key<u64>,
    last_block_cycles: Key<u64>,
    program: Key<String>,
    trace: Key<PathBuf>,
    tenant: Key<u64>,
    cap: Key<u64>,
    goal_thread_ipc: Key<f64>,
    goal_share: Key<f64>,
    max_slowdown: Key<f64>,
    library: Option<bool>,
    elastic: Key<u64>,
    max_registers: Key<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct CopyEntry {
    address: u64,
    bytes: Size<u64>,
}

fn spanned<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}
