//! Runs the model's controllers: tells them which kernels are there, and when an epoch ends.

use anyhow::Result;
use warpsched::device::QuotaScheme;
use warpsched::qos::{Controller, Group, Ipc, Member, PerMember};
use warpsched::slowdown::{Balancer, Bandwidth, ONE, Standing};
use warpsched::{Cap, Cycle, Event, Host, KernelId, TenantId};

use super::sample::sample;
use super::ticker::Ticker;
use super::{Course, Epoch, usable_bandwidth};
use crate::engine::{Counters, Setup};
use crate::workload::{Behaviour, Corun, Goal};
use crate::{Driver, Port};

/// How often in an epoch firmware looks whether an elastic one can end.
const ELASTIC_POLLS: u32 = 50;

pub struct Firmware<'a> {
    setup: Setup<'a>,
    corun: &'a Corun,
    /// Each listed kernel's goal in thread instructions per cycle.
    goals: Vec<Option<f64>>,
    usable: Bandwidth,
    /// Each tenant's kernels that have yet to join, the next last.
    waiting: Vec<Vec<usize>>,
    courses: Vec<Course>,
    state: Box<State>,
    writes: Vec<Event>,
}

/// What a reset clears.
struct State {
    group: Group<Host>,
    controller: Controller,
    balancer: Balancer,
    ticker: Ticker,
    members: PerMember<Option<Joined>>,
}

struct Joined {
    course: usize,
    /// Its counters at the end of the last epoch.
    counters: Counters,
    /// The cycles in which it would have done its work so far alone, by the estimates.
    cycles_alone: f64,
}

impl State {
    fn new(setup: Setup, corun: &Corun) -> Box<Self> {
        let mut controller = Controller::new();
        (controller.max_alpha, controller.adjust) = (corun.max_alpha, corun.adjust);
        Box::new(Self {
            group: Group::new(corun.partition, corun.preempt),
            controller,
            balancer: Balancer::new(thousandths(corun.fairness)),
            ticker: Ticker::new(0, setup.device.epoch_cycles),
            members: Default::default(),
        })
    }
}

impl<'a> Firmware<'a> {
    pub fn new(setup: Setup<'a>, corun: &'a Corun, goals: Vec<Option<f64>>) -> Result<Self> {
        let mut waiting = vec![Vec::new(); setup.workload.corun_tenants().into()];
        for (index, kernel) in setup.workload.kernels.iter().enumerate().rev() {
            kernel.tenant.inspect(|&tenant| waiting[usize::from(tenant)].push(index));
        }
        let usable = usable_bandwidth(setup.timing)?;
        let state = State::new(setup, corun);
        Ok(Self {
            setup,
            corun,
            goals,
            usable,
            waiting,
            courses: Vec::new(),
            state,
            writes: Vec::new(),
        })
    }

    /// The course of every kernel that had a tenant, in launch order.
    pub fn into_courses(mut self) -> Vec<Course> {
        for index in std::mem::take(&mut self.waiting).into_iter().flatten() {
            self.open_course(index);
        }
        self.courses.sort_by_key(|course| course.kernel);
        self.courses
    }

    fn open_course(&mut self, index: usize) -> usize {
        self.courses.push(Course::new(
            index,
            &self.setup.workload.kernels[index],
            self.goals[index],
        ));
        self.courses.len() - 1
    }

    /// Lets go of the kernels that are over, and takes in those that are about to be queued.
    /// Returns when the next one will be.
    fn follow_kernels(&mut self, port: &Port) -> Option<Cycle> {
        let (device, now) = (self.setup.device, port.now());
        let was_empty = self.state.group.members().next().is_none();
        let (mut changed, mut goals_changed, mut next) = (false, false, None);
        for (index, tenant) in (0..self.waiting.len()).zip((0..).map(TenantId)) {
            let kernel_of = |joined: &Joined| self.courses[joined.course].kernel;
            if let Some(left) = self.state.members[index].take_if(|j| port.is_over(kernel_of(j))) {
                self.state.group.leave(tenant);
                (changed, goals_changed) =
                    (true, goals_changed || self.goals[kernel_of(&left)].is_some());
            }
            while let Some(over) = self.waiting[index].pop_if(|&mut kernel| port.is_over(kernel)) {
                self.open_course(over);
            }
            let first = self.waiting[index].last().filter(|_| self.state.members[index].is_none());
            let Some((kernel, member, queued)) = first.and_then(|&k| self.candidate(port, k))
            else {
                continue;
            };
            // A cap counts from the cycle after it is written.
            if queued > now + 1 {
                next = next.into_iter().chain([queued - 1]).min();
                continue;
            }
            self.waiting[index].pop();
            let (course, counters) = (self.open_course(kernel), Counters::default());
            self.state.members[index] = Some(Joined { course, counters, cycles_alone: 0.0 });
            self.state.group.join(device, now, tenant, member, port);
            (changed, goals_changed) = (true, goals_changed || member.goal.is_some());
        }
        if goals_changed {
            self.measure(port);
        }
        let State { group, controller, balancer, ticker, .. } = &mut *self.state;
        if changed {
            group.divide(device, |event| self.writes.push(event));
            balancer.restart();
        }
        if goals_changed {
            controller.start(device, group, |event| self.writes.push(event));
        }
        if goals_changed || changed && was_empty {
            *ticker = Ticker::new(now, device.epoch_cycles);
        }
        next
    }

