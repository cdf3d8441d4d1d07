//! The host's runtime for jobs. Admission and pairing decide; this keeps time and carries them out.

mod pairs;
mod report;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use anyhow::{Result, ensure};
use warpsched::Cycle;
use warpsched::admission::{ClientId, Decision, HostAdmission, Refusal, Request};

use self::pairs::Pairs;
pub use self::report::{JobOutcome, JobReport, JobsReport, PairReport};
use crate::pairing::{Candidate, Testbed, launch_persistent};
use crate::workload::{Job, Jobs, Kernel, Pairing, Phase};
use crate::{Driver, Outcome, Port};

/// Jobs take streams from here down, which keeps clear of a scenario's own.
const LAST_STREAM: u32 = u16::MAX as u32;

/// What happens to a job at a set cycle, in the order that it happens within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Alarm {
    HostDone,
    Death,
    Arrival,
}

/// A kernel phase that has begun.
#[derive(Clone, Copy, Debug)]
struct Call {
    job: usize,
    /// An index into the jobs' kernels.
    kernel: usize,
    blocks: u32,
}

#[derive(Clone, Debug, Default)]
struct Progress {
    client: Option<ClientId>,
    next_phase: usize,
    /// It has died, and keeps its memory until its kernel has drained.
    dying: bool,
    over: bool,
}

pub(crate) struct Runtime<'a> {
    jobs: &'a Jobs,
    testbed: Testbed<'a>,
    admission: Box<HostAdmission>,
    clients: HashMap<ClientId, usize>,
    pairs: Option<Pairs<'a>>,
    alarms: BinaryHeap<Reverse<(Cycle, Alarm, usize)>>,
    progress: Vec<Progress>,
    /// Calls yet to be launched, oldest first.
    ready: Vec<Call>,
    /// Each launched kernel's job and id.
    running: Vec<(usize, usize)>,
    pub report: JobsReport,
}

impl<'a> Runtime<'a> {
    /// `tenants` is what the whole workload needs.
    pub fn new(jobs: &'a Jobs, tenants: u8, testbed: Testbed<'a>) -> Result<Self> {
        let pairs = jobs.pairing != Pairing::Off;
        ensure!(
            !pairs || testbed.device.tenants >= tenants,
            "with pairing, the workload needs `tenants` of {tenants}, but the device has {}",
            testbed.device.tenants
        );
        for kernel in &jobs.kernels {
            crate::engine::check_kernel(testbed.device, kernel)?;
        }
        let mut admission = Box::<HostAdmission>::default();
        admission.configure(&[jobs.memory], jobs.rules)?;
        let arrivals = jobs.list.iter().enumerate();
        Ok(Self {
            jobs,
            testbed,
            admission,
            clients: HashMap::new(),
            pairs: pairs.then(|| Pairs::new(jobs, testbed)).transpose()?,
            alarms: arrivals
                .map(|(index, job)| Reverse((job.arrival, Alarm::Arrival, index)))
                .collect(),
            progress: vec![Progress::default(); jobs.list.len()],
            ready: Vec::new(),
            running: Vec::new(),
            report: JobsReport::new(jobs),
        })
    }

    fn arrive(&mut self, now: Cycle, job: usize) -> Result<()> {
        let Job { memory, priority, timeout, dies, .. } = self.jobs.list[job];
        self.alarms.extend(dies.map(|cycle| Reverse((cycle, Alarm::Death, job))));
        let Some(bytes) = memory else { return self.start(now, job, 0) };
        let client = self.admission.connect(priority)?;
        self.progress[job].client = Some(client);
        self.clients.insert(client, job);
        match self.admission.reserve(now, client, Request { timeout, ..Request::bytes(bytes) }) {
            Err(Refusal::NeverFits) => self.end(now, job, JobOutcome::Refused),
            other => Ok(other?),
        }
    }

