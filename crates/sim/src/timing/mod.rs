//! How fast the rest of the GPU is: execution units, caches and DRAM.

mod hardware;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::input::Size;

/// The timing keys of a device. Times are core cycles unless a key says otherwise.
///
/// A *latency* is the time from an instruction's issue to the issue of one that reads its result,
/// on an idle GPU. An *interval* is the time between independent instructions on one scheduler's
/// unit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The SM clock.
    pub core_mhz: u32,

    /// Latency of integer, logic, move and conversion instructions.
    pub int_latency: u32,
    /// Their interval.
    pub int_interval: u32,
    /// Whether they have a unit of their own; if not, they use the single-precision one.
    pub int_unit: bool,
    /// Latency of single and half precision.
    pub sp_latency: u32,
    /// The interval of single precision; half precision takes half of it.
    pub sp_interval: u32,
    /// Latency of double precision.
    pub dp_latency: u32,
    /// Its interval.
    pub dp_interval: u32,
    /// Whether it has a unit of its own; if not, it uses the special-function unit.
    pub dp_unit: bool,
    /// Latency of special functions.
    pub sfu_latency: u32,
    /// Their interval.
    pub sfu_interval: u32,
    /// Latency of branches.
    pub branch_latency: u32,
    /// Their interval.
    pub branch_interval: u32,
    /// Whether they have a unit of their own; if not, they go where integer instructions go.
    pub branch_unit: bool,
    /// Latency of texture fetches, which use no cache.
    pub texture_latency: u32,
    /// Their interval.
    pub texture_interval: u32,
    /// Latency of matrix instructions.
    pub tensor_latency: u32,
    /// Their interval.
    pub tensor_interval: u32,
    /// Latency of the uniform datapath.
    pub uniform_latency: u32,
    /// Its interval.
    pub uniform_interval: u32,
    /// The time that a barrier or exit instruction stays in the pipeline.
    pub control_latency: u32,
    /// Whether one issue carries an aligned pair of independent instructions for different units.
    pub dual_issue: bool,

    /// Operand collectors per scheduler, where instructions queue for their units. With 0, an
    /// instruction issues only when its unit is free, and register banks never conflict.
    pub operand_collectors: u32,
    /// Register banks per scheduler.
    pub register_banks: u32,
    /// Reads per register bank and cycle: 1 or 2.
    pub register_ports: u32,

    /// Latency of a shared-memory load without bank conflicts.
    pub shared_latency: u32,
    /// Bytes of L1 per SM.
    pub l1_size: Size,
    /// Whether shared memory is carved out of `l1_size`.
    pub l1_holds_shared: bool,
    /// Whether global accesses use the L1; local ones always do.
    pub l1_global: bool,
    /// Latency of an L1 hit.
    pub l1_latency: u32,
    /// L1 banks, each serving one sector a cycle: 1, 2 or 4.
    pub l1_banks: u32,
    /// The L1's sets, chosen by the low bits of the line number: a power of two.
    pub l1_sets: u32,
    /// Sectors that may wait to leave the L1 before hits behind them wait too.
    pub l1_miss_queue: u32,
    /// Sectors that one SM may have in flight to the L2.
    pub l1_in_flight: u32,
    /// Whether a warp issues nothing more until its global atomic has returned.
    pub atomics_block: bool,
    /// Bytes a cycle at which a preempted block's context is saved and restored.
    pub switch_bandwidth: u32,

    /// The L2 clock; each slice serves one sector per cycle of it.
    pub l2_mhz: u32,
    /// Bytes of L2 in all.
    pub l2_size: Size,
    /// L2 slices per DRAM channel: a power of two.
    pub l2_slices: u32,
    /// Whether upper address bits are hashed into the choice of slice and channel.
    pub l2_hashed: bool,
    /// What the round trip to the L2 adds to an L1 miss.
    pub l2_latency: u32,
    /// Reads that may share one L2 miss, up to 7; one more stalls its slice. 0 is no limit.
    pub l2_merges: u32,
    /// The address bits that a host copy keeps as it fills the L2; with 0 it fills nothing.
    pub copy_address_bits: u32,

    /// The DRAM command clock. `dram_burst` to `dram_cas` count its cycles.
    pub dram_mhz: u32,
    /// DRAM channels, interleaved every 256 bytes.
    pub dram_channels: u32,
    /// What the trip to a channel adds to an L2 miss, apart from the DRAM's own time.
    pub dram_latency: u32,
    /// Requests that a channel can reorder to hit an open row.
    pub dram_queue: u32,
    /// The bits of an address within its channel that choose the bank.
    pub dram_bank_bits: u64,
    /// The bits of that address that choose the row.
    pub dram_row_bits: u64,
    /// The time that one sector holds the channel's bus.
    pub dram_burst: u32,
    /// The time between sectors from one bank (tCCDL).
    pub dram_bank_burst: u32,
    /// From opening a row to reading it (tRCD).
    pub dram_activate: u32,
    /// The time to close a row (tRP).
    pub dram_precharge: u32,
    /// The least time between opening two rows of one bank (tRC).
    pub dram_row_cycle: u32,
    /// The least time between opening two rows of one channel (tRRD).
    pub dram_row_to_row: u32,
    /// Bus time lost in turning from reads to writes and back.
    pub dram_turnaround: u32,
    /// From a read command to its data (CL).
    pub dram_cas: u32,
}

