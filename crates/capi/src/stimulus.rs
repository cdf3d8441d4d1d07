//! The stimulus generator's calls.

use warpsched_sim::stimulus::{Options, Stimulus, Vector};

use crate::handles::{self, Handle};
use crate::status::{NOTHING, Outcome};

pub fn new(
    device: &str,
    settings: &str,
    seed: u64,
    ids: u32,
    single_blocks: i32,
    pace: u32,
) -> Outcome<Handle> {
    let options = Options { seed, ids, single_blocks: single_blocks != 0, pace };
    Ok(handles::add(Stimulus::new(&crate::machine(device, settings)?.device, options)?))
}

pub fn next(handle: Handle) -> Outcome<Vector> {
    handles::with(handle, |stimulus: &mut Stimulus| stimulus.next().ok_or(NOTHING))
}
