//! Writes the generated parts of the header and the SystemVerilog, and checks that they are current.

use std::{env, fs};

use strum::{EnumMessage, VariantArray};
use warpsched::check::{Field, Kind};
use warpsched::{Launch, Resource};
use warpsched_sim::stimulus::Vector;

use crate::status::Status;
use crate::{CALLS, VERSION, event};

/// One row of the table of exports. Arguments and results are names with their Rust types.
pub struct Call {
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub arguments: &'static [(&'static str, &'static str)],
    pub results: &'static [(&'static str, &'static str)],
}

/// How C and SystemVerilog spell a type.
fn spelling(rust: &str) -> [&'static str; 2] {
    match rust {
        "i32" => ["int32_t ", "int"],
        "u32" => ["uint32_t ", "int unsigned"],
        "i64" => ["int64_t ", "longint"],
        "u64" => ["uint64_t ", "longint unsigned"],
        "Handle" => ["warpsched_handle ", "warpsched_handle"],
        "&str" | "String" => ["const char *", "string"],
        "&Event" => ["const warpsched_event *", "warpsched_event"],
        "Event" => ["warpsched_event ", "warpsched_event"],
        "Vector" => ["warpsched_launch ", "warpsched_launch"],
        _ => panic!("`{rust}` has no spelling"),
    }
}

impl Call {
    fn in_c(&self) -> Vec<String> {
        let declare = |star| move |&(name, rust): &_| format!("{}{star}{name}", spelling(rust)[0]);
        let list =
            self.arguments.iter().map(declare("")).chain(self.results.iter().map(declare("*")));
        self.declared("int32_t", list.collect())
    }

    fn in_systemverilog(&self) -> Vec<String> {
        let declare = |way| move |&(name, rust): &_| format!("{way} {} {name}", spelling(rust)[1]);
        let arguments = self.arguments.iter().map(declare("input"));
        let list = arguments.chain(self.results.iter().map(declare("output")));
        self.declared("import \"DPI-C\" function int", list.collect())
    }

    fn declared(&self, prefix: &str, list: Vec<String>) -> Vec<String> {
        let mut lines: Vec<_> = self.doc.iter().map(|line| format!("//{line}")).collect();
        let mut line = format!("{prefix} {}(", self.name);
        for (item, number) in list.iter().zip(1..) {
            if line.len() + item.len() > 96 {
                lines.push(std::mem::replace(&mut line, "    ".into()).trim_end().into());
            }
            line += item;
            line += if number == list.len() { ");" } else { ", " };
        }
        lines.extend([line, String::new()]);
        lines
    }
}

/// Each value of an event, with its index.
fn fields() -> impl Iterator<Item = (usize, String)> {
    let plain = Field::VARIANTS.iter().map(Field::to_string).enumerate();
    let bases = (event::BASES..).zip(Resource::ALL.map(|resource| format!("base_{resource}")));
    let after = (event::AFTER..).zip((0..Launch::MAX_AFTER).map(|index| format!("after_{index}")));
    plain.chain(bases).chain(after)
}

/// The members of a launch, in the order that they lie in memory.
fn launch_members() -> Vec<String> {
    let json = serde_json::to_string(&Vector::default()).unwrap();
    let names: Vec<_> = json.split('"').skip(1).step_by(2).map(str::to_owned).collect();
    assert_eq!(names.len() * size_of::<u32>(), size_of::<Vector>());
    names
}

fn constants(declare: fn(&str, usize) -> String) -> Vec<String> {
    let constant =
        |name: String, value| declare(&format!("WARPSCHED_{}", name.to_uppercase()), value);
    let mut lines = vec![constant("abi_version".into(), VERSION as usize), String::new()];
    lines.extend(Status::VARIANTS.iter().map(|&status| {
        let meaning = status.get_documentation().unwrap();
        format!("{}  // {meaning}", constant(status.to_string(), status as usize))
    }));
    lines.push(String::new());
    lines.extend((1..).zip(Kind::VARIANTS).map(|(n, kind)| constant(format!("event_{kind}"), n)));
    lines.push(String::new());
    lines.extend(fields().map(|(index, name)| constant(format!("field_{name}"), index)));
    lines
}

/// Puts each list of lines between the next `// BEGIN GENERATED` and `// END GENERATED`.
fn check(file: &str, parts: &[Vec<String>]) {
    let path = format!("{}/{file}", env!("CARGO_MANIFEST_DIR"));
    let old = fs::read_to_string(&path).unwrap();
    let (mut new, mut parts, mut is_generated) = (String::new(), parts.iter(), false);
    for line in old.lines() {
        is_generated &= line.trim() != "// END GENERATED";
        if !is_generated {
            new += &format!("{line}\n");
        }
        if let Some(indent) = line.strip_suffix("// BEGIN GENERATED") {
            is_generated = true;
            for line in parts.next().unwrap().join("\n").trim_end().lines() {
                new += &format!("{}\n", format!("{indent}{line}").trim_end());
            }
        }
    }
    assert!(parts.next().is_none(), "{file} has lost a marker");
    if env::var_os("WARPSCHED_REGENERATE").is_some() {
        fs::write(&path, new).unwrap();
    } else {
        assert!(new == old, "{file} is out of date: run `make bindings`, and raise `VERSION`");
    }
}

#[test]
fn the_header_is_current() {
    let constants = constants(|name, value| format!("{name} = {value},"));
    let launch = launch_members().iter().map(|name| format!("uint32_t {name};")).collect();
    check("include/warpsched.h", &[constants, launch, CALLS.iter().flat_map(Call::in_c).collect()]);
}

#[test]
fn the_package_is_current() {
    let constants = constants(|name, value| format!("localparam int {name} = {value};"));
    let calls = CALLS.iter().flat_map(Call::in_systemverilog).collect();
    // A packed struct starts with its highest bits, and `priority` is a keyword.
    let member = |name: &String| format!("int unsigned {};", name.replace("priority", "priority_"));
    let launch = launch_members().iter().rev().map(member).collect();
    check("sv/warpsched_pkg.sv", &[constants, launch, calls]);
}

#[test]
fn the_probe_is_current() {
    let port = |(_, name)| format!("input logic [64:0] {name}_i = WARPSCHED_ABSENT,");
    let take = |(_, name): (_, String)| {
        format!("take(item, WARPSCHED_FIELD_{}, {name}_i, \"{name}_i\");", name.to_uppercase())
    };
    check("sv/warpsched_probe.sv", &[fields().map(port).collect(), fields().map(take).collect()]);
}