impl Timing {
    /// The longest latency or interval accepted.
    pub const MAX_CYCLES: u32 = 60_000;

    /// Checks that every key is in its range. The error names the key.
    pub fn validate(&self) -> Result<()> {
        macro_rules! within {
            ($range:expr => $($key:ident $(. $field:tt)?),+) => {$(
                let (value, range) = (self.$key$(.$field)?, $range);
                ensure!(
                    range.contains(&value),
                    "`{}` is {value}; it must be from {} to {}",
                    stringify!($key), range.start(), range.end()
                );
            )+};
        }
        within!(1..=Self::MAX_CYCLES => int_latency, int_interval, sp_latency, sp_interval,
            dp_latency, dp_interval, sfu_latency, sfu_interval, branch_latency, branch_interval,
            texture_latency, texture_interval, tensor_latency, tensor_interval, uniform_latency,
            uniform_interval, control_latency, shared_latency, l1_latency, dram_burst);
        within!(0..=Self::MAX_CYCLES => l2_latency, dram_latency, dram_bank_burst, dram_activate,
            dram_precharge, dram_row_cycle, dram_row_to_row, dram_turnaround, dram_cas);
        within!(50..=50_000 => core_mhz, l2_mhz, dram_mhz);
        within!(0..=MAX_COLLECTORS as u32 => operand_collectors);
        within!(1..=MAX_REGISTER_BANKS as u32 => register_banks);
        within!(1..=64 => l2_slices);
        within!(0..=7 => l2_merges);
        within!(1..=2 => register_ports);
        within!(1..=4 => l1_banks);
        within!(1..=1024 => l1_sets, dram_channels);
        within!(4..=1 << 16 => l1_in_flight);
        within!(1..=1 << 16 => l1_miss_queue, dram_queue, switch_bandwidth);
        within!(0..=64 => copy_address_bits);
        within!(0..=64 << 20 => l1_size.0);
        within!(0..=2 << 30 => l2_size.0);
        for (key, value) in
            [("l1_banks", self.l1_banks), ("l1_sets", self.l1_sets), ("l2_slices", self.l2_slices)]
        {
            ensure!(value.is_power_of_two(), "`{key}` is {value}; it must be a power of two");
        }
        ensure!(self.dram_bank_bits.count_ones() <= 8, "`dram_bank_bits` has more than 8 bits set");
        ensure!(
            self.dram_bank_bits & self.dram_row_bits == 0,
            "`dram_bank_bits` and `dram_row_bits` overlap"
        );
        Ok(())
    }
}

/// The most operand collectors that one scheduler can have.
pub(crate) const MAX_COLLECTORS: usize = 16;
/// The most register banks that it can have.
pub(crate) const MAX_REGISTER_BANKS: usize = 64;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_capability_is_valid_and_survives_toml() {
        for major in 2..=13 {
            for minor in 0..10 {
                let timing = Timing::for_capability(major, minor);
                timing.validate().unwrap();
                let text = toml::to_string(&timing).unwrap();
                assert_eq!(toml::from_str::<Timing>(&text).unwrap(), timing);
            }
        }
    }

    #[test]
    fn a_value_out_of_range_is_named() {
        let error = |timing: Timing| timing.validate().unwrap_err().to_string();
        let volta = Timing::default;
        assert_eq!(
            error(Timing { sp_interval: 0, ..volta() }),
            "`sp_interval` is 0; it must be from 1 to 60000"
        );
        assert_eq!(
            error(Timing { l1_banks: 3, ..volta() }),
            "`l1_banks` is 3; it must be a power of two"
        );
    }
}
