//! The files that are made from the register map. `WARPSCHED_REGENERATE=1` rewrites them.

use std::fmt::Write;
use std::{env, fs};

use strum::VariantArray;
use warpsched::Device;
use warpsched::link::registers::{
    Action, BURST_WORDS, FIFO_WORDS, MAGIC, MAX_KERNELS, MAX_SLOTS, MAX_SMS, MAX_TENANTS, VERSION,
};
use warpsched::link::{Layout, parameters, records, registers};

/// Checks that `path` has `text` between `from` and the next `to`.
fn hold(path: &str, from: &str, to: &str, text: &str) {
    let file = fs::read_to_string(path).unwrap();
    let start = file.find(from).unwrap() + from.len();
    let end = start + file[start..].find(to).unwrap();
    if env::var_os("WARPSCHED_REGENERATE").is_some() {
        fs::write(path, [&file[..start], text, &file[end..]].concat()).unwrap();
    } else {
        assert_eq!(
            &file[start..end],
            text,
            "{path} is stale; run this with WARPSCHED_REGENERATE=1"
        );
    }
}

/// The names of `layouts` in lower case. No two have one code, and all fit in `bits`.
fn checked(layouts: &[Layout], bits: u32) -> impl Iterator<Item = (String, &Layout)> {
    layouts.iter().map(move |layout @ Layout { name, code, fields, .. }| {
        assert!(fields.iter().map(|(_, bits)| bits).sum::<u32>() <= bits, "{name}");
        assert_eq!(layouts.iter().filter(|other| other.code == *code).count(), 1, "{name}");
        (name.to_lowercase(), layout)
    })
}

#[test]
fn the_package_is_the_register_map() -> std::fmt::Result {
    let mut text = String::new();
    writeln!(text, "  localparam int Magic = 'h{MAGIC:x}, Version = {VERSION};")?;
    writeln!(text, "  localparam int FifoWords = {FIFO_WORDS}, BurstWords = {BURST_WORDS};")?;
    writeln!(text, "  localparam int MaxSms = {MAX_SMS}, MaxSlots = {MAX_SLOTS};")?;
    writeln!(text, "  localparam int MaxKernels = {MAX_KERNELS}, MaxTenants = {MAX_TENANTS};")?;
    for &action in Action::VARIANTS {
        writeln!(text, "  localparam logic [2:0] Do{action:?} = {};", action as u8)?;
    }
    let names = parameters(&Device::fpga()).map(|(name, _)| format!("    ws_config_pkg::{name}"));
    let (count, names) = (names.len(), names.join(",\n"));
    writeln!(text, "  localparam int Parameters[{count}] = '{{\n{names}\n  }};")?;

    let declared = |&(field, bits): &(&str, u32)| format!("logic [{}:0] {field}", bits - 1);
    for (lower, Layout { name, code, fields, .. }) in checked(registers::LAYOUTS, 32) {
        writeln!(text, "\n  localparam logic [7:0] Reg{name} = 'h{code:02x};")?;
        let members: String =
            fields.iter().rev().map(|field| format!("    {};\n", declared(field))).collect();
        writeln!(text, "  typedef struct packed {{\n{members}  }} reg_{lower}_t;")?;
    }
    for (lower, Layout { code, fields, .. }) in checked(records::LAYOUTS, 24) {
        let arguments: String =
            fields.iter().map(|field| format!(",\n      {}", declared(field))).collect();
        let names: Vec<_> = fields.iter().rev().map(|(field, _)| *field).collect();
        writeln!(text, "\n  function automatic logic [31:0] rec_{lower}(")?;
        writeln!(text, "      logic [2:0] sm{arguments});")?;
        writeln!(text, "    return {{5'd{code}, sm, 24'({{{}}})}};", names.join(", "))?;
        writeln!(text, "  endfunction")?;
    }
    hold("fpga/ws_map_pkg.sv", "package ws_map_pkg;\n", "endpackage", &text);
    Ok(())
}

#[test]
fn the_docs_have_the_register_map() {
    for (heading, layouts) in [("Address", registers::LAYOUTS), ("Kind", records::LAYOUTS)] {
        let mut rows = String::new();
        for Layout { name, code, doc, fields } in layouts {
            let fields: Vec<_> =
                fields.iter().map(|(name, bits)| format!("`{name}` {bits}")).collect();
            write!(rows, "\n| 0x{code:02X} | `{name}` | {} |{doc} |", fields.join(", ")).unwrap();
        }
        let header = format!("| {heading} | Name | Fields and bits | Meaning |\n|---|---|---|---|");
        hold("../docs/fpga.md", &header, "\n\n", &rows);
    }
}

#[test]
fn the_fusesoc_core_lists_every_file() {
    for (folder, list) in [("rtl", "files.f"), ("fpga", "top.f")] {
        let list = fs::read_to_string(format!("{folder}/{list}")).unwrap();
        let files: String = list.lines().map(|name| format!("      - {folder}/{name}\n")).collect();
        hold("warpsched.core", &format!("  {folder}:\n    files:\n"), "    file_type", &files);
    }
}
