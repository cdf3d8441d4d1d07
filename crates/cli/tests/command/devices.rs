//! Presets and device files.

use serde_json::json;

use crate::shell::Shell;

#[test]
fn every_preset_prints_as_a_file_that_loads_back() {
    let presets = Shell::new().json("devices");
    for name in presets.as_array().unwrap().iter().map(|preset| preset["name"].as_str().unwrap()) {
        let printed = Shell::new().ok(&format!("devices {name}"));
        assert_eq!(Shell::new().with("d.toml", &printed).ok("devices d.toml"), printed, "{name}");
    }
}

#[test]
fn a_file_as_people_type_it_equals_a_clean_one() {
    let shell = Shell::new()
        .with("clean.toml", "base = 'v100'\nshared = 16384\nwarp_policy = 'two-level'")
        .with("typed.toml", "\u{feff}# mine\r\nwarp_policy = 'Two_Level'\r\n\r\nshared = '16 KiB'\r\nbase = 'V100'\r\n");
    let device = shell.json("devices clean.toml");
    assert_eq!(device, shell.json("devices typed.toml"));
    assert_eq!(device, shell.json("devices v100 --set shared=16KiB --set warp_policy=two-level"));
    assert_eq!(device["carveouts"], json!([0, 8192, 16384]));
}

#[test]
fn a_base_is_relative_to_its_file_and_set_has_the_last_word() {
    let shell = Shell::new()
        .with(
            "gpus/a.toml",
            "base = 'a100'\nsms = 7\n[shared]\ngranule = 512\n[timing]\nl1_latency = 9",
        )
        .with("gpus/b.toml", "base = 'a.toml'\nsms = 5\nblock_slots = 3");
    let device = shell.json("devices gpus/b.toml --set block_slots=2");
    let keys = ["/sms", "/block_slots", "/resources/shared/granule", "/timing/l1_latency"];
    assert_eq!(keys.map(|key| device.pointer(key).unwrap().clone()), [5, 2, 512, 9]);
}

#[test]
fn a_scenario_may_describe_its_device() {
    let scenario =
        "[device]\nsms = 1\nblock_slots = 3\n[[kernel]]\nblocks = 1\nthreads = 1\nblock_cycles = 1";
    let shell = Shell::new().with("s.toml", scenario);
    assert_eq!(shell.json("run s.toml")["kernels"][0]["max_blocks_per_sm"], 3);
    assert_eq!(shell.json("run s.toml -d sm_75")["kernels"][0]["max_blocks_per_sm"], 16);
}
