//! Event streams into the checker: right ones, ones with a single fault, and any at all.

use std::cell::RefCell;
use std::collections::BTreeSet;

use strum::VariantArray;
use warpsched::check::{Deadlines, Field, Kind, Level, Record, Settings, Stop, WarpIds};
use warpsched::{Device, Rule};
use warpsched_shadow::Dice;
use warpsched_shadow::compare::{Trial, whole_gpu};
use warpsched_sim::Machine;
use warpsched_sim::check::{Report, Session};

use crate::Case;

/// The bytes that choose the faults; the rest choose the run.
const FAULT_BYTES: usize = 64;

/// The shadow's log of a random run passes at every level. With one decision changed it fails at
/// `exact`, and with a numbered record lost, at any level. However it is garbled, and under whatever
/// settings, the checker gives a report.
pub fn events(bytes: &[u8], case: &mut Case) {
    let (faults, run) = bytes.split_at(bytes.len().min(FAULT_BYTES));
    let (dice, trial) = (&mut Dice::new(faults), Trial::run(whole_gpu, run));
    assert_eq!(trial.failure, None, "the `gpu` target explains this");
    let (mut records, level) = (crate::model::records(&trial), dice.variant());
    let mut machine = Machine::new("fuzz", trial.device);
    // A random run may end in a deadlock of its own making, or have no work.
    machine.check.waive.extend([Rule::Unfinished, Rule::EmptyLog]);
    match dice.within(0, 6) {
        0 => {
            // The model never dawdles over these.
            (machine.check.deadlines.issue, machine.check.deadlines.release) = (1, 1);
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
        2 => {
            // Numbers may start again at a reset, and nothing shows that the ends are missing.
            let run = records.iter().take_while(|record| record.event != Kind::Reset).count();
            let Some(lost) = dice.any_of(1..run.saturating_sub(1)) else { return };
            records.truncate(run);
            number(&mut records);
            records.remove(lost);
            let report = check(case, &machine, &records, level);
            assert!(!report.is_some_and(|report| report.passed()), "a lost record goes unnoticed");
        }
        _ => {
            if dice.one_in(2) {
                machine.check = settings(dice);
            }
            // The first violation ends a check, so few faults reach further than many.
            for _ in 0..dice.pick(&[1, 1, 2, 3, 8]) {
                match dice.one_in(4) {
                    true => misdescribe(dice, &mut machine.device),
                    false => garble(dice, &mut records),
                }
            }
            let shown = check(case, &machine, &records, level).map(|report| report.to_string());
            assert_ne!(shown.as_deref(), Some(""), "an empty report");
        }
    }
}

/// The checker's report, unless it finds a record malformed.
pub(crate) fn check(
    case: &mut Case,
    machine: &Machine,
    records: &[Record],
    level: Level,
) -> Option<Report> {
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
        deadlines: deadlines(dice),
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

/// They differ, or the one that comes first in a kernel's life would hide the others.
fn deadlines(dice: &mut Dice<'_>) -> Deadlines {
    let [place, start, issue, release, retire, finish] =
        [(); 6].map(|()| dice.pick(&[100, u32::MAX, 3, 0]));
    Deadlines { place, start, issue, release, retire, finish }
}

/// Changes one key, as if the design did not keep to its device file.
fn misdescribe(dice: &mut Dice<'_>, device: &mut Device) {
    match dice.within(0, 6) {
        0 => device.overtaking = dice.variant(),
        1 => device.placement = dice.variant(),
        2 => device.warp_policy = dice.variant(),
        3 => device.local_drain = true,
        4 => device.share_sms = false,
        5 => device.barrier_ids = 1,
        _ => device.max_kernels = 1,
    }
}

fn number(records: &mut [Record]) {
    (0..).zip(records).for_each(|(seq, record)| record.seq = Some(seq));
}

/// One of the records. Each kind that the log has is as likely, however rare it is there.
fn any_record(dice: &mut Dice<'_>, records: &[Record]) -> Option<usize> {
    let kind = dice.any_of(BTreeSet::from_iter(records.iter().map(|record| record.event)))?;
    dice.any_of((0..records.len()).filter(|&index| records[index].event == kind))
}

/// Makes one change to a log, of a kind that a faulty or a reticent design would.
fn garble(dice: &mut Dice<'_>, records: &mut Vec<Record>) {
    let Some(index) = any_record(dice, records) else { return };
    let record = records[index];
    let shown = dice.any_of(record.fields()).filter(|_| !dice.one_in(4));
    let (field, value) = shown.unwrap_or_else(|| (dice.variant::<Field>(), 0));
    match dice.within(0, 13) {
        0 => drop(records.remove(index)),
        1 => records.insert(index, record),
        2 => records.retain(|other| other.event != record.event),
        3 => records.iter_mut().filter(|r| r.event == record.event).for_each(|r| r.clear(field)),
        4 => records[index].event = dice.variant(),
        5 => {
            records[index].cycle = record.cycle.saturating_add_signed(dice.within(-8, 8));
            records.sort_by_key(|record| record.cycle);
        }
        6 => records[index].base.shared = Some(dice.pick(&[0, 1, 3, 64, 256, u32::MAX])),
        7 => {
            let stall = dice.pick(&[200, 1, 5, 1 << 33]);
            records[index..].iter_mut().for_each(|r| r.cycle = r.cycle.saturating_add(stall));
        }
        8 => records.truncate(index),
        9 => number(records),
        10 => {
            // The right event, for another block of the SM.
            let is_rival = |r: &&Record| r.event == Kind::Place && r.sm == record.sm;
            let rival = dice.any_of(records[..index].iter().rev().filter(is_rival).take(4));
            let &Record { kernel, block, slot, .. } = rival.unwrap_or(&record);
            records[index] = Record { kernel, block, slot, ..record };
        }
        _ => {
            let (small, large) = (dice.within(0, 3), dice.pick(&[63, 64, 255, 65535]));
            let ends = [u32::MAX.into(), u64::MAX.into()];
            let value = dice.pick(&[value + 1, value - 1, small, large, ends[0], ends[1]]);
            // A value that the field cannot hold leaves it as it was.
            let _ = records[index].set(field, value);
        }
    }
}
