//! How many blocks of a kernel an idle SM holds, and what limits them.

use core::fmt;

use crate::device::{ResourceSpec, Scope};
use crate::{Device, PerResource, Resource};

/// Something that bounds the blocks on an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Limit {
    /// The threads that one block may have.
    Threads,
    /// Warp slots.
    WarpSlots,
    /// Block slots.
    BlockSlots,
    /// One of the device's resources.
    Resource(Resource),
    /// The most that a launch may ask of a resource.
    MaxRequest(Resource),
    /// The most that one block may take of it.
    MaxBlock(Resource),
}

/// Prints the device key behind the limit.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Threads => f.write_str("max_threads"),
            Self::WarpSlots => f.write_str("warp_slots"),
            Self::BlockSlots => f.write_str("block_slots"),
            Self::Resource(resource) => resource.fmt(f),
            Self::MaxRequest(resource) => write!(f, "{resource}.max_request"),
            Self::MaxBlock(resource) => write!(f, "{resource}.max_block"),
        }
    }
}

/// More of something is wanted than there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Misfit {
    /// Of what.
    pub limit: Limit,
    /// The amount wanted, after rounding.
    pub wanted: u64,
    /// The amount that there is.
    pub present: u32,
}

impl Misfit {
    pub(crate) fn check(limit: Limit, wanted: u64, present: u32) -> Result<(), Self> {
        if wanted > present.into() { Err(Self { limit, wanted, present }) } else { Ok(()) }
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} wanted, {} present", self.limit, self.wanted, self.present)
    }
}

/// The blocks that one limit allows: none at all, any number, or this many.
type Bound = Result<Option<u32>, Misfit>;

const LIMITS: [Limit; 7] = {
    let [a, b, c, d, e] = Resource::ALL;
    use Limit::{BlockSlots, Resource as Of, WarpSlots};
    [WarpSlots, BlockSlots, Of(a), Of(b), Of(c), Of(d), Of(e)]
};

/// The blocks of one kernel that each limit allows on an idle SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// For each of [`LIMITS`] that applies.
    blocks: [Option<u32>; LIMITS.len()],
    misfit: Option<Misfit>,
}

/// What a CUDA program can say about shared memory. NVIDIA's calculator takes these into account;
/// the dispatcher always assumes the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SharedHints {
    /// The preferred carve-out in percent, from compute capability 7.0; -1 is the same as none.
    pub carveout: Option<i32>,
    /// The preferred split with L1, where no carve-out is given.
    pub cache: CachePreference,
    /// The program has not opted in to more than 48 KiB a block.
    pub without_opt_in: bool,
}

/// A CUDA program's preferred split between L1 and shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum CachePreference {
    /// No preference, which gives the most shared memory.
    #[default]
    None,
    /// The most shared memory.
    Shared,
    /// The most L1.
    L1,
    /// Half of each.
    Equal,
}

/// The shared memory that CUDA lets a block have without opting in.
const DEFAULT_SHARED_LIMIT: u32 = 48 * 1024;

impl Occupancy {
    /// The occupancy of blocks of `threads` threads, as the dispatcher sees it.
    pub fn new(device: &Device, threads: u32, request: &PerResource<u32>) -> Self {
        Self::with_shared(device, threads, request, &device.resources.shared)
    }

    fn with_shared(
        device: &Device,
        threads: u32,
        request: &PerResource<u32>,
        shared: &ResourceSpec,
    ) -> Self {
        let (warps, slots) = (device.warps_for(threads), u32::from(device.warp_slots));
        let mut occupancy = Self { blocks: [None; _], misfit: None };
        for (&limit, blocks) in LIMITS.iter().zip(&mut occupancy.blocks) {
            let bound = match limit {
                Limit::Resource(kind) => {
                    let spec =
                        if kind == Resource::Shared { shared } else { &device.resources[kind] };
                    bound(device, kind, spec, request[kind], warps)
                }
                Limit::BlockSlots => Ok(Some(device.block_slots.into())),
                _ => Misfit::check(limit, warps.into(), slots)
                    .and_then(|()| {
                        Misfit::check(Limit::Threads, threads.into(), device.max_threads)
                    })
                    .map(|()| slots.checked_div(warps)),
            };
            *blocks = bound.unwrap_or_else(|misfit| {
                occupancy.misfit.get_or_insert(misfit);
                Some(0)
            });
        }
        occupancy
    }

