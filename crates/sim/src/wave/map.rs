//! A signal map as its file has it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use strum::VariantArray;
use toml::{Spanned, Value};
use warpsched::check::{Field, Kind};
use warpsched::{Launch, Resource};

use crate::input::{Lines, parse_toml, read_text, unknown};

/// The most copies that `repeat` makes of an event.
const MAX_REPEAT: i64 = 16_384;

/// Which signals mean which events.
#[derive(Clone, Debug)]
pub struct SignalMap {
    pub(super) scope: Option<Source>,
    pub(super) clock: Source,
    pub(super) reset: Option<Source>,
    pub(super) defines: BTreeMap<String, String>,
    pub(super) events: Vec<EventMap>,
}

/// An expression, and its file and line.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub text: String,
    pub origin: String,
}

#[derive(Clone, Debug)]
pub(super) struct EventMap {
    pub kind: Kind,
    pub origin: String,
    pub repeat: Option<u64>,
    pub when: Option<Source>,
    pub fields: Vec<(Target, Source)>,
}

/// Where in a record a value goes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Field(Field),
    Base(Resource),
    After(usize),
}

type Entry = Spanned<Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    scope: Option<Entry>,
    clock: Entry,
    reset: Option<Entry>,
    #[serde(default)]
    define: BTreeMap<String, Entry>,
    event: Vec<Spanned<BTreeMap<Spanned<String>, Value>>>,
}

impl SignalMap {
    /// Reads a map file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path)
    }

    /// Parses the text of a map. Errors name `file` and a line.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        let lines = Lines::new(text);
        let origin = |at: usize| format!("{}:{}", file.display(), lines.at(at));
        let source = |entry: &Entry| Source::new(entry.get_ref(), &origin(entry.span().start));
        let file: File = parse_toml(text, file)?;
        ensure!(!file.event.is_empty(), "{}: the map has no `[[event]]`", origin(0));
        let defines =
            file.define.iter().map(|(name, entry)| Ok((name.clone(), source(entry)?.text)));
        let events = file.event.iter().map(|table| {
            let entries = table.get_ref().iter();
            let entries = entries
                .map(|(key, value)| (key.get_ref().as_str(), value, origin(key.span().start)));
            EventMap::new(origin(table.span().start), entries)
        });
        Ok(Self {
            scope: file.scope.as_ref().map(source).transpose()?,
            clock: source(&file.clock)?,
            reset: file.reset.as_ref().map(source).transpose()?,
            defines: defines.collect::<Result<_>>()?,
            events: events.collect::<Result<_>>()?,
        })
    }
}

impl Source {
    fn new(value: &Value, origin: &str) -> Result<Self> {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Integer(number) => number.to_string(),
            Value::Boolean(flag) => u8::from(*flag).to_string(),
            _ => bail!("{origin}: expected a number, or an expression in quotes"),
        };
        Ok(Self { text, origin: origin.to_owned() })
    }
}

impl EventMap {
    fn new<'a>(
        origin: String,
        entries: impl Iterator<Item = (&'a str, &'a Value, String)>,
    ) -> Result<Self> {
        let mut map =
            Self { kind: Kind::End, origin, repeat: None, when: None, fields: Vec::new() };
        for (key, value, origin) in entries {
            let source = |value: &Value| Source::new(value, &origin);
            match (key, value) {
                ("event", _) => {
                    let kinds = Kind::VARIANTS.iter().filter(|&&kind| kind != Kind::End);
                    map.kind = named("event", &source(value)?, kinds.copied())?;
                }
                ("repeat", &Value::Integer(count @ 1..=MAX_REPEAT)) => {
                    map.repeat = Some(count as u64)
                }
                ("repeat", _) => bail!("{origin}: `repeat` is a number from 1 to {MAX_REPEAT}"),
                ("when", _) => map.when = Some(source(value)?),
                ("base", Value::Table(bases)) => {
                    for (name, value) in bases {
                        let resource =
                            named("resource", &source(&name.as_str().into())?, Resource::ALL)?;
                        map.fields.push((Target::Base(resource), Source::new(value, &origin)?));
                    }
                }
                ("base", _) => bail!("{origin}: `base` needs a resource, as in `base.shared`"),
                ("after", Value::Array(ids)) if ids.len() <= Launch::MAX_AFTER => {
                    for (index, id) in ids.iter().enumerate() {
                        map.fields.push((Target::After(index), source(id)?));
                    }
                }
                ("after", _) => {
                    bail!("{origin}: `after` is a list of up to {} ids", Launch::MAX_AFTER)
                }
                _ => {
                    let fields = Field::VARIANTS.iter().map(|&field| field.into());
                    let known = fields.chain(["event", "when", "repeat", "base", "after"]);
                    let field = key
                        .parse()
                        .map_err(|_| anyhow!("{origin}: {}", unknown("key", key, known)))?;
                    map.fields.push((Target::Field(field), source(value)?));
                }
            }
        }
        ensure!(
            map.kind != Kind::End,
            "{}: `[[event]]` needs a kind, as in `event = \"issue\"`",
            map.origin
        );
        Ok(map)
    }
}

fn named<T: Copy + Into<&'static str>>(
    what: &str,
    name: &Source,
    all: impl IntoIterator<Item = T> + Clone,
) -> Result<T> {
    let found =
        all.clone().into_iter().find(|&item| name.text.trim().eq_ignore_ascii_case(item.into()));
    found.ok_or_else(|| {
        anyhow!("{}: {}", name.origin, unknown(what, &name.text, all.into_iter().map(Into::into)))
    })
}
