//! Timing of real GPUs, from data sheets and published microbenchmarks (see `docs/harness.md`).

use super::Timing;
use crate::input::Size;

const KIB: u32 = 1 << 10;
const MIB: u32 = 1 << 20;

impl Timing {
    /// The timing of a well-known GPU with this compute capability, or with the nearest one.
    pub fn for_capability(major: u32, minor: u32) -> Self {
        match (major, minor) {
            (..=4, _) => k40(),
            (5, _) | (6, 1..) => gtx1080ti(),
            (6, 0) => p100(),
            (7, ..5) => v100(),
            (7, _) => rtx2080ti(),
            (8, 0) => a100(),
            (8, ..9) => rtx3090(),
            (8, _) => rtx4090(),
            (9, _) => h100(),
            (10, _) => b200(),
            _ => rtx5090(),
        }
    }

    /// Sets the DRAM of a GPU whose channels each move one sector per cycle of `mhz`. Row timings
    /// are nearly constant in nanoseconds across HBM and GDDR.
    fn with_dram(self, channels: u32, mhz: u32) -> Self {
        let cycles = |nanoseconds: u32| (nanoseconds * mhz).div_ceil(1000);
        Self {
            dram_channels: channels,
            dram_mhz: mhz,
            dram_activate: cycles(14),
            dram_precharge: cycles(14),
            dram_cas: cycles(14),
            dram_row_cycle: cycles(47),
            dram_row_to_row: cycles(3),
            dram_turnaround: cycles(20),
            ..self
        }
    }
}

/// The timing of a V100.
impl Default for Timing {
    fn default() -> Self {
        v100()
    }
}

fn v100() -> Timing {
    Timing {
        core_mhz: 1380,
        int_latency: 4,
        int_interval: 2,
        int_unit: true,
        sp_latency: 4,
        sp_interval: 2,
        dp_latency: 8,
        dp_interval: 4,
        dp_unit: true,
        sfu_latency: 18,
        sfu_interval: 8,
        branch_latency: 4,
        branch_interval: 2,
        branch_unit: true,
        texture_latency: 100,
        texture_interval: 8,
        tensor_latency: 18,
        tensor_interval: 2,
        uniform_latency: 4,
        uniform_interval: 2,
        control_latency: 4,
        dual_issue: false,
        operand_collectors: 0,
        register_banks: 2,
        register_ports: 2,
        shared_latency: 19,
        l1_size: Size(128 * KIB),
        l1_holds_shared: true,
        l1_global: true,
        l1_latency: 28,
        l1_banks: 4,
        l1_sets: 4,
        l1_miss_queue: 16,
        l1_in_flight: 1024,
        atomics_block: false,
        switch_bandwidth: 32,
        l2_mhz: 1200,
        l2_size: Size(6 * MIB),
        l2_slices: 2,
        l2_hashed: true,
        l2_latency: 161,
        l2_merges: 0,
        copy_address_bits: 64,
        dram_mhz: 877,
        dram_channels: 32,
        dram_latency: 150,
        dram_queue: 64,
        dram_bank_bits: 0x7100,
        dram_row_bits: 0x7fff_ffff_ffff_8000,
        dram_burst: 1,
        dram_bank_burst: 2,
        dram_activate: 13,
        dram_precharge: 13,
        dram_row_cycle: 42,
        dram_row_to_row: 3,
        dram_turnaround: 18,
        dram_cas: 13,
    }
}

fn k40() -> Timing {
    Timing {
        core_mhz: 745,
        int_latency: 9,
        sp_latency: 9,
        dp_latency: 10,
        dp_interval: 2,
        shared_latency: 26,
        l1_size: Size(16 * KIB),
        l1_latency: 35,
        l2_mhz: 745,
        l2_size: Size(1536 * KIB),
        l2_latency: 193,
        ..gtx1080ti()
    }
    .with_dram(12, 750)
}

fn gtx1080ti() -> Timing {
    Timing {
        core_mhz: 1480,
        int_latency: 6,
        int_interval: 1,
        int_unit: false,
        sp_latency: 6,
        sp_interval: 1,
        dp_latency: 48,
        dp_interval: 32,
        sfu_latency: 14,
        sfu_interval: 4,
        branch_unit: false,
        dual_issue: true,
        shared_latency: 23,
        l1_size: Size(48 * KIB),
        l1_holds_shared: false,
        l1_global: false,
        l1_latency: 82,
        l2_mhz: 1480,
        l2_size: Size(2816 * KIB),
        l2_latency: 209,
        ..v100()
    }
    .with_dram(11, 1376)
}

fn p100() -> Timing {
    Timing {
        core_mhz: 1328,
        dp_latency: 8,
        dp_interval: 2,
        l1_size: Size(24 * KIB),
        l2_mhz: 1328,
        l2_size: Size(4 * MIB),
        l2_slices: 1,
        l2_latency: 227,
        ..gtx1080ti()
    }
    .with_dram(32, 715)
}

fn rtx2080ti() -> Timing {
    Timing {
        core_mhz: 1545,
        dp_latency: 64,
        dp_interval: 64,
        tensor_interval: 8,
        l1_size: Size(96 * KIB),
        l1_latency: 32,
        l2_mhz: 1545,
        l2_size: Size(5632 * KIB),
        l2_latency: 152,
        dram_latency: 190,
        ..v100()
    }
    .with_dram(22, 875)
}

fn a100() -> Timing {
    Timing {
        core_mhz: 1410,
        tensor_latency: 25,
        tensor_interval: 8,
        shared_latency: 29,
        l1_size: Size(192 * KIB),
        l1_latency: 38,
        l2_mhz: 1410,
        l2_size: Size(40 * MIB),
        l2_slices: 4,
        l2_latency: 219,
        ..v100()
    }
    .with_dram(40, 1215)
}

fn rtx3090() -> Timing {
    Timing {
        core_mhz: 1695,
        sp_interval: 1,
        dp_latency: 64,
        dp_interval: 64,
        tensor_latency: 33,
        tensor_interval: 16,
        l1_size: Size(128 * KIB),
        l2_mhz: 1695,
        l2_size: Size(6 * MIB),
        l2_slices: 2,
        dram_latency: 190,
        ..a100()
    }
    .with_dram(24, 1219)
}

fn rtx4090() -> Timing {
    Timing {
        core_mhz: 2520,
        shared_latency: 30,
        l1_latency: 43,
        l2_mhz: 2520,
        l2_size: Size(72 * MIB),
        l2_slices: 4,
        l2_latency: 226,
        ..rtx3090()
    }
    .with_dram(24, 1313)
}

fn h100() -> Timing {
    Timing {
        core_mhz: 1755,
        sp_interval: 1,
        dp_interval: 2,
        tensor_latency: 24,
        tensor_interval: 4,
        l1_size: Size(256 * KIB),
        l1_latency: 41,
        l2_mhz: 1755,
        l2_size: Size(50 * MIB),
        l2_slices: 2,
        l2_latency: 216,
        ..a100()
    }
    .with_dram(80, 1310)
}

fn b200() -> Timing {
    Timing { l2_size: Size(126 * MIB), ..h100() }.with_dram(128, 1875)
}

fn rtx5090() -> Timing {
    Timing { core_mhz: 2407, l2_mhz: 2407, l2_size: Size(96 * MIB), ..rtx4090() }
        .with_dram(32, 1750)
}
