//! The main loop: the dispatcher, the SMs that have something to do, and the host, cycle by cycle.

use anyhow::{Result, bail, ensure};
use warpsched::device::FreeAt;
use warpsched::{Block, Cycle, Dispatcher, Event, PlacementPolicy, Rule, SmId, Violation};

use super::host::Host;
use super::kernels::Kernels;
use super::sm::{ALARMS, Sm};
use super::wheel::{Agenda, Wheel};
use super::{Driver, Hinted, MAX_CYCLE, Observer, Port, Setup, stuck};
use crate::memory::L2;
use crate::prefetch::prefetch;
use crate::workload::HostCopy;
use crate::{Memory, Report};

/// A run is stuck if, for this long, warps could issue, nothing is in flight, and none does.
const PATIENCE: u64 = 1 << 20;

/// What all SMs use.
pub struct Shared<'a> {
    pub setup: Setup<'a>,
    pub agenda: Agenda,
    pub wheel: Wheel,
    pub kernels: Kernels<'a>,
    pub l2: Option<L2>,
    /// Scratch space for the decisions of one step.
    pub decisions: Vec<Event>,
    /// This cycle's `retire` events.
    pub to_dispatcher: Vec<Event>,
    pub frees_at_exit: bool,
    /// The blocks of this cycle's exits, if the dispatcher needs them.
    pub exited: Vec<Block>,
    /// Nonzero if some warp has issued since this was cleared.
    pub issued: u64,
}

pub struct Gpu<'a, P, W> {
    shared: Shared<'a>,
    host: Host<'a>,
    host_due: Cycle,
    copies: &'a [HostCopy],
    dispatcher: Box<Dispatcher<warpsched::Host, P>>,
    dispatcher_due: Cycle,
    warp_policy: W,
    /// An SM is built when it gets its first block or write.
    sms: Vec<Option<Box<Sm<W>>>>,
    /// The kernels that were over at the last reset.
    before_reset: usize,
}

impl<'a, P: PlacementPolicy, W: Hinted> Gpu<'a, P, W> {
    pub fn new(setup: Setup<'a>, placement: P, warp_policy: W) -> Result<Self> {
        let Setup { device, timing, workload, memory, .. } = setup;
        timing.validate()?;
        let mut dispatcher = empty_dispatcher(placement);
        dispatcher.configure(device)?;
        let sms = usize::from(device.sms);
        Ok(Self {
            host: Host::new(device, workload)?,
            host_due: 0,
            shared: Shared {
                setup,
                agenda: Agenda::default(),
                wheel: Wheel::new(sms * ALARMS as usize),
                kernels: Kernels::new(setup),
                l2: (memory == Memory::Cached).then(|| L2::new(timing)),
                decisions: Vec::new(),
                to_dispatcher: Vec::new(),
                frees_at_exit: device.free_at == FreeAt::Exit,
                exited: Vec::new(),
                issued: 0,
            },
            copies: &workload.copies,
            dispatcher,
            dispatcher_due: 0,
            warp_policy,
            sms: std::iter::repeat_with(|| None).take(sms).collect(),
            before_reset: 0,
        })
    }

