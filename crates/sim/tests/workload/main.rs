//! Traces, programs and scenarios, through the public interface.

mod program;
mod random;
mod scenario;
mod trace;

use anyhow::Result;
use warpsched_sim::workload::{Kernel, Line, Op, Source, Warp};

/// All that the engine can see of one executed instruction.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    op: Op,
    lanes: u8,
    lines: Vec<Line>,
    bank_passes: u32,
}

impl Seen {
    /// The address and sectors of each line.
    fn touched(&self) -> Vec<(u64, u8)> {
        self.lines.iter().map(|line| (line.address(), line.sectors())).collect()
    }
}

/// The instructions of every warp of every block.
fn expand(kernel: &Kernel) -> Result<Vec<Vec<Seen>>> {
    let mut source = Source::new(kernel, 32)?;
    let mut warps = vec![Warp::default(); kernel.threads.div_ceil(32) as usize];
    let mut all = Vec::new();
    for _ in 0..kernel.blocks {
        source.next_block(&mut warps)?;
        for warp in &mut warps {
            let mut seen = Vec::new();
            while let Some(inst) = warp.next() {
                let (op, lines) = (source.ops()[inst.op as usize], warp.lines(inst).to_vec());
                seen.push(Seen { op, lanes: inst.lanes, lines, bank_passes: inst.bank_passes() });
            }
            all.push(seen);
        }
    }
    Ok(all)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = format!("{:#}", result.expect_err(expected));
    assert!(message.contains(expected), "`{message}` lacks `{expected}`");
}
