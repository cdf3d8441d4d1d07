//! Which forms of two kernels fit on an SM together.

use core::num::NonZeroU32;

use super::{Freedom, Shape, Subject, Version};
use crate::device::{Fit, Overtaking, Scope};
use crate::{Device, Footprint, KernelId, Launch, Limit, Occupancy, Resource, pools};

/// The version of each kernel of a pair. The first one's blocks are placed first.
pub type Plan = [Version; 2];

/// One kernel of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The one that is launched first: in ISPA, the tensor-core kernel.
    First,
    /// The one that takes what is left.
    Second,
}

impl Side {
    /// Both, in launch order.
    pub const BOTH: [Self; 2] = [Self::First, Self::Second];

    /// This side's item.
    pub fn of<T>(self, [first, second]: [T; 2]) -> T {
        if self == Self::First { first } else { second }
    }

    /// `plan`, with another version on this side.
    pub fn set(self, [first, second]: Plan, version: Version) -> Plan {
        self.of([[version, second], [first, version]])
    }
}

/// Two kernels that are to share the SMs of a device.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    /// The device.
    pub device: &'a Device,
    /// The kernels, in launch order.
    pub subjects: [Subject; 2],
}

impl Pair<'_> {
    /// Each kernel as it would run alone. That seldom [fits](Self::fits).
    pub fn unchanged(&self) -> Plan {
        self.subjects.map(|subject| subject.version(self.device, 1))
    }

    /// The device key that keeps any two kernels apart, if one does.
    pub fn forbidden_by(&self) -> Option<&'static str> {
        let Device { share_sms, max_kernels, kernel_slots, .. } = *self.device;
        let keys = [
            ("share_sms", share_sms),
            ("max_kernels", max_kernels > 1),
            ("kernel_slots", kernel_slots > 1),
        ];
        keys.into_iter().find_map(|(key, allows)| (!allows).then_some(key))
    }

    /// For each limit that applies, the second kernel's blocks that it allows beside the first's.
    pub fn limits(&self, plan: Plan) -> impl Iterator<Item = (Limit, u32)> {
        let (device, [first, second]) = (self.device, self.shapes(plan));
        let placed = u32::from(plan[0].blocks);
        let alone = Occupancy::new(device, second.threads, &second.request);
        alone.limits().map(move |(limit, most)| {
            let beside = match limit {
                Limit::Threads | Limit::MaxRequest(_) | Limit::MaxBlock(_) => None,
                Limit::BlockSlots => most.checked_sub(placed),
                Limit::WarpSlots => u32::from(device.warp_slots)
                    .saturating_sub(device.warps_for(first.threads).saturating_mul(placed))
                    .checked_div(device.warps_for(second.threads)),
                Limit::Resource(resource) => leftover(device, resource, placed, [first, second]),
            };
            (limit, beside.unwrap_or(0).min(most))
        })
    }

    /// The second kernel's blocks that fit beside the first's, on an SM that starts idle.
    pub fn room(&self, plan: Plan) -> u8 {
        let Shape { threads, request } = Side::First.of(self.shapes(plan));
        let occupancy = Occupancy::new(self.device, threads, &request).blocks();
        // What all SMs draw on has to hold the first's blocks, even if the second takes none of it.
        let is_short = |resource: Resource| {
            let (spec, [need, _]) = (
                &self.device.resources[resource],
                charges(self.device, resource, self.shapes(plan)),
            );
            let blocks = u32::from(self.device.enabled_sm_count()) * u32::from(plan[0].blocks);
            spec.scope == Scope::Device
                && need.saturating_mul(blocks.into()) > spec.granules(spec.size).into()
        };
        if self.forbidden_by().is_some()
            || occupancy < plan[0].blocks.into()
            || Resource::ALL.into_iter().any(is_short)
        {
            return 0;
        }
        self.limits(plan).map(|(_, blocks)| blocks).min().unwrap_or(0) as u8
    }

    /// Whether the kernels allow the plan's counts, and those blocks fit on an SM together.
    pub fn fits(&self, plan: Plan) -> bool {
        let allows = |side: Side| {
            let (subject, version) = (side.of(self.subjects), side.of(plan));
            (1..=subject.supply(self.device, version.parts)).contains(&version.blocks.into())
                && (subject.freedom > Freedom::None || version == self.left_alone(plan, side))
        };
        Side::BOTH.into_iter().all(allows) && plan[1].blocks <= self.room(plan)
    }

    /// A kernel that cannot be reshaped. Going second, it still gets no more than the first leaves.
    fn left_alone(&self, plan: Plan, side: Side) -> Version {
        let version = side.of(self.unchanged());
        Version { blocks: version.blocks.min(side.of([u8::MAX, self.room(plan)])), ..version }
    }

    /// The plan if it fits or else, where that makes it fit, with the mildest cap on one side's
    /// registers.
    pub fn capped(&self, plan: Plan, side: Side) -> Option<Plan> {
        let version = side.of(plan);
        // `ptxas` goes no lower.
        let floor = if self.device.compute_capability >= 80 { 24 } else { 16 };
        let with = |registers| side.set(plan, Version { registers, ..version });
        let can_cap = side.of(self.subjects).freedom >= Freedom::Registers;
        let (mut fitting, mut too_many) = (floor.min(version.registers), version.registers);
        if self.fits(plan) || !can_cap || !self.fits(with(fitting)) {
            return Some(plan).filter(|&plan| self.fits(plan));
        }
        while too_many - fitting > 1 {
            let middle = fitting.midpoint(too_many);
            *(if self.fits(with(middle)) { &mut fitting } else { &mut too_many }) = middle;
        }
        Some(with(fitting))
    }

    /// For each pair of block sizes and each count of the first kernel: the second fills what is
    /// left; and then gets one block more, under a register cap on either side.
    pub fn options(&self) -> impl Iterator<Item = Plan> {
        let [firsts, seconds] = self.subjects.map(|subject| subject.versions(self.device));
        let sizes = firsts.flat_map(move |a| seconds.clone().map(move |b| [a, b]));
        let counts = sizes.flat_map(|[a, b]| {
            (1..=a.blocks).rev().map(move |blocks| [Version { blocks, ..a }, b])
        });
        counts.flat_map(|plan| self.fill(plan))
    }

    /// The plans that give the second kernel as many of its blocks in `wish` as fit, or one more.
    pub(super) fn fill(&self, wish: Plan) -> impl Iterator<Item = Plan> + use<> {
        let [first, second] = wish;
        let with = |blocks| [first, Version { blocks, ..second }];
        let room = self.room(wish).min(second.blocks);
        let one_more = |side| (room < second.blocks).then(|| self.capped(with(room + 1), side))?;
        let plain = Some(with(room)).filter(|&plan| self.fits(plan));
        [plain, one_more(Side::Second), one_more(Side::First)].into_iter().flatten()
    }

    /// The carve-out, in bytes, that both launches have to ask for.
    pub fn carveout(&self, plan: Plan) -> u32 {
        let (device, shapes) = (self.device, self.shapes(plan));
        let [first, second] = charges(device, Resource::Shared, shapes);
        let granules = first.saturating_mul(plan[0].blocks.into());
        let granules = granules.saturating_add(second.saturating_mul(plan[1].blocks.into()));
        let together = granules.saturating_mul(device.resources.shared.granule.into());
        let own = shapes.into_iter().filter_map(|Shape { threads, request }| {
            let launch = Launch { request, ..Launch::new(KernelId(0), 1, threads) };
            Some(Footprint::new(device, &launch).ok()?.carveout * device.unit(Resource::Shared))
        });
        own.fold(device.carveout_for(together), u32::max)
    }

    /// Each kernel's block under a plan.
    pub fn shapes(&self, plan: Plan) -> [Shape; 2] {
        Side::BOTH.map(|side| side.of(self.subjects).shape.reshaped(side.of(plan)))
    }
}

