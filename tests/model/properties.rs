//! The shadow's properties, on seeded random bytes. The fuzzers run the same ones.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestError, TestRunner};
use warpsched::Rule::{self, *};
use warpsched_shadow::compare::{self, Property, Trial};

/// Runs a property, and checks that the run was wide enough to meet each of `rules`.
fn holds(property: Property, cases: u32, rules: &[Rule]) {
    // `PROPTEST_CASES` and `PROPTEST_MAX_SHRINK_ITERS` override these.
    let config = proptest::test_runner::contextualize_config(ProptestConfig {
        cases,
        max_shrink_iters: 20_000,
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let met = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(&vec(any::<u8>(), 0..2000), |bytes| {
        let trial = Trial::run(property, &bytes);
        prop_assert!(trial.failure.is_none());
        met.borrow_mut().extend(trial.refusals);
        Ok(())
    });
    if let Err(TestError::Fail(_, bytes)) = &outcome {
        panic!("{}", Trial::run(property, bytes));
    }
    assert_eq!(outcome, Ok(()));
    assert_eq!(met.into_inner(), rules.iter().copied().collect());
}

#[test]
fn the_gpu_agrees_with_the_shadow() {
    let host = [NotAnInput, EmptyLaunch, NeverFits, DuplicateKernel, TableFull, UnknownKernel];
    let warps = [UnknownSm, UnknownWarp, BarrierWait, BarrierId, BarrierCount];
    holds(compare::whole_gpu, 1000, &[&host[..], &warps].concat());
}

#[test]
fn the_dispatchers_tables_agree_with_the_shadow() {
    let kernels = [EmptyLaunch, NeverFits, DuplicateKernel, TableFull, UnknownKernel, EarlyFinish];
    let order = [ExtraBlock, StreamOrder, KernelLimit, LocalDrain, SmExclusive];
    let slots = [UnknownSm, UnknownBlock, BlockSlot, WarpSlot, WarpCount];
    let resources = [CarveOut, OverCommit, RangeBounds, RangeOverlap];
    let rules = [&kernels[..], &order, &slots, &resources].concat();
    holds(compare::dispatcher_commits, 1000, &rules);
}

#[test]
fn an_sms_tables_agree_with_the_shadow() {
    let blocks = [UnknownSm, UnknownBlock, BlockSlot, WarpSlot, WarpCount, EarlyRetire];
    let warps = [UnknownWarp, NotReady, BarrierWait, BarrierId, BarrierCount, BarrierRelease];
    holds(compare::sm_commits, 500, &[blocks, warps].concat());
}
