//! `warpsched sdk`
//!
//! `cargo install` installs only programs. So this one carries the C library's sources, and has
//! cargo build them: the library is then always of the same version as the command.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::Table;

use crate::{Verdict, output};

/// Each file's path in the repository, and its text.
const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk_sources.rs"));
const SYSTEMVERILOG: [&str; 3] = ["warpsched_pkg.sv", "warpsched_monitor.sv", "warpsched_probe.sv"];
/// The library is built here, which also marks a folder as this command's own.
const BUILD: &str = "warpsched-build";

/// Build the C library, and write its header, SystemVerilog package and link flags
#[derive(clap::Args)]
#[command(after_help = "It needs cargo.

Example:
  warpsched sdk
  verilator --binary -f warpsched-sdk/verilator.f tb.sv ...
  cc main.c @warpsched-sdk/cc.flags")]
pub struct Args {
    /// Where to put them: a new or empty folder, or one from an earlier run
    #[arg(default_value = "warpsched-sdk")]
    folder: PathBuf,
    /// Build without optimisation, which is quicker to build and slower to run
    #[arg(long)]
    debug: bool,
}

pub fn run(args: Args) -> Result<Verdict> {
    let folder = std::path::absolute(&args.folder)?;
    let shown = args.folder.display();
    let is_empty = fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(
        is_empty || folder.join(BUILD).exists(),
        "{shown} holds other files; name a new folder"
    );
    install(&folder, args.debug).with_context(|| shown.to_string())?;
    output::print(format_args!(
        "{shown}/verilator.f  for `verilator -f FILE`\n\
         {shown}/cc.flags     for `cc main.c @FILE`\n\
         {shown}/sv, lib      the package and the shared library, for other simulators"
    ))?;
    Ok(Verdict::Passed)
}

fn install(folder: &Path, debug: bool) -> Result<()> {
    let source = folder.join(BUILD);
    unpack(&source)?;
    let (libraries, system_libraries) = build(&source, debug)?;
    for library in libraries {
        let name = library.file_name().unwrap_or_default().display().to_string();
        write(&folder.join("lib").join(name.replace("_capi", "")), fs::read(&library)?)?;
    }
    for (path, text) in SOURCES {
        let name = path.strip_prefix("crates/capi/").unwrap_or_default();
        if name.starts_with("include/") || name.starts_with("sv/") {
            write(&folder.join(name), text)?;
        }
    }
    let quoted = |name: &str| {
        let path = folder.join(name).display().to_string();
        format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\""))
    };
    let archive = quoted("lib/libwarpsched.a");
    write(
        &folder.join("cc.flags"),
        format!("-I{}\n{archive}\n{system_libraries}\n", quoted("include")),
    )?;
    let files = SYSTEMVERILOG.map(|name| quoted(&format!("sv/{name}"))).join("\n");
    let flags = format!("{files}\n{archive}\n-LDFLAGS \"{system_libraries}\"\n");
    write(&folder.join("verilator.f"), flags)
}

/// Writes the sources, unless they are there already and cargo can keep what it built from them.
fn unpack(source: &Path) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    SOURCES.hash(&mut hasher);
    let (stamp, version) = (source.join("version"), hasher.finish().to_string());
    if fs::read_to_string(&stamp).is_ok_and(|found| found == version) {
        return Ok(());
    }
    for old in ["src", "crates"].map(|name| source.join(name)).iter().filter(|old| old.exists()) {
        fs::remove_dir_all(old)?;
    }
    for &(path, text) in SOURCES {
        let text = if path.ends_with("Cargo.toml") { &library_only(text)? } else { text };
        let path = source.join(path);
        fs::create_dir_all(path.parent().unwrap_or(source))?;
        fs::write(path, text)?;
    }
    write(&stamp, version)
}

/// A manifest without the targets and members whose sources are not carried.
fn library_only(manifest: &str) -> Result<String> {
    let mut manifest: Table = manifest.parse()?;
    manifest.retain(|key, _| !["dev-dependencies", "test", "bench", "example"].contains(&key));
    if let Some(workspace) = manifest.get_mut("workspace").and_then(toml::Value::as_table_mut) {
        workspace.remove("default-members");
        workspace.insert("members".into(), vec!["crates/capi"].into());
        manifest.extend("[profile]\nrelease.lto = 'thin'\ndev.debug = false".parse::<Table>()?);
    }
    Ok(manifest.to_string())
}

/// The libraries that cargo has built, and the flags for those that the static one needs.
fn build(source: &Path, debug: bool) -> Result<(Vec<PathBuf>, String)> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }
    let needs = source.join("system-libraries");
    let built = Command::new("cargo")
        .current_dir(source)
        .args(["rustc", "--package", "warpsched-capi"])
        .args(["--profile", if debug { "dev" } else { "release" }])
        .args(["--message-format", "json-render-diagnostics", "--", "--print"])
        .arg(format!("native-static-libs={}", needs.display()))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo, which builds the library")?;
    ensure!(built.status.success(), "cargo could not build the library");
    // The library itself is built last.
    let messages = String::from_utf8(built.stdout)?;
    let last = messages.lines().rev().find_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let libraries = last.context("cargo named no library")?.filenames;
    Ok((libraries, fs::read_to_string(needs)?.trim().to_owned()))
}

/// Replaces a file by a new one, as a running simulator may have the old library mapped.
fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let output = output::OutputFile::create(path, &[])?;
    output.file().write_all(contents.as_ref())?;
    output.finish()
}
