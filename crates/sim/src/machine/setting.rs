//! One `key = value` of a device file or of `--set`, and where it came from.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};
use warpsched::Resource;

use crate::input::{Lines, parse_toml};

/// One change to a [`Machine`](super::Machine).
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// The dotted key, with shorthands spelled out.
    pub(super) key: String,
    pub(super) value: Value,
    /// Such as `gpu.toml:3`, for messages.
    pub(super) origin: String,
}

impl Setting {
    /// Sets a dotted `key`. Messages about it start with `origin`.
    pub fn new(key: &str, value: impl Into<Value>, origin: impl Into<String>) -> Self {
        let (first, _) = key.split_once('.').unwrap_or((key, ""));
        let key = match Resource::from_str(first) {
            Ok(_) if first == key => format!("resources.{key}.size"),
            Ok(_) => format!("resources.{key}"),
            Err(_) => key.to_owned(),
        };
        Self { key, value: value.into(), origin: origin.into() }
    }

    /// The settings in the text of a device file.
    pub(super) fn from_file(text: &str, file: &Path) -> Result<Vec<Self>> {
        let table: Table = parse_toml(text, file)?;
        let spanned = DeValue::Table(DeTable::parse(text)?.into_inner());
        let lines = Lines::new(text);
        let origin = |key: &str| {
            let mut found = None;
            for part in key.split('.') {
                found = found.map_or(&spanned, toml::Spanned::get_ref).get(part);
            }
            let line = lines.at(found.map_or(0, |value| value.span().start));
            format!("{}:{line}", file.display())
        };
        Ok(Self::from_table(&table, origin))
    }

    /// The settings in a table and in those within it.
    pub(super) fn from_table(table: &Table, origin: impl Fn(&str) -> String) -> Vec<Self> {
        leaves(table).into_iter().map(|(key, value)| Self::new(&key, value, origin(&key))).collect()
    }

    /// The resource whose size this sets, if it does.
    pub(super) fn resized(&self) -> Option<Resource> {
        self.key.strip_prefix("resources.")?.strip_suffix(".size")?.parse().ok()
    }
}

/// Reads `KEY=VALUE`. The value is TOML, except that a word needs no quotes.
impl FromStr for Setting {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').context("expected KEY=VALUE")?;
        let (key, value) = (key.trim(), value.trim());
        if key.is_empty() || value.is_empty() {
            return Err(anyhow!("expected KEY=VALUE"));
        }
        let value = value.parse().unwrap_or_else(|_| Value::from(value));
        Ok(Self::new(key, value, format!("--set {text}")))
    }
}

/// Every value that is not itself a table, with its dotted key.
pub(super) fn leaves(table: &Table) -> Vec<(String, Value)> {
    let of_entry = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => leaves(inner)
            .into_iter()
            .map(|(rest, value)| (format!("{key}.{rest}"), value))
            .collect(),
        _ => vec![(key.clone(), value.clone())],
    };
    table.iter().flat_map(of_entry).collect()
}
