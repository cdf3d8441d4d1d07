//! The dispatcher's tables.

mod room;
mod rules;

use std::collections::BTreeMap;

use warpsched::device::{FreeAt, Scope};
use warpsched::{
    Block, Cycle, Device, Event, KernelId, Launch, PerResource, Placement, Resource, SmId, TenantId,
};

use super::shape::unit;
use super::{Floor, Holder, Shape};

/// An unfinished kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// What the host asked for.
    pub launch: Launch,
    /// What each block takes.
    pub shape: Shape,
    /// Its kernel slot.
    pub slot: usize,
    /// The blocks that have been reserved at least once.
    pub placed: u32,
    /// The blocks that wait to resume, in the order saved.
    pub saved: Vec<u32>,
    /// Whether its unplaced blocks have been dropped.
    pub is_cancelled: bool,
    /// The unfinished kernels that it waits for.
    pub blockers: Vec<KernelId>,
    /// The cycle of its launch, or of the latest finish of a blocker.
    pub unblocked: Cycle,
}

impl Kernel {
    /// Its blocks that have never been reserved, and still will be.
    pub fn fresh(&self) -> u32 {
        if self.is_cancelled { 0 } else { self.launch.blocks - self.placed }
    }

    /// Whether it has a fresh or a saved block.
    pub fn has_unplaced(&self) -> bool {
        self.fresh() > 0 || !self.saved.is_empty()
    }

    /// The number of the block that goes next.
    pub fn next_block(&self) -> u32 {
        self.saved.first().copied().unwrap_or(self.placed)
    }

    /// The event that gives that block a placement.
    pub fn event_for(&self, placement: Placement) -> Event {
        if self.saved.is_empty() { Event::Place(placement) } else { Event::Resume(placement) }
    }
}

/// The kernels, and the blocks on each SM.
#[derive(Clone, Debug)]
pub struct Ledger {
    /// The device.
    pub device: Device,
    /// The kernels, in launch order.
    pub kernels: Vec<Kernel>,
    /// The SMs.
    pub floors: Vec<Floor>,
    /// The kernel slot after the one last served.
    pub next_kernel_slot: usize,
    local_mark: u32,
    caps: BTreeMap<(TenantId, SmId), u8>,
}

impl Ledger {
    /// The tables at cycle 0.
    pub fn new(device: &Device) -> Self {
        let (kernels, floors) = (Vec::new(), vec![Floor::new(device); device.sms.into()]);
        let caps = BTreeMap::new();
        Self { device: device.clone(), kernels, floors, next_kernel_slot: 0, local_mark: 0, caps }
    }

