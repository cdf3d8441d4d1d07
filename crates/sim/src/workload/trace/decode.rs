//! Instruction lines.
//!
//! A kernel's trace repeats a few hundred static instructions millions of times, so a line takes
//! the cheapest of three paths. Each checks every byte.
//!
//! 1. It has the text of the instruction that came next last time: one comparison, and then only a
//!    changed mask and the addresses are parsed.
//! 2. An instruction at its pc has the same registers and opcode, which are not parsed again.
//! 3. It is new, and is parsed in full.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::fields::{Fields, eight_hex_digits, expected};
use super::opcode::meaning;
use super::template::Template;
use super::{Trace, WARP_SIZE};
use crate::workload::coalesce::{Addresses, MAX_WIDTH, WINDOW_BYTES};
use crate::workload::recording::Recording;
use crate::workload::{Inst, Kind, Op, Registers, Space};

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
    /// Its latest line, up to the space before any addresses.
    template: Template,
    /// The mask of its latest predicted line, with its text.
    mask: ([u8; 8], Mask),
}

/// A lane mask.
#[derive(Clone, Copy, Debug, Default)]
struct Mask {
    bits: u32,
    lanes: u8,
}

impl Mask {
    fn new(bits: u32) -> Self {
        Self { bits, lanes: bits.count_ones() as u8 }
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
    /// The instruction last recorded, from which the next is predicted.
    pub latest: u32,
}

impl Decoder {
    pub fn new() -> Self {
        let mut known = Vec::with_capacity(64);
        known.push(Known::default());
        let (ops, texts) = (Vec::with_capacity(64), Vec::with_capacity(2048));
        Self { ops, private_shared: None, known, texts, slots: Vec::new(), latest: 0 }
    }

    /// Records up to `most` lines from the start of `text`, each after `prefix`, for as long as they
    /// are well formed and the predicted ones. Returns the text after them.
    #[inline(always)]
    pub fn follow<'a>(
        &mut self,
        trace: &Trace,
        (mut text, prefix): (&'a [u8], &[u8]),
        most: usize,
        into: &mut Recording,
    ) -> &'a [u8] {
        let (mut latest, mut next) = (self.latest, self.known[self.latest as usize].successor);
        for _ in 0..most {
            let line = if prefix.is_empty() { Some(text) } else { text.strip_prefix(prefix) };
            let known = &mut self.known[next as usize];
            let Some((line, (bytes, digits))) =
                line.and_then(|line| Some((line, known.template.begins(line)?)))
            else {
                break;
            };
            if digits != known.mask.0 {
                let Some(bits) = eight_hex_digits(digits) else { break };
                known.mask = (digits, Mask::new(bits));
            }
            let (mask, successor) = (known.mask.1, known.successor);
            if known.has_addresses {
                let (known, fields) = (&self.known[next as usize], Fields(&line[bytes - 1..]));
                let Ok(rest) = self.finish(trace, known, mask, fields, into) else { break };
                text = rest;
            } else {
                into.insts.push(Inst::plain(known.op, mask.lanes));
                text = &line[bytes..];
            }
            (latest, next) = (next, successor);
        }
        self.latest = latest;
        text
    }

    /// Records the line that starts `text`, after its block and warp, and returns its length.
    #[inline(never)]
    pub fn decode(&mut self, trace: &Trace, text: &[u8], into: &mut Recording) -> Result<usize> {
        let mut fields = Fields(text);
        if trace.line_info {
            fields.signed("a source line")?;
        }
        let (pc, mask) = (fields.hex("a pc")?, Mask::new(fields.hex("a lane mask")?));
        let index = match self.find(pc, fields.0) {
            Some(index) => index,
            None => self.learn(trace, pc, fields)?,
        };
        let (known, mask_end) = (&self.known[index], text.len() - fields.0.len());
        let head = mask_end + known.text.len();
        let bytes =
            text.len() - self.finish(trace, known, mask, Fields(&text[head..]), into)?.len();
        if known.template.begins(text).is_none() {
            let start = &text[..if known.has_addresses { head + 1 } else { bytes }];
            self.known[index].template = Template::new(start, mask_end).unwrap_or_default();
        }
        self.known[self.latest as usize].successor = index as u32;
        self.latest = index as u32;
        Ok(bytes)
    }

    /// Records a line from its addresses on, if it has any, and returns the text after it.
    #[inline(never)]
    fn finish<'a>(
        &self,
        trace: &Trace,
        known: &Known,
        mask: Mask,
        mut fields: Fields<'a>,
        into: &mut Recording,
    ) -> Result<&'a [u8]> {
        let (mut inst, mut list) = (Inst::plain(known.op, mask.lanes), None);
        let addresses = known.has_addresses.then(|| addresses(&mut fields, mask.lanes, &mut list));
        let (addresses, rest) = (addresses.transpose()?, skip_suffix(fields, trace.version)?);
        if let Some(addresses) = addresses {
            if known.generic
                && let Some(first) = addresses.iter().next()
            {
                let within = |base: u64| base != 0 && first.wrapping_sub(base) < WINDOW_BYTES;
                inst.op +=
                    if within(trace.shared_base) { 2 } else { within(trace.local_base).into() };
            }
            let access = (&self.ops[inst.op as usize], mask.bits.into(), addresses);
            inst = into.resolve(inst, access, self.private_shared);
        }
        into.insts.push(inst);
        Ok(rest)
    }

    /// Whether the line last recorded was an `LDGSTS`.
    pub fn was_async_copy(&self) -> bool {
        self.known[self.latest as usize].async_copy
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
            mask: (*b"00000000", Mask::new(0)),
            ..Known::default()
        });
        self.texts.extend_from_slice(text);
        Ok(index)
    }
}

/// Reads the address fields. Those that are not evenly spaced go to `list`.
#[inline(always)]
fn addresses<'a>(
    fields: &mut Fields,
    lanes: u8,
    list: &'a mut Option<[u64; WARP_SIZE as usize]>,
) -> Result<Addresses<'a>> {
    match fields.decimal::<u8>("an address mode")? {
        0 => {
            let list = &mut list.insert([0; _])[..lanes.into()];
            for address in &mut *list {
                *address = fields.hex("an address for each active lane")?;
            }
            Ok(Addresses::Listed(list))
        }
        1 => {
            let first = fields.hex("a base address")?;
            Ok(Addresses::Strided {
                first,
                stride: fields.signed("a stride")?,
                lanes: lanes.into(),
            })
        }
        2 => {
            let mut latest: u64 = fields.hex("a base address")?;
            let list = &mut list.insert([latest; _])[..lanes.into()];
            for address in list.iter_mut().skip(1) {
                let delta = fields.signed("an address delta for each active lane")?;
                latest = latest.wrapping_add_signed(delta);
                *address = latest;
            }
            Ok(Addresses::Listed(list))
        }
        mode => anyhow::bail!("unknown address mode {mode}"),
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
