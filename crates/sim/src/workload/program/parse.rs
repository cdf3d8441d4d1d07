//! Compiles the text of a program.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::operands::{Operands, number, register, set};
use super::pattern::{ARRAY_BYTES, Order, Pattern, mix};
use super::{Action, Program, Step};
use crate::input::unknown;
use crate::workload::{Access, Barrier, Kind, Op, Registers, Space, Unit};

const UNITS: [(&str, Unit); 9] = [
    ("int", Unit::Int),
    ("sp", Unit::Sp),
    ("half", Unit::Half),
    ("dp", Unit::Dp),
    ("sfu", Unit::Sfu),
    ("branch", Unit::Branch),
    ("texture", Unit::Texture),
    ("tensor", Unit::Tensor),
    ("uniform", Unit::Uniform),
];
const KEYWORDS: [&str; 9] =
    ["load", "store", "atomic", "barrier", "arrive", "fence", "exit", "loop", "warps"];
const MAX_OPS: usize = 1 << 20;
const MAX_ITERATIONS: u64 = 1 << 32;
const MAX_ARRAYS: usize = 7;
/// Arrays start a little out of step, so that equal offsets do not fall on the same cache set.
const ARRAY_SPACING: u64 = 2 * ARRAY_BYTES + 0x0021_1100;
const REGION_BYTES: u64 = 16 * ARRAY_BYTES;
/// The default extent of shared and local accesses.
const ON_CHIP_BYTES: u64 = 64 << 10;

/// A fault in a program's text.
#[derive(Debug)]
pub struct ProgramError {
    /// The line within the program, from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

impl fmt::Display for ProgramError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {} of the program: {}", self.line, self.cause)
    }
}

impl std::error::Error for ProgramError {}

pub fn parse(text: &str, region: u32) -> Result<Program, ProgramError> {
    let program = Program { text: text.to_owned(), ops: vec![], patterns: vec![], steps: vec![] };
    let scope = Scope { line: 0, warps: u64::MAX, iterations: 1, enter: None };
    let mut compiler = Compiler { program, region, arrays: vec![], scope, outer: vec![] };
    for (line, code) in (1..).zip(text.lines()) {
        let code = code.split('#').next().unwrap_or_default();
        for statement in code.split_inclusive([';', '{', '}']) {
            let compiled = compiler.statement(line, statement);
            compiled.map_err(|cause| ProgramError { line, cause: format!("{cause:#}") })?;
        }
    }
    if !compiler.outer.is_empty() {
        return Err(ProgramError {
            line: compiler.scope.line,
            cause: "this `{` has no `}`".into(),
        });
    }
    let op =
        compiler.op(Unit::Control, Kind::Exit, Registers::default(), Registers::default(), None);
    compiler.step(Action::Exit { op });
    Ok(compiler.program)
}

/// The program's top level, or what is between a pair of braces.
#[derive(Clone, Copy)]
struct Scope {
    line: usize,
    warps: u64,
    iterations: u64,
    /// The step that enters it, if it is a loop.
    enter: Option<usize>,
}

struct Compiler {
    program: Program,
    region: u32,
    arrays: Vec<String>,
    scope: Scope,
    outer: Vec<Scope>,
}

impl Compiler {
    /// Compiles one statement, given with the `;`, `{` or `}` that ends it, if any.
    fn statement(&mut self, line: usize, text: &str) -> Result<()> {
        let spaced = text.trim_end_matches([';', '{', '}']).replace(',', " ").replace('=', " = ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        match words[..] {
            _ if text.ends_with('{') => return self.open(line, &words),
            [] => {}
            [dst, "=", name, ref rest @ ..] => self.instruction(Some(dst), name, rest)?,
            [name, ref rest @ ..] => self.instruction(None, name, rest)?,
        }
        if text.ends_with('}') { self.close() } else { Ok(()) }
    }

    fn open(&mut self, line: usize, words: &[&str]) -> Result<()> {
        let mut inner = Scope { line, enter: None, ..self.scope };
        ensure!(self.outer.len() < 32, "braces nest more than 32 deep");
        match *words {
            ["loop", count] => {
                let count: u32 = number(count, "a loop count")?;
                inner.iterations = inner.iterations.saturating_mul(count.into());
                ensure!(
                    inner.iterations <= MAX_ITERATIONS,
                    "loops repeat over {MAX_ITERATIONS} times"
                );
                inner.warps &= if count == 0 { 0 } else { u64::MAX };
                inner.enter = Some(self.program.steps.len());
                self.step(Action::Enter { count });
            }
            ["warps", ref sets @ ..] if !sets.is_empty() => {
                inner.warps &=
                    sets.iter().try_fold(0, |all, text| set(text).map(|set| all | set))?;
            }
            _ => bail!(
                "expected `loop COUNT {{` or `warps RANGE {{`, found `{} {{`",
                words.join(" ")
            ),
        }
        self.outer.push(std::mem::replace(&mut self.scope, inner));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let steps = &mut self.program.steps;
        if let Some(enter) = self.scope.enter
            && let Action::Enter { count } = steps[enter].action
        {
            // A warp with nothing to do in a loop must not spin through it.
            let warps = steps[enter + 1..].iter().fold(0, |all, step| all | step.warps);
            let skip = steps.len() as u32 + 1;
            steps.push(Step {
                warps,
                skip,
                action: Action::Repeat { body: enter as u32 + 1, count },
            });
            steps[enter] = Step { warps, skip, ..steps[enter] };
        }
        self.scope = self.outer.pop().context("this `}` has no `{`")?;
        Ok(())
    }

