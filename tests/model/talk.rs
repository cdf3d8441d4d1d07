//! Shorthands that let a test read as a conversation with the model.

use warpsched::{
    Arrival, Block, Cycle, Device, Event, Fixed, Gpu, KernelId, Launch, Resource, SmId, Violation,
    WarpId,
};

/// Room for the devices of these tests.
pub type Tables = Fixed<3, 16, 16, 8, 64, 16, 2, 1>;

/// One SM of 8 warp slots and 4 block slots, with one scheduler and the shortest latencies.
pub fn small() -> Device {
    Device {
        warp_slots: 8,
        block_slots: 4,
        kernel_slots: 8,
        dispatch_latency: 0,
        ..Device::generic()
    }
}

/// A kernel of `blocks` blocks of `warps` warps, in a stream of its own.
pub fn kernel(id: u32, blocks: u32, warps: u32) -> Launch {
    Launch { stream: Some(id), ..Launch::new(KernelId(id), blocks, 32 * warps) }
}

pub fn asking(mut launch: Launch, resource: Resource, amount: u32) -> Launch {
    launch.request[resource] = amount;
    launch
}

/// The model, in a cycle whose decisions it has made. Warps are those of SM 0.
#[derive(Clone)]
pub struct Talk {
    pub gpu: Gpu<Tables>,
    pub now: Cycle,
}

impl Talk {
    pub fn new(device: &Device) -> Self {
        let mut gpu = Gpu::<Tables>::default();
        gpu.configure(device).unwrap();
        gpu.step(0, |event| panic!("{event:?} on an empty device")).unwrap();
        Self { gpu, now: 0 }
    }

    /// A model with one block of `warps` warps, all started.
    pub fn running(device: &Device, warps: u32) -> Self {
        let mut talk = Self::new(device);
        talk.launch(kernel(1, 1, warps));
        talk.settle();
        talk
    }

    pub fn offer(&mut self, event: Event) -> Result<(), Violation> {
        self.gpu.input(self.now, &event)
    }

    pub fn launch(&mut self, launch: Launch) {
        self.offer(Event::Launch(launch)).unwrap();
    }

    pub fn ready(&mut self, warps: u64) {
        self.offer(Event::Ready { sm: SmId(0), warps, long_wait: 0 }).unwrap();
    }

    pub fn needs(&mut self, common: u64, memory: u64) {
        self.offer(Event::Needs { sm: SmId(0), common, memory }).unwrap();
    }

    /// A warp waits at barrier 0 for its whole block.
    pub fn sync(&mut self, warp: u8) {
        self.arrive(warp, 0, 0, true);
    }

    pub fn arrive(&mut self, warp: u8, barrier: u8, count: u8, wait: bool) {
        let arrival = Arrival { sm: SmId(0), warp: WarpId(warp), barrier, count, wait };
        self.offer(Event::Arrive(arrival)).unwrap();
    }

    pub fn exit(&mut self, warps: impl IntoIterator<Item = u8>) {
        for warp in warps {
            self.offer(Event::Exit { sm: SmId(0), warp: WarpId(warp) }).unwrap();
        }
    }

    fn step_to(&mut self, cycle: Cycle) -> Vec<Event> {
        let mut events = Vec::new();
        self.now = cycle;
        self.gpu.step(cycle, |&event| events.push(event)).unwrap();
        events
    }

    /// Steps through each cycle up to `last`, and returns the decisions in words.
    pub fn until(&mut self, last: Cycle) -> Vec<String> {
        (self.now + 1..=last).flat_map(|cycle| in_words(cycle, self.step_to(cycle))).collect()
    }

    /// Skips ahead until the model waits for an input, and returns the decisions in words.
    pub fn settle(&mut self) -> Vec<String> {
        let mut said = Vec::new();
        for _ in 0..1000 {
            let Some(next) = self.gpu.next_cycle(self.now) else { return said };
            said.extend(in_words(next, self.step_to(next)));
        }
        panic!("the model never comes to rest");
    }

    /// Ends each warp of SM 0 as soon as it has started, until the model has nothing left to do.
    pub fn drain(&mut self) -> Vec<String> {
        let mut said = Vec::new();
        for _ in 0..1000 {
            self.exit(warpsched::bits::members(self.gpu.sms()[0].tables().live()));
            let Some(next) = self.gpu.next_cycle(self.now) else { return said };
            said.extend(in_words(next, self.step_to(next)));
        }
        panic!("the model never comes to rest");
    }

    /// The warps that issue in the next cycle.
    pub fn issues(&mut self) -> Vec<u8> {
        let issued = |event| match event {
            Event::Issue { warp, .. } => Some(warp.0),
            _ => None,
        };
        self.step_to(self.now + 1).into_iter().filter_map(issued).collect()
    }

    /// The warps that issue in the next `cycles` cycles.
    pub fn order(&mut self, cycles: usize) -> Vec<u8> {
        (0..cycles).flat_map(|_| self.issues()).collect()
    }

    /// The blocks, warps and bytes of shared memory that SM 0 is charged for.
    pub fn held(&self) -> (usize, u8, u32) {
        let (tables, sm) = (self.gpu.dispatcher().tables(), SmId(0));
        (tables.blocks(sm).count(), tables.warps_held(sm), tables.held(sm, Resource::Shared))
    }
}

/// The decisions of one kind, without the others.
pub fn only(kind: &str, said: Vec<String>) -> Vec<String> {
    said.into_iter().filter(|line| line.contains(kind)).collect()
}

/// Blocks read as `kernel.index`.
fn in_words(cycle: Cycle, events: Vec<Event>) -> Vec<String> {
    let name = |block: Block| format!("{}.{}", block.kernel, block.index);
    let words = |event| match event {
        Event::Place(at) => format!("{cycle}: place {} on SM {}", name(at.block), at.block.sm),
        Event::Start { block, warp } => format!("{cycle}: start {} as warp {warp}", name(block)),
        Event::Issue { warp, .. } => format!("{cycle}: issue {warp}"),
        Event::Release { warps, .. } => format!("{cycle}: release {warps:#b}"),
        Event::Retire(block) => format!("{cycle}: retire {}", name(block)),
        Event::Preempt(block) => format!("{cycle}: preempt {}", name(block)),
        Event::Resume(at) => format!("{cycle}: resume {} on SM {}", name(at.block), at.block.sm),
        Event::Finish { kernel } => format!("{cycle}: finish {kernel}"),
        input => panic!("{input:?} is no decision"),
    };
    events.into_iter().map(words).collect()
}