/// The granules that one block of each kernel keeps from the others.
fn charges(device: &Device, resource: Resource, shapes: [Shape; 2]) -> [u64; 2] {
    let spec = &device.resources[resource];
    let [first, second] = shapes.map(|Shape { threads, request }| {
        spec.block_need(request[resource], device.warp_size, device.warps_for(threads))
    });
    // Where addresses go by slot, the second kernel leaves a stride of its own for each taken slot.
    let by_slot = spec.ranged && device.fit == Fit::Slot;
    match first.max(second) {
        larger if by_slot && interleaves(device) => [larger; 2],
        larger if by_slot => [larger, second],
        _ => [first, second],
    }
}

/// Whether the second kernel's blocks can come between the first's.
fn interleaves(device: &Device) -> bool {
    device.overtaking == Overtaking::Rotate
}

/// The second kernel's blocks that fit in what `placed` blocks of the first leave of a resource.
fn leftover(device: &Device, resource: Resource, placed: u32, shapes: [Shape; 2]) -> Option<u32> {
    let spec = &device.resources[resource];
    if spec.scope != Scope::Scheduler {
        let [first, second] = charges(device, resource, shapes);
        let sms = if spec.scope == Scope::Device { device.enabled_sm_count().into() } else { 1 };
        let capacity = u64::from(spec.granules(spec.size).checked_div(sms)?);
        let free = capacity.checked_sub(first.checked_mul(placed.into())?)?;
        return Some(free.checked_div(second)? as u32);
    }
    let count = device.schedulers;
    let [(first_warps, first), (second_warps, second)] =
        shapes.map(|Shape { threads, request }| {
            let warps = device.warps_for(threads);
            let need = spec.need(request[resource], device.warp_size, warps);
            // Blocks that come in any order might all load the same pool.
            let turn = if interleaves(device) { count.into() } else { 1 };
            (warps.checked_next_multiple_of(turn).unwrap_or(warps), u32::try_from(need).ok())
        });
    let (first, warps) = (first?, u8::try_from(first_warps.checked_mul(placed)?).ok()?);
    let capacity = spec.granules(spec.size.checked_div(count.into())?);
    let free = pools::shares(0, count, warps)
        .map(|warps| capacity.saturating_sub(first.saturating_mul(warps)));
    pools::room(free, warps.checked_rem(count)?, count, NonZeroU32::new(second?)?)?
        .checked_div(second_warps)
}
