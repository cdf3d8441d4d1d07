//! Elastic blocks and register caps: what they do to a kernel, and to its instructions.

use std::sync::Arc;

use anyhow::{Result, ensure};
use warpsched::colocation::{Freedom, Shape, Version};

use super::recording::Recording;
use super::trace::MAX_HELD;
use super::{
    Access, Behaviour, Inst, Kernel, Kind, LINE_BYTES, LOCAL_WINDOW, Line, MAX_BLOCKS, Op, Program,
    Registers, Source, Space, Unit, Warp,
};

/// How often a spilled register is used, in percent of an average register's use, unless stated.
pub const SPILL_PERCENT: u32 = 25;
/// Above the local memory that any kernel has of its own.
const SPILL_BASE: u64 = LOCAL_WINDOW / 2;

/// Where a reshaped kernel comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Reshaped {
    /// The kernel as it was compiled.
    pub original: Kernel,
    /// See [`SPILL_PERCENT`].
    pub spill_percent: u32,
}

/// What a kernel's instructions say about co-locating it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits {
    /// Whether it uses tensor cores.
    pub tensor: bool,
    /// How far it can be reshaped.
    pub freedom: Freedom,
}

impl Kernel {
    /// What one of its blocks asks for.
    pub fn shape(&self) -> Shape {
        let mut shape = Shape::new(self.threads, self.registers, self.shared);
        shape.request.barriers = self.barriers;
        shape
    }

    /// Its traits, judged by its program or by the first block of its trace.
    pub fn traits(&self, warp_size: u32) -> Result<Traits> {
        if let Behaviour::Fixed { .. } = self.behaviour {
            return Ok(Traits { tensor: false, freedom: Freedom::Persistent });
        }
        let mut source = Source::new(self, warp_size)?;
        source.next_block(&mut vec![Warp::default(); self.threads.div_ceil(warp_size) as usize])?;
        let freedom = match source.ops().iter().any(counts_warps) {
            _ if warp_size > u32::BITS || self.reshaped.is_some() => Freedom::Persistent,
            false if self.blocks <= MAX_BLOCKS / 4 => Freedom::Elastic,
            _ => Freedom::Registers,
        };
        Ok(Traits { tensor: source.ops().iter().any(|op| op.unit == Unit::Tensor), freedom })
    }

    /// The kernel with a version's elastic blocks and register cap. Its blocks per SM are not part
    /// of a kernel: they are a tenant's cap.
    pub fn reshape(&self, version: Version, spill_percent: u32) -> Self {
        let Shape { threads, request } = self.shape().reshaped(version);
        if (threads, request.registers) == (self.threads, self.registers) {
            return self.clone();
        }
        Self {
            blocks: self.blocks.saturating_mul(version.parts.into()),
            threads,
            registers: request.registers,
            shared: request.shared,
            local: self.local.saturating_add(4 * self.registers.saturating_sub(request.registers)),
            reshaped: Some(Arc::new(Reshaped { original: self.clone(), spill_percent })),
            ..self.clone()
        }
    }

    /// The kernel as another process would run it: a program gets arrays of its own, one set for
    /// each `process`. A trace keeps its addresses.
    pub(crate) fn in_process(&self, process: u32) -> Result<Self> {
        /// Scenarios number their regions from 0.
        const FIRST_REGION: u32 = 1 << 21;
        let mut kernel = self.clone();
        if let Behaviour::Program(program) = &mut kernel.behaviour {
            *program = Arc::new(Program::parse(program.text(), FIRST_REGION + process)?);
        }
        if let Some(reshaped) = &mut kernel.reshaped {
            Arc::make_mut(reshaped).original.behaviour = kernel.behaviour.clone();
        }
        Ok(kernel)
    }
}

/// Whether it is a barrier for a stated number of warps, which a smaller block might never reach.
fn counts_warps(op: &Op) -> bool {
    matches!(op.kind, Kind::Barrier(barrier) if barrier.warps.is_some())
}

/// What each original instruction can become, in the order that they have in the table of ops.
#[derive(Clone, Copy)]
enum Form {
    Itself,
    /// The load again, for a tile that another elastic block would have shared.
    Reload,
    /// A load of its first source from local memory.
    Fill,
    /// A store of its result to local memory.
    Spill,
}

const FORMS: u32 = 4;

/// Cuts the original's blocks into parts, and adds the instructions that reshaping costs.
#[derive(Debug)]
pub struct Reshaper {
    original: Source,
    /// The warps of the original block that are yet to be handed out, from `next_warp` on.
    block: Vec<Warp>,
    next_warp: usize,
    parts: u32,
    uses_shared: bool,
    spilled: u32,
    /// Of the instructions with a result, `.0` in `.1` touch a spilled register.
    spill_rate: (u64, u64),
    pub ops: Vec<Op>,
    uses_tensor: bool,
}

