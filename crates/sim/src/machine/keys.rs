//! A device's keys: listing them, and changing them.

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use toml::{Table, Value};
use warpsched::{Capacity, ConfigError, Device, Host, Resource, check};

use super::{Machine, Setting, setting};
use crate::Timing;
use crate::input::{nearest, parse_size, spelled, with_suggestion};

impl Machine {
    /// Applies `settings`, and checks the result. An error names the setting at fault.
    pub fn with(mut self, settings: &[Setting]) -> Result<Self> {
        // Sizes go first, as they adjust limits that other settings may then overrule.
        let (sizes, others): (Vec<_>, Vec<_>) =
            settings.iter().partition(|s| s.resized().is_some());
        for setting in sizes.into_iter().chain(others) {
            self = self.changed(setting).with_context(|| setting.origin.clone())?;
        }
        let Err(error) = self.validate() else { return Ok(self) };
        let message = error.to_string();
        let words: Vec<&str> = message.split('`').nth(1).unwrap_or("").split(' ').collect();
        let is_named = |setting: &&Setting| setting.key.split('.').any(|key| words.contains(&key));
        let blamed = settings.iter().rfind(is_named).or(settings.last());
        Err(error.context(blamed.map_or(self.name, |setting| setting.origin.clone())))
    }

    /// Every key, as a device file holds them.
    pub fn to_table(&self) -> Result<Table> {
        let mut table = Table::try_from(&self.device)?;
        table.insert("timing".into(), Value::try_from(&self.timing)?);
        table.insert("check".into(), Value::try_from(&self.check)?);
        Ok(table)
    }

    fn with_table(&self, mut table: Table) -> Result<Self, toml::de::Error> {
        let mut part = |key| table.remove(key).unwrap_or_else(|| Table::new().into());
        let timing = Timing::deserialize(part("timing"))?;
        let check = check::Settings::deserialize(part("check"))?;
        Ok(Self { timing, check, device: Device::deserialize(table)?, ..self.clone() })
    }

    fn validate(&self) -> Result<()> {
        Host::check(&self.device)?;
        self.check.validate()?;
        self.timing.validate()
    }

    fn changed(&self, setting: &Setting) -> Result<Self> {
        let key = &setting.key;
        let mut changed = match self.with_value(key, setting.value.clone()) {
            Ok(changed) => changed,
            Err(error) => return Err(self.past_limit(setting).map_or(error, Into::into)),
        };
        if let Some(resource) = setting.resized() {
            let size = changed.device.resources[resource].size;
            changed.device = self.device.clone();
            changed.device.resize(resource, size);
        }
        Ok(changed)
    }

    fn with_value(&self, key: &str, value: Value) -> Result<Self> {
        let mut root = self.to_table()?;
        let (mut table, mut name) = (&mut root, key);
        while let Some((outer, rest)) = name.split_once('.') {
            let inner = table.get_mut(outer).and_then(Value::as_table_mut);
            (table, name) = (inner.ok_or_else(|| self.unknown_key(key))?, rest);
        }
        let value = tidy(value, table.get(name))?;
        table.insert(name.to_owned(), value);
        self.with_table(root).map_err(|error| match error.message() {
            message if message.starts_with("unknown field") => self.unknown_key(key),
            message => anyhow!("`{key}`: {}", with_suggestion(message)),
        })
    }

    /// For a number too large for its field's type, the model's own, tighter limit.
    fn past_limit(&self, setting: &Setting) -> Option<ConfigError> {
        let value = u32::try_from(setting.value.as_integer()?).ok()?;
        let largest = [u16::MAX.into(), u8::MAX.into()].map(Value::Integer);
        let machine = largest.into_iter().find_map(|v| self.with_value(&setting.key, v).ok())?;
        match Host::check(&machine.device) {
            Err(ConfigError::OutOfRange { key, min, max, .. }) if key == setting.key => {
                Some(ConfigError::OutOfRange { key, value, min, max })
            }
            _ => None,
        }
    }

    fn unknown_key(&self, key: &str) -> anyhow::Error {
        let all = self.to_table().map(|table| setting::leaves(&table)).unwrap_or_default();
        let shorthands = Resource::ALL.map(|resource| resource.to_string());
        let known = || all.iter().map(|(key, _)| key).chain(&shorthands).map(String::as_str);
        if key == "base" {
            return anyhow!("`base` belongs in a device file; use --device");
        }
        let in_a_table = known().find(|full| full.split_once('.').is_some_and(|(_, k)| k == key));
        let others = known().chain(["base"]).filter(|known| *known != key);
        match in_a_table.or_else(|| nearest(key, others)) {
            Some(near) => anyhow!("unknown key `{key}`; did you mean `{near}`?"),
            None => anyhow!("unknown key `{key}`; `warpsched devices generic` lists them all"),
        }
    }
}

/// Reads sizes with units where numbers belong, and names in any case or spelling of the hyphen.
fn tidy(value: Value, old: Option<&Value>) -> Result<Value> {
    let is_number = |text: &str| text.trim_start().starts_with(|c: char| c.is_ascii_digit());
    Ok(match value {
        Value::String(text) if is_number(&text) || old.is_some_and(Value::is_integer) => {
            Value::Integer(parse_size(&text)?.try_into()?)
        }
        Value::String(text) => spelled(&text).into(),
        Value::Array(items) => {
            items.into_iter().map(|item| tidy(item, None)).collect::<Result<Vec<_>>>()?.into()
        }
        other => other,
    })
}
