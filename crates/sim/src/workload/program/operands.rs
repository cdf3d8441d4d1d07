//! The words that follow an instruction's name.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::low_bits;
use super::pattern::ARRAY_BYTES;
use crate::input::{parse_size, unknown};
use crate::workload::Registers;

/// The limit of Accel-Sim, so that every program can be exported.
const MAX_SOURCES: usize = 4;

/// Source registers, bare words and `key=value` options. Whatever is never asked for is an error.
#[derive(Default)]
pub struct Operands<'a> {
    sources: Registers,
    words: Vec<&'a str>,
    options: Vec<(&'a str, &'a str)>,
    asked: Vec<&'static str>,
}

impl<'a> Operands<'a> {
    pub fn new(mut words: &[&'a str]) -> Result<Self> {
        let mut operands = Self::default();
        loop {
            words = match *words {
                [] => return Ok(operands),
                [key, "="] => bail!("`{key}` has no value"),
                [key, "=", value, ref rest @ ..] => {
                    operands.options.push((key, value));
                    rest
                }
                [word, ref rest @ ..] => {
                    if word.strip_prefix(['r', 'R']).is_some_and(|n| n.parse::<u64>().is_ok()) {
                        ensure!(
                            operands.sources.len() < MAX_SOURCES,
                            "more than {MAX_SOURCES} sources"
                        );
                        operands.sources.push(register(word)?);
                    } else {
                        operands.words.push(word);
                    }
                    rest
                }
            };
        }
    }

    pub fn first_word(&mut self) -> Option<&'a str> {
        (!self.words.is_empty()).then(|| self.words.remove(0))
    }

    pub fn flag(&mut self, name: &'static str) -> bool {
        self.asked.push(name);
        self.words.iter().position(|&word| word == name).map(|at| self.words.remove(at)).is_some()
    }

    pub fn option(&mut self, key: &'static str) -> Option<&'a str> {
        self.asked.push(key);
        let at = self.options.iter().position(|option| option.0 == key)?;
        Some(self.options.remove(at).1)
    }

    /// An option in bytes, which must be a multiple of `unit` to keep accesses aligned.
    pub fn size(&mut self, key: &'static str, unit: u64) -> Result<Option<u64>> {
        let Some(bytes) = self.option(key).map(parse_size).transpose()? else { return Ok(None) };
        ensure!(bytes <= ARRAY_BYTES, "`{key}` is larger than an array's 64 GiB");
        ensure!(bytes % unit == 0, "`{key}` is not a multiple of the width, {unit}");
        Ok(Some(bytes))
    }

    /// Checks that nothing is left over, and returns the source registers.
    pub fn finish(self) -> Result<Registers> {
        match self.options.iter().map(|option| option.0).chain(self.words).next() {
            None => Ok(self.sources),
            Some(extra) if self.asked.contains(&extra) => bail!("`{extra}` is repeated or misused"),
            Some(extra) => bail!(unknown("operand", extra, self.asked)),
        }
    }
}

pub fn register(word: &str) -> Result<u16> {
    let number = word.strip_prefix(['r', 'R']).and_then(|digits| digits.parse::<u8>().ok());
    number.map(u16::from).with_context(|| format!("`{word}` is not a register, r0 to r255"))
}

pub fn number<T: FromStr>(word: &str, what: &str) -> Result<T> {
    word.replace('_', "").parse().map_err(|_| anyhow!("expected {what}, found `{word}`"))
}

/// A set of warps or lanes: `3`, `0..4` (without 4), `4..` or a mask such as `0x55`.
pub fn set(word: &str) -> Result<u64> {
    let bound = |text: &str, absent| match text {
        "" => Some(absent),
        _ => text.parse::<u32>().ok().filter(|&bound| bound <= u64::BITS),
    };
    let set = match (word.strip_prefix("0x"), word.split_once("..")) {
        (Some(mask), _) => u64::from_str_radix(mask, 16).ok(),
        (_, Some((from, to))) => bound(from, 0)
            .zip(bound(to, u64::BITS))
            .filter(|(from, to)| from <= to)
            .map(|(from, to)| low_bits(to) & !low_bits(from)),
        _ => word.parse().ok().and_then(|one| 1u64.checked_shl(one)),
    };
    set.with_context(|| format!("expected a set below 64, such as 3, 0..4 or 0x55, found `{word}`"))
}
