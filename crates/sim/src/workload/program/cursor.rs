//! A warp's position in a program. Nothing is unrolled, so a block costs nothing to start.

use std::sync::Arc;

use super::pattern::Place;
use super::{Action, Program, Shape, low_bits};
use crate::workload::Inst;
use crate::workload::coalesce::Addresses;
use crate::workload::recording::Recording;

const ENDED: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
#[repr(C)] // What every fetch needs comes first.
pub struct Cursor {
    program: Option<Arc<Program>>,
    position: Position,
    /// The bytes of shared memory that a block has to itself, if blocks share it.
    private_shared: Option<u32>,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
struct Position {
    next_step: u32,
    /// The iterations left in the innermost loop.
    left: u32,
    /// The lanes that the warp has, which are the lowest.
    lanes: u64,
    place: Place,
    /// The iterations left in the loops around the innermost.
    outer_left: Vec<u32>,
}

impl Cursor {
    pub fn start(
        &mut self,
        (program, shape): (&Arc<Program>, Shape),
        (block, warp): (u32, u32),
        private_shared: Option<u32>,
    ) {
        if !self.program.as_ref().is_some_and(|held| Arc::ptr_eq(held, program)) {
            self.program = Some(program.clone());
        }
        let Position { next_step, outer_left, lanes, place, .. } = &mut self.position;
        *lanes =
            low_bits(shape.threads.saturating_sub(warp * shape.warp_size).min(shape.warp_size));
        (*next_step, *place) = (0, Place { shape, block, warp, iteration: 0 });
        outer_left.clear();
        self.private_shared = private_shared;
    }

    pub fn stop(&mut self) {
        self.position.next_step = ENDED;
    }

    /// Its next instruction. One with addresses replaces the lines in `scratch` with its own.
    #[inline(always)]
    pub fn next(&mut self, scratch: &mut Recording) -> Option<Inst> {
        let program = self.program.as_deref()?;
        let (op, mask) = self.position.advance(program)?;
        let inst = Inst::plain(op, count_lanes(mask));
        let Some(pattern) = &program.patterns[op as usize] else { return Some(inst) };
        scratch.lines.clear();
        Some(pattern.addresses(&self.position.place, (mask, inst.lanes.into()), |addresses| {
            scratch.resolve(inst, (&program.ops[op as usize], mask, addresses), self.private_shared)
        }))
    }

    /// Shows `visit` its next instruction's op, its active lanes and any addresses.
    pub fn visit<T>(&mut self, visit: impl FnOnce(u32, u64, Option<Addresses>) -> T) -> Option<T> {
        let program = self.program.as_deref()?;
        let (op, mask) = self.position.advance(program)?;
        let (place, lanes) = (&self.position.place, (mask, mask.count_ones()));
        Some(match &program.patterns[op as usize] {
            Some(pattern) => pattern.addresses(place, lanes, |all| visit(op, mask, Some(all))),
            None => visit(op, mask, None),
        })
    }
}

/// The baseline x86-64 has no population count.
#[inline(always)]
fn count_lanes(mask: u64) -> u8 {
    if mask == u64::from(u32::MAX) {
        return 32;
    }
    std::hint::cold_path();
    mask.count_ones() as u8
}

impl Position {
    /// Moves past the next instruction, and returns its op and its active lanes.
    #[inline(always)]
    fn advance(&mut self, program: &Program) -> Option<(u32, u64)> {
        let step = program.steps.get(self.next_step as usize)?;
        match step.action {
            Action::Issue { op, lanes } if step.includes(self.place.warp) => {
                self.next_step += 1;
                Some((op, lanes & self.lanes))
            }
            _ => self.follow_control_flow(program),
        }
    }

    #[inline(never)]
    fn follow_control_flow(&mut self, program: &Program) -> Option<(u32, u64)> {
        let iteration = &mut self.place.iteration;
        loop {
            let step = program.steps.get(self.next_step as usize)?;
            self.next_step += 1;
            match step.action {
                _ if !step.includes(self.place.warp) => self.next_step = step.skip,
                Action::Issue { op, lanes } => return Some((op, lanes & self.lanes)),
                Action::Repeat { body, .. } if self.left > 0 => {
                    (self.next_step, self.left, *iteration) = (body, self.left - 1, *iteration + 1);
                }
                Action::Repeat { count, .. } => {
                    self.left = self.outer_left.pop().unwrap_or(0);
                    *iteration /= u64::from(count);
                }
                Action::Enter { count } => {
                    self.outer_left.push(std::mem::replace(&mut self.left, count - 1));
                    *iteration *= u64::from(count);
                }
                Action::Exit { op } => {
                    self.next_step = ENDED;
                    return Some((op, self.lanes));
                }
            }
        }
    }
}
