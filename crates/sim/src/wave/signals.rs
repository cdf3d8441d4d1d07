//! Finding a waveform's signals by name, and reading slices of them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow, ensure};
use wellen::{Hierarchy, SignalRef, SignalValueRef, Var};

use super::expr::{Bits, Expr, Node, mask};
use crate::input::nearest;

/// The widest signal that a map may read, as each of its values is held whole.
const MAX_BITS: u32 = 1 << 20;

/// Some bits of a signal that an expression reads.
#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub signal: SignalRef,
    pub name: String,
    offset: u32,
    width: u32,
}

impl Probe {
    /// Its bits of `value`. A signal that has had no value yet is X.
    pub fn read(&self, index: usize, value: Option<SignalValueRef<'_>>) -> Bits {
        let blank = Bits { value: 0, unknown: 0, culprit: index };
        let Some(SignalValueRef::BitVec(bits)) = value else {
            return Bits { unknown: mask(self.width), ..blank };
        };
        if let Some(bytes) = bits.be_bytes() {
            let own = bytes.iter().rev().skip(self.offset as usize / 8).take(9);
            let word = own.rfold(0, |word, &byte| word << 8 | u128::from(byte));
            return Bits { value: (word >> (self.offset % 8)) as u64 & mask(self.width), ..blank };
        }
        (0..self.width).fold(blank, |read, bit| match bits.get_bit(self.offset + bit).as_ascii() {
            '0' | 'l' => read,
            '1' | 'h' => Bits { value: read.value | 1 << bit, ..read },
            _ => Bits { unknown: read.unknown | 1 << bit, ..read },
        })
    }
}

/// A waveform's signals, and the probes on them so far.
pub(super) struct Signals<'a> {
    hierarchy: &'a Hierarchy,
    by_name: BTreeMap<String, &'a Var>,
    /// What names are relative to, with its final dot.
    scope: String,
    known: HashMap<(SignalRef, u32, u32), usize>,
    pub probes: Vec<Probe>,
}

impl<'a> Signals<'a> {
    pub fn new(hierarchy: &'a Hierarchy) -> Self {
        // An array's elements are a scope's children, but read as `array[3]`.
        let named = |var: &'a Var| (var.full_name(hierarchy).replace(".[", "["), var);
        let by_name = hierarchy.all_vars().map(|var| named(&hierarchy[var])).collect();
        Self { hierarchy, by_name, scope: String::new(), known: HashMap::new(), probes: Vec::new() }
    }

    /// Makes names relative to a scope. Simulators add levels of their own, such as `TOP`, so it
    /// may be given by the end of its path, if only one ends so.
    pub fn enter(&mut self, scope: &str) -> Result<()> {
        let scopes =
            self.hierarchy.all_scopes().map(|s| self.hierarchy[s].full_name(self.hierarchy));
        let scopes: Vec<String> = scopes.map(|name| name.replace(".[", "[")).collect();
        let ending = format!(".{scope}");
        let mut found: Vec<_> = scopes.iter().filter(|name| *name == scope).collect();
        if found.is_empty() {
            found.extend(scopes.iter().filter(|name| name.ends_with(&ending)));
        }
        let first = found.first().ok_or_else(|| missing("scope", scope, &scopes, ""))?;
        let other = found.iter().find(|other| *other != first);
        ensure!(
            other.is_none(),
            "the scope `{scope}` could be `{first}` or `{}`",
            other.unwrap_or(first)
        );
        self.scope = format!("{first}.");
        Ok(())
    }

    /// Whether `path` is a signal, or leads to one.
    pub fn has_path(&self, path: &str) -> bool {
        [format!("{}{path}", self.scope), path.to_owned()].into_iter().any(|full| {
            self.by_name
                .range(full.clone()..)
                .next()
                .is_some_and(|(name, _)| name.starts_with(&full))
        })
    }

    fn find(&self, name: &str) -> Result<&'a Var> {
        let found = self.by_name.get(&format!("{}{name}", self.scope)).or(self.by_name.get(name));
        found.copied().ok_or_else(|| missing("signal", name, self.by_name.keys(), &self.scope))
    }

    /// The index that a signal's declaration gives its least significant bit.
    pub fn lowest_index(&self, name: &str) -> Result<u64> {
        let index = self.find(name)?.index().filter(|index| index.msb() >= index.lsb());
        Ok(index.map_or(0, |index| index.lsb().cast_unsigned()))
    }

    /// Reads a signal, or its bits between two indices as it is declared.
    pub fn probe(&mut self, name: &str, slice: Option<(u64, u64)>) -> Result<Expr> {
        let var = self.find(name)?;
        let length = var.length(self.hierarchy).filter(|&length| length > 0);
        let length = length.ok_or_else(|| anyhow!("`{name}` is not a vector of bits"))?;
        ensure!(length <= MAX_BITS, "`{name}` has {length} bits; the limit is {MAX_BITS}");
        let declared = var.index().filter(|index| index.width() == length);
        let (msb, lsb) = declared.map_or((i64::from(length) - 1, 0), |own| (own.msb(), own.lsb()));
        let position = |index: u64| {
            let index = index.cast_signed();
            let is_within = (msb.min(lsb)..=msb.max(lsb)).contains(&index);
            ensure!(is_within, "`{name}` is [{msb}:{lsb}], and has no bit {index}");
            Ok(index.abs_diff(lsb) as u32)
        };
        let (one, other) = match slice {
            Some((one, other)) => (position(one)?, position(other)?),
            None => (0, length - 1),
        };
        let (offset, width) = (one.min(other), one.abs_diff(other) + 1);
        ensure!(width <= 64, "`{name}` has {length} bits; take a constant slice of at most 64");
        let signal = var.signal_ref();
        let index = *self.known.entry((signal, offset, width)).or_insert_with(|| {
            self.probes.push(Probe { signal, name: name.to_owned(), offset, width });
            self.probes.len() - 1
        });
        Ok(Expr { node: Node::Probe(index), width })
    }
}

/// Suggests the name in `scope` that is most alike, or one elsewhere that ends with `name`.
fn missing<'a>(
    what: &str,
    name: &str,
    all: impl IntoIterator<Item = &'a String> + Clone,
    scope: &str,
) -> anyhow::Error {
    let relative = || all.clone().into_iter().map(|full| full.strip_prefix(scope).unwrap_or(full));
    let ending = format!(".{name}");
    let elsewhere = relative().filter(|full| full.ends_with(&ending)).min_by_key(|full| full.len());
    let hint = elsewhere.or_else(|| nearest(name, relative()));
    let hint = hint.map_or(String::new(), |near| format!("; did you mean `{near}`?"));
    anyhow!("the waveform has no {what} `{name}`{hint}")
}
