//! Byte counts, with or without a unit.

use std::fmt;

use anyhow::{Result, ensure};
use serde::de::{self, Deserialize, Deserializer};

/// Parses a byte count such as `4096`, `48KiB` or `1.5 MiB`.
///
/// `KB`, `MB` and `GB` are powers of 1024 too, as they are in every GPU data sheet.
pub fn parse_size(text: &str) -> Result<u64> {
    let digits = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = &text.trim()[digits.len()..];
    let shift = match unit.to_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => anyhow::bail!("`{text}` is not a number, or a size in B, KiB, MiB and GiB"),
    };
    let number: f64 = digits.trim().replace('_', "").parse().unwrap_or(f64::NAN);
    let bytes = number * f64::from(1 << shift);
    ensure!(bytes >= 0.0, "`{text}` is not a size, such as 4096 or \"48KiB\"");
    ensure!(bytes <= (1u64 << 53) as f64, "`{text}` is too large");
    ensure!(bytes.fract() == 0.0, "`{text}` is not a whole number of bytes");
    Ok(bytes as u64)
}

/// A byte count that deserialises from an integer or from a string for [`parse_size`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Size<T = u32>(pub T);

impl<'de, T: TryFrom<u64>> Deserialize<'de> for Size<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = deserializer.deserialize_any(SizeVisitor)?;
        let too_large = |_| de::Error::custom(format!("{bytes} bytes is too large"));
        T::try_from(bytes).map(Size).map_err(too_large)
    }
}

struct SizeVisitor;

impl de::Visitor<'_> for SizeVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a size, such as 4096 or \"48KiB\"")
    }

    fn visit_u64<E: de::Error>(self, bytes: u64) -> Result<u64, E> {
        Ok(bytes)
    }

    fn visit_i64<E: de::Error>(self, bytes: i64) -> Result<u64, E> {
        bytes.try_into().map_err(|_| E::invalid_value(de::Unexpected::Signed(bytes), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        parse_size(text).map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_units() {
        for (text, bytes) in [("7", 7), ("48KiB", 49152), (" 1.5 mib", 3 << 19), ("2GB", 2 << 30)] {
            assert_eq!(parse_size(text).unwrap(), bytes);
        }
        for text in ["", "KiB", "-1", "0.5", "3 cats", "1e30", "inf"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
