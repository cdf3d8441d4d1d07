//! Names as people type them: in any letter case, and with the nearest suggested for a wrong one.

use anyhow::{Result, anyhow};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, IntoDeserializer};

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

/// The cause of a JSON error, without its place.
pub fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    with_suggestion(message.split(" at line ").next().unwrap_or(&message))
}

/// A name in lower case, with hyphens between its words.
pub fn spelled(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-")
}

/// For `deserialize_with`: a variant by its name, however that is [`spelled`].
pub fn any_case<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    T::deserialize(spelled(&String::deserialize(from)?).into_deserializer())
}

/// Parses a variant's name, or suggests the nearest. `what` says what the variants are.
pub fn one_of<T>(what: &str, name: &str) -> Result<T>
where
    T: strum::VariantArray + std::str::FromStr + ToString,
{
    spelled(name).parse().map_err(|_| {
        let names: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
        anyhow!(unknown(what, name, names.iter().map(String::as_str)))
    })
}
