//! The dispatcher on its own, and at limits that random devices do not reach.

use warpsched::capacity::{H100, Row};
use warpsched::device::FreeAt;
use warpsched::dispatch::DispatchTables;
use warpsched::{
    Block, Cycle, Device, Dispatcher, Event, Gpu, KernelId, Launch, Rule, SlotId, SmId,
};

use crate::talk::{Tables, Talk, kernel, only, small};

#[test]
fn the_longest_latencies_are_skipped_and_kept_exactly() {
    let longest = u16::MAX;
    let mut gpu = Talk::new(&Device {
        launch_latency: u32::MAX,
        dispatch_latency: longest,
        free_latency: longest,
        dispatch_interval: longest,
        start_interval: longest,
        ..small()
    });
    gpu.launch(kernel(1, 2, 1));
    let at = |latencies: u64, cycles: u64, event: &str| {
        format!("{}: {event}", (1 << 32) + latencies * u64::from(longest) + cycles)
    };
    let expected = [
        at(1, 0, "place 1.0 on SM 0"),
        at(1, 1, "start 1.0 as warp 0"),
        at(1, 2, "retire 1.0"),
        at(2, 0, "place 1.1 on SM 0"),
        at(2, 1, "start 1.1 as warp 0"),
        at(2, 2, "retire 1.1"),
        at(3, 2, "finish 1"),
    ];
    assert_eq!(gpu.drain(), expected);
}

#[test]
fn the_model_sleeps_until_the_rate_allows_another_block() {
    let mut gpu = Talk::new(&Device { dispatch_interval: 100, ..small() });
    gpu.launch(kernel(1, 2, 1));
    gpu.until(2);
    assert_eq!(gpu.gpu.next_cycle(2), Some(101));
}

#[test]
fn there_is_no_cycle_after_the_last() {
    let mut gpu = Talk::running(&small(), 1);
    gpu.ready(1);
    assert_eq!(gpu.gpu.next_cycle(Cycle::MAX - 1), Some(Cycle::MAX));
    assert_eq!(gpu.gpu.next_cycle(Cycle::MAX), None);
}

#[test]
fn a_cancelled_kernel_finishes_after_the_blocks_that_it_has() {
    let mut gpu = Talk::new(&small());
    gpu.launch(kernel(1, u32::MAX, 4));
    gpu.until(20);
    gpu.offer(Event::Cancel { kernel: KernelId(1) }).unwrap();
    assert_eq!(gpu.drain(), ["21: retire 1.0", "22: retire 1.1", "23: finish 1"]);
}

#[test]
fn priority_picks_the_head_and_a_head_without_room_holds_up_the_rest() {
    let mut gpu = Talk::running(&small(), 4);
    gpu.launch(kernel(2, 1, 1));
    gpu.launch(Launch { priority: -1, ..kernel(3, 1, 5) });
    assert!(gpu.until(20).is_empty());
    assert_eq!(only("place", gpu.drain()), ["22: place 3.0 on SM 0", "23: place 2.0 on SM 0"]);
}

#[test]
fn a_lone_dispatcher_takes_each_retire_once_and_refuses_stale_handles() {
    let mut dispatcher = Dispatcher::<Tables>::default();
    let device = Device { block_slots: 1, dispatch_latency: 2, free_latency: 2, ..small() };
    dispatcher.configure(&device).unwrap();
    dispatcher.input(0, &Event::Launch(kernel(1, 2, 1))).unwrap();
    let mut retire_at = |cycle, index| {
        dispatcher.step(cycle, |_| ()).unwrap();
        let block = Block { kernel: KernelId(1), index, sm: SmId(0), slot: SlotId(0) };
        dispatcher.input(cycle, &Event::Retire(block)).map_err(|violation| violation.rule)
    };
    let unknown = Err(Rule::UnknownBlock);
    assert_eq!(retire_at(1, 0), unknown, "it is reserved, and has not appeared");
    assert_eq!(retire_at(3, 0), Ok(()));
    assert_eq!(retire_at(4, 0), unknown, "it has retired, and is not yet freed");
    assert_eq!(retire_at(5, 1), unknown, "its successor has not appeared");
    assert_eq!(retire_at(7, 0), unknown, "its successor has the slot");
    assert_eq!(retire_at(8, 1), Ok(()));
    let finish = Event::Finish { kernel: KernelId(1) };
    assert!(!finish.is_input());
    assert_eq!(dispatcher.input(8, &finish), Err(Rule::NotAnInput.into()));
}

#[test]
fn configuring_again_forgets_the_old_run_and_a_refused_device_does_not() {
    let mut gpu = Talk::running(&small(), 2);
    gpu.launch(kernel(2, 9, 1));
    let before = gpu.gpu.clone();
    assert!(gpu.gpu.configure(&Device { sms: 0, ..small() }).is_err());
    assert!(gpu.gpu == before);

    gpu.gpu.configure(&small()).unwrap();
    gpu.now = 0;
    gpu.launch(kernel(2, 1, 1));
    assert_eq!(gpu.settle(), ["1: place 2.0 on SM 0", "2: start 2.0 as warp 0"]);
}

#[test]
fn an_unconfigured_model_refuses_work() {
    let mut gpu = Gpu::<Tables>::default();
    assert!(gpu.input(0, &Event::Launch(kernel(1, 1, 1))).is_err());
    assert_eq!(gpu.step(1, |event| panic!("{event:?}")), Ok(()));
    assert_eq!(gpu.next_cycle(1), None);
}

#[test]
fn the_dispatcher_of_an_h100_fits_a_microcontroller() {
    assert!(size_of::<Dispatcher<H100>>() <= 96 << 10);
}

#[test]
fn more_kernels_than_a_count_holds_leave_the_queue_as_it_was() {
    let (mut tables, id) = (DispatchTables::<Tables>::EMPTY, KernelId(1));
    tables.configure(&small()).unwrap();
    let (cancel, finish) = (Event::Cancel { kernel: id }, Event::Finish { kernel: id });
    for cycle in 0..70_000 {
        for event in [Event::Launch(kernel(1, 1, 1)), cancel, cancel, finish] {
            tables.commit(cycle, &event).unwrap();
        }
    }
    assert_eq!((tables.head(70_000), tables.due_finish()), (None, None));
}

#[test]
fn no_more_warps_exit_than_a_block_has() {
    let gpu = Talk::running(&Device { free_at: FreeAt::Exit, ..small() }, 1);
    let mut tables = gpu.gpu.dispatcher().tables().clone();
    let block = tables.block(SmId(0), SlotId(0)).unwrap();
    assert_eq!([(); 2].map(|()| tables.warp_exited(block)), [Ok(()), Err(Rule::WarpCount.into())]);
}
