//! What a scenario asks of the firmware and the compiler, when kernels or blocks share an SM.

use serde::{Deserialize, Serialize};
use warpsched::qos::Partition;
use warpsched::slowdown::Estimator;

use super::Workload;
use crate::input::any_case;

/// How the kernels that have a tenant run together: a scenario's `[corun]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
pub struct Corun {
    /// How they first divide the GPU.
    #[serde(deserialize_with = "any_case")]
    pub partition: Partition,
    /// Whether blocks above a lowered cap are saved, or left to drain.
    pub preempt: bool,
    /// Whether a kernel that lags behind its goal gets more blocks.
    pub adjust: bool,
    /// The most that such a kernel is granted, as a multiple of its goal.
    pub max_alpha: u8,
    /// How far above a goal the firmware aims, as a share of it.
    pub margin: f64,
    /// Blocks are moved while the estimated fairness is below this.
    pub fairness: f64,
    /// How slowdown is estimated.
    #[serde(deserialize_with = "any_case")]
    pub estimator: Estimator,
}

impl Default for Corun {
    fn default() -> Self {
        Self {
            partition: Partition::Smk,
            preempt: true,
            adjust: true,
            max_alpha: 4,
            margin: 0.02,
            fairness: 0.0,
            estimator: Estimator::Piecewise,
        }
    }
}

/// What a kernel of a co-run should achieve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// This many thread instructions per cycle, over the whole GPU.
    ThreadIpc(f64),
    /// This share of the IPC that it has alone.
    Share(f64),
    /// A slowdown of at most this, by the firmware's own estimate of its IPC alone.
    MaxSlowdown(f64),
}

/// What software does for a device with `sharing`: a scenario's `[sharing]` table.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
pub struct SharingAids {
    /// Registers are numbered by first use.
    pub renumber: bool,
    /// A block frees the shared-memory lock after its last access to the common part.
    pub early_release: bool,
    /// Firmware throttles non-owners' memory accesses.
    pub throttle: bool,
}

impl Default for SharingAids {
    fn default() -> Self {
        Self { renumber: true, early_release: true, throttle: true }
    }
}

impl Workload {
    /// The `tenants` that a device needs: the co-run's, and two more if jobs pair their kernels.
    pub fn tenants(&self) -> u8 {
        let pairs = self.jobs.as_ref().is_some_and(|jobs| jobs.pairing != super::Pairing::Off);
        self.corun_tenants().saturating_add(2 * u8::from(pairs))
    }

    /// The tenants of the listed kernels.
    pub(crate) fn corun_tenants(&self) -> u8 {
        let tenants = self.kernels.iter().filter_map(|kernel| kernel.tenant);
        tenants.max().map_or(0, |highest| highest.saturating_add(1))
    }
}
