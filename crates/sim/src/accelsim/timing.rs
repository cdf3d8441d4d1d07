//! Turns Accel-Sim's stage delays into issue-to-issue times. The constants count the pipeline
//! registers and queues that its options leave out; one-warp traces confirm each.

use anyhow::Result;

use super::options::{Options, Value};
use crate::Timing;
use crate::input::Size;

/// Three stages to collect operands, and two to write back.
const ALU_STAGES: u32 = 5;
/// Three stages to collect operands, and one in the load-store unit.
const L1_STAGES: u32 = 4;
/// The queues on both sides of the built-in crossbar, there and back.
const CROSSBAR_CYCLES: u32 = 5;
/// The same through BookSim, whose routers are pipelined.
const BOOKSIM_CYCLES: u32 = 15;
/// The L2's miss queue, fill and reply.
const L2_MISS_CYCLES: u32 = 3;
/// The controller's input and return queues, in DRAM cycles.
const CONTROLLER_TICKS: u32 = 2;

pub fn read(options: &Options, schedulers: u32) -> Result<Timing> {
    let unit = |kind, ptx_kind| arithmetic(options, schedulers, kind, ptx_kind);
    let has = |name, default| options.or(name, default).flag();
    let (int, sp, dp, sfu) =
        (unit("int", "int")?, unit("sp", "fp")?, unit("dp", "dp")?, unit("sfu", "sfu")?);
    let special = |name| specialized(options, schedulers, name);
    let (branch, texture, uniform) = (special("BRA")?, special("TEX")?, special("UDP")?);
    let tensor = special("TENSOR")?.map_or_else(|| unit("tensor", "tensor"), Ok)?;

    let mut collectors = options.or("gpgpu_operand_collector_num_units_gen", "0").small()?;
    if has("gpgpu_enable_specialized_operand_collector", "1")? {
        collectors += options.or("gpgpu_operand_collector_num_units_sp", "4").small()?;
    }
    let banks = options.or("gpgpu_num_reg_banks", "8").small()?;
    let clocks = options.required("gpgpu_clock_domains")?;
    let mhz =
        |index| Ok::<_, anyhow::Error>(clocks.part(':', index)?.number::<f64>()?.round() as u32);

    let mut timing = Timing {
        core_mhz: mhz(0)?,
        l2_mhz: mhz(2)?,
        dram_mhz: mhz(3)?,
        int_latency: int.0,
        int_interval: int.1,
        int_unit: has("gpgpu_num_int_units", "0")?,
        sp_latency: sp.0,
        sp_interval: sp.1,
        dp_latency: dp.0,
        dp_interval: dp.1,
        dp_unit: has("gpgpu_num_dp_units", "0")?,
        sfu_latency: sfu.0,
        sfu_interval: sfu.1,
        branch_latency: branch.unwrap_or(int).0,
        branch_interval: branch.unwrap_or(int).1,
        branch_unit: branch.is_some(),
        texture_latency: texture.unwrap_or(int).0,
        texture_interval: texture.unwrap_or(int).1,
        tensor_latency: tensor.0,
        tensor_interval: tensor.1,
        uniform_latency: uniform.unwrap_or(int).0,
        uniform_interval: uniform.unwrap_or(int).1,
        control_latency: 1 + ALU_STAGES,
        dual_issue: options.or("gpgpu_max_insn_issue_per_warp", "2").small()? > 1,
        operand_collectors: (collectors / schedulers).clamp(1, 16),
        register_banks: if has("gpgpu_sub_core_model", "0")? { banks / schedulers } else { banks },
        register_ports: options.or("gpgpu_reg_file_port_throughput", "1").small()?.min(2),
        shared_latency: options.or("gpgpu_smem_latency", "3").small()? + ALU_STAGES,
        atomics_block: true,
        copy_address_bits: if has("gpgpu_perf_sim_memcpy", "1")? { 32 } else { 0 },
        ..Timing::default()
    };
    read_caches(options, &mut timing)?;
    read_dram(options, &mut timing)?;
    Ok(timing)
}

/// A unit's latency and interval. A folder for PTX alone has no trace options.
fn arithmetic(
    options: &Options,
    schedulers: u32,
    kind: &str,
    ptx_kind: &str,
) -> Result<(u32, u32)> {
    let ptx = |what| match options.find(&format!("ptx_opcode_{what}_{ptx_kind}")) {
        Some(list) => list.part(',', 0)?.small(),
        None => Ok(8),
    };
    let (latency, interval) = match options.find(&format!("trace_opcode_latency_initiation_{kind}"))
    {
        Some(pair) => (pair.part(',', 0)?.small()?, pair.part(',', 1)?.small()?),
        None => (ptx("latency")?, ptx("initiation")?),
    };
    let units = options.find(&format!("gpgpu_num_{kind}_units")).map_or(Ok(0), Value::small)?;
    Ok(issue_to_issue(latency, interval, units, schedulers))
}

/// The latency and interval of the specialized unit with this name, if it is enabled.
fn specialized(options: &Options, schedulers: u32, name: &str) -> Result<Option<(u32, u32)>> {
    for number in 1..=8 {
        let Some(unit) = options.find(&format!("specialized_unit_{number}")) else { continue };
        if unit.part(',', 0)?.flag()? && unit.part(',', 5)?.text == name {
            let key = format!("trace_opcode_latency_initiation_spec_op_{number}");
            let pair = options.or(&key, "4,4");
            let (latency, interval) = (pair.part(',', 0)?.small()?, pair.part(',', 1)?.small()?);
            let units = unit.part(',', 1)?.small()?;
            return Ok(Some(issue_to_issue(latency, interval, units, schedulers)));
        }
    }
    Ok(None)
}

