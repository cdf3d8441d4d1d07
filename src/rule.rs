//! The named rules of `docs/spec.md`, and what is reported when one is broken.

use core::fmt;

use crate::{Limit, Misfit, SlotId};

/// A rule. Its name, such as `range-overlap`, is what `Display` prints and `FromStr` reads.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::EnumCount,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Rule {
    /// The model is given only inputs; it makes the decisions itself.
    NotAnInput,
    /// A launch has blocks and threads.
    EmptyLaunch,
    /// A launch's block fits on an idle SM.
    NeverFits,
    /// A launch's id is not in use.
    DuplicateKernel,
    /// A launch finds a free kernel slot.
    TableFull,
    /// A kernel that is named is in the table.
    UnknownKernel,
    /// An SM that is named exists and is enabled.
    UnknownSm,
    /// A block that is named is on that SM.
    UnknownBlock,
    /// A warp that is named is live.
    UnknownWarp,
    /// A kernel gets no more blocks than it has.
    ExtraBlock,
    /// A kernel waits for those ahead of it in its stream, and for its dependencies.
    StreamOrder,
    /// At most `max_kernels` run at once.
    KernelLimit,
    /// Local memory grows only on a drained device.
    LocalDrain,
    /// Without `share_sms`, an SM holds one kernel at a time.
    SmExclusive,
    /// A carve-out suits the kernel, and changes only on an idle TPC.
    CarveOut,
    /// A block takes a free block slot.
    BlockSlot,
    /// A warp takes a free warp slot.
    WarpSlot,
    /// A block has the warps that its launch implies.
    WarpCount,
    /// A counted resource stays within its size.
    OverCommit,
    /// A range is aligned and lies within its resource.
    RangeBounds,
    /// No two live ranges overlap.
    RangeOverlap,
    /// Only ready warps issue.
    NotReady,
    /// A warp at a barrier does nothing.
    BarrierWait,
    /// A barrier that is named exists.
    BarrierId,
    /// The arrivals at a barrier agree on a possible count.
    BarrierCount,
    /// A release frees exactly the waiters of the complete barriers.
    BarrierRelease,
    /// A block retires only after all its warps.
    EarlyRetire,
    /// A kernel finishes only after all its blocks.
    EarlyFinish,
    /// A tenant that is named exists.
    UnknownTenant,
    /// Only saved blocks resume.
    NotSaved,
    /// A partner is a block of the same kernel that lacks one.
    Pairing,
    /// Only a running block of a tenant is preempted, and never an owner with a partner.
    PreemptVictim,
    /// A warp that a lock, the throttle, a quota or preemption holds back does not issue.
    HeldBack,
    /// Each block number of a kernel is placed once.
    DuplicateBlock,
    /// A scheduler issues at most `issue_width` warps in a cycle.
    IssueWidth,
    /// A block that fits is placed in time.
    PlaceDeadline,
    /// A placed block's warps start in time.
    StartDeadline,
    /// A scheduler with an eligible warp issues in time.
    IssueDeadline,
    /// A complete barrier releases in time.
    ReleaseDeadline,
    /// A block whose warps have exited retires in time.
    RetireDeadline,
    /// A kernel whose blocks have retired finishes in time.
    FinishDeadline,
    /// A log ends with no work outstanding.
    Unfinished,
    /// A log has something to check.
    EmptyLog,
    /// A log's `seq` numbers have no gap or repeat.
    TraceGap,
    /// The kernel that gets a block is the one whose turn it is.
    KernelChoice,
    /// A block goes to the SM that `placement` picks.
    SmChoice,
    /// A range starts where `fit` puts it, under the carve-out that its kernel asks for.
    AddressChoice,
    /// A block or a warp takes the slot that `block_slot` or `warp_slot` picks.
    SlotChoice,
    /// The warp that issues is the one that `warp_policy` picks.
    WarpChoice,
    /// The block that is preempted is the one that its tenant's cap picks.
    VictimChoice,
    /// A design makes exactly the model's decisions, in the model's cycles.
    CycleExact,
}

/// The figures behind a [`Violation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Detail {
    /// The event says it all.
    None,
    /// More of something is wanted than there is.
    Short(Misfit),
    /// Another block of the SM is in the way.
    Held {
        /// What it holds.
        limit: Limit,
        /// Its block slot.
        slot: SlotId,
    },
    /// A number is not what the tables say.
    Differs {
        /// The tables' figure.
        expected: u64,
        /// The event's.
        seen: u64,
    },
    /// Something has been possible for too long.
    Late {
        /// The cycle from which it has.
        since: u64,
        /// The cycles that it may take.
        allowed: u64,
    },
}

/// Why an event was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Violation {
    /// The rule that it would break.
    pub rule: Rule,
    /// The figures involved.
    pub detail: Detail,
}

impl Rule {
    /// One sentence on what the rule demands.
    pub fn description(self) -> &'static str {
        strum::EnumMessage::get_documentation(&self).unwrap_or_default()
    }

    /// Fails under this rule unless it `holds`.
    #[inline]
    pub(crate) fn require(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }

    /// Fails under this rule unless the two agree.
    #[inline]
    pub(crate) fn require_equal(self, expected: u64, seen: u64) -> Result<(), Violation> {
        if expected == seen { Ok(()) } else { Err(self.with(Detail::Differs { expected, seen })) }
    }

    #[inline]
    pub(crate) fn with(self, detail: Detail) -> Violation {
        Violation { rule: self, detail }
    }
}

impl From<Rule> for Violation {
    #[inline]
    fn from(rule: Rule) -> Self {
        rule.with(Detail::None)
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = self.rule;
        match self.detail {
            Detail::None => write!(f, "{rule}"),
            Detail::Short(misfit) => write!(f, "{rule}: {misfit}"),
            Detail::Held { limit, slot } => {
                write!(f, "{rule}: {limit} held by the block in slot {slot}")
            }
            Detail::Late { since, allowed } => {
                write!(f, "{rule}: possible since cycle {since}, and due within {allowed} cycles")
            }
            Detail::Differs { expected, seen } => {
                write!(f, "{rule}: expected {expected}, seen {seen}")
            }
        }
    }
}

impl core::error::Error for Violation {}
