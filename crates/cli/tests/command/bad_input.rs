//! Bad input gets one message, with the file, the line and the cause.

use crate::shell::Shell;

#[test]
fn a_bad_device_file() {
    for (text, message) in [
        ("sms = 2\nwarp_slot_s = 8", "2: unknown key `warp_slot_s`; did you mean `warp_slots`?"),
        ("\n\nl1_latency = 8", "3: unknown key `l1_latency`; did you mean `timing.l1_latency`?"),
        ("registrs = 8", "1: unknown key `registrs`; did you mean `registers`?"),
        ("sms = 300\nwarp_size = 32", "1: `sms` is 300, but the limit is 256"),
        ("sms = 1\nwarp_slots = 1000", "2: `warp_slots` is 1000, but the limit is 64"),
        ("sms = 100000", "1: `sms` is 100000, but the limit is 256"),
        ("sms = 0", "1: `sms` is 0, but must be at least 1"),
        ("sms = 200\nblock_slots = 64", "1: `sms x block_slots` is 12800, but the limit is 8192"),
        ("warp_policy = 'gtoo'", "1: `warp_policy`: unknown value `gtoo`; did you mean `gto`?"),
        ("base = 'v10'", "1: unknown device `v10`; did you mean `v100`?"),
        ("base = 'd.toml'", "1: device files name each other as `base`"),
        ("[timing]\nsp_interval = 0", "2: `sp_interval` is 0; it must be from 1 to 60000"),
    ] {
        let shell = Shell::new().with("d.toml", text);
        assert_eq!(shell.refusal("run --device d.toml"), format!("d.toml:{message}"));
    }
}

#[test]
fn another_encoding_or_an_empty_name() {
    let shell = Shell::new().with("d.toml", b"sms = 2\n# caf\xe9").with("e.toml", "base = ''");
    assert!(shell.refusal("devices d.toml").starts_with("d.toml:2: not UTF-8 text"));
    assert!(shell.refusal("devices e.toml").starts_with("e.toml:1: unknown device ``"));
}

#[test]
fn a_bad_setting() {
    let message = Shell::new().refusal("run --set smss=2");
    assert_eq!(message, "--set smss=2: unknown key `smss`; did you mean `sms`?");
}

#[test]
fn a_kernel_that_can_never_fit() {
    let scenario = "\n[[kernel]]\nname = 'big'\nblocks = 1\nthreads = 544\nblock_cycles = 1";
    let message = Shell::new().with("s.toml", scenario).refusal("run s.toml --device fpga");
    for part in ["s.toml:2", "`big`", "warp_slots: 17 wanted, 16 present"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_barrier_that_can_never_fill() {
    let shell = Shell::new().with("s.toml", "\n[[kernel]]\nprogram = 'barrier 1 count=2'");
    assert_eq!(
        shell.refusal("run s.toml"),
        "s.toml:2: kernel `kernel-1`: a barrier counts 2 warps, but a block has 1"
    );
}
