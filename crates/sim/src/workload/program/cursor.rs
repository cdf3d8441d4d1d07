//! A warp's position in a program. Nothing is unrolled, so a block costs nothing to start.

use std::sync::Arc;

use super::pattern::Place;
use super::{Action, Program, Shape, low_bits};
use crate::workload::coalesce::Addresses;
use crate::workload::{Inst, Kind, Line, Op, Space};

const ENDED: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
#[repr(C)] // What every fetch needs fills one cache line.
pub struct Cursor {
    program: Option<Arc<Program>>,
    next_step: u32,
    /// The iterations left in the innermost loop.
    left: u32,
    /// The lanes that the warp has.
    lanes: u64,
    fetched: Inst,
    place: Place,
    /// The iterations left in the loops around the innermost.
    outer_left: Vec<u32>,
}

impl Cursor {
    pub fn start(&mut self, program: &Arc<Program>, shape: Shape, block: u32, warp: u32) {
        if !self.program.as_ref().is_some_and(|held| Arc::ptr_eq(held, program)) {
            self.program = Some(program.clone());
        }
        self.next_step = 0;
        self.lanes =
            low_bits(shape.threads.saturating_sub(warp * shape.warp_size).min(shape.warp_size));
        self.place = Place { shape, block, warp, iteration: 0 };
        self.outer_left.clear();
    }

    pub fn stop(&mut self) {
        (self.next_step, self.fetched) = (ENDED, Inst { op: ENDED, mask: 0 });
    }

    #[inline(always)]
    pub fn next(&mut self) -> Option<Inst> {
        let step = self.program.as_ref()?.steps.get(self.next_step as usize)?;
        match step.action {
            Action::Issue { op, lanes } if step.includes(self.place.warp) => {
                self.next_step += 1;
                self.fetched = Inst { op, mask: lanes & self.lanes };
                Some(self.fetched)
            }
            _ => self.follow_control_flow(),
        }
    }

    #[inline(never)]
    fn follow_control_flow(&mut self) -> Option<Inst> {
        let steps = &self.program.as_ref()?.steps;
        let iteration = &mut self.place.iteration;
        self.fetched = loop {
            let step = steps.get(self.next_step as usize)?;
            self.next_step += 1;
            match step.action {
                _ if !step.includes(self.place.warp) => self.next_step = step.skip,
                Action::Issue { op, lanes } => break Inst { op, mask: lanes & self.lanes },
                Action::Exit { op } => {
                    self.next_step = ENDED;
                    break Inst { op, mask: self.lanes };
                }
                Action::Enter { count } => {
                    self.outer_left.push(std::mem::replace(&mut self.left, count - 1));
                    *iteration *= u64::from(count);
                }
                Action::Repeat { body, .. } if self.left > 0 => {
                    (self.next_step, self.left, *iteration) = (body, self.left - 1, *iteration + 1);
                }
                Action::Repeat { count, .. } => {
                    self.left = self.outer_left.pop().unwrap_or(0);
                    *iteration /= u64::from(count);
                }
            }
        };
        Some(self.fetched)
    }

    /// Steps back, so that the instruction last fetched comes again.
    pub fn unfetch(&mut self) {
        let steps = self.program.iter().flat_map(|program| &program.steps);
        let exit = Action::Exit { op: self.fetched.op };
        self.next_step = match self.next_step {
            ENDED => steps.take_while(|step| step.action != exit).count() as u32,
            next => next - 1,
        };
    }

    /// Whether the instruction last fetched touches shared memory past its first `bytes`.
    pub fn reaches_past(&self, bytes: u32) -> bool {
        let op =
            self.program.as_ref().and_then(|program| program.ops.get(self.fetched.op as usize));
        op.is_some_and(|op| matches!(op.kind, Kind::Memory(Space::Shared, _)))
            && self.addresses(|op, _, addresses| addresses.reach_past(op, bytes)) == Some(true)
    }

    /// Appends the lines of the instruction last fetched.
    pub fn lines(&self, lines: &mut Vec<Line>) {
        self.addresses(|op, mask, addresses| {
            if !matches!(op.kind, Kind::Memory(Space::Shared, _)) {
                addresses.coalesce(op, mask, lines);
            }
        });
    }

    /// The bank passes of the instruction last fetched.
    pub fn bank_passes(&self) -> u32 {
        let passes = self.addresses(|op, _, addresses| match op.kind {
            Kind::Memory(Space::Shared, _) => addresses.bank_passes(),
            _ => 0,
        });
        passes.unwrap_or(0)
    }

    /// Shows `visit` the instruction last fetched, with its mask, if it has addresses.
    #[inline]
    pub fn addresses<T>(&self, visit: impl FnOnce(&Op, u64, Addresses) -> T) -> Option<T> {
        let (program, Inst { op, mask }) = (self.program.as_ref()?, self.fetched);
        let (op, pattern) =
            (program.ops.get(op as usize)?, program.patterns[op as usize].as_ref()?);
        Some(pattern.addresses(&self.place, mask, |addresses| visit(op, mask, addresses)))
    }
}
