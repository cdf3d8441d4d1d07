//! Instruction lines.
//!
//! A kernel's trace repeats a few hundred static instructions millions of times, so a line takes
//! the cheapest of three paths. Each checks every byte.
//!
//! 1. It equals the last line of the instruction that came next last time: one comparison.
//! 2. An instruction at its pc has the same text: only the mask and addresses are parsed, or just
//!    the addresses, if the line is the predicted one up to there.
//! 3. It is new, and is parsed in full.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::fields::{Fields, expected};
use super::opcode::meaning;
use super::recording::{Recording, Step};
use super::{Trace, WARP_SIZE};
use crate::workload::coalesce::{Addresses, MAX_WIDTH, WINDOW_BYTES};
use crate::workload::{Kind, Line, Op, Registers, Space};

const MAX_OPS: usize = 1 << 20;
/// Every function's pcs start at 0, so several instructions can share one. The search for a line's
/// own gives up after this many.
const MAX_SEARCH: usize = 256;
/// A generic access becomes one op for each of these, in this order.
const SPACES: [Space; 3] = [Space::Global, Space::Local, Space::Shared];

/// A static instruction.
#[derive(Debug, Default)]
struct Known {
    pc: u32,
    op: u32,
    /// Its text from the destination count to the width, within `Decoder::texts`.
    text: Range<usize>,
    has_addresses: bool,
    generic: bool,
    /// Whether it is an `LDGSTS`.
    async_copy: bool,
    /// The next older instruction in its slot, or 0.
    older: u32,
    /// The instruction that last followed it.
    successor: u32,
    latest: Latest,
}

/// The latest line of a static instruction.
#[derive(Debug)]
struct Latest {
    step: Step,
    /// The length of the line, or 0 if `step` is not all of its meaning.
    len: u8,
    /// The length of its part before the addresses, with the space after that; 0 if none is held.
    head: u8,
    bytes: [u8; 70],
}

impl Default for Latest {
    fn default() -> Self {
        Self { step: Step::default(), len: 0, head: 0, bytes: [0; _] }
    }
}

impl Latest {
    /// Whether its first `len` bytes begin `text`.
    #[inline]
    fn begins(&self, len: u8, text: &[u8]) -> bool {
        len > 0 && text.starts_with(&self.bytes[..len.into()])
    }

    fn set(&mut self, line: &[u8], head: usize, step: Step) {
        let held = |len: usize| if len <= self.bytes.len() { len as u8 } else { 0 };
        (self.len, self.head) = (if step.lines() == 0 { held(line.len()) } else { 0 }, held(head));
        self.step = step;
        let len = self.len.max(self.head).into();
        self.bytes[..len].copy_from_slice(&line[..len]);
    }
}

#[derive(Debug)]
pub struct Decoder {
    pub ops: Vec<Op>,
    /// The bytes of shared memory that a block has to itself, if blocks share it.
    pub private_shared: Option<u32>,
    /// Entry 0 stands for none.
    known: Vec<Known>,
    texts: Vec<u8>,
    /// By pc, the newest known instruction.
    slots: Vec<u32>,
    previous: usize,
}

impl Decoder {
    pub fn new() -> Self {
        let mut known = Vec::with_capacity(64);
        known.push(Known::default());
        let (ops, texts) = (Vec::with_capacity(64), Vec::with_capacity(2048));
        Self { ops, private_shared: None, known, texts, slots: Vec::new(), previous: 0 }
    }

    /// Records up to `most` lines from the start of `text`, each after `prefix`, for as long as
    /// they are the predicted ones. Returns how many lines and bytes that was.
    #[inline]
    pub fn repeat(
        &mut self,
        text: &[u8],
        prefix: &[u8],
        most: usize,
        steps: &mut Vec<Step>,
    ) -> (usize, usize) {
        let (mut rest, mut lines, mut previous) = (text, 0, self.previous);
        while lines < most && (prefix.is_empty() || rest.starts_with(prefix)) {
            let next = self.known[previous].successor as usize;
            let (latest, line) = (&self.known[next].latest, &rest[prefix.len()..]);
            if !latest.begins(latest.len, line) {
                break;
            }
            steps.push(latest.step);
            (rest, lines, previous) = (&line[latest.len.into()..], lines + 1, next);
        }
        self.previous = previous;
        (lines, text.len() - rest.len())
    }