    pub fn run(
        mut self,
        drivers: &mut [&mut dyn Driver],
        observer: &mut impl Observer,
    ) -> Result<Report> {
        let skip_idle = self.shared.setup.skip_idle;
        let (mut now, mut progress) = (0, 0);
        loop {
            if now >= self.dispatcher_due || !skip_idle {
                self.dispatch(now, observer)?;
            }
            self.step_sms(now, observer)?;
            if now >= self.host_due {
                self.command(now, drivers, observer)?;
            }

            let mut next = self.shared.agenda.next(now).unwrap_or(Cycle::MAX);
            if next > now + 1 {
                next =
                    self.shared.wheel.next(now, next.min(self.dispatcher_due).min(self.host_due));
                if next == Cycle::MAX {
                    break;
                }
                ensure!(next <= MAX_CYCLE, "the run would pass cycle {MAX_CYCLE}, the limit");
                progress = next;
            } else if now >= progress + PATIENCE {
                let idle = std::mem::take(&mut self.shared.issued) == 0;
                let in_flight = self.shared.wheel.next(now, Cycle::MAX) != Cycle::MAX;
                if idle && !in_flight && self.has_eligible_warps() {
                    break;
                }
                progress = now;
            }
            now = if skip_idle { next } else { now + 1 };
        }
        match self.shared.kernels.take_reports() {
            Some(kernels) => {
                let Setup { workload, memory, .. } = self.shared.setup;
                let ends = kernels.iter().map(|kernel| kernel.end);
                let cycles = ends.chain(workload.resets.last().copied()).max().unwrap_or(0);
                Ok(Report::new(cycles, memory, kernels))
            }
            None => {
                let sms = self.sms.iter().flatten().map(|sm| sm.model.tables());
                let (kernels, tables) = (&self.shared.kernels, self.dispatcher.tables());
                bail!(stuck::explain(now, kernels, tables, sms, self.host.held()))
            }
        }
    }

    fn has_eligible_warps(&self) -> bool {
        self.sms.iter().flatten().any(|sm| sm.model.tables().eligible() != 0)
    }

    #[inline(never)]
    fn dispatch(&mut self, now: Cycle, observer: &mut impl Observer) -> Result<()> {
        let mut decisions = std::mem::take(&mut self.shared.decisions);
        self.dispatcher.step(now, |event| decisions.push(*event))?;
        for event in &decisions {
            observer.event(now, event)?;
            match event {
                Event::Place(placement) | Event::Resume(placement) => {
                    let Block { kernel, sm: id, .. } = placement.block;
                    if (kernel.0 as usize) < self.shared.setup.workload.kernels.len() {
                        self.copy_before(kernel.0 as usize);
                    }
                    let (sm, shared) = self.built(id)?;
                    sm.place(now, placement, matches!(event, Event::Resume(_)), shared)?;
                    self.shared.agenda.add(id, now);
                }
                Event::Finish { kernel } => {
                    self.shared.kernels.end(now, kernel.0 as usize, false);
                    self.host.ended(kernel.0 as usize);
                    self.host_due = now;
                }
                _ => {}
            }
        }
        decisions.clear();
        self.shared.decisions = decisions;
        self.ask_dispatcher(now);
        Ok(())
    }

    /// An SM, which is built if it has not been, with what all SMs use.
    fn built(&mut self, id: SmId) -> Result<(&mut Sm<W>, &mut Shared<'a>)> {
        let sm =
            match self.sms.get_mut(usize::from(id.0)).ok_or(Violation::from(Rule::UnknownSm))? {
                Some(sm) => sm,
                none => {
                    none.insert(Sm::new(self.shared.setup.device, id, self.warp_policy.clone())?)
                }
            };
        Ok((sm, &mut self.shared))
    }

    /// Makes the host copies that precede a kernel.
    fn copy_before(&mut self, kernel: usize) {
        while let Some((copy, rest)) = self.copies.split_first()
            && copy.before <= kernel
        {
            if let Some(l2) = &mut self.shared.l2 {
                l2.copy(self.shared.setup.timing, copy);
            }
            self.copies = rest;
        }
    }

