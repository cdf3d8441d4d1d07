use std::collections::HashMap;

use warpsched::check::{Corner, Level};
use warpsched::{Arrival, Block, Event, Fixed, Gpu, SmId, WarpId};

use super::*;
use crate::Machine;
use crate::check::{Report, Session};

/// A testbench around the model, which does what the vectors say.
fn drive(machine: &Machine, options: Options, launches: usize) -> Report {
    let mut gpu = Gpu::<Fixed<4, 16, 16, 32, 16, 4>>::new();
    gpu.configure(&machine.device).unwrap();
    let mut session = Session::new(machine, Level::Exact).unwrap();
    let mut vectors = Stimulus::new(&machine.device, options).unwrap().take(launches).peekable();
    let (mut kernels, mut ranks) = (HashMap::<_, Vector>::new(), HashMap::<Block, u32>::new());
    // For each live warp: the cycles of a stretch, those left of it, and the arrivals left.
    let mut warps = std::collections::BTreeMap::<(SmId, WarpId), (u32, u32, u32)>::new();
    let mut launched_at = 0;
    for cycle in 0.. {
        let (mut events, mut inputs) = (Vec::new(), Vec::new());
        gpu.step(cycle, |event| events.push(*event)).unwrap();
        for event in &events {
            match *event {
                Event::Start { block, warp } => {
                    let (vector, rank) = (kernels[&block.kernel], ranks.entry(block).or_default());
                    let work = vector.work(*rank);
                    warps.insert((block.sm, warp), (work, work, vector.arrivals(*rank)));
                    *rank = (*rank + 1) % vector.warps;
                }
                Event::Finish { kernel } => _ = kernels.remove(&kernel),
                _ => {}
            }
        }
        warps.retain(|&(sm, warp), (work, left, arrivals)| {
            *left -= u32::from(gpu.sms()[usize::from(sm.0)].tables().barrier_of(warp).is_none());
            match (*left, *arrivals) {
                (0, 0) => inputs.push(Event::Exit { sm, warp }),
                (0, _) => {
                    inputs.push(Event::Arrive(Arrival {
                        sm,
                        warp,
                        barrier: 0,
                        count: 0,
                        wait: true,
                    }));
                    (*left, *arrivals) = (*work, *arrivals - 1);
                }
                _ => {}
            }
            *left > 0
        });
        let is_due = |vector: &Vector| {
            cycle >= launched_at + u64::from(vector.delay)
                && !kernels.contains_key(&KernelId(vector.kernel))
                && !gpu.dispatcher().tables().is_full()
        };
        if let Some(vector) = vectors.next_if(is_due) {
            kernels.insert(KernelId(vector.kernel), vector);
            inputs.push(Event::Launch(vector.launch()));
            launched_at = cycle;
        }
        inputs.sort_by_key(|input| !matches!(input, Event::Arrive(_)));
        inputs.iter().for_each(|input| gpu.input(cycle, input).unwrap());
        events.iter().chain(&inputs).for_each(|event| session.event(cycle, event).unwrap());
        if kernels.is_empty() && vectors.peek().is_none() {
            break;
        }
    }
    session.finish()
}

#[test]
fn it_reaches_every_corner_that_launches_can() {
    use Corner::*;
    let up_to_the_testbench =
        [CancelRunning, ResetBusy, ContendedIssue, StalledIssue, CountedBarrier];
    // Single blocks can fill the device only if it has a kernel slot for each.
    for (kernel_slots, single_blocks) in [(8, false), (24, true)] {
        let device = Device { kernel_slots, max_kernels: kernel_slots, ..Device::fpga() };
        for seed in 0..3 {
            let options = Options { seed, single_blocks, ..Options::default() };
            let report = drive(&Machine::new("fpga", device.clone()), options, 1000);
            assert!(report.passed(), "{report}");
            assert_eq!(
                report.coverage.missed().collect::<Vec<_>>(),
                up_to_the_testbench,
                "{options:?}"
            );
        }
    }
}

#[test]
fn every_launch_fits_and_a_seed_repeats() {
    for device in Device::preset_names().filter_map(Device::preset) {
        let vectors = |seed| -> Vec<Vector> {
            let options = Options { seed, ids: 5, ..Options::default() };
            Stimulus::new(&device, options).unwrap().take(400).collect()
        };
        for vector in vectors(1) {
            let footprint = Footprint::new(&device, &vector.launch()).unwrap();
            assert_eq!(vector.warps, u32::from(footprint.warps));
            assert!(vector.kernel < 5 && vector.cycles > 0 && vector.leavers < vector.warps);
        }
        assert!(vectors(1) == vectors(1) && vectors(1) != vectors(2));
    }
}