impl Reshaper {
    pub fn new(kernel: &Kernel, reshaped: &Reshaped, warp_size: u32) -> Result<Self> {
        let Reshaped { original, spill_percent } = reshaped;
        let parts = original.threads / kernel.threads.max(1);
        ensure!(warp_size <= u32::BITS, "reshaping needs a warp size of at most 32");
        ensure!(
            parts == 1
                || parts * kernel.threads == original.threads
                    && kernel.threads.is_multiple_of(warp_size),
            "its elastic blocks of {} threads are not whole warps",
            kernel.threads
        );
        let block = vec![Warp::default(); original.threads.div_ceil(warp_size) as usize];
        let spilled = original.registers.saturating_sub(kernel.registers);
        let whole = Kernel { blocks: kernel.blocks.div_ceil(parts), ..original.clone() };
        Ok(Self {
            original: Source::new(&whole, warp_size)?,
            next_warp: block.len(),
            block,
            parts,
            uses_shared: original.shared > 0,
            spilled,
            spill_rate: (
                u64::from(spilled) * u64::from(*spill_percent),
                u64::from(original.registers) * 100,
            ),
            ops: Vec::new(),
            uses_tensor: false,
        })
    }

    /// Fills empty warps with the next elastic block.
    pub fn next_block(&mut self, warps: &mut [Warp]) -> Result<()> {
        if self.next_warp == self.block.len() {
            self.original.next_block(&mut self.block)?;
            self.next_warp = 0;
            for op in &self.original.ops()[self.ops.len() / FORMS as usize..] {
                ensure!(
                    self.parts == 1 || !counts_warps(op),
                    "a block whose barrier counts warps cannot be split"
                );
                self.uses_tensor |= op.unit == Unit::Tensor;
                self.ops.extend(forms(op));
            }
        }
        let mut budget = MAX_HELD;
        for warp in warps {
            self.rewrite(&mut warp.recording, budget)?;
            budget = budget.saturating_sub(warp.recording.insts.len() + warp.recording.lines.len());
            self.next_warp += 1;
        }
        Ok(())
    }

    fn rewrite(&mut self, Recording { insts, lines }: &mut Recording, budget: usize) -> Result<()> {
        let reloads = if self.uses_tensor && self.uses_shared { self.parts - 1 } else { 0 };
        let (warp, (touches, among)) = (&mut self.block[self.next_warp], self.spill_rate);
        let (mut credit, mut spills) = (0, 0);
        while let Some(inst) = warp.next() {
            ensure!(
                insts.len() + lines.len() < budget,
                "a block is too long to reshape; the limit is {MAX_HELD} instructions and lines"
            );
            let op = &self.original.ops()[inst.op as usize];
            let mut push = |form: Form, touched: &[Line]| {
                let shared = if matches!(form, Form::Itself) { inst.shared } else { 0 };
                let op = inst.op * FORMS + form as u32;
                insts.push(Inst { op, shared, lines: touched.len() as u16, ..inst });
                lines.extend_from_slice(touched);
            };
            credit += if op.dst.is_empty() { 0 } else { touches };
            let slot = (touches > 0 && credit >= among).then(|| {
                (credit, spills) = (credit - among, (spills + 1) % self.spilled);
                [Line::new(SPILL_BASE + u64::from(spills) * LINE_BYTES, 0xf, 0xf)]
            });
            slot.inspect(|slot| push(Form::Fill, slot));
            push(Form::Itself, warp.lines(inst));
            if let Kind::Memory(Space::Global, Access::Load | Access::LoadL2) = op.kind {
                (0..reloads).for_each(|_| push(Form::Reload, warp.lines(inst)));
            }
            slot.inspect(|slot| push(Form::Spill, slot));
        }
        Ok(())
    }
}

fn forms(op: &Op) -> [Op; FORMS as usize] {
    let first = |registers: &Registers| {
        let mut first = Registers::default();
        registers.first().and_then(|&register| first.push(register));
        first
    };
    let local = |access, dst, src| Op {
        unit: Unit::Memory,
        kind: Kind::Memory(Space::Local, access),
        dst,
        src,
        width: 4,
        pc: op.pc,
    };
    [
        *op,
        Op { kind: Kind::Memory(Space::Global, Access::LoadL2), ..*op },
        local(Access::Load, first(&op.src), Registers::default()),
        local(Access::Store, Registers::default(), first(&op.dst)),
    ]
}
