//! schedGPU: jobs that share a GPU by reserving its memory, against each having it to itself.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Simulation};

/// Three synthetic applications: megabytes, priority, and rounds of a host phase and a kernel.
const KINDS: [(u32, i32, usize); 3] = [(450, 1, 4), (720, 1, 8), (1900, 0, 6)];
const JOBS: usize = 24;
const KERNEL_CYCLES: u64 = 100_000;
const POLICIES: [&str; 4] = ["fifo", "mmu", "priority-fifo", "priority-mmu"];

pub fn run(_data: Option<&Path>) -> Result<()> {
    println!(
        "schedGPU: {JOBS} synthetic jobs of 450 to 1900 MiB on 4800 MiB; each kernel fills the GPU\n"
    );
    println!("Speed-up over exclusive use. The paper: up to 5x.");
    print!("{:>22}", "a job's time on the GPU");
    POLICIES.iter().chain(&["default"]).for_each(|policy| print!(" {policy:>13}"));
    println!(" {:>11}", "memory use");
    for percent in [5, 10, 25, 50, 100] {
        let (exclusive, exclusive_use) = simulate(percent, "", true)?;
        print!("{percent:22}%");
        for policy in POLICIES {
            let rules = format!("admission = '{policy}'\npatience = 'unbounded'");
            print!(" {:12.2}x", exclusive / simulate(percent, &rules, false)?.0);
        }
        let (cycles, memory_use) = simulate(percent, "", false)?;
        println!(" {:12.2}x {:10.1}x", exclusive / cycles, memory_use / exclusive_use);
    }
    println!(
        "Memory use is the mean under the default, over that of exclusive use. The paper: 12x."
    );
    Ok(())
}

/// The makespan, and the mean of the memory that running jobs need.
fn simulate(gpu_percent: u64, rules: &str, exclusive: bool) -> Result<(f64, f64)> {
    let mut text = format!(
        "[host]\nmemory = '4800MiB'\n{rules}\n\
         [[kernel]]\nname = 'k'\nblocks = 160\nthreads = 1024\nblock_cycles = {KERNEL_CYCLES}\n"
    );
    let round = format!(
        "{{ host = {} }}, {{ kernel = 'k' }},",
        KERNEL_CYCLES * (100 - gpu_percent) / gpu_percent
    );
    let kinds = || KINDS.iter().cycle().take(JOBS);
    for &(megabytes, priority, rounds) in kinds() {
        let memory = if exclusive {
            "exclusive = true".into()
        } else {
            format!("memory = '{megabytes}MiB'")
        };
        writeln!(
            text,
            "[[job]]\n{memory}\npriority = {priority}\nphases = [{}]",
            round.repeat(rounds)
        )?;
    }
    let (machine, workload) = (Machine::load("v100")?, Workload::from_scenario(&text, "schedgpu")?);
    let report = Simulation::new(&machine.device, &machine.timing, &workload).run()?;
    let jobs = report.host.context("the scenario has jobs")?.jobs;
    let held = jobs
        .iter()
        .zip(kinds())
        .map(|(job, kind)| (job.end - job.start.unwrap_or(job.end)) * u64::from(kind.0));
    Ok((report.cycles as f64, held.sum::<u64>() as f64 / report.cycles as f64))
}
