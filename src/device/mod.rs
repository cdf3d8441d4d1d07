//! The description of a GPU: its sizes, its latencies and the variants that it uses.

mod presets;
mod resource;
mod sm_set;
mod validate;
mod variants;

pub use resource::{Charge, PerResource, Resource, ResourceSpec, Scope};
pub use sm_set::SmSet;
pub use validate::ConfigError;
pub(crate) use variants::variants;
pub use variants::{
    BarrierMembers, Fit, FreeAt, Overtaking, QuotaScheme, Sharing, SlotChoice, SmChoice, SmOrder,
    WarpChoice,
};

/// The most SMs in a device.
pub const MAX_SMS: u16 = 256;
/// The most schedulers in an SM.
pub const MAX_SCHEDULERS: u8 = 8;
/// The most named barriers in a block.
pub const MAX_BARRIERS: u8 = 16;
/// The most resources that are given out as ranges.
pub(crate) const MAX_RANGED: usize = 3;
/// The most counters in an SM: one for each counted resource, or for each of its pools.
pub(crate) const MAX_COUNTERS: usize = 12;

/// A GPU. Each field is the key of that name in a device file; `docs/spec.md` has the exact rules.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Device {
    /// Ten times the CUDA compute capability, or 0. Only the occupancy calculator's hints use it.
    pub compute_capability: u16,
    /// The number of SMs.
    pub sms: u16,
    /// SMs that get no blocks.
    pub disabled_sms: SmSet,
    /// Adjacent SMs that share one carve-out.
    pub sms_per_tpc: u16,
    /// Threads in a warp.
    pub warp_size: u8,
    /// Warps that an SM holds.
    pub warp_slots: u8,
    /// Blocks that an SM holds.
    pub block_slots: u8,
    /// Warps that an SM issues in a cycle; also the number of pools of a pooled resource.
    pub schedulers: u8,
    /// The most threads in a block.
    pub max_threads: u32,
    /// What blocks take besides their slots.
    pub resources: PerResource<ResourceSpec>,
    /// The sizes that shared memory can be set to, in bytes, ascending; empty if it is fixed.
    pub carveouts: heapless::Vec<u32, 12>,

    /// Kernels that the dispatcher holds, running or not.
    pub kernel_slots: u16,
    /// Kernels that may run at once.
    pub max_kernels: u16,
    /// Whether blocks of different kernels may share an SM.
    pub share_sms: bool,
    /// Whether a kernel that needs more local memory than any before it waits for a drain.
    pub local_drain: bool,
    /// Which SM gets a block.
    pub placement: SmChoice,
    /// How `most-room` breaks ties.
    pub sm_order: SmOrder,
    /// Which hole a range takes.
    pub fit: Fit,
    /// Whether a kernel without room holds up those behind it.
    pub overtaking: Overtaking,
    /// Which block slot a block takes.
    pub block_slot: SlotChoice,
    /// When a warp's slot and counted resources return.
    pub free_at: FreeAt,
    /// Cycles from a kernel being unblocked to its being queued.
    pub launch_latency: u32,
    /// Cycles from a choice to its `place`.
    pub dispatch_latency: u16,
    /// Cycles from a `retire` until the room counts as free.
    pub free_latency: u16,
    /// The dispatcher places `dispatch_blocks` blocks in this many cycles.
    pub dispatch_interval: u16,
    /// See `dispatch_interval`.
    pub dispatch_blocks: u16,

    /// Which eligible warp issues.
    pub warp_policy: WarpChoice,
    /// The size of each scheduler's active set under `two-level`.
    pub active_warps: u8,
    /// Each scheduler considers only this many of its oldest warps; 0 for all.
    pub warp_limit: u8,
    /// Whether a stalled issue moves the policy's pointers.
    pub advance_on_stall: bool,
    /// Which warp slot a warp takes.
    pub warp_slot: SlotChoice,
    /// Cycles between an SM's warp starts; 0 starts a whole block at once.
    pub start_interval: u16,
    /// Named barriers in a block.
    pub barrier_ids: u8,
    /// Whom a whole-block barrier waits for.
    pub barrier_members: BarrierMembers,

    /// Parties to a co-run that have caps, quotas and counters; 0 switches those off.
    pub tenants: u8,
    /// What becomes of a quota at the end of an epoch.
    pub quota_scheme: QuotaScheme,
    /// The length of an epoch.
    pub epoch_cycles: u32,
    /// Which resource pairs of blocks may overlap on.
    pub sharing: Sharing,
    /// The part of that resource that each block of a pair has to itself.
    pub private_percent: u8,
    /// The seed of the throttle's draws.
    pub seed: u16,
}