    /// The occupancy as NVIDIA's calculator gives it, or `None` for a launch that it calls invalid.
    pub fn with_hints(
        device: &Device,
        threads: u32,
        request: &PerResource<u32>,
        hints: SharedHints,
    ) -> Option<Self> {
        let warps = device.warps_for(threads);
        let mut shared = device.resources.shared;
        let need = shared.block_need(request.shared, device.warp_size, warps);
        shared.size = hinted_carveout(device, need.saturating_mul(shared.granule.into()), hints)?;
        if hints.without_opt_in {
            shared.max_request = DEFAULT_SHARED_LIMIT;
        }
        (threads > 0).then(|| Self::with_shared(device, threads, request, &shared))
    }

    /// Each limit that applies, with the blocks that it allows.
    pub fn limits(&self) -> impl Iterator<Item = (Limit, u32)> + use<> {
        let mut limits = LIMITS;
        if let Some(Misfit { limit: Limit::Threads, .. }) = self.misfit {
            limits[0] = Limit::Threads;
        }
        limits.into_iter().zip(self.blocks).filter_map(|(limit, blocks)| Some((limit, blocks?)))
    }

    /// Blocks per SM; 0 if the kernel cannot launch.
    pub fn blocks(&self) -> u32 {
        self.blocks.iter().fold(u32::MAX, |least, blocks| least.min(blocks.unwrap_or(least)))
    }

    /// The limits that allow no more than that.
    pub fn limited_by(&self) -> impl Iterator<Item = Limit> {
        let least = self.blocks();
        self.limits().filter_map(move |(limit, blocks)| (blocks == least).then_some(limit))
    }

    /// Why not even one block fits, if so.
    pub fn misfit(&self) -> Option<Misfit> {
        self.misfit
    }
}

fn bound(device: &Device, kind: Resource, spec: &ResourceSpec, request: u32, warps: u32) -> Bound {
    // Hints can shrink the size to 0, so the device says whether the resource exists.
    if device.resources[kind].size == 0 {
        return Ok(None);
    }
    let fits = |limit, granules: u64, present| {
        Misfit::check(limit, granules.saturating_mul(spec.granule.into()), present)
    };
    if spec.max_request > 0 {
        Misfit::check(Limit::MaxRequest(kind), request.into(), spec.max_request)?;
    }
    if spec.max_block > 0 {
        let rounded = if spec.is_per_warp() { warps.saturating_add(3) & !3 } else { warps };
        let need = spec.block_need(request, device.warp_size, rounded);
        fits(Limit::MaxBlock(kind), need, spec.max_block)?;
    }
    if spec.scope != Scope::Scheduler {
        let need = spec.block_need(request, device.warp_size, warps);
        fits(Limit::Resource(kind), need, spec.size)?;
        return Ok(spec.granules(spec.size).checked_div(need as u32));
    }
    let pools = u32::from(device.schedulers).max(1);
    let need = spec.need(request, device.warp_size, warps);
    // The fullest pool has to fit, so the warps are rounded up to a whole turn.
    let turns = u64::from(warps.div_ceil(pools));
    fits(Limit::Resource(kind), need.saturating_mul(turns * u64::from(pools)), spec.size)?;
    let per_pool = spec.granules(spec.size / pools).checked_div(need as u32);
    Ok(per_pool.and_then(|per_pool| (per_pool * pools).checked_div(warps)))
}

/// The shared memory that the driver gives an SM, for blocks of `need` bytes.
fn hinted_carveout(device: &Device, need: u64, hints: SharedHints) -> Option<u32> {
    let size = device.resources.shared.size;
    if device.compute_capability < 70 {
        let preferred = match hints.cache {
            CachePreference::L1 => device.carveouts.first(),
            CachePreference::Equal => device.carveouts.get(device.carveouts.len() / 2),
            CachePreference::None | CachePreference::Shared => None,
        };
        return Some(preferred.copied().filter(|&bytes| need <= bytes.into()).unwrap_or(size));
    }
    let percent = match (hints.carveout, hints.cache) {
        (None | Some(-1), CachePreference::L1) => 0,
        (None | Some(-1), CachePreference::Equal) => 50,
        (None | Some(-1), _) => 100,
        (Some(percent @ 0..=100), _) => percent as u64,
        _ => return None,
    };
    Some(device.carveout_for(need.max(percent * u64::from(size) / 100)))
}
