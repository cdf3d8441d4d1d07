//! The shadow's properties, on seeded random bytes. The fuzzers run the same ones.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestError, TestRunner, contextualize_config};
use warpsched::Rule::{self, *};
use warpsched_shadow::compare::{self, Property, Trial};

const LAUNCH: &[Rule] = &[EmptyLaunch, NeverFits, DuplicateKernel, TableFull, UnknownKernel];
const ORDER: &[Rule] = &[ExtraBlock, StreamOrder, KernelLimit, LocalDrain, EarlyFinish];
const BLOCKS: &[Rule] = &[UnknownSm, UnknownBlock, BlockSlot, WarpSlot, WarpCount];
const RESOURCES: &[Rule] = &[SmExclusive, CarveOut, OverCommit, RangeBounds, RangeOverlap];
const WARPS: &[Rule] = &[UnknownWarp, BarrierWait, BarrierId, BarrierCount];

const SHARING: &[Rule] = &[UnknownTenant, Pairing, PreemptVictim];

/// Each property, with the rules that its dice have to be wide enough to break.
const PROPERTIES: [(Property, &[&[Rule]]); 5] = [
    (
        compare::sm_commits,
        &[BLOCKS, WARPS, SHARING, &[NotReady, HeldBack, BarrierRelease, EarlyRetire]],
    ),
    (compare::dispatcher_commits, &[LAUNCH, ORDER, BLOCKS, RESOURCES, SHARING, &[NotSaved]]),
    (compare::whole_gpu, &[LAUNCH, WARPS, &[NotAnInput, UnknownSm, UnknownBlock, UnknownTenant]]),
    (compare::admission, &[]),
    (compare::plans, &[]),
];

/// The properties take turns in one test, so that a mutant fails early whichever catches it.
#[test]
fn the_model_agrees_with_the_shadow() {
    // `PROPTEST_CASES` and `PROPTEST_MAX_SHRINK_ITERS` override these.
    let config = contextualize_config(ProptestConfig {
        cases: 1000,
        max_shrink_iters: 20_000,
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let met = RefCell::new(PROPERTIES.map(|_| BTreeSet::new()));
    let first_failure = |bytes: &[u8]| {
        PROPERTIES.iter().zip(&mut *met.borrow_mut()).find_map(|(&(property, _), met)| {
            let trial = Trial::run(property, bytes);
            met.extend(&trial.refusals);
            trial.failure.is_some().then_some(trial)
        })
    };
    let outcome = TestRunner::new(config).run(&vec(any::<u8>(), 0..2000), |bytes| {
        prop_assert!(first_failure(&bytes).is_none());
        Ok(())
    });
    if let Err(TestError::Fail(_, shrunk)) = &outcome {
        panic!("{}", first_failure(shrunk).unwrap());
    }
    assert_eq!(outcome, Ok(()));
    assert_eq!(met.into_inner(), PROPERTIES.map(|(_, rules)| BTreeSet::from_iter(rules.concat())));
}