    /// A kernel that is launched and waits for no other, with the cycle from which it is queued.
    fn candidate(&self, port: &Port, index: usize) -> Option<(usize, Member, Cycle)> {
        let (id, kernel) = (KernelId(index as u32), &self.setup.workload.kernels[index]);
        let queued = port.dispatcher().kernel(id).filter(|entry| entry.blockers == 0)?.queued_at;
        let member = Member {
            footprint: *port.dispatcher().footprint(id)?,
            most: kernel.cap.unwrap_or(Cap::NONE),
            goal: self.goals[index].map(|goal| Ipc(thousandths(goal * (1.0 + self.corun.margin)))),
            issues: !matches!(kernel.behaviour, Behaviour::Fixed { .. }),
        };
        Some((index, member, queued))
    }

    /// Reads the counters, records the epoch, and says how each tenant fares.
    fn measure(&mut self, port: &Port) -> PerMember<Option<Standing>> {
        let State { group, members, .. } = &mut *self.state;
        group.measure(self.setup.device, port.now(), port);
        let mut standings = PerMember::default();
        for (tenant, member, progress) in
            group.members().filter(|(_, m, p)| m.issues && p.cycles > 0)
        {
            let Some(joined) = &mut members[usize::from(tenant.0)] else { continue };
            let course = &mut self.courses[joined.course];
            if course.epochs.last().is_some_and(|epoch| epoch.end == port.now()) {
                continue;
            }
            let counters = port.kernel_counters(course.kernel).cloned().unwrap_or_default();
            let before = std::mem::replace(&mut joined.counters, counters);
            let sample = sample(self.setup, member, progress, &before, &joined.counters);
            let estimate = sample.and_then(|s| s.estimate(self.corun.estimator, &self.usable));
            let epoch = Epoch::new(progress, sample, estimate);
            joined.cycles_alone +=
                epoch.estimated_progress.unwrap_or(0.0) * f64::from(epoch.cycles);
            course.epochs.push(epoch);

            let floor = match course.goal {
                Some(Goal::MaxSlowdown(bound)) => {
                    // As with an IPC goal, a kernel that has fallen behind has to catch up.
                    let least = thousandths((1.0 + self.corun.margin) / bound);
                    let so_far = joined.cycles_alone / (port.now() - progress.joined) as f64;
                    Some(
                        warpsched::qos::pace(
                            Ipc(least),
                            Ipc(thousandths(so_far)),
                            self.corun.max_alpha,
                        )
                        .0
                        .min(ONE),
                    )
                }
                _ => None,
            };
            // One that has issued nothing has no estimate, but is certainly the slowest.
            let progress = estimate.map_or(1, |estimate| estimate.progress);
            standings[usize::from(tenant.0)] = Some(Standing { progress, floor });
        }
        standings
    }
}

impl Driver for Firmware<'_> {
    fn act(&mut self, port: &mut Port) -> Result<Option<Cycle>> {
        let (device, now) = (self.setup.device, port.now());
        if port.was_reset() {
            self.state = State::new(self.setup, self.corun);
        }
        let next_join = self.follow_kernels(port);

        let State { group, ticker, .. } = &mut *self.state;
        let has_epochs = group.members().any(|(_, member, _)| member.issues);
        let is_elastic = device.quota_scheme == QuotaScheme::Elastic && group.has_goals();
        let ticks = has_epochs && ticker.ticks(port);
        let ends_early = is_elastic && !ticks && self.writes.is_empty() && port.quotas_are_spent();
        if ticks || ends_early {
            let standings = self.measure(port);
            let State { group, controller, balancer, .. } = &mut *self.state;
            controller.end_epoch(device, group, |event| self.writes.push(event));
            balancer.end_epoch(device, group, standings, |event| self.writes.push(event));
        }

        let ticker = &mut self.state.ticker;
        if ends_early {
            self.writes.push(Event::Epoch);
            *ticker = Ticker::new(now, device.epoch_cycles);
        }
        ticker.is_quiet &= !self.writes.iter().any(|event| matches!(event, Event::Cap(_)));
        self.writes.drain(..).for_each(|event| port.write(event));
        let poll = now + u64::from(device.epoch_cycles.div_ceil(ELASTIC_POLLS));
        let poll = (is_elastic && !ticker.is_quiet).then_some(poll);
        Ok([next_join, ticker.next(port).filter(|_| has_epochs), poll].into_iter().flatten().min())
    }
}

fn thousandths(value: f64) -> u32 {
    (value * f64::from(ONE)).round() as u32
}
