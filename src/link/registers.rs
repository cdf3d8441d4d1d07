//! The register map. Those from address 0x80 are written, and the others are read.

/// What `Identity` holds: "WS", and a number that changes with this map or the trace's records.
pub const MAGIC: u32 = 0x5753;
/// See [`MAGIC`].
pub const VERSION: u32 = 1;
/// The words that the trace FIFO holds.
pub const FIFO_WORDS: usize = 512;
/// The words of the trace that follow `Trace`.
pub const BURST_WORDS: usize = 15;

/// The most SMs that the registers and records have bits for.
pub const MAX_SMS: usize = 8;
/// The most warp slots, and the most block slots.
pub const MAX_SLOTS: usize = 16;
/// The most kernel slots.
pub const MAX_KERNELS: usize = 32;
/// The most tenants.
pub const MAX_TENANTS: usize = 4;

/// What a `Command` does.
#[derive(Clone, Copy, Debug, strum::VariantArray)]
pub enum Action {
    /// Launches what `Kernel` to `Barriers` describe.
    Launch,
    /// Cancels the `tag` in `Kernel`.
    Cancel,
    /// Empties the schedulers. Time and the trace go on.
    Reset,
    /// Writes `Setting` as a cap.
    Cap,
    /// Writes `Setting` as a quota.
    Quota,
    /// Writes `Setting` as a throttle.
    Throttle,
    /// Starts an epoch.
    Epoch,
}

super::layout::words! {
    /// What this design is.
    Identity = 0x00 { version: 16, magic: 16 }
    /// The parameter that the request's value numbers, in the order of `ws_config_pkg`.
    Parameter = 0x01 { value: 32 }
    /// Frees the trace before the position in the request's value; the words from there follow.
    Trace = 0x02 { available: 16, started: 1 }
    /// The request's value is 16 x SM + 4 x tenant + which: issues, threads, idle or lost.
    Counter = 0x03 { value: 32 }

    /// The device keys that are policies. A restart or a reset loads this and the next two.
    Policy = 0x80 {
        round_robin: 1, even_odd: 1, local_drain: 1, max_kernels: 6,
        order: 3, rotate: 1, active_warps: 5, quota_scheme: 2
    }
    /// The length of an epoch.
    Epoch = 0x81 { epoch_cycles: 20 }
    /// The seed of the throttle.
    Seed = 0x82 { seed: 16 }
    /// After an issue, each of these happens if a random draw has no bit of its mask.
    Pipelines = 0x83 { exit: 12, arrive: 8, sleep: 8 }
    /// Empties the schedulers and the trace, and runs cycle 0.
    Restart = 0x84 { unused: 1 }
    /// The low bits of the cycle to pause after.
    Until = 0x85 { cycle: 32 }
    /// Does something, once: it is ignored unless `ticket` counts the commands since the restart.
    Command = 0x86 { ticket: 8, action: 3 }
    /// A cap, a quota or a throttle. `tenant` is one-hot, and `flag` is `preempt` or `guaranteed`.
    Setting = 0x87 { value: 20, sm: 3, tenant: 4, flag: 1 }
    /// A launch. `tag` stands for its id, and is below `KernelSlots`; `tenant` is one-hot.
    Kernel = 0x88 { tag: 5, last_block: 16, warps: 5, tenant: 4 }
    /// Its stream, its priority plus 8, and its local memory.
    Order = 0x89 { stream: 8, rank: 4, local_bytes: 16 }
    /// The tags that it waits for, and a mask of those that count.
    After = 0x8A { first: 5, second: 5, third: 5, fourth: 5, named: 4 }
    /// Its footprint, in the units of `PoolGranules` and `SharedGranules`.
    Needs = 0x8B { registers: 16, shared: 16 }
    /// Its carve-out, and what a partner needs.
    Extras = 0x8C { carveout: 16, private_need: 16 }
    /// Its barrier slots.
    Barriers = 0x8D { barriers: 16 }
}
