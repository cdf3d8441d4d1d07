//! The model's own logs, on random devices: whole, cut down, shuffled and damaged.

use warpsched::check::{Checker, Deadlines, Field, Finding, Kind, Level, Record, Settings};
use warpsched::device::{FreeAt, Sharing};
use warpsched::{Device, Rule};
use warpsched_shadow::compare::{Tables, Trial, whole_gpu};

use super::roomy;

struct Run {
    seed: u64,
    random: fastrand::Rng,
    device: Device,
    log: Vec<Record>,
    checker: Box<Checker<Tables>>,
    settings: Settings,
}

/// Calls `test` on each of some runs. `CHECK_RUNS` sets how many.
fn for_runs(mut test: impl FnMut(&mut Run) + Send) {
    let runs = std::env::var("CHECK_RUNS").map_or(300, |runs| runs.parse().unwrap());
    roomy(|| {
        let (random, checker, settings) = Default::default();
        let mut run =
            Run { seed: 0, random, device: Device::fpga(), log: vec![], checker, settings };
        for seed in 0..runs {
            (run.seed, run.random) = (seed, fastrand::Rng::with_seed(seed));
            let mut bytes = vec![0; run.random.usize(..2000)];
            run.random.fill(&mut bytes);
            let Trial { device, log, .. } = Trial::run(whole_gpu, &bytes);
            let record = |(cycle, event): &_| Record::from_event(*cycle, event).for_device(&device);
            run.log = log.iter().map(record).collect();
            run.device = device;
            // The model never dawdles, but a random run may deadlock or do nothing.
            let deadlines = Deadlines { issue: 1, release: 1, ..Deadlines::all(80) };
            run.settings = Settings { deadlines, ..Settings::default() };
            run.settings.waive.extend([Rule::Unfinished, Rule::EmptyLog]);
            test(&mut run);
        }
    });
}

impl Run {
    fn check(&mut self, log: &[Record], level: Level) -> Option<Finding> {
        self.checker.configure(&self.device, &self.settings, level).unwrap();
        let pushed = log.iter().try_for_each(|record| self.checker.push(record));
        let verdict = pushed.and_then(|()| self.checker.finish());
        assert_eq!(verdict.is_err(), self.checker.finding().is_some(), "{verdict:?}");
        self.checker.finding().copied()
    }

    #[track_caller]
    fn passes(&mut self, log: &[Record], level: Level) {
        if let Some(finding) = self.check(log, level) {
            let until = log.iter().filter(|record| record.cycle <= finding.cycle);
            let lines: String =
                until.map(|record| format!("{} {record}\n", record.cycle)).collect();
            panic!("{lines}{:?}\nseed {} at {level}: {finding}", self.device, self.seed);
        }
    }

    /// Shuffles each cycle, but for the records whose order is their meaning: the host's, masks
    /// that replace each other, resumes, and the starts that rank warps for register locks.
    fn shuffle(&mut self, log: &mut [Record]) {
        let ranks = self.device.sharing == Sharing::Registers;
        for cycle in log.chunk_by_mut(|a, b| a.cycle == b.cycle) {
            let is_kept = |record: &Record| {
                record.event >= Kind::Ready
                    || record.event == Kind::Resume
                    || ranks && record.event == Kind::Start
            };
            let kept: Vec<Record> = cycle.iter().copied().filter(is_kept).collect();
            self.random.shuffle(cycle);
            cycle
                .iter_mut()
                .filter(|record| is_kept(record))
                .zip(kept)
                .for_each(|(to, own)| *to = own);
        }
    }
}

#[test]
fn the_models_logs_pass_every_level() {
    let mut checks = 0;
    for_runs(|run| {
        for level in [Level::Legal, Level::Policy, Level::Exact] {
            run.passes(&run.log.clone(), level);
            assert_eq!(run.checker.lost_track_at(), None, "seed {}", run.seed);
        }
        checks += run.checker.checks(Rule::SmChoice).min(run.checker.checks(Rule::WarpChoice));
    });
    assert!(checks > 300, "{checks}");
}

