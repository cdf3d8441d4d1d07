//! Placements and start times seen on real GPUs by Gilman et al. (2020) and Amert et al. (2017).

use serde_json::Value;

use crate::shell::Shell;

/// Cycles in the papers' tenth of a second.
const TENTH: u64 = 100_000;

/// A kernel in a stream of its own unless `more` says otherwise; times are in tenths of a second.
struct Kernel(u32, u32, f64, u64, &'static str);

/// Each block's SM and start time, by kernel.
fn places(device: &str, kernels: &[Kernel]) -> Vec<Vec<(u64, u64)>> {
    let mut scenario = String::new();
    for (index, Kernel(blocks, threads, launch, length, more)) in kernels.iter().enumerate() {
        let (launch, length) = ((launch * TENTH as f64) as u64, length * TENTH);
        scenario +=
            &format!("[[kernel]]\nblocks = {blocks}\nthreads = {threads}\nregisters = 16\n");
        scenario += &format!("launch = {launch}\nblock_cycles = {length}\n{more}\n");
        if !more.contains("stream") {
            scenario += &format!("stream = {}\n", index + 100);
        }
    }
    let shell = Shell::new().with("s.toml", scenario);
    shell.ok(&format!("run s.toml --events log {device}"));
    let mut places = vec![Vec::new(); kernels.len()];
    for place in shell.events("log", "place") {
        let field = |name| Value::as_u64(&place[name]).unwrap();
        places[field("kernel") as usize].push((field("sm"), (field("cycle") + TENTH / 2) / TENTH));
    }
    places
}

fn sms_of_last(device: &str, kernels: &[Kernel]) -> Vec<u64> {
    places(device, kernels).pop().unwrap().into_iter().map(|(sm, _)| sm).collect()
}

/// For each kernel, how many blocks start at each time, on a Jetson TX2.
fn waves(kernels: &[Kernel]) -> Vec<Vec<(usize, u64)>> {
    let wave = |blocks: &[(u64, u64)]| (blocks.len(), blocks[0].1);
    let places = places("--device sm_62", kernels);
    places.iter().map(|blocks| blocks.chunk_by(|a, b| a.1 == b.1).map(wave).collect()).collect()
}

fn starts(kernels: &[Kernel]) -> Vec<u64> {
    waves(kernels).iter().map(|waves| waves[0].1).collect()
}

#[test]
fn the_sm_with_most_room_for_this_kernel_wins() {
    // A short kernel keeps SM 0 out of the way while the others get a block each.
    let beside = |held, threads| {
        let (short, long) = (Kernel(1, held, 0.0, 1, ""), Kernel(4, held, 0.0, 50, ""));
        sms_of_last("--device sm_61 --set sms=5", &[short, long, Kernel(3, threads, 2.0, 5, "")])
    };
    assert_eq!(beside(256, 160), [0, 0, 1]);
    assert_eq!(beside(1024, 32), [0, 0, 1]);
    assert_eq!(beside(1024, 33), [0, 0, 0]);
}

#[test]
fn one_more_thread_changes_the_limit_and_so_the_sm() {
    let after_67 = |blocks, threads| {
        let kernels = [Kernel(67, 512, 0.0, 9, ""), Kernel(blocks, threads, 1.0, 5, "")];
        sms_of_last("--device rtx2080ti", &kernels)
    };
    assert_eq!(after_67(8, 32), [67, 0, 2, 4, 6, 8, 10, 12]);
    assert_eq!(after_67(9, 33), [67, 67, 67, 67, 67, 67, 67, 67, 0]);
}

#[test]
fn kernels_queue_in_order_and_wait_for_shared_memory() {
    let waves = waves(&[
        Kernel(6, 768, 0.0, 10, "stream = 1"),
        Kernel(2, 512, 0.0, 10, "stream = 1"),
        Kernel(4, 256, 2.0, 10, "shared = '32KiB'"),
        Kernel(2, 256, 4.0, 10, "shared = '32KiB'"),
    ]);
    assert_eq!(waves, [vec![(4, 0), (2, 10)], vec![(2, 20)], vec![(4, 10)], vec![(2, 20)]]);
}

#[test]
fn the_null_stream_waits_for_all_and_holds_back_all() {
    let starts = starts(&[
        Kernel(6, 768, 0.0, 10, ""),
        Kernel(1, 1024, 2.0, 10, "stream = 0"),
        Kernel(4, 256, 4.0, 10, "stream = 1"),
        Kernel(4, 256, 4.0, 10, "stream = 1"),
        Kernel(1, 1024, 6.0, 10, "stream = 0"),
        Kernel(2, 256, 8.0, 10, ""),
    ]);
    assert_eq!(starts, [0, 20, 30, 40, 50, 60]);
}

#[test]
fn high_priority_starves_a_kernel_that_has_started() {
    let waves = waves(&[
        Kernel(8, 1024, 0.0, 5, ""),
        Kernel(16, 1024, 2.0, 5, "priority = -1"),
        Kernel(16, 1024, 5.0, 5, "priority = -1"),
    ]);
    assert_eq!(waves[0], [(4, 0), (4, 45)]);
    assert_eq!([waves[1][0], waves[2][0]], [(4, 5), (4, 25)]);
}

#[test]
fn the_default_priority_is_the_low_one() {
    let waves = waves(&[
        Kernel(8, 1024, 0.0, 5, "priority = 0"),
        Kernel(8, 1024, 2.0, 5, ""),
        Kernel(8, 1024, 3.0, 5, "priority = -1"),
        Kernel(8, 1024, 12.0, 5, "priority = 0"),
    ]);
    assert_eq!(waves[0], [(4, 0), (4, 15)]);
    assert_eq!([waves[1][0].1, waves[2][0].1, waves[3][0].1], [20, 5, 30]);
}

#[test]
fn a_kernel_that_fits_waits_behind_a_higher_one_that_does_not() {
    let mut kernels: Vec<_> = (0..7).map(|tenth| Kernel(1, 512, tenth.into(), 10, "")).collect();
    kernels.extend([Kernel(1, 1024, 6.5, 5, "priority = -1"), Kernel(1, 512, 7.0, 10, "")]);
    assert_eq!(starts(&kernels)[7..], [11, 11]);
}
