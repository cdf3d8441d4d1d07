//! Supplies a traced kernel's blocks, lap after lap if the launch has more than the trace.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::decode::Decoder;
use super::grouped::{Grouped, is_grouped};
use super::{Trace, raw};
use crate::workload::recording::{Archive, Recording};
use crate::workload::{Kind, Op, Space, Warp};

/// A trace with at most this many instructions and lines is kept between laps, not read again.
const MAX_KEPT: usize = 1 << 20;

#[derive(Debug)]
pub struct Replay {
    trace: Arc<Trace>,
    blocks: u32,
    decoder: Decoder,
    file: Option<Grouped>,
    /// The trace's first blocks, or all of them.
    kept: Archive,
    /// The numbers of the global lines that the first lap touched.
    touched: Option<Range<u64>>,
}

impl Replay {
    pub fn new(trace: Arc<Trace>, blocks: u32) -> Self {
        let (decoder, kept) = (Decoder::new(), Archive::default());
        Self { trace, blocks, decoder, file: None, kept, touched: None }
    }

    pub fn ops(&self) -> &[Op] {
        &self.decoder.ops
    }

    pub fn mark_private_shared(&mut self, bytes: u32) {
        self.decoder.private_shared = Some(bytes);
    }

    /// Fills empty warps with a block. Blocks must be asked for in order.
    pub fn read_block(&mut self, block: u32, warps: &mut [Warp]) -> Result<()> {
        let path = self.trace.path.display();
        let threads = self.trace.threads;
        ensure!(
            warps.len() == self.trace.warps_per_block(),
            "{path}: blocks have {threads} threads"
        );
        let (lap, traced) = (block / self.trace.blocks, block % self.trace.blocks);
        let laps = self.blocks > self.trace.blocks;
        if traced == 0 && self.kept.ends.len() < self.trace.blocks as usize * warps.len() {
            self.open()?;
        }
        if let Some(file) = &mut self.file {
            file.read_block(&self.trace, &mut self.decoder, warps)?;
            if traced + 1 == self.trace.blocks || block + 1 == self.blocks {
                self.file = None;
            }
            for Warp { recording, .. } in warps.iter().filter(|_| laps && lap == 0) {
                let Archive { all, ends } = &self.kept;
                if all.insts.len() + all.lines.len() + ends.len() < MAX_KEPT {
                    self.kept.push(recording);
                }
            }
        } else {
            for (index, warp) in (traced as usize * warps.len()..).zip(warps.iter_mut()) {
                let (insts, lines) = self.kept.warp(index);
                warp.recording.insts.extend_from_slice(insts);
                warp.recording.lines.extend_from_slice(lines);
            }
        }
        if laps {
            warps.iter_mut().for_each(|warp| self.shift(lap, &mut warp.recording));
        }
        Ok(())
    }

    fn open(&mut self) -> Result<()> {
        let (header, mut text) = Trace::open(&self.trace.path)?;
        if header != *self.trace {
            return Err(text.error("the header has changed since the workload was loaded"));
        }
        if is_grouped(&mut text)? {
            self.file = Some(Grouped::new(text));
        } else {
            self.kept = raw::read(&self.trace, text, &mut self.decoder)?;
        }
        Ok(())
    }

    /// Moves a lap's global accesses just past those of the lap before.
    fn shift(&mut self, lap: u32, recording: &mut Recording) {
        let mut lines = recording.lines.iter_mut();
        for inst in &recording.insts {
            let kind = self.decoder.ops[inst.op as usize].kind;
            let global = matches!(kind, Kind::Memory(Space::Global, _));
            for line in lines.by_ref().take(usize::from(inst.lines)).filter(|_| global) {
                let number = line.number();
                let touched = self.touched.get_or_insert(number..number);
                if lap == 0 {
                    *touched = touched.start.min(number)..touched.end.max(number + 1);
                } else {
                    // An odd distance keeps the laps from falling on the same cache sets.
                    *line =
                        line.shifted(((touched.end - touched.start) | 1).wrapping_mul(lap.into()));
                }
            }
        }
    }
}
