//! The dispatcher's tables, and the rules that guard them.

use warpsched::device::{FreeAt, Scope};
use warpsched::{
    Block, Cycle, Device, Event, KernelId, Launch, PerResource, Placement, Resource, Rule, SlotId,
    SmId,
};

use super::floor::{ranges, usable};
use super::shape::{granules, shared_granules};
use super::{Broken, Floor, Shape, Tenant, broken, has_sm};

/// An unfinished kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// What the host asked for.
    pub launch: Launch,
    /// What each block takes.
    pub shape: Shape,
    /// Its kernel slot.
    pub slot: usize,
    /// The blocks that have been reserved.
    pub placed: u32,
    /// The blocks still to be reserved.
    pub unplaced: u32,
    /// The unfinished kernels that it waits for.
    pub blockers: Vec<KernelId>,
    /// The cycle of its launch, or of the latest finish of a blocker.
    pub unblocked: Cycle,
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
}

impl Ledger {
    /// The tables at cycle 0.
    pub fn new(device: &Device) -> Self {
        let (kernels, floors) = (Vec::new(), vec![Floor::new(device); device.sms.into()]);
        Self { device: device.clone(), kernels, floors, next_kernel_slot: 0, local_mark: 0 }
    }

    /// An unfinished kernel.
    pub fn kernel(&self, id: KernelId) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.launch.kernel == id)
    }

    fn kernel_mut(&mut self, id: KernelId) -> &mut Kernel {
        self.kernels.iter_mut().find(|kernel| kernel.launch.kernel == id).expect("a known kernel")
    }

    /// Every unfreed block.
    pub fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.floors.iter().flat_map(Floor::tenants)
    }

    /// The number of a kernel's unfreed blocks.
    pub fn unfreed(&self, kernel: &Kernel) -> usize {
        self.tenants()
            .filter(|tenant| tenant.placement.block.kernel == kernel.launch.kernel)
            .count()
    }

    /// Whether a kernel has no unplaced and no unfreed block.
    pub fn is_done(&self, kernel: &Kernel) -> bool {
        kernel.unplaced == 0 && self.unfreed(kernel) == 0
    }

    /// Whether a kernel is running, or `max_kernels` lets it start.
    pub fn may_run(&self, kernel: &Kernel) -> bool {
        let running = self.kernels.iter().filter(|kernel| kernel.placed > 0).count();
        kernel.placed > 0 || running < self.device.max_kernels.into()
    }

    /// The granules that all SMs together hold of each device-wide resource.
    pub fn everywhere(&self) -> PerResource<u64> {
        PerResource::from_fn(|resource| match self.device.resources[resource] {
            spec if spec.size == 0 || spec.scope != Scope::Device => 0,
            _ => self.floors.iter().map(|floor| floor.held(&self.device, resource)).sum(),
        })
    }

    /// The carve-out, in granules, of the TPC of `sm` if that holds a block.
    fn busy_carveout(&self, sm: SmId) -> Option<u64> {
        let mut tpc = self.floors.chunks(self.device.sms_per_tpc.into());
        let floors = tpc.nth((sm.0 / self.device.sms_per_tpc).into())?;
        let tenant = floors.iter().flat_map(Floor::tenants).next()?;
        Some(shared_granules(&self.device, tenant.placement.carveout))
    }

    fn must_drain(&self, kernel: &Kernel) -> bool {
        let is_above_mark = self.device.local_drain && kernel.launch.local > self.local_mark;
        is_above_mark && self.tenants().next().is_some()
    }

    fn is_kept_out(&self, kernel: &Kernel, floor: &Floor) -> bool {
        let is_other = |tenant: &Tenant| tenant.placement.block.kernel != kernel.launch.kernel;
        !self.device.share_sms && floor.tenants().any(is_other)
    }

    /// The further blocks of `kernel` that `sm` could take.
    pub fn room(&self, kernel: &Kernel, sm: SmId) -> u64 {
        if !has_sm(&self.device, sm) {
            return 0;
        }
        let floor = &self.floors[usize::from(sm.0)];
        let carveout = self.busy_carveout(sm).unwrap_or(kernel.shape.carveout);
        if self.must_drain(kernel)
            || self.is_kept_out(kernel, floor)
            || carveout < kernel.shape.carveout
        {
            return 0;
        }
        floor.room(&self.device, &kernel.shape, carveout, &self.everywhere())
    }

    /// The slot, addresses and carve-out of the next block of `kernel`, on an SM that has room.
    pub fn allot(&self, kernel: &Kernel, sm: SmId) -> Placement {
        let (device, floor) = (&self.device, &self.floors[usize::from(sm.0)]);
        let carveout = self.busy_carveout(sm).unwrap_or(kernel.shape.carveout);
        let slot = floor.choose_slot(device).expect("a free block slot");
        let base = PerResource::from_fn(|resource| {
            let (spec, need) = (&device.resources[resource], kernel.shape.need(resource));
            if !spec.ranged || need == 0 {
                return 0;
            }
            let base = floor.choose_base(device, resource, need, slot, carveout).expect("a hole");
            base as u32 * spec.granule
        });
        let (id, index, slot) = (kernel.launch.kernel, kernel.placed, SlotId(slot as u8));
        Placement {
            block: Block { kernel: id, index, sm, slot },
            warps: kernel.shape.warps as u8,
            base,
            carveout: carveout as u32 * device.resources.shared.granule,
        }
    }

    /// The rules that an event would break. A `place` reserves, and a `retire` frees.
    pub fn check(&self, event: &Event) -> Broken {
        match *event {
            Event::Launch(launch) => {
                let mut rules = broken([
                    (Rule::DuplicateKernel, self.kernel(launch.kernel).is_some()),
                    (Rule::TableFull, self.kernels.len() == self.device.kernel_slots.into()),
                ]);
                rules.extend(Shape::new(&self.device, &launch).err());
                rules
            }
            Event::Cancel { kernel } => {
                broken([(Rule::UnknownKernel, self.kernel(kernel).is_none())])
            }
            Event::Finish { kernel } => match self.kernel(kernel) {
                Some(kernel) => broken([(Rule::EarlyFinish, !self.is_done(kernel))]),
                None => vec![Rule::UnknownKernel],
            },
            Event::Place(placement) => self.check_place(&placement),
            Event::Retire(block) => self.check_block(block),
            _ => Broken::new(),
        }
    }

    /// The rules broken by naming `block` as an unfreed one.
    pub fn check_block(&self, block: Block) -> Broken {
        broken([
            (Rule::UnknownKernel, self.kernel(block.kernel).is_none()),
            (Rule::UnknownSm, !has_sm(&self.device, block.sm)),
            (Rule::UnknownBlock, self.tenants().all(|tenant| tenant.placement.block != block)),
        ])
    }

    fn check_place(&self, placement: &Placement) -> Broken {
        let (device, block) = (&self.device, placement.block);
        let Some(kernel) = self.kernel(block.kernel) else {
            return self.check_block(block);
        };
        let mut rules = broken([
            (Rule::UnknownSm, !has_sm(device, block.sm)),
            (Rule::ExtraBlock, kernel.unplaced == 0),
            (Rule::StreamOrder, !kernel.blockers.is_empty()),
            (Rule::KernelLimit, !self.may_run(kernel)),
            (Rule::LocalDrain, self.must_drain(kernel)),
            (Rule::WarpCount, u64::from(placement.warps) != kernel.shape.warps),
        ]);
        let Some(floor) = self.floors.get(usize::from(block.sm.0)) else { return rules };
        let (shape, everywhere) = (&kernel.shape, self.everywhere());
        let carveout = shared_granules(device, placement.carveout);
        let is_short = |resource: Resource| {
            !device.resources[resource].ranged
                && floor.room_in(device, shape, resource, carveout, everywhere[resource]) == 0
        };
        rules.extend(broken([
            (Rule::SmExclusive, self.is_kept_out(kernel, floor)),
            (Rule::CarveOut, self.busy_carveout(block.sm).is_some_and(|busy| busy != carveout)),
            (Rule::CarveOut, carveout < shape.carveout),
            (Rule::CarveOut, carveout > granules(device, Resource::Shared)),
            (Rule::BlockSlot, !matches!(floor.slots.get(usize::from(block.slot.0)), Some(None))),
            (Rule::WarpSlot, floor.warps() + shape.warps > device.warp_slots.into()),
            (Rule::OverCommit, Resource::ALL.into_iter().any(is_short)),
        ]));
        for (resource, range) in ranges(device, shape, placement) {
            let granule = device.resources[resource].granule;
            rules.extend(broken([
                (Rule::RangeBounds, !placement.base[resource].is_multiple_of(granule)),
                (Rule::RangeBounds, range.end > usable(device, resource, carveout)),
                (Rule::RangeOverlap, floor.overlaps(resource, range)),
            ]));
        }
        rules
    }

    /// Applies an event that breaks no rule.
    pub fn apply(&mut self, cycle: Cycle, event: &Event) {
        match *event {
            Event::Launch(launch) => self.launch(cycle, launch),
            Event::Cancel { kernel } => self.kernel_mut(kernel).unplaced = 0,
            Event::Reset => *self = Self::new(&self.device),
            Event::Place(placement) => {
                let kernel = self.kernel_mut(placement.block.kernel);
                kernel.placed += 1;
                kernel.unplaced -= 1;
                let (shape, slot, local) = (kernel.shape, kernel.slot, kernel.launch.local);
                self.next_kernel_slot = slot + 1;
                self.local_mark = self.local_mark.max(local);
                let floor = &mut self.floors[usize::from(placement.block.sm.0)];
                floor.reserve(&self.device, shape, placement);
            }
            Event::Retire(block) => self.floors[usize::from(block.sm.0)].free(block.slot.0.into()),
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
            by_stream || launch.after.contains(&Some(earlier.kernel))
        };
        let earlier = self.kernels.iter().map(|kernel| &kernel.launch);
        let is_free = |&slot: &usize| self.kernels.iter().all(|kernel| kernel.slot != slot);
        self.kernels.push(Kernel {
            launch,
            shape: Shape::new(&self.device, &launch).expect("a launch that fits"),
            slot: (0..=self.kernels.len()).find(is_free).expect("a free kernel slot"),
            placed: 0,
            unplaced: launch.blocks,
            blockers: earlier.filter(blocks).map(|earlier| earlier.kernel).collect(),
            unblocked: cycle,
        });
    }

    /// Notes that a warp of an unfreed block has exited.
    pub fn warp_exited(&mut self, block: Block) {
        let slot = &mut self.floors[usize::from(block.sm.0)].slots[usize::from(block.slot.0)];
        let pools = &mut slot.as_mut().expect("an unfreed block").pools;
        if self.device.free_at == FreeAt::Exit && !pools.is_empty() {
            pools.remove(0);
        }
    }
}
