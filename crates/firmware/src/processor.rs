//! Admits jobs by their memory, launches them as tenants, and steers them each epoch.

use warpsched::admission::{Admission, ClientId, Decision, Refusal, Request, Rules};
use warpsched::qos::{Controller, Group, Ipc, Member, Partition, PerMember, Probe};
use warpsched::slowdown::{Balancer, Bandwidth, ONE, Sample, Standing};
use warpsched::{
    Cycle, Device, Event, Fixed, Footprint, KernelId, Launch, Rule, TenantId, Violation,
};

/// The `fpga` preset, with two tenants.
pub type Tables = Fixed<4, 16, 16, 8, 16, 4, 2>;

/// The most jobs, waiting or running.
const JOBS: usize = 8;
/// The least fairness between kernels that have no goal.
const FAIRNESS: u32 = 900;

/// The schedulers: the model, or real ones behind a [`Link`](warpsched::link::Link).
pub trait Hardware: Probe {
    /// Gives them a launch, a cap, a quota or an epoch.
    fn write(&mut self, event: Event);
}

/// What a client asks for.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// Its kernel. The processor chooses the tenant.
    pub launch: Launch,
    /// The device memory that it needs first.
    pub memory: Request,
    /// The IPC that it should reach.
    pub goal: Option<Ipc>,
}

/// Why a job is not taken.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_os = "none", derive(defmt::Format))]
pub enum Rejection {
    /// The device cannot run its kernel, or another job has that kernel's id.
    Kernel(Violation),
    /// Its memory can never be granted, or too many jobs wait.
    Memory(Refusal),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    AwaitsMemory,
    AwaitsTenant,
    Runs(TenantId),
}

struct Entry {
    job: Job,
    member: Member,
    client: ClientId,
    stage: Stage,
}

/// The firmware's state.
pub struct Processor {
    admission: Admission<JOBS, 1>,
    jobs: heapless::Vec<Entry, JOBS>,
    group: Group<Tables>,
    controller: Controller,
    balancer: Balancer,
    /// A kernel has joined or left since the SMs were last divided.
    regroups: bool,
    epoch_ends: Option<Cycle>,
}

impl Default for Processor {
    fn default() -> Self {
        Self::new()
    }
}

impl Processor {
    /// A processor with no memory to grant yet.
    pub const fn new() -> Self {
        Self {
            admission: Admission::new(),
            jobs: heapless::Vec::new(),
            group: Group::new(Partition::Smk, true),
            controller: Controller::new(),
            balancer: Balancer::new(FAIRNESS),
            regroups: false,
            epoch_ends: None,
        }
    }

    /// Takes charge of so many bytes of device memory.
    pub fn start(&mut self, memory: u64) -> Result<(), Refusal> {
        self.admission.configure(&[memory], Rules::DEFAULT)
    }

    /// Whether every job has finished or timed out.
    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Queues a job.
    pub fn submit(&mut self, device: &Device, now: Cycle, job: Job) -> Result<(), Rejection> {
        if self.jobs.iter().any(|entry| entry.job.launch.kernel == job.launch.kernel) {
            return Err(Rejection::Kernel(Rule::DuplicateKernel.into()));
        }
        let footprint = Footprint::new(device, &job.launch).map_err(Rejection::Kernel)?;
        let client = self.admission.connect(job.launch.priority).map_err(Rejection::Memory)?;
        if let Err(refusal) = self.admission.reserve(now, client, job.memory) {
            self.admission.disconnect(client).map_err(Rejection::Memory)?;
            return Err(Rejection::Memory(refusal));
        }
        let member = Member { goal: job.goal, ..Member::new(footprint) };
        let entry = Entry { job, member, client, stage: Stage::AwaitsMemory };
        self.jobs.push(entry).map_err(|_| Rejection::Memory(Refusal::TableFull))
    }

    /// Takes back the memory and the tenant of a kernel that has finished.
    pub fn finished(&mut self, kernel: KernelId) {
        self.remove(|entry| entry.job.launch.kernel == kernel);
    }

    /// Does what is due in the host's turn of cycle `now`, and tells `log` of each admission.
    pub fn tick(
        &mut self,
        device: &Device,
        now: Cycle,
        hardware: &mut impl Hardware,
        mut log: impl FnMut(Decision),
    ) {
        while let Some(decision) = self.admission.poll(now) {
            match decision {
                Decision::Granted { client, .. } => {
                    let granted = self.jobs.iter_mut().filter(|entry| entry.client == client);
                    granted.for_each(|entry| entry.stage = Stage::AwaitsTenant);
                }
                Decision::TimedOut { client } => self.remove(|entry| entry.client == client),
            }
            log(decision);
        }
        self.launch(device, now, hardware);
        if core::mem::take(&mut self.regroups) {
            self.group.divide(device, |event| hardware.write(event));
            self.controller.start(device, &self.group, |event| hardware.write(event));
            self.balancer.restart();
        } else if self.epoch_ends.is_some_and(|end| now >= end) {
            self.end_epoch(device, now, hardware);
        } else {
            return;
        }
        self.epoch_ends = Some(now + Cycle::from(device.epoch_cycles));
    }

    fn launch(&mut self, device: &Device, now: Cycle, hardware: &mut impl Hardware) {
        for entry in self.jobs.iter_mut().filter(|entry| entry.stage == Stage::AwaitsTenant) {
            let mut tenants = (0..device.tenants).map(TenantId);
            let Some(tenant) = tenants.find(|&id| self.group.member(id).is_none()) else { break };
            hardware.write(Event::Launch(Launch { tenant: Some(tenant), ..entry.job.launch }));
            self.group.join(device, now, tenant, entry.member, hardware);
            (entry.stage, self.regroups) = (Stage::Runs(tenant), true);
        }
    }

    fn end_epoch(&mut self, device: &Device, now: Cycle, hardware: &mut impl Hardware) {
        self.group.measure(device, now, hardware);
        self.controller.end_epoch(device, &mut self.group, |event| hardware.write(event));
        let standings = standings(device, &self.group);
        self.balancer.end_epoch(device, &mut self.group, standings, |event| hardware.write(event));
    }

    fn remove(&mut self, is_it: impl Fn(&Entry) -> bool) {
        let Some(position) = self.jobs.iter().position(is_it) else { return };
        let Entry { client, stage, .. } = self.jobs.remove(position);
        // A job's client is connected for as long as the job is listed.
        let _ = self.admission.disconnect(client);
        if let Stage::Runs(tenant) = stage {
            self.group.leave(tenant);
            self.regroups = true;
        }
    }
}

/// Each kernel's progress, from its blocks and its share of the issue slots. A real GPU would add
/// its DRAM counters to the sample.
fn standings(device: &Device, group: &Group<Tables>) -> PerMember<Option<Standing>> {
    let sms = u32::from(device.sms);
    let lanes = sms * u32::from(device.schedulers) * u32::from(device.warp_size);
    core::array::from_fn(|tenant| {
        let (member, progress) = group.member(TenantId(tenant as u8))?;
        let sample = Sample {
            blocks: progress.blocks,
            most: sms * u32::from(member.footprint.occupancy),
            unit: (progress.last.over(ONE) as u32).checked_div(lanes)?,
            ..Sample::default()
        };
        Some(Standing { progress: sample.piecewise(&Bandwidth::default())?.progress, floor: None })
    })
}
