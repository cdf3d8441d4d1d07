//! Co-simulation catches every fault in `faults.txt`. All go into one copy of the RTL, where a
//! plusarg switches on one at a time.

mod common;

use std::collections::BTreeMap;

use common::{POLICIES, awkward, with_policies};
use warpsched::Device;
use warpsched::device::Sharing;
use warpsched_rtl::{Cosim, RandomInputs, Sources, Widths};

struct Fault {
    name: &'static str,
    file: &'static str,
    before: &'static str,
    right: &'static str,
    after: &'static str,
    wrong: &'static str,
}

fn faults() -> Vec<Fault> {
    let parse = |record: &'static str| {
        let [name, place, wrong] = record.lines().collect::<Vec<_>>().try_into().unwrap();
        let (file, place) = place.split_once(": ").unwrap();
        let [before, right, after] =
            place.split(['«', '»']).collect::<Vec<_>>().try_into().unwrap();
        Fault { name, file, before, right, after, wrong }
    };
    include_str!("faults.txt").split("\n\n").skip(1).map(parse).collect()
}

/// The reference RTL, in which `+fault=N` switches on the Nth fault, counted from 1.
fn inject(faults: &[Fault]) -> Sources {
    let mut sources = Sources::reference();
    let mut edits = BTreeMap::new();
    for (number, fault) in (1..).zip(faults) {
        let Fault { name, file, before, right, after, wrong } = *fault;
        let text = sources.file_mut(file).unwrap();
        let place = format!("{before}{right}{after}");
        assert_eq!(text.matches(&place).count(), 1, "the place of: {name}");
        let start = text.find(&place).unwrap() + before.len();
        let edit = edits.entry((file, start, start + right.len())).or_insert(right.to_owned());
        *edit = format!("(ws_pkg::fault == {number} ? ({wrong}) : ({edit}))");
    }
    for ((file, start, end), edit) in edits.into_iter().rev() {
        sources.file_mut(file).unwrap().replace_range(start..end, &edit);
    }
    let package = sources.file_mut("ws_pkg.sv").unwrap();
    let switch = r#"function int chosen(); void'($value$plusargs("fault=%d", chosen)); endfunction
        int fault = chosen();
        endpackage"#;
    *package = package.replace("endpackage", switch);
    sources
}

#[test]
fn every_injected_fault_is_caught() {
    let faults = faults();
    let sources = inject(&faults);
    let device = Device { tenants: 2, sharing: Sharing::Registers, ..awkward() };
    let cycles_to_catch = |number: usize| {
        let mut cycles = 0;
        for seed in 0..2 * POLICIES {
            let cosim = Cosim::of(sources.clone(), &with_policies(&device, seed), Widths::FPGA);
            let cosim = cosim.unwrap().plusarg(format!("+fault={number}"));
            match cosim.run(&RandomInputs { seed, cycles: 10_000 }).unwrap() {
                Ok(agreement) => cycles += agreement.cycles,
                Err(mismatch) => return Some(cycles + mismatch.cycle),
            }
        }
        None
    };
    assert_eq!(cycles_to_catch(0), None, "with no fault on, the copy has to agree");
    let mut missed = Vec::new();
    for (number, fault) in (1..).zip(&faults) {
        match cycles_to_catch(number) {
            Some(cycles) => println!("caught after {cycles:6} cycles: {}", fault.name),
            None => missed.push(fault.name),
        }
    }
    assert_eq!(missed, [""; 0]);
    let claim = format!("all {} faults", faults.len());
    assert!(include_str!("../../docs/rtl.md").contains(&claim), "docs/rtl.md should say: {claim}");
}
