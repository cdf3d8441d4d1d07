//! Prints how many operations a second each property compares. An operation is an event or a cycle.

use std::time::Instant;

use warpsched_shadow::compare::{self, Property, Trial};

fn main() {
    let properties: [(&str, Property); 3] = [
        ("gpu", compare::whole_gpu),
        ("dispatcher", compare::dispatcher_commits),
        ("sm", compare::sm_commits),
    ];
    // An argument picks one, for a profiler or for `time`.
    let wanted = std::env::args().skip(1).find(|argument| argument != "--bench");
    for (name, property) in properties {
        if wanted.as_ref().is_some_and(|wanted| wanted != name) {
            continue;
        }
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(1), [0; 2000]);
        let (start, mut operations) = (Instant::now(), 0);
        for _ in 0..5000 {
            rng.fill(&mut bytes);
            let trial = Trial::run(property, &bytes);
            assert!(trial.failure.is_none(), "{trial}");
            operations += trial.operations;
        }
        let rate = operations as f64 / start.elapsed().as_secs_f64();
        println!("{name:<12}{operations:>9} operations, {rate:>9.0} a second");
    }
}
