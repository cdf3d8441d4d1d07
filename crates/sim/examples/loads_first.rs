//! A warp policy from outside the model: `cargo run --release --example loads_first [WORKLOAD]`.

use warpsched::bits::bit;
use warpsched::device::WarpChoice;
use warpsched::issue::IssueView;
use warpsched::{Device, WarpId, WarpPolicy};
use warpsched_sim::workload::Workload;
use warpsched_sim::{Hint, Hinted, Machine, Pipe, Simulation};

/// Prefers a warp that is about to access memory, then one that has not yet missed in the L1, so
/// that their loads are in flight while the others compute.
#[derive(Clone, Default)]
struct LoadsFirst {
    /// The warps whose next instruction is for the memory pipe.
    accessing: u64,
    /// The warps that have missed since they started.
    missed: u64,
}

impl WarpPolicy for LoadsFirst {
    fn choose(&self, view: &IssueView<'_>) -> Option<WarpId> {
        let classes = [self.accessing, !self.missed, u64::MAX];
        classes.into_iter().find_map(|class| view.oldest(view.eligible & class))
    }

    fn observe(&mut self, event: &warpsched::Event) {
        if let warpsched::Event::Start { warp, .. } = event {
            self.missed &= !bit(warp.0);
        }
    }
}

impl Hinted for LoadsFirst {
    fn hint(&mut self, warp: WarpId, hint: &Hint) {
        let own = |set: bool| u64::from(set) << warp.0;
        self.accessing = self.accessing & !own(true) | own(hint.unit == Pipe::Memory);
        self.missed |= own(hint.missed);
    }
}

fn main() -> anyhow::Result<()> {
    let workload = Workload::load(std::env::args().nth(1).unwrap_or("compute".into()))?;
    let Machine { device, timing, .. } = Machine::load("v100")?;
    let device = Device { warp_policy: WarpChoice::Gto, launch_latency: 0, ..device };
    let simulation = Simulation::new(&device, &timing, &workload);
    let gto = simulation.clone().run()?.cycles;
    let ours = simulation.warp_policy(LoadsFirst::default()).run()?.cycles;
    println!("gto {gto} cycles, loads first {ours}: speed-up {:.3}x", gto as f64 / ours as f64);
    Ok(())
}
