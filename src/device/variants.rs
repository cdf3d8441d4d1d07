//! The named ways in which real designs differ.

use crate::Resource;

macro_rules! variants {
    ($($(#[$doc:meta])* $name:ident { $($variants:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub enum $name { $($variants)* }
    )*};
}
pub(crate) use variants;

variants! {
    /// Which SM with room gets a block.
    SmChoice {
        /// The one that could take the most further blocks of this kernel, as on NVIDIA GPUs.
        MostRoom,
        /// The first after the one last chosen.
        RoundRobin,
        /// The lowest.
        Lowest,
        /// The first from the SM that the kernel and block ids point to.
        ById,
        /// The checker accepts any; the model takes the lowest.
        Any,
    }

    /// The order in which SMs win a tie for the most room.
    SmOrder {
        /// 0, 1, 2, ...
        Ascending,
        /// 0, 2, 4, ... then 1, 3, 5, ...
        EvenOdd,
    }

    /// Which hole a range takes.
    Fit {
        /// The lowest.
        First,
        /// The smallest.
        Best,
        /// The largest.
        Largest,
        /// Onwards from the range last given.
        Ring,
        /// The address that belongs to the block slot.
        Slot,
        /// The checker accepts any; the model takes the lowest.
        Any,
    }

    /// What happens behind a kernel that has no room.
    Overtaking {
        /// All wait.
        None,
        /// The first in the queue that has room goes ahead.
        InOrder,
        /// Queued kernels are tried in rotation.
        Rotate,
    }

    /// Which free slot a block or a warp takes.
    SlotChoice {
        /// The lowest.
        Lowest,
        /// Blocks take slots in rotation; warps take schedulers in rotation.
        Rotate,
    }

    /// When a warp's slot and counted resources return.
    FreeAt {
        /// With its block.
        Retire,
        /// As soon as it exits.
        Exit,
    }

    /// Which eligible warp issues.
    WarpChoice {
        /// Loose round-robin.
        #[cfg_attr(feature = "serde", serde(alias = "round-robin", alias = "loose-round-robin"))]
        Lrr,
        /// Greedy, then oldest.
        #[cfg_attr(feature = "serde", serde(alias = "greedy-then-oldest"))]
        Gto,
        /// Greedy, then youngest.
        #[cfg_attr(feature = "serde", serde(alias = "greedy-then-youngest"))]
        Gty,
        /// Oldest first.
        #[cfg_attr(feature = "serde", serde(alias = "oldest-first"))]
        Oldest,
        /// Round-robin within a small active set.
        TwoLevel,
        /// Owners of a pair's lock, then unshared blocks, then non-owners; oldest first within each.
        #[cfg_attr(feature = "serde", serde(alias = "owf"))]
        OwnerFirst,
        /// The lowest slot.
        Lowest,
        /// The checker accepts any; the model takes the lowest.
        Any,
    }

    /// Whom a whole-block barrier waits for.
    BarrierMembers {
        /// The warps that have not exited, started or not.
        Live,
        /// All the warps that the block has, even those that have exited.
        Declared,
        /// The warps that are live just now, tested only on an arrival.
        Resident,
    }

    /// Which resource pairs of blocks may overlap on.
    Sharing {
        /// None.
        None,
        /// Registers, with a lock for each pair of warps.
        Registers,
        /// Shared memory, with a lock for each pair of blocks.
        Shared,
    }

    /// What becomes of a quota at the end of an epoch.
    QuotaScheme {
        /// What is left is lost.
        Naive,
        /// As `naive`, but firmware raises the quota of a kernel that lags.
        History,
        /// As `history`, but firmware starts the next epoch as soon as all quotas are spent.
        Elastic,
        /// As `history`, but a kernel with a goal keeps what is left.
        Rollover,
    }
}

impl Sharing {
    /// The resource, if there is one.
    #[inline]
    pub fn resource(self) -> Option<Resource> {
        match self {
            Self::None => None,
            Self::Registers => Some(Resource::Registers),
            Self::Shared => Some(Resource::Shared),
        }
    }
}