impl Device {
    /// No GPU at all: what a model holds until it is configured.
    pub(crate) const EMPTY: Self = Self {
        compute_capability: 0,
        sms: 0,
        disabled_sms: SmSet::EMPTY,
        sms_per_tpc: 0,
        warp_size: 0,
        warp_slots: 0,
        block_slots: 0,
        schedulers: 0,
        max_threads: 0,
        resources: PerResource::splat(ResourceSpec::ABSENT),
        carveouts: heapless::Vec::new(),
        kernel_slots: 0,
        max_kernels: 0,
        share_sms: false,
        local_drain: false,
        placement: SmChoice::MostRoom,
        sm_order: SmOrder::Ascending,
        fit: Fit::First,
        overtaking: Overtaking::None,
        block_slot: SlotChoice::Lowest,
        free_at: FreeAt::Retire,
        launch_latency: 0,
        dispatch_latency: 0,
        free_latency: 0,
        dispatch_interval: 0,
        dispatch_blocks: 0,
        warp_policy: WarpChoice::Lrr,
        active_warps: 0,
        warp_limit: 0,
        advance_on_stall: false,
        warp_slot: SlotChoice::Lowest,
        start_interval: 0,
        barrier_ids: 0,
        barrier_members: BarrierMembers::Live,
        tenants: 0,
        quota_scheme: QuotaScheme::Naive,
        epoch_cycles: 0,
        sharing: Sharing::None,
        private_percent: 0,
        seed: 0,
    };

    /// The SMs that get blocks, ascending.
    pub fn enabled_sms(&self) -> impl Iterator<Item = crate::SmId> + Clone {
        (0..self.sms).map(crate::SmId).filter(|&sm| self.is_enabled(sm))
    }

    /// How many they are; at least 1.
    pub fn enabled_sm_count(&self) -> u16 {
        self.sms.saturating_sub(self.disabled_sms.count()).max(1)
    }

    /// Whether `sm` is one of them.
    #[inline]
    pub fn is_enabled(&self, sm: crate::SmId) -> bool {
        sm.0 < self.sms && !self.disabled_sms.contains(sm)
    }

    /// The warps in a block of `threads`.
    pub fn warps_for(&self, threads: u32) -> u32 {
        threads.div_ceil(self.warp_size.max(1).into())
    }

    /// What the tables count a resource in: its granule, unless pairs split it more finely.
    #[inline]
    pub fn unit(&self, resource: Resource) -> u32 {
        let is_split = self.sharing.resource() == Some(resource);
        if is_split { 1 } else { self.resources[resource].granule.max(1) }
    }

    /// Sets a resource's size, and adjusts the limits that would contradict it.
    pub fn resize(&mut self, resource: Resource, size: u32) {
        let spec = &mut self.resources[resource];
        if resource == Resource::Shared && size != spec.size {
            spec.max_request = 0;
            if self.carveouts.pop().is_some() {
                while self.carveouts.last().is_some_and(|&bytes| bytes >= size) {
                    self.carveouts.pop();
                }
                // The first `pop` made room.
                let _ = self.carveouts.push(size);
            }
        }
        spec.size = size;
    }

    /// The smallest carve-out that holds `bytes`, or else all of shared memory.
    pub(crate) fn carveout_for(&self, bytes: u64) -> u32 {
        let holds = self.carveouts.iter().find(|&&carveout| bytes <= carveout.into());
        holds.copied().unwrap_or(self.resources.shared.size)
    }
}
