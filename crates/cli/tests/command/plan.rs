//! `plan`, and `occupancy --ptxas`.

use serde_json::json;

use crate::shell::Shell;

const LOG: &str = "\
ptxas info    : Compiling entry function '_Z4gemmPf' for 'sm_75'
ptxas info    : Used 128 registers, used 1 barriers, 32768 bytes smem, 360 bytes cmem[0]
ptxas info    : Compiling entry function 'fft' for 'sm_75'
ptxas info    : Used 33 registers, used 1 barriers, 2048 bytes smem, 360 bytes cmem[0]
";

const PAIR: &str = "device = { base = 'rtx2080ti', sms = 2 }
kernel = [
  { name = 'sp', blocks = 32, threads = 256, program = 'loop 50 { r1 = sp r1; r2 = sp r2 }' },
  { name = 'tc', blocks = 8, threads = 256, program = 'loop 50 { r1 = tensor r1; r2 = tensor r2 }' },
]";

fn shell() -> Shell {
    Shell::new().with("log", LOG).with("pair.toml", PAIR)
}

#[test]
fn occupancy_reads_ptxas_output() {
    let shell = shell();
    let all = shell.json("occupancy --ptxas log --threads 128");
    assert_eq!([0, 1].map(|index| all["kernels"][index]["blocks_per_sm"].clone()), [2, 8]);
    let one = shell.json("occupancy --ptxas log --threads 128 --kernel gemm --shared 1");
    assert_eq!((&one["blocks_per_sm"], &one["limited_by"]), (&json!(1), &json!(["shared"])));
    assert!(shell.ok("occupancy --ptxas log --threads 128").starts_with("gemm (sm_75)"));
    let refusal = shell.refusal("occupancy --ptxas log --threads 128 --device a100");
    assert!(refusal.starts_with("log is compiled for sm_75, not for this device"), "{refusal}");
}

#[test]
fn a_plan_from_ptxas_names_the_obstacle_and_the_way_round() {
    let answer = shell().json("plan log:gemm log:fft --threads 256,128 --shared 32KiB,0");
    assert_eq!((&answer["fits_as_is"], &answer["limited_by"]), (&json!(false), &json!(["shared"])));
    let [gemm, fft] = [0, 1].map(|side| &answer["plans"][0]["kernels"][side]);
    assert_eq!([&gemm["threads"], &gemm["blocks_per_sm"], &fft["blocks_per_sm"]], [128, 1, 7]);
    assert!(answer["timing"].is_null());
    let rigid = shell().json("plan log --threads 256,128 --shared 32KiB,0 --library a");
    assert_eq!(rigid["plans"], json!([]));
}

#[test]
fn a_plan_from_programs_predicts_its_gain() {
    let shell = shell();
    let answer = shell.json("plan pair.toml");
    assert_eq!(answer["kernels"][0]["name"], "tc");
    assert!((0.35..0.5).contains(&answer["timing"]["makespan_cut"].as_f64().unwrap()), "{answer}");
    assert!(shell.ok("plan pair.toml --set share_sms=false").contains("In the way: share_sms."));
}

#[test]
fn a_plan_needs_two_kernels_that_can_run() {
    let shell = shell();
    let cases = [
        ("log log --threads 32", "kernel A: log has 2 kernels (_Z4gemmPf, fft); give two"),
        ("log", "kernel A: `ptxas` does not know the block size"),
        ("log --threads 1024", "kernel A: kernel `_Z4gemmPf` can never run"),
        (
            "log:fft log:ftt --threads 32",
            "kernel B: log: unknown kernel `ftt`; did you mean `fft`?",
        ),
        ("pair.toml --threads 32", "--threads is for kernels from `ptxas -v`"),
        ("compute", "kernel A: compute has 1 kernel (compute)"),
    ];
    for (words, expected) in cases {
        let refusal = shell.refusal(&format!("plan {words}"));
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[test]
fn one_scenario_uses_all_five_papers_and_passes_the_check() {
    let shell = Shell::new();
    let report = shell.json("run all-papers --events log");
    let (jobs, corun) = (report["jobs"].as_array().unwrap(), report["corun"].as_array().unwrap());
    assert!(jobs.iter().any(|job| job["start"] != job["arrival"]), "admission holds a job back");
    assert_ne!(report["pairs"], json!([]), "a pair is co-located");
    assert!(shell.events("log", "place").iter().any(|place| place["partner"].is_u64()));
    assert_eq!(corun[0]["verdict"], "met");
    let balanced_from = report["kernels"][1]["start"].as_u64();
    let moves =
        |cap: &serde_json::Value| cap["cycle"].as_u64() > balanced_from && cap["blocks"] == 2;
    assert!(shell.events("log", "cap").iter().any(moves), "fairness moves blocks");

    let device = "--device fpga --set sms=2 --set warp_slots=32 --set block_slots=12 \
        --set carveouts=[16384] --set tenants=4 --set epoch_cycles=1000 --sharing registers \
        --warp-policy owner-first";
    for level in ["legal", "policy", "exact"] {
        shell.ok(&format!("check log {device} --level {level}"));
    }
}
