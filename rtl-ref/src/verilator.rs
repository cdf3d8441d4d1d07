//! Building a design with Verilator, once.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, bail};

use crate::Sources;

/// Where `make` installs Verilator in the checkout that this crate was compiled from.
const INSTALLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/verilator/bin/verilator");

// Unrolling and the DFG optimiser would each compile every SM on its own.
const FLAGS: &str = "--cc --exe --build -j 0 --quiet -Wno-fatal -Wno-lint -Wno-style \
    --unroll-count 4 -fno-dfg --x-assign fast -LDFLAGS -static-libstdc++ -LDFLAGS -s \
    -MAKEFLAGS OPT_FAST=-O1 -MAKEFLAGS OPT_GLOBAL=-O0 -o simulator cosim.vlt -F files.f";

/// What a build is for.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Purpose {
    Speed,
    /// With `fields`, structs are traced field by field, which is too much code for a large GPU.
    Waveform {
        fields: bool,
    },
    /// The FPGA top, driven by its pins.
    Board,
}

impl Purpose {
    fn flags(self) -> String {
        match self {
            Self::Board => format!("{FLAGS} --top-module ws_top -F top.f board.cpp"),
            _ => format!("{FLAGS} --top-module ws_cosim ws_cosim.sv main.cpp"),
        }
    }
}

/// The simulator of a design, from the cache or else built now, in which case `announce` is called.
pub(crate) fn simulator(
    sources: &Sources,
    purpose: Purpose,
    announce: &dyn Fn(),
) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (sources, purpose.flags(), purpose, env::consts::ARCH).hash(&mut hasher);
    let cache = cache_folder()?;
    let simulator = cache.join(format!("cosim-{:016x}", hasher.finish()));
    if simulator.exists() {
        return Ok(simulator);
    }

    // The lock spares other processes the same build. A simulator appears whole, by a rename.
    let unwritable = || format!("cannot write to {}; set WARPSCHED_CACHE", cache.display());
    fs::create_dir_all(&cache).with_context(unwritable)?;
    let lock = File::create(simulator.with_extension("lock")).with_context(unwritable)?;
    lock.lock().with_context(unwritable)?;
    if !simulator.exists() {
        announce();
        // Not in the cache, whose path may have spaces: Verilator's makefile refuses those.
        let folder = tempfile::Builder::new().prefix("warpsched-build-").tempdir()?;
        sources.write(folder.path())?;
        build(folder.path(), purpose)?;
        // Another process copies it: a file that this one had open for writing could be inherited
        // by a child that another thread is starting, and would then be too busy to execute.
        let partial = simulator.with_extension("partial");
        let built = folder.path().join("obj_dir/simulator");
        if !Command::new("cp").arg(built).arg(&partial).status()?.success() {
            bail!(unwritable());
        }
        fs::rename(&partial, &simulator).with_context(unwritable)?;
    }
    Ok(simulator)
}

fn cache_folder() -> Result<PathBuf> {
    let folder = variable("WARPSCHED_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("warpsched")))
        .or_else(|| Some(env::home_dir()?.join(".cache/warpsched")))
        .context("no home folder to cache builds in; set WARPSCHED_CACHE")?;
    Ok(std::path::absolute(folder)?)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn build(folder: &Path, purpose: Purpose) -> Result<()> {
    let chosen = variable("WARPSCHED_VERILATOR");
    let chosen = chosen.or_else(|| Path::new(INSTALLED).canonicalize().ok());
    let chosen = chosen.map(std::path::absolute).transpose()?;
    let mut command = Command::new(chosen.as_deref().unwrap_or("verilator".as_ref()));
    if let Some(bin) = chosen.as_deref().and_then(Path::parent) {
        // conda-forge's Verilator looks for the compiler that is installed beside it.
        let path = env::var_os("PATH").unwrap_or_default();
        command
            .env("PATH", env::join_paths(iter::once(bin.into()).chain(env::split_paths(&path)))?);
    }
    command.current_dir(folder).env_remove("MAKEFLAGS").args(purpose.flags().split_whitespace());
    if let Purpose::Waveform { fields } = purpose {
        command.args(["--trace-vcd", "-MAKEFLAGS", "OPT_FAST=-O0"]);
        command.args(fields.then_some("--trace-structs"));
    }
    let program = command.get_program().display().to_string();
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "co-simulation needs Verilator, and `{program}` was not found. Put version 5.052 or \
             later on PATH, or set WARPSCHED_VERILATOR to it; `make demo` in the warpsched \
             checkout installs one"
        ),
        output => output.with_context(|| format!("cannot run {program}"))?,
    };
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        let log: Vec<_> = log.lines().take(20).collect();
        bail!("{program} could not build the RTL:\n{}", log.join("\n"));
    }
    Ok(())
}