    fn instruction(&mut self, result: Option<&str>, name: &str, words: &[&str]) -> Result<()> {
        ensure!(self.program.ops.len() < MAX_OPS, "more than {MAX_OPS} instructions");
        let mut operands = Operands::new(words)?;
        let mut pattern = None;
        let (unit, kind) = match name {
            "load" | "store" | "atomic" => {
                let (kind, addresses) = self.memory(name, &mut operands)?;
                pattern = Some(addresses);
                (Unit::Memory, kind)
            }
            "barrier" | "arrive" => (Unit::Control, Kind::Barrier(barrier(name, &mut operands)?)),
            "fence" => (Unit::Memory, Kind::Fence),
            "exit" => (Unit::Control, Kind::Exit),
            "loop" | "warps" => bail!("`{name}` needs a `{{` on the same line"),
            _ => {
                let names = UNITS.iter().map(|unit| unit.0).chain(KEYWORDS);
                let unit = UNITS.iter().find(|unit| unit.0 == name);
                (unit.with_context(|| unknown("instruction", name, names))?.1, Kind::Compute)
            }
        };
        let maskable = matches!(kind, Kind::Compute | Kind::Memory(..));
        let lanes = if maskable { operands.option("lanes").map(set).transpose()? } else { None };
        let mut dst = Registers::default();
        if let Some(result) = result {
            ensure!(maskable && name != "store", "`{name}` has no result");
            dst.push(register(result)?);
        }
        let op = self.op(unit, kind, dst, operands.finish()?, pattern);
        self.step(match kind {
            Kind::Exit => Action::Exit { op },
            _ => Action::Issue { op, lanes: lanes.unwrap_or(u64::MAX) },
        });
        Ok(())
    }

    fn memory(&mut self, name: &str, operands: &mut Operands) -> Result<(Kind, Pattern)> {
        let target = operands.first_word();
        let (space, base) = match target.context("expected `shared`, `local` or an array's name")? {
            "shared" => (Space::Shared, 0),
            "local" => (Space::Local, 0),
            array => (Space::Global, self.array(array)?),
        };
        let global = space == Space::Global;
        let access = match name {
            "load" if global && operands.flag("bypass") => Access::LoadL2,
            "load" => Access::Load,
            "store" => Access::Store,
            _ if space == Space::Local => bail!("local memory has no atomics"),
            _ => Access::Atomic,
        };
        let width = operands.size("width", 1)?.unwrap_or(4);
        ensure!(width.is_power_of_two() && width <= 16, "`width` is 1, 2, 4, 8 or 16");
        let order = match (operands.flag("random"), operands.flag("scatter")) {
            (false, false) => Order::Regular,
            (true, false) => Order::Random,
            (false, true) => Order::Scatter,
            (true, true) => bail!("`random` and `scatter` exclude each other"),
        };
        let within = operands.size("within", width)?;
        ensure!(within != Some(0), "`within` cannot be 0");
        ensure!(within.is_some() || order == Order::Regular, "random addresses need `within=SIZE`");
        let seed = operands.option("seed").map_or(Ok(0), |seed| number(seed, "a seed"))?;
        let pattern = Pattern {
            base,
            width,
            offset: operands.size("offset", width)?.unwrap_or(0),
            lane: operands.size("lane", width)?.unwrap_or(if space == Space::Local {
                0
            } else {
                width
            }),
            warp: operands.size("warp", width)?,
            step: operands.size("step", width)?.or((!global).then_some(0)),
            block: if global { operands.size("block", width)?.or(within) } else { Some(0) },
            within: within.unwrap_or(if global { ARRAY_BYTES } else { ON_CHIP_BYTES }),
            iterations: self.scope.iterations,
            order,
            seed: mix(mix(0, seed), self.program.ops.len() as u64),
        };
        Ok((Kind::Memory(space, access), pattern))
    }

    /// The address of a global array.
    fn array(&mut self, name: &str) -> Result<u64> {
        let index = self.arrays.iter().position(|array| array == name).unwrap_or_else(|| {
            self.arrays.push(name.to_owned());
            self.arrays.len() - 1
        });
        ensure!(index < MAX_ARRAYS, "a program has at most {MAX_ARRAYS} arrays");
        Ok((u64::from(self.region) % (1 << 22) + 1) * REGION_BYTES + index as u64 * ARRAY_SPACING)
    }

    fn op(
        &mut self,
        unit: Unit,
        kind: Kind,
        dst: Registers,
        src: Registers,
        pattern: Option<Pattern>,
    ) -> u32 {
        let index = self.program.ops.len() as u32;
        let width = pattern.as_ref().map_or(0, |pattern| pattern.width as u8);
        self.program.ops.push(Op { pc: index * 16, unit, kind, dst, src, width });
        self.program.patterns.push(pattern);
        index
    }

    fn step(&mut self, action: Action) {
        let skip = self.program.steps.len() as u32 + 1;
        self.program.steps.push(Step { warps: self.scope.warps, skip, action });
    }
}

fn barrier(name: &str, operands: &mut Operands) -> Result<Barrier> {
    let id = operands.first_word().map_or(Ok(0), |id| number(id, "a barrier number"))?;
    ensure!(id < 16, "barriers are numbered from 0 to 15");
    let warps =
        operands.option("count").map(|count| number(count, "a count of warps")).transpose()?;
    ensure!(warps != Some(0), "`count` cannot be 0");
    ensure!(name == "barrier" || warps.is_some(), "`arrive` needs `count=WARPS`");
    Ok(Barrier { id, warps, wait: name == "barrier" })
}
