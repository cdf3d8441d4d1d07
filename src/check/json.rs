//! A [`Record`] in serde's terms. It is written out, because masks are hexadecimal strings and a
//! simulator prints its flags as 0 and 1.

use core::fmt;

use serde::de::{self, Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Unexpected};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Field, Kind, Record};
use crate::{KernelId, Launch};

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("cycle", &self.cycle)?;
        map.serialize_entry("event", &self.event)?;
        for (field, value) in self.fields() {
            let key: &str = field.into();
            match field {
                Field::Wait | Field::Stalled => map.serialize_entry(key, &(value != 0)),
                Field::Priority => map.serialize_entry(key, &(value as i64)),
                _ if self.is_mask(field) => {
                    map.serialize_entry(key, &format_args!("{:#x}", value as u64))
                }
                _ => map.serialize_entry(key, &(value as u64)),
            }?;
        }
        if self.bases().next().is_some() {
            map.serialize_entry("base", &Bases(self))?;
        }
        let after: After = self.after.iter().flatten().copied().collect();
        if !after.is_empty() {
            map.serialize_entry("after", &after)?;
        }
        map.end()
    }
}

type After = heapless::Vec<KernelId, { Launch::MAX_AFTER }>;

struct Bases<'a>(&'a Record);

impl Serialize for Bases<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let named = self.0.bases().map(|(resource, base)| (<&str>::from(resource), base));
        serializer.collect_map(named)
    }
}

impl<'de> Deserialize<'de> for Record {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut record = Self::new(0, Kind::End);
        Self::deserialize_in_place(deserializer, &mut record).map(|()| record)
    }

    // A record is large, and moving it out through serde's layers costs as much as parsing it.
    #[inline]
    fn deserialize_in_place<D: Deserializer<'de>>(from: D, to: &mut Self) -> Result<(), D::Error> {
        *to = Self::new(0, Kind::End);
        from.deserialize_map(Fill(to))
    }
}

struct Fill<'a>(&'a mut Record);

impl<'de> de::Visitor<'de> for Fill<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event, such as {\"cycle\":30,\"event\":\"end\"}")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (record, mut cycle, mut event, mut shown) = (self.0, None, None, 0u64);
        while let Some(key) = map.next_key()? {
            match key {
                Key::Cycle if cycle.is_none() => cycle = Some(map.next_value()?),
                Key::Event if event.is_none() => event = Some(map.next_value()?),
                Key::Number(field) if shown >> field as u8 & 1 == 0 => {
                    shown |= 1 << field as u8;
                    let value = match map.next_value()? {
                        Number::Null => continue,
                        Number::Unsigned(value) => value.into(),
                        Number::Signed(value) => value.into(),
                    };
                    record.set(field, value).map_err(Error::custom)?;
                }
                Key::Base => record.base = map.next_value::<Option<_>>()?.unwrap_or_default(),
                Key::After => {
                    let after = map.next_value::<Option<After>>()?.unwrap_or_default();
                    record.after = core::array::from_fn(|index| after.get(index).copied());
                }
                Key::Note => drop(map.next_value::<IgnoredAny>()?),
                Key::Cycle => return Err(Error::duplicate_field("cycle")),
                Key::Event => return Err(Error::duplicate_field("event")),
                Key::Number(field) => return Err(Error::duplicate_field(field.into())),
            }
        }
        record.cycle = cycle.ok_or_else(|| Error::missing_field("cycle"))?;
        record.event = event.ok_or_else(|| Error::missing_field("event"))?;
        Ok(())
    }
}

enum Key {
    Cycle,
    Event,
    Base,
    After,
    Number(Field),
    /// The user's own, which starts with `_`.
    Note,
}

impl<'de> Deserialize<'de> for Key {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_identifier(Key::Note)
    }
}

impl de::Visitor<'_> for Key {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a field")
    }

    #[inline]
    fn visit_str<E: Error>(self, name: &str) -> Result<Self, E> {
        match name {
            "cycle" => Ok(Self::Cycle),
            "event" => Ok(Self::Event),
            "base" => Ok(Self::Base),
            "after" => Ok(Self::After),
            _ if name.starts_with('_') => Ok(Self::Note),
            _ => name.parse().map(Self::Number).map_err(|_| E::unknown_field(name, Record::KEYS)),
        }
    }
}

/// An integer, a flag, digits in a string, or `null`.
enum Number {
    Null,
    Unsigned(u64),
    Signed(i64),
}

impl<'de> Deserialize<'de> for Number {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Null)
    }
}

impl de::Visitor<'_> for Number {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an integer, or a string such as \"0x1f\" or \"0b101\" with no X or Z")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self, E> {
        Ok(Self::Unsigned(flag.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self::Unsigned(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self::Signed(value))
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        // Bare digits could be what `%h`, `%d` or `%b` printed.
        let value = match text.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
            Some(("0b" | "0B", digits)) => u64::from_str_radix(digits, 2).ok(),
            _ => None,
        };
        let value = value.ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))?;
        Ok(Self::Unsigned(value))
    }
}
