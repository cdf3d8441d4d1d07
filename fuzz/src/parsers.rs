//! Any bytes into each parser. They are refused with a message, or they give something that runs.

use std::io::Cursor;
use std::path::Path;

use anyhow::Result;
use strum::VariantArray;
use warpsched::Device;
use warpsched::check::Level;
use warpsched_sim::occupancy;
use warpsched_sim::ptxas::Log;
use warpsched_sim::wave::{SignalMap, Waveform};
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Memory};

use crate::checker::with_session;
use crate::{Case, LAST_PANIC, harness};

/// A valid input can ask for any amount of work, so a run is cut off after this many events.
const EVENTS: usize = 1000;

const KERNEL: &[u8] = include_bytes!("../seeds/trace/grouped");
const MAP: &[u8] = include_bytes!("../seeds/map/all");
const WAVEFORM: &[u8] = include_bytes!("../seeds/waveform/sample");

/// A scenario file. One that can be written back then loads as the same workload.
pub fn scenario(bytes: &[u8], case: &mut Case) {
    if stays_in_folder(bytes) {
        run_scenario(&case.write("scenario.toml", bytes), case);
    }
}

/// The text of a synthetic program.
pub fn program(bytes: &[u8], case: &mut Case) {
    let program = toml::Value::from(String::from_utf8_lossy(bytes).as_ref());
    let scenario = format!("[[kernel]]\nblocks = 2\nthreads = 100\nprogram = {program}\n");
    run_scenario(&case.write("scenario.toml", scenario.as_bytes()), case);
}

/// An Accel-Sim kernel file, grouped or raw, or else a kernel list.
pub fn trace(bytes: &[u8], case: &mut Case) {
    let path = if bytes.starts_with(b"-") {
        case.write("kernel-1.traceg", bytes)
    } else if stays_in_folder(bytes) {
        case.write("kernel-1.traceg", KERNEL);
        case.write("kernelslist.g", bytes)
    } else {
        return;
    };
    case.replay(|_| format!("run {path:?} --device generic"));
    explains(Workload::load(&path).and_then(|workload| run(&generic(), &workload)));
}

/// A device file.
pub fn device(bytes: &[u8], case: &mut Case) {
    if stays_in_folder(bytes) {
        run_demo_on(&case.write("input.toml", bytes), case);
    }
}

/// An Accel-Sim `gpgpusim.config`.
pub fn config(bytes: &[u8], case: &mut Case) {
    case.write("gpgpusim.config", bytes);
    run_demo_on(&case.folder, case);
}

/// The output of `ptxas -v`.
pub fn ptxas(bytes: &[u8], case: &mut Case) {
    case.replay(|case| {
        format!("occupancy --threads 128 --ptxas {:?}", case.write("ptxas.txt", bytes))
    });
    let Some(log) = explains(Log::parse(&String::from_utf8_lossy(bytes), Path::new("ptxas.txt")))
    else {
        return;
    };
    let device =
        explains(log.preset()).and_then(|name| Device::preset(&name)).unwrap_or_else(Device::fpga);
    for kernel in explains(log.select(&device, None)).unwrap_or_default() {
        kernel.shape(128, u32::MAX);
    }
}

/// An event log, into the checker.
pub fn log(bytes: &[u8], case: &mut Case) {
    let level = Level::VARIANTS[bytes.len() % Level::VARIANTS.len()];
    case.replay(|case| {
        format!("check {:?} --device fpga --level {level}", case.write("log.jsonl", bytes))
    });
    let report = with_session(&Machine::new("fpga", Device::fpga()), level, |session| {
        session.read_log(bytes, "log.jsonl").map(|()| session.finish())
    });
    case.rules.extend(report.iter().flat_map(|report| &report.violation).map(|found| found.rule));
    explains(report.map(|report| report.to_string()));
}

/// The CSV file of `occupancy --batch`. Its answer is such a file too, and answers the same.
pub fn batch(bytes: &[u8], case: &mut Case) {
    let path = case.write("cases.csv", bytes);
    case.replay(|_| format!("occupancy --batch {path:?}"));
    let Some(answer) = explains(occupancy::batch::answer(&path)) else { return };
    let again = occupancy::batch::answer(&case.write("answer.csv", answer.as_bytes()));
    assert_eq!(again.expect("an answer is a batch"), answer);
}

/// A map from signals to events, applied to a small waveform.
pub fn map(bytes: &[u8], case: &mut Case) {
    sample(WAVEFORM, bytes, case);
}

/// A waveform, under a map that reads each kind of signal.
pub fn waveform(bytes: &[u8], case: &mut Case) {
    sample(bytes, MAP, case);
}

fn sample(waveform: &[u8], map: &[u8], case: &Case) {
    case.replay(|case| {
        let (waveform, map) = (case.write("sample.vcd", waveform), case.write("map.toml", map));
        format!("events {waveform:?} --map {map:?}")
    });
    let map = SignalMap::parse(&String::from_utf8_lossy(map), Path::new("map.toml"));
    let Some(map) = explains(map) else { return };
    LAST_PANIC.lock().unwrap().clear();
    let mut events = 0;
    let opened = Waveform::new(Cursor::new(waveform.to_vec()), "sample.vcd");
    assert!(opened.is_ok() || waveform != WAVEFORM, "the sample opens");
    explains(opened.and_then(|waveform| {
        waveform.read(&map, |_| {
            events += 1;
            Ok(events < EVENTS)
        })
    }));
    // `Waveform` takes any panic for its library's verdict on a damaged file. Ours is a fault.
    let caught = LAST_PANIC.lock().unwrap().clone();
    assert!(!caught.contains("crates/sim/"), "{caught}");
}

/// Some formats name other files. Without a slash or an escape, those are in the case's folder.
fn stays_in_folder(bytes: &[u8]) -> bool {
    !bytes.iter().any(|byte| b"/\\".contains(byte))
}

fn generic() -> Machine {
    Machine::new("generic", Device::generic())
}

fn run_scenario(path: &Path, case: &Case) {
    case.replay(|_| format!("run {path:?} --device generic"));
    let Some(workload) = explains(Workload::load(path)) else { return };
    // Jobs and reshaped kernels cannot be written.
    if let Some(written) = explains(workload.to_scenario()) {
        let again = Workload::from_scenario(&written, path).expect("a written scenario loads");
        assert_eq!(again.to_scenario().ok(), Some(written), "writing changes a scenario");
    }
    explains(workload.device.as_ref().map(Machine::from_scenario).transpose());
    explains(run(&generic(), &workload));
}

fn run_demo_on(device: &Path, case: &Case) {
    case.replay(|_| format!("run demo --device {device:?}"));
    let Some(machine) = explains(Machine::load(&device.to_string_lossy())) else { return };
    explains(run(&machine, &Workload::builtin("demo").expect("the demo loads")));
}

fn run(machine: &Machine, workload: &Workload) -> Result<String> {
    harness::run(machine, workload, Memory::Cached, EVENTS).map(|(report, _)| report.to_string())
}

/// The value, after checking that an error says something.
fn explains<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert_ne!(format!("{error:#}"), "", "a silent refusal")).ok()
}
