//! Runs each paper's experiment, and prints our figures beside the paper's.
//!
//! Usage: `papers [DATA] [NAME...]`, where DATA is the folder of outside data.

mod ispa;
mod kernels;
mod qos;
mod schedgpu;
mod sharing;
mod slowdown;

use std::path::Path;

use anyhow::{Result, ensure};

type Experiment = fn(Option<&Path>) -> Result<()>;

const PAPERS: &[(&str, Experiment)] = &[
    ("sharing", sharing::run),
    ("qos", qos::run),
    ("slowdown", slowdown::run),
    ("ispa", ispa::run),
    ("schedgpu", schedgpu::run),
];

fn main() -> Result<()> {
    let is_paper = |argument: &String| PAPERS.iter().any(|paper| paper.0 == argument);
    let (names, folders): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(is_paper);
    let data = folders.first().map(Path::new);
    ensure!(folders.len() <= 1 && data.is_none_or(Path::is_dir), "usage: papers [DATA] [NAME...]");
    for (name, run) in PAPERS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            run(data)?;
            println!();
        }
    }
    Ok(())
}
