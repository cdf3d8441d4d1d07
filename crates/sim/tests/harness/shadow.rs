//! The shadow follows the harness through random workloads on random devices.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use warpsched::{Cycle, Occupancy, PerResource};
use warpsched_shadow::Dice;
use warpsched_shadow::compare::follow;
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Memory, Simulation};

use crate::engine::record;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_shadow_makes_every_decision(bytes in vec(any::<u8>(), 200), seed: u64, cached: bool) {
        let Machine { device, timing, .. } = Machine::new("random", Dice::new(&bytes).device());
        prop_assume!(Occupancy::new(&device, 1, &PerResource::splat(0)).blocks() > 0);
        let workload = Workload::random(seed, &device);
        let memory = if cached { Memory::Cached } else { Memory::Ideal };
        let (_, log) = record(Simulation::new(&device, &timing, &workload).memory(memory));
        follow(&device, &log, 50_000 / Cycle::from(device.sms));
    }
}
