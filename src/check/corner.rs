//! The situations in which schedulers tend to go wrong.

/// A situation that a thorough run reaches. Its name is what `Display` prints.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::EnumCount,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Corner {
    /// A launch takes the last kernel slot.
    KernelSlotsFull,
    /// A block takes an SM's last block slot.
    BlockSlotsFull,
    /// A block takes an SM's last warp slot.
    WarpSlotsFull,
    /// A block takes the last of one of an SM's resources.
    ResourceFull,
    /// A queued kernel finds no room on any SM.
    NoRoom,
    /// An SM has enough of a ranged resource for a waiting block, but in no one hole.
    Fragmentation,
    /// A range goes into a hole below a live range.
    HoleFilled,
    /// One block retires in the cycle in which another is placed.
    RetireAndPlace,
    /// A block retires before an older one of its SM.
    RetireOutOfOrder,
    /// Blocks of two kernels share an SM.
    SharedSm,
    /// A launch has to wait for an earlier one.
    BlockedLaunch,
    /// A kernel gets a block while an earlier launch that is not blocked has blocks left.
    Overtaking,
    /// A block's last warp is not full.
    PartialWarp,
    /// A launch's id is no higher than the one before it.
    IdWrap,
    /// A kernel is cancelled with blocks resident and blocks unplaced.
    CancelRunning,
    /// A reset comes with blocks resident.
    ResetBusy,
    /// A scheduler has more than one eligible warp.
    ContendedIssue,
    /// The next stage refuses an issue.
    StalledIssue,
    /// A warp starts in the cycle in which another of its SM exits.
    StartAndExit,
    /// A warp reaches a barrier before all of its block has started.
    EarlyArrival,
    /// Two blocks of an SM have warps at barriers.
    InterleavedBarriers,
    /// A warp exits while others of its block wait at a barrier.
    ExitAtBarrier,
    /// A barrier expects a given number of warps, not the whole block.
    CountedBarrier,
}

impl Corner {
    /// One sentence on what has to happen.
    pub fn description(self) -> &'static str {
        strum::EnumMessage::get_documentation(&self).unwrap_or_default()
    }
}
