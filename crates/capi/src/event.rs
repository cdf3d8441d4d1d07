//! A [`Record`] in a layout that is both a C struct and a packed SystemVerilog one.

use anyhow::{Context, Result, bail};
use strum::VariantArray;
use warpsched::check::{Field, Kind, Record};
use warpsched::{KernelId, Launch, Resource, bits};

use crate::status::Outcome;

/// Where the bases start among the values, after the [`Field`]s.
pub const BASES: usize = 48;
/// Where a launch's `after` list starts.
pub const AFTER: usize = 56;

const _: () = assert!(
    Field::VARIANTS.len() <= BASES
        && BASES + Resource::ALL.len() <= AFTER
        && AFTER + Launch::MAX_AFTER <= 64
);

/// A simulator hands it over as 32-bit words, so it is aligned no further than those.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Event {
    cycle: u64,
    /// Counts from 1, so that an event of zeros is an error.
    kind: u64,
    /// One bit for each value that is meant.
    shown: u64,
    value: [u64; 64],
}

impl Default for Event {
    fn default() -> Self {
        Self { cycle: 0, kind: 0, shown: 0, value: [0; 64] }
    }
}

impl Event {
    pub fn new(record: &Record) -> Self {
        let mut event =
            Self { cycle: record.cycle, kind: record.event as u64 + 1, ..<_>::default() };
        let mut show = |index: usize, value: u64| {
            event.shown |= 1 << index;
            event.value[index] = value;
        };
        record.fields().for_each(|(field, value)| show(field as usize, value as u64));
        record.bases().for_each(|(resource, base)| show(BASES + resource as usize, base.into()));
        (AFTER..).zip(record.after.iter().flatten()).for_each(|(at, id)| show(at, id.0.into()));
        event
    }

    #[inline]
    pub fn record(&self) -> Result<Record> {
        let number = self.kind;
        let kind = usize::try_from(number).ok().and_then(|n| Kind::VARIANTS.get(n.checked_sub(1)?));
        let kind = kind.with_context(|| format!("there is no kind of event {number}"))?;
        let mut record = Record::new(self.cycle, *kind);
        for index in bits::members(self.shown).map(usize::from) {
            let value = self.value[index];
            let narrow =
                |what| u32::try_from(value).with_context(|| format!("`{what}` is {value}"));
            match Field::VARIANTS.get(index) {
                Some(Field::Priority) => record.set(Field::Priority, (value as i64).into())?,
                Some(&field) => record.set(field, value.into())?,
                None if let Some(&resource) = Resource::ALL.get(index.wrapping_sub(BASES)) => {
                    record.base[resource] = Some(narrow("base")?);
                }
                None if let Some(id) = record.after.get_mut(index.wrapping_sub(AFTER)) => {
                    *id = Some(KernelId(narrow("after")?));
                }
                None => bail!("there is no field {index}"),
            }
        }
        Ok(record)
    }
}

pub fn to_json(event: &Event) -> Outcome<String> {
    Ok(serde_json::to_string(&event.record()?)?)
}

pub fn from_json(json: &str) -> Outcome<Event> {
    Ok(Event::new(&serde_json::from_str(json)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_and_field_comes_back() {
        for (&kind, &field) in Kind::VARIANTS.iter().cycle().zip(Field::VARIANTS) {
            let mut record = Record { priority: Some(-3), ..Record::new(u64::MAX, kind) };
            record.set(field, 1).unwrap();
            record.long_wait = Some(u64::MAX);
            record.base.global_shared = Some(7);
            record.after = std::array::from_fn(|index| Some(KernelId(index as u32)));
            assert_eq!(Event::new(&record).record().unwrap(), record);
        }
    }
}
