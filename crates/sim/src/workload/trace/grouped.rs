//! The body of a grouped trace, which lists one block after another, and in it warp after warp.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::decode::Decoder;
use super::fields::{Fields, decimal, expected, triple, value_of};
use super::text::{BEGIN, END, Text};
use super::{MAX_HELD, Trace};
use crate::workload::Warp;
use crate::workload::recording::Recording;

/// Whether the body that starts here is grouped, or else raw.
pub fn is_grouped(text: &mut Text) -> Result<bool> {
    Ok(!text.peek()?.first().is_some_and(u8::is_ascii_digit))
}

#[derive(Debug)]
pub struct Grouped {
    text: Text,
    /// Every block below this has been read, and so have those in `ahead`.
    in_order: u32,
    ahead: BTreeSet<u32>,
    /// The block and warp that old tracers repeat on each line.
    prefix: Vec<u8>,
}

impl Grouped {
    pub fn new(text: Text) -> Self {
        Self { text, in_order: 0, ahead: BTreeSet::new(), prefix: Vec::new() }
    }

    /// Reads the next block into empty warps. After the last, checks that the file ends.
    pub fn read_block(
        &mut self,
        trace: &Trace,
        decoder: &mut Decoder,
        warps: &mut [Warp],
    ) -> Result<()> {
        let [x, y, z] = self.begin_block(trace)?;
        let (mut listed, mut room) = (0u64, MAX_HELD);
        while !self.text.peek()?.starts_with(END) {
            let warp = self.text.parse("the block's `#END_TB`", |line| {
                let warp = trace.warp_number(decimal(value_of("warp", line)?, "a warp number")?)?;
                ensure!(listed >> warp & 1 == 0, "warp {warp} appears twice in block {x},{y},{z}");
                Ok(warp)
            })?;
            listed |= 1 << warp;
            let count = self.text.parse("`insts =`", |line| {
                let count: usize = decimal(value_of("insts", line)?, "an instruction count")?;
                ensure!(count <= room, "the block has over the limit of {MAX_HELD} instructions");
                Ok(count)
            })?;
            let recording = &mut warps[warp].recording;
            self.read_warp(trace, decoder, count, room, recording)?;
            room = room.saturating_sub(count.max(recording.lines.len()));
        }
        let (listed, all) = (listed.count_ones() as usize, trace.warps_per_block());
        if listed != 0 && listed != all {
            let cause = format!("block {x},{y},{z} has {listed} of its {all} warps");
            return Err(self.text.error(format!("the trace is truncated: {cause}")));
        }
        self.text.parse("`#END_TB`", |_| Ok(()))?;
        if self.in_order == trace.blocks && !self.text.peek()?.is_empty() {
            let cause = format!("the trace goes on after the grid's {} blocks", trace.blocks);
            return Err(self.text.error(cause));
        }
        Ok(())
    }

    fn begin_block(&mut self, trace: &Trace) -> Result<[u64; 3]> {
        if self.text.peek()?.is_empty() {
            let (read, all) = (self.in_order as usize + self.ahead.len(), trace.blocks);
            let cause = format!("the trace is truncated: it has {read} of its {all} blocks");
            return Err(self.text.error(cause));
        }
        self.text.parse("`#BEGIN_TB`", |line| match line {
            BEGIN => Ok(()),
            _ => Err(expected("`#BEGIN_TB`", line)),
        })?;
        self.text.parse("`thread block =`", |line| {
            let at @ [x, y, z] = triple(value_of("thread block", line)?)?;
            let block = trace.block_number(at)?;
            if block == self.in_order {
                self.in_order += 1;
                while self.ahead.remove(&self.in_order) {
                    self.in_order += 1;
                }
            } else {
                let is_new = block > self.in_order && self.ahead.insert(block);
                ensure!(is_new, "block {x},{y},{z} appears twice");
            }
            Ok(at)
        })
    }

    fn read_warp(
        &mut self,
        trace: &Trace,
        decoder: &mut Decoder,
        count: usize,
        room: usize,
        into: &mut Recording,
    ) -> Result<()> {
        // The count is only a claim so far.
        into.insts.reserve_exact(count.min(1 << 16));
        loop {
            self.follow(trace, decoder, count, into);
            if into.lines.len() > room {
                return Err(self.text.error(format!("the block makes over {MAX_HELD} accesses")));
            }
            if into.insts.len() == count {
                break;
            }
            let read = into.insts.len();
            let shortfall = || format!("the warp has {read} of its {count} instructions");
            let text = self.text.peek()?;
            let rest = match text {
                [] => {
                    return Err(self
                        .text
                        .error(format!("the trace is truncated: {}", shortfall())));
                }
                [b'#' | b'w', ..] => return Err(self.text.error(shortfall())),
                _ if trace.version < 3 => split_prefix(text, &mut self.prefix),
                _ => Ok(text),
            };
            match rest.and_then(|rest| decoder.decode(trace, rest, into)) {
                Err(cause) => return Err(self.text.bad_line(cause)),
                Ok(bytes) => self.text.advance(1, self.prefix.len() + bytes),
            }
        }
        if self.text.peek()?.first().is_some_and(u8::is_ascii_hexdigit) {
            return Err(self
                .text
                .error(format!("the warp has more than its {count} instructions")));
        }
        Ok(())
    }

    /// Records buffered lines for as long as they are the predicted ones, up to `count` in all.
    #[inline(never)]
    fn follow(&mut self, trace: &Trace, decoder: &mut Decoder, count: usize, into: &mut Recording) {
        let (text, before) = (self.text.buffered(), into.insts.len());
        let rest = match &self.prefix[..] {
            [] => decoder.follow(trace, (text, &[]), count - before, into),
            prefix => decoder.follow(trace, (text, prefix), count - before, into),
        };
        self.text.advance(into.insts.len() - before, text.len() - rest.len());
    }
}

/// Moves a line's block and warp to `prefix`, and returns the rest.
fn split_prefix<'a>(line: &'a [u8], prefix: &mut Vec<u8>) -> Result<&'a [u8]> {
    if !prefix.is_empty()
        && let Some(rest @ [b' ', ..]) = line.strip_prefix(&prefix[..])
    {
        return Ok(rest);
    }
    let mut fields = Fields(line);
    for _ in 0..4 {
        fields.decimal::<u32>("a block and warp")?;
    }
    prefix.clear();
    prefix.extend_from_slice(&line[..line.len() - fields.0.len()]);
    Ok(fields.0)
}