#[test]
fn they_stay_legal_when_cut_down_and_shuffled() {
    for_runs(|run| {
        let mut log = run.log.clone();
        // Each field goes from every record, from none, or from some.
        let rate = |random: &mut fastrand::Rng| random.choice([0.0, 1.0, 1.0, 0.5]).unwrap();
        let [slot, carveout, warps, base, sm, block] = [(); 6].map(|()| rate(&mut run.random));
        let slot = if run.device.sharing == Sharing::None { slot } else { 0.0 };
        for record in &mut log {
            let mut drops = |rate| run.random.f32() < rate;
            for (field, kind, rate) in [
                (Field::Slot, record.event, slot),
                (Field::Carveout, Kind::Place, carveout),
                (Field::Warps, Kind::Place, warps),
                (Field::Sm, Kind::Retire, sm),
                (Field::Block, Kind::Start, block),
            ] {
                if record.event == kind && drops(rate) {
                    record.clear(field);
                }
            }
            if drops(base) {
                record.base = Default::default();
            }
        }
        for kind in [Kind::Ready, Kind::Release, Kind::Finish, Kind::Issue] {
            if run.random.bool() {
                log.retain(|record| record.event != kind);
                run.settings.hidden.extend((kind == Kind::Issue).then_some(kind));
            }
        }
        // With less to go on, the checker cannot tell just when a block had room.
        run.settings.deadlines = Deadlines::default();
        run.shuffle(&mut log);
        run.passes(&log, Level::Legal);
    });
}

#[test]
fn each_half_passes_alone() {
    for_runs(|run| {
        let of = |kinds: &[Kind]| -> Vec<Record> {
            run.log.iter().copied().filter(|record| kinds.contains(&record.event)).collect()
        };
        use Kind::*;
        let dispatcher = of(&[Launch, Cancel, Reset, Place, Retire, Finish, Cap, Preempt, Resume]);
        let mut scheduler = run.log.clone();
        scheduler.retain(|record| !matches!(record.event, Launch | Cancel | Finish));
        let bare = of(&[Reset, Start, Ready, Issue, Exit]);
        run.passes(&scheduler, Level::Policy);
        run.settings.deadlines = Deadlines::default();
        run.passes(&bare, Level::Legal);
        if run.device.free_at == FreeAt::Retire {
            run.passes(&dispatcher, Level::Policy);
        }
    });
}

#[test]
fn a_damaged_decision_never_passes_exact() {
    let mut caught = [0; 3];
    for_runs(|run| {
        let is_decision = |&index: &usize| run.log[index].to_input(&run.device).is_none();
        let decisions: Vec<usize> = (0..run.log.len()).filter(is_decision).collect();
        let Some(&index) = run.random.choice(&decisions) else { return };
        let mut log = run.log.clone();
        log.push(Record::new(log[log.len() - 1].cycle, Kind::End));
        let record = log[index];
        let is_doubled = run.random.u8(..4) == 0;
        if is_doubled {
            log.insert(index, record);
        } else if run.random.u8(..3) == 0 {
            log.remove(index);
        } else {
            let (field, value) = run.random.choice(record.fields().collect::<Vec<_>>()).unwrap();
            log[index].set(field, value ^ 1).unwrap();
        }
        let found = [Level::Legal, Level::Policy, Level::Exact].map(|level| run.check(&log, level));
        assert!(found.is_sorted_by_key(|finding| finding.is_some()), "seed {}", run.seed);
        assert_eq!(found[2].map(|finding| finding.cycle), Some(record.cycle), "seed {}", run.seed);
        assert!(found[0].is_some() || !is_doubled, "seed {}: {record} twice", run.seed);
        caught
            .iter_mut()
            .zip(found)
            .for_each(|(count, found)| *count += u32::from(found.is_some()));
    });
    assert!(caught[0] * 2 > caught[2] && caught[1] > caught[0], "{caught:?}");
}
