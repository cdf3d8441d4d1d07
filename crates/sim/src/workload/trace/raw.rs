//! The body of a raw trace, in which all warps are interleaved. Nothing but the end of the file
//! shows that a block is complete, so it is read whole and then sorted by warp.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::decode::Decoder;
use super::fields::Fields;
use super::text::Text;
use super::{MAX_HELD, Trace};
use crate::workload::recording::{Archive, Recording};
use crate::workload::{Inst, Kind, Line};

pub fn read(trace: &Trace, mut text: Text, decoder: &mut Decoder) -> Result<Archive> {
    let per_block = trace.warps_per_block();
    let warps = trace.blocks as u64 * per_block as u64;
    let too_large = || format!("a raw trace holds at most {MAX_HELD} instructions; group it first");
    if warps > MAX_HELD as u64 {
        return Err(text.error(format!("the header claims {warps} warps, but {}", too_large())));
    }
    let (mut log, mut owners) = (Recording::default(), Vec::new());
    let (mut latest, mut mid_copy) = (vec![0; warps as usize], HashSet::new());
    while let line @ [_, ..] = text.peek()? {
        let lines_before = log.lines.len();
        let mut record = || {
            let mut fields = Fields(line);
            let mut ids = [0; 4];
            for id in &mut ids {
                *id = fields.decimal("a block and warp")?;
            }
            let [x, y, z, warp] = ids;
            let (block, warp) = (trace.block_number([x, y, z])?, trace.warp_number(warp as usize)?);
            ensure!(log.insts.len().max(log.lines.len()) < MAX_HELD, too_large());
            let owner = block * per_block as u32 + warp as u32;
            decoder.latest = latest[owner as usize];
            let bytes =
                match fields.0.len() - decoder.follow(trace, (fields.0, &[]), 1, &mut log).len() {
                    0 => decoder.decode(trace, fields.0, &mut log)?,
                    bytes => bytes,
                };
            latest[owner as usize] = decoder.latest;
            Ok((owner, line.len() - fields.0.len() + bytes))
        };
        let (owner, bytes) = record().map_err(|cause| text.bad_line(cause))?;
        text.advance(1, bytes);
        // An LDGSTS is traced twice, with its shared and then its global addresses.
        if decoder.was_async_copy() && !mid_copy.remove(&owner) {
            mid_copy.insert(owner);
            log.insts.pop();
            log.lines.truncate(lines_before);
        } else {
            owners.push(owner);
        }
    }
    let truncated = |cause| text.error(format!("the trace is truncated: {cause}"));
    if (owners.len() as u64) < warps {
        return Err(truncated(format!("it has {} instructions for {warps} warps", owners.len())));
    }
    let archive = sort(&log, &owners, warps as usize);
    let is_exit = |inst: &Inst| decoder.ops[inst.op as usize].kind == Kind::Exit && inst.lanes != 0;
    match (0..warps as usize).find(|&warp| !archive.warp(warp).0.last().is_some_and(is_exit)) {
        Some(index) => {
            let (block, warp) = (index / per_block, index % per_block);
            Err(truncated(format!("warp {warp} of block {block} does not end with an EXIT")))
        }
        None => Ok(archive),
    }
}

/// A counting sort, which keeps each warp's order.
fn sort(log: &Recording, owners: &[u32], warps: usize) -> Archive {
    let mut cursors = vec![[0u32; 2]; warps];
    for (inst, &owner) in log.insts.iter().zip(owners) {
        let [insts, lines] = &mut cursors[owner as usize];
        (*insts, *lines) = (*insts + 1, *lines + u32::from(inst.lines));
    }
    let mut start = [0, 0];
    for cursor in &mut cursors {
        (*cursor, start) = (start, [start[0] + cursor[0], start[1] + cursor[1]]);
    }
    let mut all = Recording {
        insts: vec![Inst::default(); log.insts.len()],
        lines: vec![Line::new(0, 0, 0); log.lines.len()],
    };
    let mut logged_lines = log.lines.iter();
    for (inst, &owner) in log.insts.iter().zip(owners) {
        let [insts, lines] = &mut cursors[owner as usize];
        all.insts[*insts as usize] = *inst;
        *insts += 1;
        for line in logged_lines.by_ref().take(usize::from(inst.lines)) {
            all.lines[*lines as usize] = *line;
            *lines += 1;
        }
    }
    Archive { all, ends: cursors }
}