    fn admit(&mut self, now: Cycle) -> Result<()> {
        while let Some(decision) = self.admission.poll(now) {
            match decision {
                Decision::Granted { client, bytes, .. } => {
                    self.start(now, self.clients[&client], bytes)?
                }
                Decision::TimedOut { client } => {
                    self.end(now, self.clients[&client], JobOutcome::TimedOut)?
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, now: Cycle, job: usize, held: u64) -> Result<()> {
        let reserved = self.jobs.memory - self.admission.free(0).unwrap_or(0);
        self.report.peak_memory = self.report.peak_memory.max(reserved);
        self.report.jobs[job].start = Some(now);
        self.report.jobs[job].memory = held;
        self.advance(now, job)
    }

    /// Begins the job's next phase.
    fn advance(&mut self, now: Cycle, job: usize) -> Result<()> {
        let progress = &mut self.progress[job];
        if progress.dying {
            return self.end(now, job, JobOutcome::Died);
        }
        progress.next_phase += 1;
        match self.jobs.list[job].phases.get(progress.next_phase - 1) {
            Some(&Phase::Host(cycles)) => {
                self.alarms.push(Reverse((now + cycles, Alarm::HostDone, job)))
            }
            Some(&Phase::Kernel { index, blocks }) => {
                self.ready.push(Call { job, kernel: index, blocks })
            }
            None => self.end(now, job, JobOutcome::Finished)?,
        }
        Ok(())
    }

    fn die(&mut self, port: &mut Port<'_, '_>, job: usize) -> Result<()> {
        self.ready.retain(|call| call.job != job);
        let Some(&(_, kernel)) = self.running.iter().find(|running| running.0 == job) else {
            return self.end(port.now(), job, JobOutcome::Died);
        };
        self.progress[job].dying = true;
        port.cancel(kernel);
        Ok(())
    }

    fn end(&mut self, now: Cycle, job: usize, outcome: JobOutcome) -> Result<()> {
        (self.report.jobs[job].end, self.report.jobs[job].outcome) = (now, outcome);
        self.progress[job].over = true;
        self.progress[job].client.map(|client| self.admission.disconnect(client)).transpose()?;
        Ok(())
    }

    fn launch(&mut self, port: &mut Port<'_, '_>) -> Result<()> {
        let Some(pairs) = &mut self.pairs else {
            return std::mem::take(&mut self.ready)
                .into_iter()
                .try_for_each(|call| self.launch_alone(port, call));
        };
        if self.ready.is_empty() || !self.running.is_empty() {
            return Ok(());
        }
        let Some(choice) = pairs.choose(&self.ready)? else {
            let oldest = self.ready.remove(0);
            return self.launch_alone(port, oldest);
        };
        let [first, second] = choice.calls.map(|call| {
            let Candidate { freedom, tensor, .. } = pairs.candidates[call.kernel];
            anyhow::Ok(Candidate { kernel: call.instantiate(self.jobs)?, freedom, tensor })
        });
        let launches = self.testbed.launches([&first?, &second?], choice.plan);
        let ids = launch_persistent(port, self.testbed.device, launches)?;
        for (call, &id) in choice.calls.iter().zip(&ids) {
            self.ready.retain(|ready| ready.job != call.job);
            self.launched(call.job, id);
        }
        self.report.pairs.push(PairReport::new([ids[0], ids[1]], &choice));
        Ok(())
    }

    fn launch_alone(&mut self, port: &mut Port<'_, '_>, call: Call) -> Result<()> {
        let id = port.launch(call.instantiate(self.jobs)?)?;
        self.launched(call.job, id);
        Ok(())
    }

    fn launched(&mut self, job: usize, id: usize) {
        self.running.push((job, id));
        self.report.jobs[job].kernels.push(id);
    }

    /// The earliest alarm of a job that is not over.
    fn next_alarm(&mut self) -> Option<(Cycle, Alarm, usize)> {
        while self.progress[self.alarms.peek()?.0.2].over {
            self.alarms.pop();
        }
        self.alarms.peek().map(|alarm| alarm.0)
    }
}

impl Call {
    fn instantiate(self, jobs: &Jobs) -> Result<Kernel> {
        let process = self.job * jobs.kernels.len() + self.kernel;
        let kernel = jobs.kernels[self.kernel].in_process(process as u32 % (1 << 21))?;
        Ok(Kernel { blocks: self.blocks, stream: LAST_STREAM - self.job as u32, ..kernel })
    }
}

impl Driver for Runtime<'_> {
    fn act(&mut self, port: &mut Port<'_, '_>) -> Result<Option<Cycle>> {
        let now = port.now();
        let ended: Vec<_> =
            self.running.extract_if(.., |running| port.is_over(running.1)).collect();
        for (job, kernel) in ended {
            match port.outcome(kernel) {
                Some(Outcome::Reset) if !self.progress[job].dying => {
                    self.end(now, job, JobOutcome::Reset)?
                }
                _ => self.advance(now, job)?,
            }
        }
        loop {
            // Memory that is released in this cycle goes to waiters before newcomers can ask.
            if self.next_alarm().is_none_or(|(at, alarm, _)| at > now || alarm == Alarm::Arrival) {
                self.admit(now)?;
            }
            let Some((_, alarm, job)) = self.next_alarm().filter(|alarm| alarm.0 <= now) else {
                break;
            };
            self.alarms.pop();
            match alarm {
                Alarm::HostDone => self.advance(now, job)?,
                Alarm::Death => self.die(port, job)?,
                Alarm::Arrival => self.arrive(now, job)?,
            }
        }
        self.launch(port)?;
        let alarm = self.next_alarm().map(|alarm| alarm.0);
        Ok(alarm.into_iter().chain(self.admission.next_deadline()).min())
    }
}
