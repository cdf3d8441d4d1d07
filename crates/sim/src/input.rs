//! Helpers shared by every reader of files that people write.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};

/// The longest text file that [`read_text`] accepts.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Reads a UTF-8 file, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path)?;
        std::io::copy(&mut std::io::Read::take(file, MAX_TEXT_BYTES + 1), &mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_TEXT_BYTES, "larger than the limit of 64 MiB");
        let text = String::from_utf8(bytes).map_err(|_| anyhow!("not UTF-8 text"))?;
        Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
    };
    read().with_context(|| path.display().to_string())
}

/// The line, counted from 1, that holds byte `offset` of `text`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The candidate most like `name`, ignoring letter case, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score > 0.7).min_by(|a, b| b.0.total_cmp(&a.0)).map(|best| best.1)
}

/// The message for a `name` that is none of the `known` ones, such as
/// ``unknown key `blokcs`; did you mean `blocks`?``.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let hint = match nearest(name, known.iter().copied()) {
        Some(near) => format!("; did you mean `{near}`?"),
        None if (1..=40).contains(&known.len()) => format!("; expected {}", known.join(", ")),
        None => String::new(),
    };
    format!("unknown {what} `{name}`{hint}")
}

/// Parses TOML. An error reads `file:line: cause`, and suggests the nearest name for a key or
/// variant that serde does not know.
pub fn parse_toml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        anyhow!("{}:{line}: {}", file.display(), with_suggestion(error.message()))
    })
}

/// Rewrites serde's "unknown field" and "unknown variant" messages with [`unknown`], and its
/// names for types with plain words.
pub fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(name)) => unknown("key", name, quoted),
        (Some("unknown variant"), Some(name)) => unknown("value", name, quoted),
        _ => match message.trim_end().rsplit_once("expected ") {
            Some((found, "u8" | "u16" | "u32" | "u64" | "i32" | "usize")) => {
                format!("{found}expected a whole number within the key's range")
            }
            Some((found, "a sequence")) => format!("{found}expected a list, in square brackets"),
            _ => message.trim_end().to_owned(),
        },
    }
}

/// Parses a variant's name, or suggests the nearest. `what` says what the variants are.
pub fn one_of<T>(what: &str, name: &str) -> Result<T>
where
    T: strum::VariantArray + std::str::FromStr + ToString,
{
    name.replace('_', "-").parse().map_err(|_| {
        let names: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
        anyhow!(unknown(what, name, names.iter().map(String::as_str)))
    })
}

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
        _ => anyhow::bail!("`{text}` is not a size; the units are B, KiB, MiB and GiB"),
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

    #[test]
    fn an_unknown_key_names_its_line_and_the_nearest() {
        #[derive(Debug, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            shared: Size,
        }
        let parse = |text| parse_toml::<Keys>(text, Path::new("a.toml"));
        assert_eq!(parse("shared = '1KiB'").unwrap().shared, Size(1024));
        let message = parse("\nshraed = 1").unwrap_err().to_string();
        assert_eq!(message, "a.toml:2: unknown key `shraed`; did you mean `shared`?");
    }
}