    /// An unfinished kernel.
    pub fn kernel(&self, id: KernelId) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.launch.kernel == id)
    }

    fn kernel_mut(&mut self, id: KernelId) -> &mut Kernel {
        self.kernels.iter_mut().find(|kernel| kernel.launch.kernel == id).expect("a known kernel")
    }

    /// Every unfreed block.
    pub fn holders(&self) -> impl Iterator<Item = &Holder> {
        self.floors.iter().flat_map(Floor::holders)
    }

    fn holder_mut(&mut self, block: Block) -> &mut Holder {
        let slot = &mut self.floors[usize::from(block.sm.0)].slots[usize::from(block.slot.0)];
        slot.as_mut().expect("an unfreed block")
    }

    /// The number of a kernel's unfreed blocks.
    pub fn unfreed(&self, kernel: &Kernel) -> usize {
        self.holders()
            .filter(|holder| holder.placement.block.kernel == kernel.launch.kernel)
            .count()
    }

    /// Whether a kernel has no unplaced and no unfreed block.
    pub fn is_done(&self, kernel: &Kernel) -> bool {
        !kernel.has_unplaced() && self.unfreed(kernel) == 0
    }

    /// Whether a kernel is running, or `max_kernels` lets it start.
    pub fn may_run(&self, kernel: &Kernel) -> bool {
        let running = self.kernels.iter().filter(|kernel| kernel.placed > 0).count();
        kernel.placed > 0 || running < self.device.max_kernels.into()
    }

    /// A tenant's cap on an SM.
    pub fn cap(&self, tenant: TenantId, sm: SmId) -> u8 {
        self.caps.get(&(tenant, sm)).copied().unwrap_or(255)
    }

    /// The units that all SMs together hold of each device-wide resource.
    pub fn everywhere(&self) -> PerResource<u64> {
        PerResource::from_fn(|resource| match self.device.resources[resource] {
            spec if spec.size == 0 || spec.scope != Scope::Device => 0,
            _ => self.floors.iter().map(|floor| floor.held(&self.device, resource)).sum(),
        })
    }

    /// Applies an event that breaks no rule. A `place` reserves, and a `retire` frees.
    pub fn apply(&mut self, cycle: Cycle, event: &Event) {
        match *event {
            Event::Launch(launch) => self.launch(cycle, launch),
            Event::Cancel { kernel } => {
                let kernel = self.kernel_mut(kernel);
                kernel.is_cancelled = true;
                kernel.saved.clear();
            }
            Event::Reset => *self = Self::new(&self.device),
            Event::Cap(cap) => drop(self.caps.insert((cap.tenant, cap.sm), cap.blocks)),
            Event::Place(placement) => {
                self.kernel_mut(placement.block.kernel).placed += 1;
                self.reserve(placement);
            }
            Event::Resume(placement) => {
                let Block { kernel, index, .. } = placement.block;
                self.kernel_mut(kernel).saved.extract_if(.., |&mut saved| saved == index).next();
                self.reserve(placement);
            }
            Event::Preempt(block) => self.holder_mut(block).is_preempted = true,
            Event::Retire(block) => {
                let floor = &mut self.floors[usize::from(block.sm.0)];
                let holder = floor.free(&self.device, block.slot.0.into());
                let kernel = self.kernel_mut(block.kernel);
                if holder.is_preempted && !kernel.is_cancelled {
                    kernel.saved.push(block.index);
                }
            }
            Event::Finish { kernel: finished } => {
                self.kernels.retain(|kernel| kernel.launch.kernel != finished);
                for kernel in self.kernels.iter_mut().filter(|k| k.blockers.contains(&finished)) {
                    kernel.blockers.retain(|&blocker| blocker != finished);
                    kernel.unblocked = cycle;
                }
            }
            _ => {}
        }
    }

    fn launch(&mut self, cycle: Cycle, launch: Launch) {
        let blocks = |earlier: &&Launch| {
            let by_stream = match (earlier.stream, launch.stream) {
                (Some(theirs), Some(ours)) => theirs == ours || theirs == 0 || ours == 0,
                _ => false,
            };
            let by_tenant = launch.tenant.is_some() && earlier.tenant == launch.tenant;
            by_stream || by_tenant || launch.after.contains(&Some(earlier.kernel))
        };
        let earlier = self.kernels.iter().map(|kernel| &kernel.launch);
        let is_free = |&slot: &usize| self.kernels.iter().all(|kernel| kernel.slot != slot);
        self.kernels.push(Kernel {
            launch,
            shape: Shape::new(&self.device, &launch).expect("a launch that fits"),
            slot: (0..=self.kernels.len()).find(is_free).expect("a free kernel slot"),
            placed: 0,
            saved: Vec::new(),
            is_cancelled: false,
            blockers: earlier.filter(blocks).map(|earlier| earlier.kernel).collect(),
            unblocked: cycle,
        });
    }

    fn reserve(&mut self, mut placement: Placement) {
        let kernel = self.kernel(placement.block.kernel).expect("a known kernel");
        // A block has no base in a resource that it takes none of, whatever it was given.
        for resource in Resource::ALL.into_iter().filter(|&r| kernel.shape.need(r) == 0) {
            placement.base[resource] = 0;
        }
        placement.carveout -= placement.carveout % unit(&self.device, Resource::Shared);
        let shape = self.charged_shape(kernel, &placement);
        (self.next_kernel_slot, self.local_mark) =
            (kernel.slot + 1, self.local_mark.max(kernel.launch.local));
        self.floors[usize::from(placement.block.sm.0)].reserve(&self.device, shape, placement);
    }

    /// What a placement newly takes: a partner has less of the shared resource, and in a vacancy none.
    fn charged_shape(&self, kernel: &Kernel, placement: &Placement) -> Shape {
        let floor = &self.floors[usize::from(placement.block.sm.0)];
        match (placement.partner, floor.vacancy(placement.block.slot.0.into())) {
            (None, _) => kernel.shape,
            (Some(_), None) => kernel.shape.private(&self.device),
            (Some(_), Some(_)) => kernel.shape.scaled(&self.device, 0),
        }
    }

    /// Notes that a warp of an unfreed block has exited.
    pub fn warp_exited(&mut self, block: Block) {
        if self.device.free_at == FreeAt::Exit {
            self.holder_mut(block).charge.pools.remove(0);
        }
    }
}
