//! How to read a design's log: the `[check]` table of a device file.

use heapless::Vec;
use strum::{EnumCount, VariantArray};

use super::Kind;
use crate::{ConfigError, Rule};

/// How much of a design has to match the model. Each level includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Level {
    /// The design chooses and keeps time; its decisions are safe and come before their deadlines.
    #[default]
    Legal,
    /// The design keeps time, and chooses as the device's policies do.
    Policy,
    /// The design makes the model's decisions in the model's cycles.
    Exact,
}

impl Level {
    /// The lowest level that applies `rule`.
    pub fn of(rule: Rule) -> Self {
        use Rule::*;
        match rule {
            KernelChoice | SmChoice | AddressChoice | SlotChoice | WarpChoice | VictimChoice => {
                Self::Policy
            }
            CycleExact => Self::Exact,
            _ => Self::Legal,
        }
    }
}

/// What a log's `warp` fields hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum WarpIds {
    /// Slots, until one cannot be a slot in a log that has no masks.
    #[default]
    Auto,
    /// The SM's warp slots.
    Slots,
    /// Any numbers that are unique among an SM's live warps.
    Tags,
}

/// The cycles that a design may take once it could act, beyond the device's own latencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields, default))]
pub struct Deadlines {
    /// To place a block that has room.
    pub place: u32,
    /// To start a warp of a placed block.
    pub start: u32,
    /// To issue, for a scheduler that has an eligible warp.
    pub issue: u32,
    /// To release a complete barrier.
    pub release: u32,
    /// To retire a block whose warps have exited.
    pub retire: u32,
    /// To finish a kernel whose blocks have retired.
    pub finish: u32,
}

impl Deadlines {
    pub(super) fn shortest(&self) -> u32 {
        self.place
            .min(self.start)
            .min(self.issue)
            .min(self.release)
            .min(self.retire)
            .min(self.finish)
    }

    /// The same deadline for everything.
    pub const fn all(cycles: u32) -> Self {
        Self {
            place: cycles,
            start: cycles,
            issue: cycles,
            release: cycles,
            retire: cycles,
            finish: cycles,
        }
    }
}

impl Default for Deadlines {
    fn default() -> Self {
        Settings::DEFAULT.deadlines
    }
}

/// What the checker needs to know about a design, besides its [`Device`](crate::Device).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields, default))]
pub struct Settings {
    /// A placement may rest on state this many cycles older than the device's latencies explain.
    pub decision_window: u32,
    /// A scheduler may pass over a warp that became eligible this recently.
    pub issue_window: u32,
    /// Cycles until a `ready` mask counts: 1 if it is registered, 0 if it is used at once.
    pub ready_latency: u8,
    /// Warps that one scheduler may issue in a cycle.
    pub issue_width: u8,
    /// Whether a block is placed only where all its warps have room. If not, each waits for a slot.
    pub reserve_warps: bool,
    /// What `warp` fields hold.
    pub warp_ids: WarpIds,
    /// Events that the design cannot show. Only `start`, `exit` and `retire` need saying, where
    /// their absence would look like a fault.
    pub hidden: Vec<Kind, { Kind::VARIANTS.len() }>,
    /// Rules that the design may break.
    pub waive: Vec<Rule, { Rule::COUNT }>,
    /// The progress deadlines.
    pub deadlines: Deadlines,
}

impl Settings {
    /// The longest `ready_latency`.
    pub const MAX_READY_LATENCY: u8 = 7;

    pub(super) const DEFAULT: Self = Self {
        decision_window: 0,
        issue_window: 0,
        ready_latency: 1,
        issue_width: 1,
        reserve_warps: true,
        warp_ids: WarpIds::Auto,
        hidden: Vec::new(),
        waive: Vec::new(),
        deadlines: Deadlines::all(100_000),
    };

    /// Checks that each number is in its range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let longest = Self::MAX_READY_LATENCY.into();
        ConfigError::check_range("ready_latency", self.ready_latency.into(), 0..=longest)?;
        ConfigError::check_range("issue_width", self.issue_width.into(), 1..=64)
    }

    /// Adds a rule to `waive`.
    pub fn waive(&mut self, rule: Rule) {
        let before = core::mem::take(&mut self.waive);
        for &waived in Rule::VARIANTS.iter().filter(|&r| *r == rule || before.contains(r)) {
            // There is room for every rule.
            let _ = self.waive.push(waived);
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}
