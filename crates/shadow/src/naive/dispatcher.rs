//! The spec's "Dispatcher": its choices, and when they happen.

use warpsched::device::{Overtaking, SmChoice, SmOrder};
use warpsched::{Block, Cycle, Device, Event, Placement, SmId};

use super::{Kernel, Ledger, rotation};

/// The dispatcher. It has to be stepped through every cycle.
#[derive(Clone, Debug)]
pub struct Dispatcher {
    /// Its tables.
    pub ledger: Ledger,
    /// Blocks on their way to an SM, with the cycle of their choice.
    chosen: Vec<(Cycle, Event)>,
    /// Blocks on their way back, with the cycle of their `retire`.
    retired: Vec<(Cycle, Block)>,
    last_cancel: Option<Cycle>,
    debt: u32,
    next_sm: usize,
}

impl Dispatcher {
    /// The dispatcher at cycle 0.
    pub fn new(device: &Device) -> Self {
        let (ledger, chosen, retired) = (Ledger::new(device), Vec::new(), Vec::new());
        Self { ledger, chosen, retired, last_cancel: None, debt: 0, next_sm: 0 }
    }

    /// Applies to the tables an event that breaks no rule, and moves the pointers.
    pub fn input(&mut self, cycle: Cycle, event: &Event) {
        match event {
            Event::Cancel { .. } => self.last_cancel = Some(cycle),
            Event::Place(placement) | Event::Resume(placement) => {
                self.next_sm = usize::from(placement.block.sm.0) + 1;
            }
            Event::Reset => *self = Self::new(&self.ledger.device),
            _ => {}
        }
        self.ledger.apply(cycle, event);
    }

    /// Takes an SM's `retire`.
    pub fn retire(&mut self, cycle: Cycle, block: Block) {
        self.retired.push((cycle, block));
    }

    /// The `finish`, `place` and `resume` events of `cycle`.
    pub fn step(&mut self, cycle: Cycle) -> Vec<Event> {
        let Device { free_latency, dispatch_latency, dispatch_blocks, dispatch_interval, .. } =
            self.ledger.device;
        let is_ago = |then: Cycle, latency: u16| cycle - then == latency.into();

        for (_, block) in self.retired.extract_if(.., |&mut (then, _)| is_ago(then, free_latency)) {
            self.ledger.apply(cycle, &Event::Retire(block));
        }

        let is_held = self.last_cancel.is_some_and(|then| cycle - then <= dispatch_latency.into());
        let done = self.ledger.kernels.iter().find(|kernel| self.ledger.is_done(kernel));
        let finish = done.filter(|_| !is_held).map(|k| Event::Finish { kernel: k.launch.kernel });

        self.debt = self.debt.saturating_sub(dispatch_blocks.into());
        while self.debt < dispatch_blocks.into()
            && let Some(event) = self.choose(cycle)
        {
            self.input(cycle, &event);
            self.chosen.push((cycle, event));
            self.debt += u32::from(dispatch_interval);
        }

        // Only now does the kernel stop counting as running and as blocking others.
        if let Some(finish) = &finish {
            self.ledger.apply(cycle, finish);
        }
        let placed = self.chosen.extract_if(.., |&mut (then, _)| is_ago(then, dispatch_latency));
        finish.into_iter().chain(placed.map(|(_, event)| event)).collect()
    }

    /// The queued kernels that are not passed over, the head first.
    pub fn queue(&self, cycle: Cycle) -> Vec<&Kernel> {
        let ledger = &self.ledger;
        let is_queued = |kernel: &&Kernel| {
            kernel.blockers.is_empty()
                && cycle - kernel.unblocked > ledger.device.launch_latency.into()
                && kernel.has_unplaced()
        };
        let queued = ledger.kernels.iter().filter(is_queued);
        let is_capped =
            |kernel| (0..ledger.device.sms).all(|sm| ledger.headroom(kernel, SmId(sm)) == 0);
        let mut queue: Vec<_> = queued.filter(|k| ledger.may_run(k) && !is_capped(k)).collect();
        // The sort is stable, so launch order breaks ties.
        queue.sort_by_key(|kernel| (kernel.launch.priority, kernel.unblocked));
        queue
    }

    /// The `place` or `resume` that the device's rules make in `cycle`, the rate aside.
    pub fn choose(&self, cycle: Cycle) -> Option<Event> {
        let (mut queue, next) = (self.queue(cycle), self.ledger.next_kernel_slot);
        match self.ledger.device.overtaking {
            Overtaking::None => queue.truncate(1),
            Overtaking::InOrder => {}
            Overtaking::Rotate => queue.sort_by_key(|kernel| (kernel.slot < next, kernel.slot)),
        }
        queue.into_iter().find_map(|kernel| Some(kernel.event_for(self.choose_for(kernel)?)))
    }

    /// The placement that `kernel` would get if it were its turn.
    pub fn choose_for(&self, kernel: &Kernel) -> Option<Placement> {
        let ledger = &self.ledger;
        let pick = |room: fn(&Ledger, &Kernel, SmId) -> u64| {
            self.choose_sm(kernel, |sm| room(ledger, kernel, SmId(sm as u16)))
        };
        let whole = pick(Ledger::room).map(|sm| ledger.allot(kernel, sm));
        whole.or_else(|| pick(Ledger::partner_room).map(|sm| ledger.allot_partner(kernel, sm)))
    }

    fn choose_sm(&self, kernel: &Kernel, room: impl Fn(usize) -> u64) -> Option<SmId> {
        let device = &self.ledger.device;
        let sms = usize::from(device.sms);
        let first_from = |first| rotation(first, sms).find(|&sm| room(sm) > 0);
        let sm = match device.placement {
            SmChoice::Lowest | SmChoice::Any => first_from(0),
            SmChoice::RoundRobin => first_from(self.next_sm),
            SmChoice::ById => {
                first_from(kernel.launch.kernel.0.wrapping_add(kernel.next_block()) as usize)
            }
            SmChoice::MostRoom => {
                let goes_late = |sm| device.sm_order == SmOrder::EvenOdd && sm % 2 == 1;
                let best = (0..sms).min_by_key(|&sm| (u64::MAX - room(sm), goes_late(sm), sm));
                best.filter(|&sm| room(sm) > 0)
            }
        };
        sm.map(|sm| SmId(sm as u16))
    }
}
