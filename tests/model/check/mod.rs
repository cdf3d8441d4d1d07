//! The checker's tests. Logs are written as `CYCLE KIND FIELD=VALUE ...`, split by `;` or lines.

mod corners;
mod deadlines;
mod faults;
mod legal;
mod partial;
mod policy;
mod properties;
mod reports;
mod sharing;

use warpsched::check::{Checker, Finding, Level, Malformed, Record, Settings, Stop};
use warpsched::{Cycle, Device, KernelId, Rule};

use crate::talk::{Tables, small};

pub fn parse(log: &str) -> Vec<Record> {
    let record = |line: &str| {
        let mut words = line.split_whitespace();
        let mut record =
            Record::new(words.next()?.parse().unwrap(), words.next()?.parse().unwrap());
        for (key, value) in words.map(|word| word.split_once('=').unwrap()) {
            let value = match value.strip_prefix("0x") {
                Some(digits) => i128::from_str_radix(digits, 16).unwrap(),
                None => value.parse().unwrap(),
            };
            match key.strip_prefix("base.") {
                Some(resource) => record.base[resource.parse().unwrap()] = Some(value as u32),
                None if key == "after" => record.after[0] = Some(KernelId(value as u32)),
                None => record.set(key.parse().unwrap(), value).unwrap(),
            }
        }
        Some(record)
    };
    let mut records: Vec<Record> = log.split([';', '\n']).filter_map(record).collect();
    records.sort_by_key(|record| record.cycle);
    records
}

/// Runs `test` where there is room for a checker on the stack.
pub fn roomy<T: Send>(test: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, test);
        thread.unwrap().join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A device and the way to check it.
#[derive(Clone)]
pub struct Bench {
    pub device: Device,
    pub settings: Settings,
    pub level: Level,
}

/// One SM of 8 warp slots, 4 block slots and 16 KiB of shared memory, at the `legal` level.
pub fn bench() -> Bench {
    let mut device = small();
    device.resources.shared.size = 16384;
    Bench { device, settings: Settings::default(), level: Level::Legal }
}

impl Bench {
    pub fn device(mut self, change: impl FnOnce(&mut Device)) -> Self {
        change(&mut self.device);
        self
    }

    pub fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    pub fn at(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub fn waiving(self, rule: Rule) -> Self {
        self.set(|settings| settings.waive(rule))
    }

    /// For a log that stops once it has made its point.
    pub fn open_ended(self) -> Self {
        self.waiving(Rule::Unfinished)
    }

    pub fn run(&self, log: &str) -> Box<Checker<Tables, 64>> {
        let mut checker = roomy(Box::<Checker<Tables, 64>>::default);
        checker.configure(&self.device, &self.settings, self.level).unwrap();
        let pushed = parse(log).iter().try_for_each(|record| checker.push(record));
        let verdict = pushed.and_then(|()| checker.finish());
        assert!(!matches!(verdict, Err(Stop::Malformed(_))), "{verdict:?}");
        checker
    }

    /// Why a record of `log` is refused as bad input.
    pub fn refusal(&self, log: &str) -> Malformed {
        let mut checker = self.run("");
        checker.configure(&self.device, &self.settings, self.level).unwrap();
        match parse(log).iter().try_for_each(|record| checker.push(record)) {
            Err(Stop::Malformed(why)) => why,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn passes(&self, log: &str) {
        if let Some(finding) = self.run(log).finding() {
            panic!("{finding}");
        }
    }

    #[track_caller]
    pub fn fails(&self, log: &str, rule: Rule, cycle: Cycle) -> Finding {
        let finding = *self.run(log).finding().expect("the log passes");
        assert_eq!((finding.violation.rule, finding.cycle), (rule, cycle), "{finding}");
        finding
    }

    /// `log` passes, and fails with `wrong` in place of `right`.
    #[track_caller]
    pub fn twins(&self, log: &str, [right, wrong]: [&str; 2], rule: Rule, cycle: Cycle) -> Finding {
        self.passes(log);
        assert_eq!(log.matches(right).count(), 1, "`{right}` has to be in the log once");
        self.fails(&log.replace(right, wrong), rule, cycle)
    }
}