/// Where schedulers share units, each sees a slower one of its own.
fn issue_to_issue(latency: u32, interval: u32, units: u32, schedulers: u32) -> (u32, u32) {
    let sharers = if units == 0 { 1 } else { schedulers.div_ceil(units) };
    (latency + ALU_STAGES, interval.max(1) * sharers)
}

/// The sets and bytes of a cache given as `kind:sets:line:ways,...`.
fn geometry(cache: Value) -> Result<(u32, u32)> {
    let field = |index| cache.part(',', 0)?.part(':', index)?.small();
    Ok((field(1)?, (field(1)? * field(2)?).saturating_mul(field(3)?)))
}

fn read_caches(options: &Options, timing: &mut Timing) -> Result<()> {
    let l1 = options.or("gpgpu_cache:dl1", "none");
    timing.l1_global = l1.text != "none" && !options.or("gpgpu_gmem_skip_L1D", "0").flag()?;
    timing.l1_holds_shared = options.or("gpgpu_adaptive_cache_config", "0").flag()?;
    timing.l1_latency = options.or("gpgpu_l1_latency", "1").small()? + L1_STAGES;
    (timing.l1_sets, timing.l1_size) = (1, Size(0));
    if l1.text != "none" {
        (timing.l1_sets, timing.l1_size.0) = geometry(l1)?;
        // A cache without sectors moves whole lines where the others move sectors.
        let sectors = if l1.text.starts_with('S') { 1 } else { 4 };
        timing.l1_banks = (options.or("gpgpu_l1_banks", "1").small()? * sectors).min(4);
        timing.l1_in_flight = l1.part(',', 2)?.part(':', 1)?.small()? * sectors;
        timing.l1_miss_queue = l1.part(',', 3)?.part(':', 0)?.small()? * sectors;
    }
    if !timing.l1_global {
        // Requests that skip the L1 are bounded only by the network's buffers.
        timing.l1_in_flight = options.or("icnt_in_buffer_limit", "512").small()?;
    }
    if timing.l1_holds_shared {
        timing.l1_size = Size(options.required("gpgpu_unified_l1d_size")?.small()? * 1024);
    }

    timing.dram_channels = options.required("gpgpu_n_mem")?.small()?;
    timing.l2_slices = options.or("gpgpu_n_sub_partition_per_mchannel", "1").small()?;
    let l2 = options.required("gpgpu_cache:dl2")?;
    let ((_, slice_bytes), merges) = (geometry(l2)?, l2.part(',', 2)?.part(':', 2)?.small()?);
    timing.l2_merges = if merges <= 7 { merges } else { 0 };
    timing.l2_size = Size(slice_bytes.saturating_mul(timing.dram_channels * timing.l2_slices));
    timing.l2_hashed = options.or("gpgpu_memory_partition_indexing", "0").flag()?;
    let booksim = options.or("network_mode", "1").small()? == 1;
    timing.l2_latency = options.or("gpgpu_l2_rop_latency", "85").small()?
        + if booksim { BOOKSIM_CYCLES } else { CROSSBAR_CYCLES };
    Ok(())
}

fn read_dram(options: &Options, timing: &mut Timing) -> Result<()> {
    let list = options.required("gpgpu_dram_timing_opt")?;
    let time =
        |key| list.keyed(key).ok_or_else(|| list.error(&format!("it lacks `{key}=`")))?.small();
    let burst_length = options.or("gpgpu_dram_burst_length", "4").small()?;
    let burst_bytes = (burst_length * options.or("gpgpu_dram_buswidth", "4").small()?)
        .saturating_mul(options.or("gpgpu_n_mem_per_ctrlr", "1").small()?);
    let bursts = 32u32.div_ceil(burst_bytes.max(1));
    let burst_ticks =
        burst_length / options.or("dram_data_command_freq_ratio", "2").small()?.max(1);

    timing.dram_latency = options.or("dram_latency", "30").small()? + L2_MISS_CYCLES;
    timing.dram_queue = match options.or("gpgpu_frfcfs_dram_sched_queue_size", "0").small()? {
        _ if !options.or("gpgpu_dram_scheduler", "1").flag()? => 1,
        0 => 1 << 16,
        size => size,
    };
    timing.dram_burst = bursts * time("CCD")?.max(1);
    timing.dram_bank_burst = bursts * list.keyed("CCDL").map_or(Ok(0), Value::small)?;
    timing.dram_activate = time("RCD")?;
    timing.dram_precharge = time("RP")?;
    timing.dram_row_cycle = time("RC")?;
    timing.dram_row_to_row = time("RRD")?;
    timing.dram_cas = time("CL")? + CONTROLLER_TICKS;
    // Read to write takes CL + burst + 2 - WL, and write to read WL + burst + CDLR.
    timing.dram_turnaround = match options.or("dram_elimnate_rw_turnaround", "0").flag()? {
        true => 0,
        false => time("CL")? + 2 * burst_ticks + 2 + time("CDLR")?,
    };

    if let Some(mapping) = options.find("gpgpu_mem_addr_mapping") {
        let letters = mapping.text.rsplit(';').next().unwrap_or_default().replace('.', "");
        let mask = |letter| letters.chars().fold(0, |mask, c| mask << 1 | u64::from(c == letter));
        (timing.dram_bank_bits, timing.dram_row_bits) = (mask('B'), mask('R'));
    }
    Ok(())
}
