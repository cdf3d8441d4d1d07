//! The `warpsched` command.

mod check;
mod cosim;
mod coverage;
mod devices;
mod events;
mod export;
mod occupancy;
mod options;
mod output;
mod plan;
mod run;
mod sdk;
mod stimulus;
mod sweep;
mod timeline;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// A reference model of a GPU's block dispatcher and warp scheduler.
///
/// Exit status: 0 if all is well, 1 if a check failed, 2 for bad input or usage.
#[derive(Parser)]
#[command(
    name = "warpsched",
    version,
    after_help = "Examples:
  warpsched run --report demo.html
  warpsched check run.jsonl --device my-gpu.toml"
)]
enum Command {
    Run(run::Args),
    Sweep(sweep::Args),
    Cosim(cosim::Args),
    Check(check::Args),
    Events(events::Args),
    Coverage(coverage::Args),
    Stimulus(stimulus::Args),
    Occupancy(occupancy::Args),
    Plan(plan::Args),
    Devices(devices::Args),
    Export(export::Args),
    Sdk(sdk::Args),
    /// Print the script that completes this command in a shell
    #[command(
        after_help = "Example:\n  warpsched completions bash > ~/.local/share/bash-completion/completions/warpsched"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a subcommand ended, given that its input was good. Bad input is an `Err`.
enum Verdict {
    Passed,
    Failed,
}

fn main() -> ExitCode {
    let verdict = match Command::parse() {
        Command::Check(args) => check::run(args),
        Command::Events(args) => events::run(args),
        Command::Coverage(args) => coverage::run(args),
        Command::Stimulus(args) => stimulus::run(args),
        Command::Run(args) => run::run(args),
        Command::Cosim(args) => cosim::run(args),
        Command::Occupancy(args) => occupancy::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Export(args) => export::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Completions { shell } => completions(shell),
        Command::Sdk(args) => sdk::run(args),
    };
    match verdict {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Verdict> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "warpsched", &mut script);
    output::print(String::from_utf8(script)?).map(|()| Verdict::Passed)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

#[test]
fn every_help_has_examples_that_parse() {
    for command in Command::command().get_subcommands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let parts = help.split(['\n', '|', '&', '>']).map(str::trim);
        let examples: Vec<_> = parts.filter(|part| part.starts_with("warpsched ")).collect();
        let is_own = |example: &&str| example.split(' ').nth(1) == Some(command.get_name());
        assert!(examples.iter().any(is_own), "{command} has no example");
        for example in examples {
            assert!(Command::try_parse_from(example.split(' ')).is_ok(), "{example}");
        }
    }
}
