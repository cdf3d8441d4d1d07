//! Reads an Accel-Sim config folder as a device that schedules and times as Accel-Sim does.

mod options;
mod timing;

use std::path::Path;

use anyhow::{Context, Result};
use warpsched::device::{Charge, ResourceSpec, SlotChoice, SmChoice, SmOrder, WarpChoice};
use warpsched::{Device, PerResource};

use self::options::Options;
use crate::Timing;

/// The files of a config folder. The second is optional.
pub const CONFIG_NAMES: [&str; 2] = ["gpgpusim.config", "trace.config"];

/// Reads the folder's `gpgpusim.config` and, if it has one, its `trace.config`.
pub fn read_config(folder: &Path) -> Result<(Device, Timing)> {
    let mut options = Options::new(folder);
    let [config, trace_config] = CONFIG_NAMES.map(|name| folder.join(name));
    options.read(&config)?;
    if trace_config.exists() {
        options.read(&trace_config)?;
    }
    let perfect_memory = options.or("gpgpu_perfect_mem", "0");
    if perfect_memory.flag()? {
        return Err(
            perfect_memory.error("is no part of a device; remove it, and use `--memory ideal`")
        );
    }
    let device = device(&options)?;
    device.validate().with_context(|| folder.display().to_string())?;
    let timing = timing::read(&options, device.schedulers.into())?;
    timing.validate().with_context(|| folder.display().to_string())?;
    Ok((device, timing))
}

fn device(options: &Options) -> Result<Device> {
    let clusters: u16 = options.required("gpgpu_n_clusters")?.number()?;
    let pipeline = options.required("gpgpu_shader_core_pipeline")?;
    let (threads, warp_size) =
        (pipeline.part(':', 0)?.small()?, pipeline.part(':', 1)?.number::<u8>()?);
    let shared = options.or("gpgpu_shmem_size", "16384").number()?;
    let concurrent = options.or("gpgpu_concurrent_kernel_sm", "0").flag()?;
    let capability = |part, default| options.or(part, default).number::<u8>().map(u16::from);

    let plain = ResourceSpec::default();
    let mut device = Device {
        compute_capability: 10 * capability("gpgpu_compute_capability_major", "7")?
            + capability("gpgpu_compute_capability_minor", "0")?,
        sms: clusters.saturating_mul(options.or("gpgpu_n_cores_per_cluster", "3").number()?),
        sms_per_tpc: 1,
        warp_size,
        warp_slots: u8::try_from(threads / u32::from(warp_size.max(1))).unwrap_or(u8::MAX),
        block_slots: options.or("gpgpu_shader_cta", "32").number()?,
        schedulers: options.or("gpgpu_num_sched_per_core", "1").number()?,
        max_threads: threads,
        resources: PerResource {
            registers: ResourceSpec {
                size: options.or("gpgpu_shader_registers", "8192").number()?,
                granule: 4 * u32::from(warp_size),
                per: Charge::Thread,
                ..plain
            },
            shared: ResourceSpec { size: shared, ..plain },
            ..PerResource::splat(plain)
        },
        carveouts: Default::default(),
        kernel_slots: 192,
        // Unless kernels may share an SM, Accel-Sim replays a list one kernel at a time.
        max_kernels: match concurrent {
            true => options.or("gpgpu_max_concurrent_kernel", "32").number()?,
            false => 1,
        },
        share_sms: concurrent,
        local_drain: false,
        placement: SmChoice::RoundRobin,
        sm_order: SmOrder::Ascending,
        launch_latency: options.or("gpgpu_kernel_launch_latency", "0").number()?,
        dispatch_latency: 0,
        free_latency: 1,
        dispatch_interval: 1,
        dispatch_blocks: clusters,
        warp_slot: SlotChoice::Lowest,
        start_interval: 0,
        barrier_ids: 16,
        ..Device::fpga()
    };
    if options.or("gpgpu_adaptive_cache_config", "0").flag()? {
        let list = options.required("gpgpu_shmem_option")?;
        let sizes =
            list.parts(',').map(|kib| Ok(kib.small()? * 1024)).collect::<Result<Vec<_>>>()?;
        for bytes in sizes.into_iter().filter(|&bytes| bytes < shared).chain([shared]) {
            device.carveouts.push(bytes).map_err(|_| list.error("it has too many sizes"))?;
        }
    }
    set_scheduler(options, &mut device)?;
    Ok(device)
}

fn set_scheduler(options: &Options, device: &mut Device) -> Result<()> {
    let scheduler = options.or("gpgpu_scheduler", "gto");
    device.warp_policy = match scheduler.part(':', 0)?.text {
        "lrr" => WarpChoice::Lrr,
        "gto" => WarpChoice::Gto,
        "old" => WarpChoice::Oldest,
        "two_level_active" => {
            device.active_warps = scheduler.part(':', 1)?.number()?;
            WarpChoice::TwoLevel
        }
        "warp_limiting" => {
            device.warp_limit = scheduler.part(':', 2)?.number()?;
            WarpChoice::Gto
        }
        name => {
            let known = ["lrr", "gto", "old", "two_level_active", "warp_limiting"];
            return Err(scheduler.error(&crate::input::unknown("scheduler", name, known)));
        }
    };
    Ok(())
}