    /// Records the line that starts `text`, after its block and warp, and returns its length.
    pub fn decode(&mut self, trace: &Trace, text: &[u8], into: &mut Recording) -> Result<usize> {
        let guess = self.known[self.previous].successor as usize;
        let latest = &self.known[guess].latest;
        let (index, mask, mut fields) = if latest.begins(latest.head, text) {
            (guess, latest.step.inst().mask as u32, Fields(&text[usize::from(latest.head) - 1..]))
        } else {
            self.identify(trace, Fields(text))?
        };
        self.known[self.previous].successor = index as u32;
        self.previous = index;
        let (known, head) = (&mut self.known[index], text.len() - fields.0.len() + 1);
        let step = if known.has_addresses {
            known.access(
                trace,
                (&self.ops, self.private_shared),
                mask,
                &mut fields,
                &mut into.lines,
            )?
        } else {
            Step::with_lines(known.op, mask, 0)
        };
        let line = &text[..text.len() - skip_suffix(fields, trace.version)?.len()];
        known.latest.set(line, head, step);
        into.steps.push(step);
        Ok(line.len())
    }

    /// Reads a line as far as its addresses, for its static instruction and its mask.
    #[inline]
    fn identify<'a>(
        &mut self,
        trace: &Trace,
        mut fields: Fields<'a>,
    ) -> Result<(usize, u32, Fields<'a>)> {
        if trace.line_info {
            fields.signed("a source line")?;
        }
        let pc = fields.hex("a pc")?;
        let mask = match fields.0.strip_prefix(b" ffffffff") {
            Some(rest @ [b' ', ..]) => {
                fields.0 = rest;
                u32::MAX
            }
            _ => fields.hex("a lane mask")?,
        };
        let index = match self.find(pc, fields.0) {
            Some(index) => index,
            None => self.learn(trace, pc, fields)?,
        };
        Ok((index, mask, Fields(&fields.0[self.known[index].text.len()..])))
    }

    /// Whether the line last recorded was an `LDGSTS`.
    pub fn was_async_copy(&self) -> bool {
        self.known[self.previous].async_copy
    }

    fn find(&self, pc: u32, rest: &[u8]) -> Option<usize> {
        let mut index = *self.slots.get(slot(pc))? as usize;
        for _ in 0..MAX_SEARCH {
            let known = self.known.get(index).filter(|_| index != 0)?;
            if known.pc == pc
                && let Some([next, ..]) = rest.strip_prefix(&self.texts[known.text.clone()])
                && next.is_ascii_whitespace()
            {
                return Some(index);
            }
            index = known.older as usize;
        }
        None
    }

    #[inline(never)]
    fn learn(&mut self, trace: &Trace, pc: u32, start: Fields) -> Result<usize> {
        let mut fields = start;
        let dst = registers(&mut fields, "a destination count")?;
        let opcode = fields.word();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_');
        if !opcode.first().is_some_and(u8::is_ascii_uppercase) || !opcode.iter().all(is_part) {
            return Err(expected("an opcode", opcode));
        }
        let src = registers(&mut fields, "a source count")?;
        let traced_width: u16 = fields.decimal("an access width")?;
        let text = &start.0[..start.0.len() - fields.0.len()];
        ensure!(text.len() <= 256, "the instruction's text is longer than 256 bytes");
        ensure!(self.ops.len() < MAX_OPS, "more than {MAX_OPS} distinct instructions");

        let meaning = meaning(opcode, trace.binary_version, traced_width > 0);
        let mut op = Op { pc, unit: meaning.unit, kind: meaning.kind, dst, src, width: 0 };
        let first_op = self.ops.len() as u32;
        if let Kind::Memory(_, access) = meaning.kind {
            let width = meaning.width.map_or(traced_width, u16::from);
            ensure!(traced_width > 0, "{} has no addresses", opcode.escape_ascii());
            ensure!(width <= MAX_WIDTH.into(), "a lane cannot access {width} bytes");
            op.width = width as u8;
            if meaning.generic {
                self.ops.extend(SPACES.map(|space| Op { kind: Kind::Memory(space, access), ..op }));
            }
        }
        if !meaning.generic {
            self.ops.push(op);
        }

        if self.slots.len() <= slot(pc) {
            self.slots.resize((slot(pc) + 1).next_power_of_two().max(256), 0);
        }
        let index = self.known.len();
        self.known.push(Known {
            pc,
            op: first_op,
            text: self.texts.len()..self.texts.len() + text.len(),
            has_addresses: traced_width > 0,
            generic: meaning.generic,
            async_copy: opcode.starts_with(b"LDGSTS"),
            older: std::mem::replace(&mut self.slots[slot(pc)], index as u32),
            ..Known::default()
        });
        self.texts.extend_from_slice(text);
        Ok(index)
    }
}

