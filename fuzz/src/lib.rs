//! What the fuzz targets share: running a case, and shrinking and explaining one that fails.

pub mod checker;
pub mod harness;
pub mod link;
pub mod model;
pub mod parsers;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};
use std::{env, fs, panic, process};

use warpsched::Rule;
use warpsched::check::Record;
use warpsched_sim::Machine;
use warpsched_sim::log::LogWriter;

/// Makes a binary of one of this crate's targets.
#[macro_export]
macro_rules! target {
    ($module:ident::$target:ident) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            $crate::fuzz(env!("CARGO_BIN_NAME"), $crate::$module::$target, bytes)
        });
    };
}

/// A target panics if its bytes show a fault.
pub type Target = fn(&[u8], &mut Case);

/// One execution of a target.
#[derive(Default)]
pub struct Case {
    /// Where its files go.
    folder: PathBuf,
    /// Whether this is the last run of a failure, whose files are kept and shown.
    explains: bool,
    /// The rules that it broke on purpose, or saw applied.
    rules: BTreeSet<Rule>,
}

impl Case {
    /// Writes a file into the case's folder.
    fn write(&self, name: &str, contents: &[u8]) -> PathBuf {
        let path = self.folder.join(name);
        // ext4 would flush an overwritten file to disk, and the fuzzer would wait for that.
        let _ = fs::remove_file(&path);
        fs::write(&path, contents).expect("a writable fuzz/artifacts");
        if self.explains && name != "device.toml" {
            eprintln!("--- {}\n{}", path.display(), String::from_utf8_lossy(contents));
        }
        path
    }

    /// In the last run of a failure, says which arguments of `warpsched` replay it.
    fn replay(&self, arguments: impl FnOnce(&Self) -> String) {
        if self.explains {
            eprintln!("replay with: warpsched {}", arguments(self));
        }
    }

    /// The option that names a device, whose file it writes.
    fn device_option(&self, machine: &Machine) -> String {
        let keys = machine.to_table().expect("a device has keys").to_string();
        format!("--device {:?}", self.write("device.toml", keys.as_bytes()))
    }

    /// In the last run of a failure, writes `records` as a log for `warpsched check`.
    fn replay_log(&self, machine: &Machine, records: &[Record], level: impl std::fmt::Display) {
        self.replay(|case| {
            let mut text = Vec::new();
            let mut log = LogWriter::new(&mut text, &machine.device);
            records.iter().try_for_each(|record| log.record(record)).expect("a log in memory");
            log.end(0).expect("a log in memory");
            let log = case.write("log.jsonl", &text);
            format!("check {log:?} {} --level {level}", case.device_option(machine))
        });
    }
}

/// The rules that this process has met, and where its last panic was.
static RULES: Mutex<BTreeSet<Rule>> = Mutex::new(BTreeSet::new());
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Runs one input. It names each rule when it is first met, for `campaign.py` to collect.
pub fn fuzz(name: &str, target: Target, bytes: &[u8]) {
    // Processes that fuzz one target at once each need a folder of their own.
    let worker = env::var_os("FUZZ_WORKER").unwrap_or_default();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("artifacts").join(name).join(worker);
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        fs::create_dir_all(&folder).expect("a writable fuzz/artifacts");
        // libFuzzer's own hook aborts, which would leave no chance to shrink.
        panic::set_hook(Box::new(|info| *LAST_PANIC.lock().unwrap() = info.to_string()));
    });
    let run = |bytes: &[u8], explains| {
        let mut case = Case { folder: folder.clone(), explains, ..Case::default() };
        catch_unwind(AssertUnwindSafe(|| target(bytes, &mut case))).map(|()| case.rules).ok()
    };
    if let Some(rules) = run(bytes, false) {
        let mut met = RULES.lock().unwrap();
        return rules.into_iter().filter(|&r| met.insert(r)).for_each(|r| eprintln!("rule: {r}"));
    }
    let place = || LAST_PANIC.lock().unwrap().lines().next().map(str::to_owned);
    let first = place();
    let shrunk = shrink(bytes.to_vec(), |bytes| run(bytes, false).is_none() && place() == first);
    eprintln!("FAILURE, shrunk from {} bytes to {}", bytes.len(), shrunk.len());
    run(&shrunk, true);
    eprintln!("{}\nEND OF FAILURE", LAST_PANIC.lock().unwrap());
    process::abort();
}

/// Cuts out runs of bytes, and then zeroes single ones, for as long as the rest still `fails`.
fn shrink(mut bytes: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let deadline = Instant::now() + Duration::from_secs(15);
    loop {
        let before = bytes.clone();
        for cut in [512, 128, 32, 8, 4, 3, 2, 1, 0] {
            for start in (0..bytes.len()).step_by(cut.max(1)).rev() {
                let mut simpler = bytes.clone();
                match cut {
                    0 => simpler[start] = 0,
                    _ => drop(simpler.drain(start..bytes.len().min(start + cut))),
                }
                // Zeroes would only garble a text.
                let is_simpler = simpler != bytes && (cut > 0 || !is_text(&bytes));
                if is_simpler && Instant::now() < deadline && fails(&simpler) {
                    bytes = simpler;
                }
            }
        }
        if bytes == before {
            return bytes;
        }
    }
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}
