//! Accel-Sim's option files: `-name value` pairs, `#` comments, and quotes that may span lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow, bail};

use crate::input::read_text;

/// The options of one or more files. The last setting of each wins.
#[derive(Debug, Default)]
pub struct Options {
    folder: PathBuf,
    settings: HashMap<String, Setting>,
}

#[derive(Debug)]
struct Setting {
    value: String,
    file: Rc<Path>,
    line: usize,
}

/// One option's value, or a part of it.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    pub text: &'a str,
    name: &'a str,
    setting: Option<&'a Setting>,
}

impl Options {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), settings: HashMap::new() }
    }

    pub fn read(&mut self, file: &Path) -> Result<()> {
        self.parse(&read_text(file)?, file.into())
    }

    fn parse(&mut self, text: &str, file: Rc<Path>) -> Result<()> {
        let mut words = text.lines().zip(1..).flat_map(|(line, number)| {
            let code = line.split('#').next().unwrap_or_default();
            code.split_whitespace().map(move |word| (word, number))
        });
        while let Some((word, line)) = words.next() {
            let at = || format!("{}:{line}", file.display());
            let Some(name) = word.strip_prefix('-') else {
                bail!("{}: expected an option such as `-gpgpu_n_clusters`, found `{word}`", at());
            };
            let is_option = |word: &str| word.starts_with('-') && word.contains('_');
            let Some((first, _)) = words.next().filter(|(word, _)| !is_option(word)) else {
                bail!("{}: `{word}` has no value", at());
            };
            let mut value = first.to_owned();
            while value.starts_with('"') && (value.len() == 1 || !value.ends_with('"')) {
                let Some((more, _)) = words.next() else {
                    bail!("{}: the value of `{word}` has no closing quote", at());
                };
                value += more;
            }
            let value = value.trim_matches('"').to_owned();
            self.settings.insert(name.to_owned(), Setting { value, file: file.clone(), line });
        }
        Ok(())
    }

    pub fn find<'a>(&'a self, name: &str) -> Option<Value<'a>> {
        let (name, setting) = self.settings.get_key_value(name)?;
        Some(Value { text: &setting.value, name, setting: Some(setting) })
    }

    /// An option that every config sets.
    pub fn required<'a>(&'a self, name: &str) -> Result<Value<'a>> {
        let missing = || anyhow!("{}: the option `-{name}` is missing", self.folder.display());
        self.find(name).ok_or_else(missing)
    }

    /// An option, or the value that Accel-Sim gives it by default.
    pub fn or<'a>(&'a self, name: &'a str, default: &'a str) -> Value<'a> {
        self.find(name).unwrap_or(Value { text: default, name, setting: None })
    }
}

impl<'a> Value<'a> {
    pub fn number<T: FromStr>(self) -> Result<T> {
        self.text
            .parse()
            .map_err(|_| self.error(&format!("`{}` is not a number in range", self.text)))
    }

    /// A number small enough that a few can be multiplied.
    pub fn small(self) -> Result<u32> {
        self.number::<u16>().map(u32::from)
    }

    pub fn flag(self) -> Result<bool> {
        Ok(self.number::<u32>()? != 0)
    }

    pub fn parts(self, separator: char) -> impl Iterator<Item = Self> {
        self.text.split(separator).map(move |text| Self { text, ..self })
    }

    pub fn part(self, separator: char, index: usize) -> Result<Self> {
        let short = || format!("`{}` needs {} fields between `{separator}`", self.text, index + 1);
        self.parts(separator).nth(index).ok_or_else(|| self.error(&short()))
    }

    /// The value of `key` in a list such as `CL=12:WL=2`.
    pub fn keyed(self, key: &str) -> Option<Self> {
        let value = |part: Self| part.text.strip_prefix(key)?.strip_prefix('=');
        self.parts(':').find_map(value).map(|text| Self { text, ..self })
    }

    pub fn error(self, cause: &str) -> Error {
        let at = self.setting.map(|s| format!("{}:{}: ", s.file.display(), s.line));
        anyhow!("{}`-{}`: {cause}", at.unwrap_or_default(), self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Options> {
        let mut options = Options::default();
        options.parse(text, Path::new("a.config").into()).map(|()| options)
    }

    #[test]
    fn reads_comments_quotes_and_repeats() {
        let text = "# all\r\n-a_b 1 # one\r\n-t \"x=1:\r\n   y=2\"\r\n\r\n-a_b  2";
        let options = parse(text).unwrap();
        assert_eq!(options.required("a_b").unwrap().small().unwrap(), 2);
        assert_eq!(options.required("t").unwrap().keyed("y").unwrap().text, "2");
    }

    #[test]
    fn errors_name_the_line() {
        let error = |text| parse(text).unwrap_err().to_string();
        assert_eq!(error("\n-a_b\n-c_d 1"), "a.config:2: `-a_b` has no value");
        assert_eq!(error("-a \"x"), "a.config:1: the value of `-a` has no closing quote");
        let options = parse("\n\n-a_b many").unwrap();
        assert_eq!(
            options.required("a_b").unwrap().small().unwrap_err().to_string(),
            "a.config:3: `-a_b`: `many` is not a number in range"
        );
    }
}
