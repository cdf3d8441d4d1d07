//! Lists the C library's sources for `warpsched sdk`, which carries them and so needs no checkout.
//!
//! `sdk/` holds links to them, which `cargo package` follows. It would leave out a folder with a
//! `Cargo.toml`, so cargo's own files end in `.in` there.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=sdk");
    let mut entries = Vec::new();
    list("sdk", &mut entries)?;
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("sdk_sources.rs"), format!("&[{}]", entries.concat()))
}

fn list(path: &str, entries: &mut Vec<String>) -> io::Result<()> {
    if Path::new(path).is_file() {
        let name = path.trim_start_matches("sdk/").trim_end_matches(".in");
        let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))");
        entries.push(format!("({name:?}, {text}),\n"));
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let file = entry?.file_name().display().to_string();
        // Editors keep hidden files beside the sources.
        if !file.starts_with('.') {
            list(&format!("{path}/{file}"), entries)?;
        }
    }
    Ok(())
}