impl Known {
    /// Reads the address fields, and coalesces them.
    fn access(
        &self,
        trace: &Trace,
        (ops, private_shared): (&[Op], Option<u32>),
        mask: u32,
        fields: &mut Fields,
        lines: &mut Vec<Line>,
    ) -> Result<Step> {
        let mut list;
        let lanes = mask.count_ones();
        let addresses = match fields.decimal::<u8>("an address mode")? {
            0 => {
                list = [0; WARP_SIZE as usize];
                for address in &mut list[..lanes as usize] {
                    *address = fields.hex("an address for each active lane")?;
                }
                Addresses::Listed(&list[..lanes as usize])
            }
            1 => {
                let first = fields.hex("a base address")?;
                Addresses::Strided { first, stride: fields.signed("a stride")?, lanes }
            }
            2 => {
                list = [fields.hex::<u64>("a base address")?; WARP_SIZE as usize];
                for lane in 1..lanes as usize {
                    let delta = fields.signed("an address delta for each active lane")?;
                    list[lane] = list[lane - 1].wrapping_add_signed(delta);
                }
                Addresses::Listed(&list[..lanes as usize])
            }
            mode => anyhow::bail!("unknown address mode {mode}"),
        };
        let mut index = self.op;
        if self.generic
            && let Some(first) = addresses.iter().next()
        {
            let within = |base: u64| base != 0 && first.wrapping_sub(base) < WINDOW_BYTES;
            index += if within(trace.shared_base) { 2 } else { within(trace.local_base).into() };
        }
        let op = &ops[index as usize];
        Ok(match op.kind {
            Kind::Memory(Space::Shared, _) => {
                let is_private =
                    private_shared.is_some_and(|bytes| !addresses.reach_past(op, bytes));
                Step::with_bank_passes(index, mask, addresses.bank_passes()).private_if(is_private)
            }
            Kind::Memory(..) => {
                let before = lines.len();
                addresses.coalesce(op, mask.into(), lines);
                Step::with_lines(index, mask, lines.len() - before)
            }
            _ => Step::with_lines(index, mask, 0),
        })
    }
}

fn slot(pc: u32) -> usize {
    (pc / 8) as usize % MAX_OPS
}

fn registers(fields: &mut Fields, count: &str) -> Result<Registers> {
    let mut registers = Registers::default();
    for _ in 0..fields.decimal::<u8>(count)? {
        let word = fields.word();
        let (first, digits) = match word {
            [b'R', digits @ ..] => (0, digits),
            [b'U', b'R', digits @ ..] => (256, digits),
            _ => return Err(expected("a register", word)),
        };
        let number: u8 = Fields(digits).decimal("").map_err(|_| expected("a register", word))?;
        registers.push(first + u16::from(number)).context("too many registers")?;
    }
    Ok(registers)
}

/// Checks the optional immediates and values, which do not affect timing, and returns the text
/// after the line.
#[inline]
fn skip_suffix(mut fields: Fields<'_>, version: u32) -> Result<&[u8]> {
    let mut immediates = if version < 5 { 1 } else { 2 };
    loop {
        if let Some(rest) = fields.end() {
            return Ok(rest);
        }
        let mut after_word = fields;
        match after_word.word() {
            b"Val" => {
                fields.0 = &fields.0[memchr::memchr(b'\n', fields.0).unwrap_or(fields.0.len())..]
            }
            b"NoVal" => (fields, immediates) = (after_word, 0),
            _ if immediates == 0 => return Err(fields.unexpected("the end of the line")),
            _ => {
                fields.signed("an immediate")?;
                immediates -= 1;
            }
        }
    }
}
