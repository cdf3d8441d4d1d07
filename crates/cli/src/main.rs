//! The `warpsched` command.

mod check;
mod cosim;
mod coverage;
mod devices;
mod export;
mod occupancy;
mod options;
mod output;
mod plan;
mod run;
mod stimulus;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// A reference model of a GPU's block dispatcher and warp scheduler.
///
/// Exit status: 0 if all is well, 1 if a check failed, 2 for bad input or usage.
#[derive(Parser)]
#[command(name = "warpsched", version)]
enum Command {
    Check(check::Args),
    Coverage(coverage::Args),
    Stimulus(stimulus::Args),
    Run(run::Args),
    Cosim(cosim::Args),
    Occupancy(occupancy::Args),
    Plan(plan::Args),
    Devices(devices::Args),
    Export(export::Args),
}

/// How a subcommand ended, given that its input was good. Bad input is an `Err`.
enum Verdict {
    Passed,
    Failed,
}

fn main() -> ExitCode {
    let verdict = match Command::parse() {
        Command::Check(args) => check::run(args),
        Command::Coverage(args) => coverage::run(args),
        Command::Stimulus(args) => stimulus::run(args),
        Command::Run(args) => run::run(args),
        Command::Cosim(args) => cosim::run(args),
        Command::Occupancy(args) => occupancy::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Export(args) => export::run(args),
    };
    match verdict {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