    #[inline]
    fn step_sms(&mut self, now: Cycle, observer: &mut impl Observer) -> Result<()> {
        let Self { shared, sms, .. } = self;
        shared.wheel.ring(now, |alarm| {
            let id = (alarm / ALARMS) as u16;
            let later = sms[usize::from(id)].as_mut()?.ring(now, alarm % ALARMS);
            if later.is_none() {
                shared.agenda.add(SmId(id), now);
            }
            later
        });
        if !shared.setup.skip_idle {
            (0..sms.len() as u16).for_each(|id| shared.agenda.add(SmId(id), now));
        }
        for (word, mut ids) in shared.agenda.take(now).into_iter().enumerate() {
            while ids != 0 {
                let id = word * 64 + ids.trailing_zeros() as usize;
                ids &= ids - 1;
                if let Some(Some(next)) = sms.get(word * 64 + ids.trailing_zeros() as usize) {
                    prefetch(&**next, 6);
                }
                if let Some(sm) = &mut sms[id] {
                    sm.step(now, shared, observer)?;
                }
            }
        }
        if !(shared.to_dispatcher.is_empty() && shared.exited.is_empty()) {
            for block in shared.exited.drain(..) {
                self.dispatcher.warp_exited(block)?;
            }
            for retire in shared.to_dispatcher.drain(..) {
                self.dispatcher.input(now, &retire)?;
            }
            self.ask_dispatcher(now);
        }
        Ok(())
    }

    #[inline(never)]
    fn command(
        &mut self,
        now: Cycle,
        drivers: &mut [&mut dyn Driver],
        observer: &mut impl Observer,
    ) -> Result<()> {
        self.send(now, observer)?;
        let mut due = Cycle::MAX;
        for driver in drivers {
            let Shared { setup, agenda, wheel, kernels, .. } = &mut self.shared;
            let soonest =
                [agenda.next(now), self.dispatcher.next_cycle(now)].into_iter().flatten().min();
            let wish = driver.act(&mut Port {
                now,
                device: setup.device,
                host: &mut self.host,
                kernels,
                dispatcher: self.dispatcher.tables(),
                sms: &self.sms,
                was_reset: setup.workload.resets.binary_search(&now).is_ok(),
                next_activity: wheel.next(now, soonest.unwrap_or(Cycle::MAX)),
            })?;
            due = wish.map_or(due, |cycle| due.min(cycle.max(now + 1)));
            self.send(now, observer)?;
        }
        self.host_due = self.host.next_cycle().map_or(due, |cycle| cycle.min(due));
        self.ask_dispatcher(now);
        Ok(())
    }

    /// Gives the device the host's commands that are due.
    fn send(&mut self, now: Cycle, observer: &mut impl Observer) -> Result<()> {
        while let Some(event) =
            self.host.command(now, self.dispatcher.tables().is_full(), &self.shared.kernels)
        {
            if !matches!(event, Event::Quota(_) | Event::Throttle { .. } | Event::Epoch) {
                self.dispatcher.input(now, &event)?;
            }
            let all = if event == Event::Epoch { self.shared.setup.device.sms } else { 0 };
            for id in (0..all).map(SmId).chain(event.sm()) {
                let (sm, shared) = self.built(id)?;
                sm.write(now, &event, shared)?;
            }
            observer.event(now, &event)?;
            match event {
                Event::Cancel { kernel } => self.shared.kernels.cancel(kernel.0 as usize),
                Event::Reset => self.reset(now)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn reset(&mut self, now: Cycle) -> Result<()> {
        let shared = &mut self.shared;
        for sm in self.sms.iter_mut().flatten() {
            sm.reset(now, shared)?;
        }
        let past = self.host.reset(now);
        for kernel in
            (std::mem::replace(&mut self.before_reset, past)..past).chain(shared.kernels.added())
        {
            if !shared.kernels.is_over(kernel) {
                shared.kernels.end(now, kernel, true);
            }
        }
        shared.wheel = Wheel::new(self.sms.len() * ALARMS as usize);
        shared.l2 = shared.l2.take().map(|_| L2::new(shared.setup.timing));
        shared.agenda = Agenda::default();
        Ok(())
    }

    fn ask_dispatcher(&mut self, now: Cycle) {
        self.dispatcher_due = self.dispatcher.next_cycle(now).unwrap_or(Cycle::MAX);
    }
}

/// On its own, this compiles to one `calloc`, so tables that a run never touches cost nothing.
#[inline(never)]
fn empty_dispatcher<P: PlacementPolicy>(placement: P) -> Box<Dispatcher<warpsched::Host, P>> {
    Box::write(Box::new_zeroed(), Dispatcher::with_policy(placement))
}
