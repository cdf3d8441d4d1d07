//! Times that follow from a device's keys, measured with small programs.

use warpsched::Device;
use warpsched_sim::accelsim::read_config;
use warpsched_sim::workload::Workload;
use warpsched_sim::{KernelReport, Memory, Simulation, Stall, Timing};

/// A small GPU in Accel-Sim's notation.
const CONFIG: &str = "\
-gpgpu_n_clusters 2
-gpgpu_n_cores_per_cluster 1
-gpgpu_shader_core_pipeline 1024:32
-gpgpu_shader_registers 32768
-gpgpu_shmem_size 49152
-gpgpu_num_sched_per_core 4
-gpgpu_scheduler lrr
-gpgpu_max_insn_issue_per_warp 1
-gpgpu_sub_core_model 1
-gpgpu_num_int_units 4
-gpgpu_enable_specialized_operand_collector 0
-gpgpu_operand_collector_num_units_gen 8
-gpgpu_num_reg_banks 16
-gpgpu_reg_file_port_throughput 2
-gpgpu_clock_domains 1000:1000:1000:1000
-gpgpu_smem_latency 20
-gpgpu_l1_latency 30
-gpgpu_l1_banks 4
-gpgpu_cache:dl1 S:4:128:64,L:T:m:L:L,A:512:8,16:0,32
-gpgpu_cache:dl2 S:32:128:16,L:B:m:L:P,A:192:4,32:0,32
-gpgpu_n_mem 2
-network_mode 2
-gpgpu_l2_rop_latency 100
-dram_latency 200
-gpgpu_dram_buswidth 8
-gpgpu_dram_timing_opt nbk=16:CCD=2:RRD=3:RCD=12:RAS=28:RP=12:RC=40:CL=12:WL=2:CDLR=3:WR=10
-trace_opcode_latency_initiation_int 2,2
-trace_opcode_latency_initiation_sp 2,2
-trace_opcode_latency_initiation_sfu 20,8
";

fn read(config: &str) -> anyhow::Result<(Device, Timing)> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("gpgpusim.config"), config)?;
    read_config(folder.path())
}

fn run(
    (device, timing): &(Device, Timing),
    memory: Memory,
    shape: &str,
    program: &str,
) -> KernelReport {
    let scenario = format!("[[kernel]]\n{shape}\nprogram = '{program}'");
    let workload = Workload::from_scenario(&scenario, "test.toml").unwrap();
    Simulation::new(device, timing, &workload).memory(memory).run().unwrap().kernels.remove(0)
}

/// The cycles that each further pass over `body` takes one warp.
fn period(machine: &(Device, Timing), memory: Memory, body: &str) -> u64 {
    let passes = |count| format!("loop {count} {{ {body} }}");
    let cycles = |count| run(machine, memory, "blocks = 1\nthreads = 32", &passes(count)).cycles;
    (cycles(40) - cycles(20)) / 20
}

#[test]
fn hardware_latencies_are_the_keys() {
    let h100 = (Device::preset("h100").unwrap(), Timing::for_capability(9, 0));
    let period = |body| period(&h100, Memory::Cached, body);
    assert_eq!(period("r1 = sp r1"), 4);
    assert_eq!(period("r1 = sfu r1; r2 = sfu r2; r3 = sfu r3"), 3 * 8);
    assert_eq!(period("r1 = load shared r1"), 29);
    assert_eq!(period("r1 = load shared r1 lane=128"), 29 + 31);
    assert_eq!(period("r1 = load a r1 step=0"), 41);
}

#[test]
fn an_accelsim_config_gives_accelsim_times() {
    let machine = read(CONFIG).unwrap();
    let period = |memory, body| period(&machine, memory, body);
    assert_eq!(period(Memory::Ideal, "r1 = sp r1"), 2 + 5);
    assert_eq!(period(Memory::Ideal, "r1 = sp"), 2 + 4);
    assert_eq!(period(Memory::Ideal, "r1 = sp r1 r5 r9"), 2 + 6);
    assert_eq!(period(Memory::Ideal, "r1 = load shared r1"), 20 + 5);
    assert_eq!(period(Memory::Ideal, "r1 = load a r1 step=0"), 30 + 4);
    assert_eq!(period(Memory::Ideal, "r1 = load a r1 step=0 lane=128"), 30 + 4 + 31);
    assert_eq!(period(Memory::Ideal, "r1 = load a r1 lanes=0"), 30 + 8);
    assert_eq!(period(Memory::Cached, "r1 = load a r1 lanes=0 step=0 bypass"), 7 + 100 + 5);
    assert_eq!(run(&machine, Memory::Ideal, "blocks = 1\nthreads = 32", "exit").cycles, 8);
}

#[test]
fn an_accelsim_config_rounds_registers_to_four() {
    let kernel = run(
        &read(CONFIG).unwrap(),
        Memory::Ideal,
        "blocks = 99\nthreads = 96\nregisters = 41",
        "exit",
    );
    assert_eq!(
        (kernel.max_blocks_per_sm, &kernel.limited_by[..]),
        (7, &["registers".to_owned()][..])
    );
}

#[test]
fn a_bad_config_is_refused_by_name() {
    let error = |from, to| format!("{:#}", read(&CONFIG.replace(from, to)).unwrap_err());
    assert!(
        error("lrr", "lru").contains("gpgpusim.config:7: `-gpgpu_scheduler`: unknown scheduler")
    );
    assert!(error("-gpgpu_n_mem 2\n", "").contains("`-gpgpu_n_mem` is missing"));
    assert!(error("clusters 2", "clusters 999").contains("`sms` is 999"));
    assert!(error("1024:32", "1024:0").contains("`warp_size` is 0"));
}

#[test]
fn streaming_is_bound_by_the_dram_bus() {
    let program = "r1 = load a width=16; r2 = sp r1";
    let kernel =
        run(&read(CONFIG).unwrap(), Memory::Cached, "blocks = 128\nthreads = 256", program);
    // Two channels each move a sector in two cycles.
    let least = 128 * 8 * 16;
    assert!((least..least * 11 / 10).contains(&kernel.cycles), "{}", kernel.cycles);
    assert_eq!((kernel.l1_hit_rate, kernel.l2_hit_rate), (Some(0.0), Some(0.0)));
    assert!(kernel.stalls[&Stall::Memory] > kernel.warp_cycles / 2);
}

#[test]
fn co_running_kernels_slow_each_other() {
    let (mut device, timing) = read(CONFIG).unwrap();
    device.max_kernels = 2;
    let first_cycles = |kernels: u32| {
        let entry = |stream| {
            format!(
                "[[kernel]]\nblocks = 1\nthreads = 1024\nstream = {stream}\nprogram = 'loop 32 {{ r1 = load a{stream} width=16 }}'\n"
            )
        };
        let workload =
            Workload::from_scenario(&(1..=kernels).map(entry).collect::<String>(), "test.toml");
        Simulation::new(&device, &timing, &workload.unwrap()).run().unwrap().kernels[0].cycles
    };
    assert!(first_cycles(2) > first_cycles(1) * 5 / 4);
}
