//! The trace's records. A word has its kind in the top 5 bits, its SM in the next 3, and then these.

super::layout::words! {
    /// What follows is of this cycle. One comes at least every 2^23 cycles.
    Cycle = 0 { low: 24 }
    /// The host's command was taken at the end of this cycle.
    Taken = 1 { low: 24 }
    /// The design has paused at the end of this cycle.
    Paused = 2 { low: 24 }
    /// A `finish`.
    Finish = 3 { tag: 5 }
    /// The base of the next `Place`, in the units of `SharedGranules`.
    Base = 4 { shared: 24 }
    /// Its carve-out.
    Carveout = 5 { shared: 24 }
    /// The rest of it; `tenant` is one-hot.
    Shape = 6 { tag: 5, warps: 5, tenant: 4, paired: 1, partner: 4, resume: 1 }
    /// A `place` or a `resume`. Later records name the block by its slot.
    Place = 7 { slot: 4, index: 16 }
    /// An `issue` of each warp.
    Issue = 8 { warps: 16 }
    /// A `start`.
    Start = 9 { slot: 4, warp: 4 }
    /// A `release`.
    Release = 10 { warps: 16 }
    /// A `retire`.
    Retire = 11 { slot: 4 }
    /// A `preempt`.
    Preempt = 12 { slot: 4 }
    /// A `lanes` of each warp.
    Lanes = 13 { warps: 16, lanes: 8 }
    /// An `arrive` of each warp.
    Arrive = 14 { warps: 16, barrier: 4, count: 3, waits: 1 }
    /// An `exit` of each warp.
    Exit = 15 { warps: 16 }
    /// A `ready`. All other warp slots are in `long_wait`.
    Ready = 16 { warps: 16 }
    /// The `common` of the next `Needs`.
    Common = 17 { warps: 16 }
    /// A `needs`.
    Needs = 18 { memory: 16 }
}
