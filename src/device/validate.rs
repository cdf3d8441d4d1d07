//! Refusing, before cycle 0, a device that makes no sense or does not fit the tables.

use core::fmt;
use core::ops::RangeInclusive;

use super::{FreeAt, MAX_BARRIERS, MAX_COUNTERS, MAX_RANGED, MAX_SCHEDULERS, MAX_SMS, Scope};
use crate::{Device, Resource};

/// The most granules in a ranged resource: what is left of a word beside a block slot.
const MAX_RANGE_GRANULES: u32 = 1 << 26;

/// Why a device is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum ConfigError {
    /// A number is too small, or too large for the model or for this build's tables.
    OutOfRange {
        /// The device key, or the product of keys.
        key: &'static str,
        /// Its value.
        value: u32,
        /// The least allowed.
        min: u32,
        /// The most allowed.
        max: u32,
    },
    /// A resource's settings contradict each other.
    Resource(Resource, &'static str),
    /// Other keys contradict each other.
    Conflict {
        /// The key to change.
        key: &'static str,
        /// What is wrong with it.
        cause: &'static str,
    },
}

impl ConfigError {
    pub(crate) fn check_range(
        key: &'static str,
        value: u32,
        range: RangeInclusive<u32>,
    ) -> Result<(), Self> {
        let (min, max) = (*range.start(), *range.end());
        if range.contains(&value) { Ok(()) } else { Err(Self::OutOfRange { key, value, min, max }) }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::OutOfRange { key, value, min, .. } if value < min => {
                write!(f, "`{key}` is {value}, but must be at least {min}")
            }
            Self::OutOfRange { key, value, max, .. } => {
                write!(f, "`{key}` is {value}, but the limit is {max}")
            }
            Self::Resource(resource, cause) => write!(f, "`{resource}` {cause}"),
            Self::Conflict { key, cause } => write!(f, "`{key}` {cause}"),
        }
    }
}

impl core::error::Error for ConfigError {}

impl Device {
    /// Checks everything that does not depend on a build's table sizes.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let any = u32::MAX;
        let ranges = [
            ("sms", self.sms.into(), 1, MAX_SMS.into()),
            ("sms_per_tpc", self.sms_per_tpc.into(), 1, MAX_SMS.into()),
            ("warp_size", self.warp_size.into(), 1, any),
            ("warp_slots", self.warp_slots.into(), 1, 64),
            ("block_slots", self.block_slots.into(), 1, 64),
            ("schedulers", self.schedulers.into(), 1, self.warp_slots.min(MAX_SCHEDULERS).into()),
            ("max_threads", self.max_threads, 1, any),
            ("kernel_slots", self.kernel_slots.into(), 1, (u16::MAX - 1).into()),
            ("max_kernels", self.max_kernels.into(), 1, any),
            ("free_latency", self.free_latency.into(), 1, any),
            ("dispatch_interval", self.dispatch_interval.into(), 1, any),
            ("dispatch_blocks", self.dispatch_blocks.into(), 1, any),
            ("active_warps", self.active_warps.into(), 1, 64),
            ("barrier_ids", self.barrier_ids.into(), 1, MAX_BARRIERS.into()),
            ("epoch_cycles", self.epoch_cycles, 2, any),
            ("private_percent", self.private_percent.into(), 1, 100),
        ];
        for (key, value, min, max) in ranges {
            ConfigError::check_range(key, value, min..=max)?;
        }
        let past_end = self.disabled_sms.iter().any(|sm| sm.0 >= self.sms);
        conflict(past_end, "disabled_sms", "names an SM that the device lacks")?;
        conflict(self.enabled_sms().next().is_none(), "disabled_sms", "leaves no SM")?;
        if let Some(resource) = self.sharing.resource() {
            let is_global = self.resources[resource].scope == Scope::Device;
            conflict(is_global, "sharing", "needs a resource that belongs to the SM")?;
            conflict(self.free_at == FreeAt::Exit, "sharing", "needs `free_at` to be `retire`")?;
        }
        self.validate_resources()?;
        self.validate_carveouts()
    }

    /// The number of resources that are given out as ranges.
    pub(crate) fn ranged_resources(&self) -> u32 {
        let specs = Resource::ALL.iter().map(|&resource| &self.resources[resource]);
        specs.filter(|spec| spec.size > 0 && spec.ranged).count() as u32
    }

    fn validate_resources(&self) -> Result<(), ConfigError> {
        let mut counters = 0;
        for resource in Resource::ALL {
            let spec = &self.resources[resource];
            let cause = match spec.scope {
                _ if spec.size == 0 => continue,
                _ if spec.granule == 0 => "needs a granule of at least 1",
                Scope::Scheduler | Scope::Device if spec.ranged => "is ranged, so needs scope `sm`",
                Scope::Sm
                    if spec.ranged && spec.size / self.unit(resource) > MAX_RANGE_GRANULES =>
                {
                    "is ranged, so may have at most 2^26 granules"
                }
                Scope::Scheduler if !spec.is_per_warp() => {
                    "is pooled, so must be charged per warp or thread"
                }
                scope => {
                    counters += match scope {
                        Scope::Scheduler => self.schedulers,
                        Scope::Sm | Scope::Device => u8::from(!spec.ranged),
                    };
                    continue;
                }
            };
            return Err(ConfigError::Resource(resource, cause));
        }
        let (counters, ranged) = (counters.into(), self.ranged_resources());
        ConfigError::check_range("counted resources and pools", counters, 0..=MAX_COUNTERS as u32)?;
        ConfigError::check_range("ranged resources", ranged, 0..=MAX_RANGED as u32)
    }

    fn validate_carveouts(&self) -> Result<(), ConfigError> {
        let shared = &self.resources.shared;
        let Some(&largest) = self.carveouts.last() else { return Ok(()) };
        conflict(!self.carveouts.iter().is_sorted(), "carveouts", "must ascend")?;
        conflict(largest != shared.size, "carveouts", "must end with the size of `shared`")?;
        conflict(shared.scope != Scope::Sm, "carveouts", "need `shared` to have scope `sm`")
    }
}

fn conflict(found: bool, key: &'static str, cause: &'static str) -> Result<(), ConfigError> {
    if found { Err(ConfigError::Conflict { key, cause }) } else { Ok(()) }
}
