//! Five jobs on the `fpga` preset, with the model as the hardware.

use warpsched::admission::{Decision, Request};
use warpsched::qos::{Ipc, Probe, Reading};
use warpsched::{Cycle, Device, Event, Gpu, KernelId, Launch, SmId, TenantId};

use crate::pipelines::Pipelines;
use crate::processor::{Hardware, Job, Processor, Rejection, Tables};

const MIB: u64 = 1 << 20;
const MEMORY: u64 = 1024 * MIB;

/// Each job, and the cycle in which it comes.
static JOBS: [(Cycle, Job); 5] = [
    (0, job(0, 70, 128, 400 * MIB, None)),
    // It takes room from the first by preemption, and is kept to its goal by quotas.
    (150, Job { goal: Some(Ipc::whole(140)), ..job(1, 60, 64, 400 * MIB, None) }),
    // It waits for the second one's memory, and is then balanced against the first.
    (200, job(2, 120, 32, 500 * MIB, None)),
    (250, job(3, 8, 64, 900 * MIB, Some(100))),
    (300, job(4, 8, 64, 2048 * MIB, None)),
];

const fn job(id: u32, blocks: u32, threads: u32, bytes: u64, timeout: Option<u64>) -> Job {
    let mut launch = Launch { stream: Some(id + 1), ..Launch::new(KernelId(id), blocks, threads) };
    (launch.request.registers, launch.request.shared) = (24, 1024);
    Job { launch, memory: Request { timeout, ..Request::bytes(bytes) }, goal: None }
}

/// A line of the log.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_os = "none", derive(defmt::Format))]
pub enum Line {
    /// An input or a decision of the schedulers.
    Event(Event),
    /// The answer to a request for memory.
    Admission(Decision),
    /// A job that is not taken.
    Rejected(KernelId, Rejection),
}

impl Line {
    /// Whether it is about more than one SM, and so is rare enough to read.
    pub fn is_headline(&self) -> bool {
        !matches!(self, Self::Event(event) if event.sm().is_some() || *event == Event::Epoch)
    }
}

/// The model, behind the log.
struct Logged<'a, L> {
    gpu: &'a mut Gpu<Tables>,
    now: Cycle,
    log: &'a L,
}

impl<L> Probe for Logged<'_, L> {
    fn read(&self, sm: SmId, tenant: TenantId) -> Reading {
        self.gpu.read(sm, tenant)
    }

    fn unplaced(&self, tenant: TenantId) -> u32 {
        self.gpu.unplaced(tenant)
    }
}

impl<L: Fn(Cycle, Line)> Hardware for Logged<'_, L> {
    fn write(&mut self, event: Event) {
        (self.log)(self.now, Line::Event(event));
        assert!(self.gpu.input(self.now, &event).is_ok());
    }
}

/// Runs the jobs to their end. It panics if the model refuses an input.
pub fn run(gpu: &mut Gpu<Tables>, processor: &mut Processor, log: impl Fn(Cycle, Line)) {
    let device = Device { tenants: 2, epoch_cycles: 100, ..Device::fpga() };
    assert!(gpu.configure(&device).is_ok() && processor.start(MEMORY).is_ok());
    let mut pipelines = [Pipelines::default(); 4];
    let mut jobs = JOBS.iter().peekable();
    for now in 0.. {
        let stepped = gpu.step(now, |event| {
            log(now, Line::Event(*event));
            match (event.sm(), *event) {
                (Some(sm), _) => pipelines[usize::from(sm.0)].follow(event),
                (None, Event::Finish { kernel }) => processor.finished(kernel),
                (None, _) => {}
            }
        });
        assert!(stepped.is_ok());

        let mut hardware = Logged { gpu, now, log: &log };
        for (sm, pipelines) in device.enabled_sms().zip(&mut pipelines) {
            pipelines.report(sm, hardware.gpu).for_each(|event| hardware.write(event));
        }
        while let Some((_, job)) = jobs.next_if(|(cycle, _)| *cycle <= now) {
            if let Err(rejection) = processor.submit(&device, now, *job) {
                log(now, Line::Rejected(job.launch.kernel, rejection));
            }
        }
        processor.tick(&device, now, &mut hardware, |answer| log(now, Line::Admission(answer)));
        if processor.is_idle() && jobs.peek().is_none() {
            break;
        }
    }
}
