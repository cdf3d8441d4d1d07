//! Lists the C library's sources for `warpsched sdk`, which carries them and so needs no checkout.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SOURCES: &str = "Cargo.toml Cargo.lock src crates/sim/Cargo.toml crates/sim/src \
    crates/capi/Cargo.toml crates/capi/src crates/capi/include crates/capi/sv";

fn main() -> io::Result<()> {
    let mut entries = Vec::new();
    for name in SOURCES.split_whitespace() {
        println!("cargo::rerun-if-changed=../../{name}");
        list(name, &mut entries)?;
    }
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("sdk_sources.rs"), format!("&[{}]", entries.concat()))
}

fn list(name: &str, entries: &mut Vec<String>) -> io::Result<()> {
    let path = Path::new("../..").join(name);
    if path.is_file() {
        let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))");
        entries.push(format!("({name:?}, {text}),\n"));
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let file = entry?.file_name().display().to_string();
        // Editors keep hidden files beside the sources.
        if !file.starts_with('.') {
            list(&format!("{name}/{file}"), entries)?;
        }
    }
    Ok(())
}
