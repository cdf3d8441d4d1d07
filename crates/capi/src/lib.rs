//! The C ABI, which `docs/c-abi.md` describes.
//!
//! The table below is its one definition. The exported functions, and their declarations in
//! `include/warpsched.h` and `sv/warpsched_pkg.sv`, all come from it; `make bindings` rewrites those.

mod admission;
mod boundary;
mod checker;
#[cfg(test)]
mod declarations;
mod event;
mod handles;
mod model;
mod status;
mod stimulus;

use std::ffi::c_char;

use anyhow::{Context, Result, ensure};
use warpsched_sim::stimulus::Vector;
use warpsched_sim::{Machine, embed};

use crate::boundary::exports;
use crate::event::Event;
use crate::handles::Handle;
use crate::status::Outcome;

/// Rises with any change to a signature, a constant or the layout of an event.
const VERSION: u32 = 1;

/// The version of the library, to compare with `WARPSCHED_ABI_VERSION`.
#[unsafe(no_mangle)]
pub extern "C" fn warpsched_abi_version() -> u32 {
    VERSION
}

/// Why this thread's last failed call failed.
#[unsafe(no_mangle)]
pub extern "C" fn warpsched_error() -> *const c_char {
    boundary::last_error()
}

exports! {
    /// Frees any object. Its handle is never valid again.
    warpsched_free(object: Handle) -> () = handles::free;
    /// An event as one line of a JSON Lines log.
    warpsched_event_to_json(item: &Event) -> (json: String) = event::to_json;
    /// The event on one line of a JSON Lines log.
    warpsched_event_from_json(json: &str) -> (item: Event) = event::from_json;

    /// Starts a check. `device` is a preset or a device file, `settings` is "KEY=VALUE; ..." or
    /// empty, and `level` is "legal", "policy" or "exact".
    warpsched_checker_new(device: &str, settings: &str, level: &str) -> (check: Handle)
        = checker::new;
    /// Takes one of the design's events. A cycle's events may come in any order, and are judged
    /// when a later cycle begins.
    warpsched_checker_push(check: Handle, item: &Event) -> () = checker::push;
    /// Declares that no event before `cycle` is still to come, so that deadlines can pass.
    warpsched_checker_advance(check: Handle, cycle: u64) -> () = checker::advance;
    /// Ends the run. Only OK is a pass; a checker that was given a malformed event never passes.
    warpsched_checker_finish(check: Handle) -> () = checker::finish;
    /// The rule that was broken, and when; or NONE.
    warpsched_checker_violation(check: Handle) -> (rule: String, cycle: u64) = checker::violation;
    /// The report that `warpsched check` prints.
    warpsched_checker_report(check: Handle) -> (text: String) = checker::report;
    /// The report that `warpsched check --json` prints.
    warpsched_checker_report_json(check: Handle) -> (json: String) = checker::report_json;

    /// Makes a model of a device's dispatcher and warp schedulers.
    warpsched_model_new(device: &str, settings: &str) -> (model: Handle) = model::new;
    /// Runs the model up to `cycle`, and gives the oldest decision not yet taken; or NONE.
    warpsched_model_step(model: Handle, cycle: u64) -> (decision: Event) = model::step;
    /// Applies an input after the decisions of its cycle. If that is REFUSED, the error starts with
    /// the name of the rule.
    warpsched_model_input(model: Handle, item: &Event) -> () = model::input;
    /// The next cycle in which the model may decide something without an input; or NONE.
    warpsched_model_next_cycle(model: Handle) -> (cycle: u64) = model::next_cycle;

    /// Starts the sequence of launches that `warpsched stimulus` prints with these options, whose
    /// defaults there are 256 `ids` and a `pace` of 16.
    warpsched_stimulus_new(
        device: &str, settings: &str, seed: u64, ids: u32, single_blocks: i32, pace: u32
    ) -> (stimulus: Handle) = stimulus::new;
    /// The next launch. There is always one.
    warpsched_stimulus_next(stimulus: Handle) -> (launch: Vector) = stimulus::next;

    /// Starts memory admission. `memories` has each device's size, as in "16GiB, 8GiB". An empty
    /// `policy` and a negative `patience` are the defaults; a `patience` of 2^32 - 1 has no bound.
    warpsched_admission_new(memories: &str, policy: &str, patience: i64) -> (admission: Handle)
        = admission::new;
    /// Adds a client. A lower `urgency` wins.
    warpsched_admission_connect(admission: Handle, urgency: i32) -> (client: u64)
        = admission::connect;
    /// Removes a client, with its request and all that it holds.
    warpsched_admission_disconnect(admission: Handle, client: u64) -> () = admission::disconnect;
    /// Queues a request. 0 `bytes` is a whole device, `devices` is a mask or 0 for any, and a
    /// negative `timeout` is none.
    warpsched_admission_reserve(
        admission: Handle, now: u64, client: u64, bytes: u64, devices: u64, timeout: i64
    ) -> () = admission::reserve;
    /// Withdraws the client's request; or NONE.
    warpsched_admission_cancel(admission: Handle, client: u64) -> () = admission::cancel;
    /// Gives back memory; 0 `bytes` is a whole device.
    warpsched_admission_release(admission: Handle, client: u64, device: u32, bytes: u64) -> ()
        = admission::release;
    /// The next answer that is due, in which 0 `bytes` means that the request timed out; or NONE.
    warpsched_admission_poll(admission: Handle, now: u64) -> (client: u64, device: u32, bytes: u64)
        = admission::poll;
    /// When the next request times out; or NONE.
    warpsched_admission_next_deadline(admission: Handle) -> (deadline: u64)
        = admission::next_deadline;
    /// The bytes of a device that nobody holds.
    warpsched_admission_available(admission: Handle, device: u32) -> (bytes: u64)
        = admission::available;

    /// Does what the command "occupancy", "plan" or "run" does. `options` is a JSON object, and the
    /// answer is what the command prints with `--json`.
    warpsched_ask(command: &str, options: &str) -> (json: String) = ask;
}

fn ask(command: &str, options: &str) -> Outcome<String> {
    Ok(embed::ask(command, serde_json::from_str(options)?)?.to_string())
}

/// Loads a device with settings of the form `KEY=VALUE; KEY=VALUE`.
fn machine(device: &str, settings: &str) -> Result<Machine> {
    ensure!(!device.is_empty(), "no device is named");
    let settings = settings.split([';', '\n']).map(str::trim).filter(|text| !text.is_empty());
    let settings = settings.map(|text| text.parse().with_context(|| format!("`{text}`")));
    Machine::load(device)?.with(&settings.collect::<Result<Vec<_>>>()?)
}
