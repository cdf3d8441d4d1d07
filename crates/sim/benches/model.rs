//! What the model's own decisions cost, with no harness around them.

#![allow(missing_docs)] // Criterion's macros make undocumented items.

use std::collections::VecDeque;
use std::hint::black_box;

use cpu_time::ProcessTime;
use criterion::{Bencher, Criterion, Throughput, criterion_group, criterion_main};
use warpsched::device::WarpChoice;
use warpsched::{
    Block, Device, Dispatcher, Event, Host, KernelId, Launch, Placement, SlotId, Sm, SmId,
};

const SM: SmId = SmId(0);

/// As `Bencher::iter`, which counts the time that other processes take too.
fn in_cpu_time<T>(bencher: &mut Bencher, mut run: impl FnMut() -> T) {
    bencher.iter_custom(|runs| {
        let start = ProcessTime::now();
        (0..runs).for_each(|_| drop(black_box(run())));
        start.elapsed()
    });
}

fn h100() -> Device {
    Device::preset("h100").unwrap()
}

/// Masks with about half their bits set, too many for a branch predictor to learn.
fn ready_masks() -> Vec<u64> {
    let next = |state: &u64| Some(state.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ 1);
    std::iter::successors(Some(1), next).skip(1).take(1 << 14).collect()
}

/// An SM full of live warps, whose blocks came in an order that is not that of their slots.
fn full_sm(warp_policy: WarpChoice) -> Sm<Host> {
    let mut sm = Sm::new();
    sm.configure(&Device { warp_policy, ..h100() }, SM).unwrap();
    for slot in [3, 0, 6, 1, 7, 4, 2, 5] {
        let block = Block { index: slot.into(), slot: SlotId(slot), ..Block::default() };
        sm.commit(0, &Event::Place(Placement { block, warps: 8, ..Placement::default() })).unwrap();
        for warp in (slot * 8..).take(8).map(warpsched::WarpId) {
            sm.commit(0, &Event::Start { block, warp }).unwrap();
        }
    }
    sm
}

/// An element is one scheduler's decision; each cycle also commits a new `ready` mask.
fn issue(criterion: &mut Criterion) {
    use WarpChoice::*;
    let masks = ready_masks();
    let mut group = criterion.benchmark_group("issue");
    group.throughput(Throughput::Elements(4 * masks.len() as u64));
    for policy in [Lrr, Gto, Gty, Oldest, TwoLevel] {
        let mut sm = full_sm(policy);
        let ready = |warps| Event::Ready { sm: SM, warps, long_wait: 0 };
        group.bench_function(format!("choose and commit/{policy}"), |bencher| {
            in_cpu_time(bencher, || {
                for &warps in &masks {
                    sm.commit(1, &ready(warps)).unwrap();
                    sm.step(1, |event| {
                        if let Event::Issue { warp, .. } = *event {
                            black_box(warp);
                        }
                    })
                    .unwrap();
                }
            })
        });
        group.bench_function(format!("choose/{policy}"), |bencher| {
            in_cpu_time(bencher, || {
                for &warps in &masks {
                    sm.commit(1, &ready(warps)).unwrap();
                    (0..4).for_each(|scheduler| _ = black_box(sm.choose(scheduler)));
                }
            })
        });
    }
}

/// One block is placed and one retired in each cycle, on a GPU that stays nearly full.
fn dispatch(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("place and retire");
    for sms in [8, 132] {
        let (dispatch_interval, dispatch_blocks, free_latency) = (1, 1, 2);
        let device = Device { sms, dispatch_interval, dispatch_blocks, free_latency, ..h100() };
        let mut dispatcher = Box::new(Dispatcher::<Host>::new());
        dispatcher.configure(&device).unwrap();
        let mut launch = Launch::new(KernelId(0), u32::MAX, 256);
        (launch.request.registers, launch.request.shared, launch.request.barriers) = (32, 4096, 1);
        dispatcher.input(0, &Event::Launch(launch)).unwrap();
        let (mut cycle, mut resident) = (u64::from(device.launch_latency), VecDeque::new());
        group.bench_function(format!("{sms} SMs"), |bencher| {
            in_cpu_time(bencher, || {
                cycle += 1;
                let placed = |event: &Event| {
                    if let Event::Place(placement) = event {
                        resident.push_back(placement.block);
                    }
                };
                dispatcher.step(cycle, placed).unwrap();
                if resident.len() > usize::from(sms) * 7 {
                    // Blocks end in a scattered order, so holes open anywhere.
                    let index = cycle as usize * 7919 % 32;
                    let block = resident.swap_remove_front(index).unwrap();
                    dispatcher.input(cycle, &Event::Retire(block)).unwrap();
                }
            })
        });
    }
}

criterion_group!(benches, issue, dispatch);
criterion_main!(benches);
