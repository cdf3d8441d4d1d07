//! Event streams into the checker: right ones, ones with a single fault, and any at all.

use std::cell::RefCell;

use strum::VariantArray;
use warpsched::Rule;
use warpsched::check::{Deadlines, Field, Kind, Level, Record, Settings, Stop, WarpIds};
use warpsched_shadow::Dice;
use warpsched_shadow::compare::{Trial, whole_gpu};
use warpsched_sim::Machine;
use warpsched_sim::check::{Report, Session};

use crate::Case;

/// The bytes that choose the faults; the rest choose the run.
const FAULT_BYTES: usize = 48;

/// The shadow's log of a random run passes at every level; with one decision changed it fails at
/// `exact`; and however it is garbled, under whatever settings, the checker gives a report.
pub fn events(bytes: &[u8], case: &mut Case) {
    let (faults, run) = bytes.split_at(bytes.len().min(FAULT_BYTES));
    let (dice, trial) = (&mut Dice::new(faults), Trial::run(whole_gpu, run));
    assert_eq!(trial.failure, None, "the `gpu` target explains this");
    let (mut records, level) = (crate::model::records(&trial), dice.variant());
    let mut machine = Machine::new("fuzz", trial.device);
    match dice.within(0, 3) {
        0 => {
            // A random run may end in a deadlock of its own making, or have no work.
            [Rule::Unfinished, Rule::EmptyLog]
                .into_iter()
                .for_each(|rule| machine.check.waive(rule));
            let report = check(case, &machine, &records, level).expect("a well-formed log");
            assert!(report.passed(), "a false alarm:\n{report}");
        }
        1 => {
            let decisions = (0..records.len()).filter(|&index| !trial.log[index].1.is_input());
            let Some(index) = dice.any_of(decisions) else { return };
            let (field, value) = dice.any_of(records[index].fields()).expect("a field");
            records[index].set(field, value ^ 1).expect("a value in range");
            let report = check(case, &machine, &records, Level::Exact);
            assert!(!report.is_some_and(|report| report.passed()), "a false pass");
        }
        _ => {
            machine.check = settings(dice);
            while !dice.is_spent() && !records.is_empty() {
                garble(dice, &mut records);
            }
            let shown = check(case, &machine, &records, level).map(|report| report.to_string());
            assert_ne!(shown.as_deref(), Some(""), "an empty report");
        }
    }
}

/// The checker's report, unless it finds a record malformed.
fn check(case: &mut Case, machine: &Machine, records: &[Record], level: Level) -> Option<Report> {
    case.replay_log(machine, records, level);
    let report = with_session(machine, level, |session| {
        match records.iter().try_for_each(|record| session.push(record)) {
            Ok(()) | Err(Stop::Broken(_)) => Some(session.finish()),
            Err(_) => None,
        }
    })?;
    case.rules.extend(report.violation.iter().map(|violation| violation.rule));
    Some(report)
}

/// Runs `check` on a fresh session, reusing tables that are too large to build for each input.
pub(crate) fn with_session<T>(
    machine: &Machine,
    level: Level,
    check: impl FnOnce(&mut Session) -> T,
) -> T {
    thread_local!(static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) });
    SESSION.with_borrow_mut(|session| {
        let session =
            session.get_or_insert_with(|| Session::new(machine, level).expect("a valid device"));
        session.restart(machine, level).expect("a valid device");
        check(session)
    })
}

fn settings(dice: &mut Dice<'_>) -> Settings {
    let mut settings = Settings {
        decision_window: dice.pick(&[0, 1, 5, u32::MAX]),
        issue_window: dice.pick(&[0, 1, 5, u32::MAX]),
        ready_latency: dice.pick(&[1, 0, 2, Settings::MAX_READY_LATENCY]),
        issue_width: dice.pick(&[1, 2, 64]),
        reserve_warps: !dice.one_in(4),
        warp_ids: dice.pick(&[WarpIds::Auto, WarpIds::Slots, WarpIds::Tags]),
        deadlines: Deadlines::all(dice.pick(&[100, 0, 3, u32::MAX])),
        ..Settings::default()
    };
    settings
        .hidden
        .extend([Kind::Start, Kind::Exit, Kind::Retire].into_iter().filter(|_| dice.one_in(6)));
    match dice.within(0, 3) {
        0 | 1 => {}
        2 => settings.waive(dice.variant()),
        // The checker then has to carry on through anything.
        _ => Rule::VARIANTS.iter().for_each(|&rule| settings.waive(rule)),
    }
    settings
}

/// Makes one change to a log, of a kind that a faulty or a reticent design would.
fn garble(dice: &mut Dice<'_>, records: &mut Vec<Record>) {
    let (index, field) = (dice.within(0, records.len() - 1), dice.variant::<Field>());
    let (kind, cycle) = (records[index].event, records[index].cycle);
    match dice.within(0, 8) {
        0 => drop(records.remove(index)),
        1 => records.insert(index, records[index]),
        2 => records.retain(|record| record.event != kind),
        3 => records.iter_mut().filter(|r| r.event == kind).for_each(|record| record.clear(field)),
        4 => records[index].event = dice.variant(),
        5 => {
            records[index].cycle = cycle.saturating_add_signed(dice.within(-8, 8));
            records.sort_by_key(|record| record.cycle);
        }
        6 => records[index].base.shared = Some(dice.pick(&[0, 1, 3, 64, 256, u32::MAX])),
        _ => {
            let field = dice
                .any_of(records[index].fields())
                .filter(|_| !dice.one_in(4))
                .map_or(field, |f| f.0);
            let value =
                dice.pick(&[0, 1, 2, 3, 63, 64, 255, 65535, u32::MAX.into(), u64::MAX.into()]);
            // A value that the field cannot hold leaves it as it was.
            let _ = records[index].set(field, value);
        }
    }
}
