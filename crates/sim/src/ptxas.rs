//! What `ptxas -v` (or `nvcc --resource-usage`) prints about each kernel.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use warpsched::Device;
use warpsched::colocation::Shape;

use crate::input::{read_text, unknown};
use crate::kernel_name::named;

/// One kernel, compiled for one architecture.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Compiled {
    /// Its name, as the compiler mangled it.
    pub name: String,
    /// Such as `sm_80` or `sm_90a`.
    pub architecture: String,
    /// Registers per thread.
    pub registers: u32,
    /// Bytes of static shared memory per block.
    pub shared: u32,
    /// Named barriers per block; 1 where the compiler is too old to say.
    pub barriers: u32,
}

impl Compiled {
    /// Its block, when launched with these threads and bytes of dynamic shared memory.
    pub fn shape(&self, threads: u32, dynamic_shared: u32) -> Shape {
        let mut shape =
            Shape::new(threads, self.registers, self.shared.saturating_add(dynamic_shared));
        shape.request.barriers = self.barriers;
        shape
    }

    /// Ten times its compute capability.
    fn capability(&self) -> Option<u16> {
        self.architecture.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic).parse().ok()
    }

    /// Takes in a list such as `Used 12 registers, used 3 barriers, 49152 bytes smem`.
    fn read_usage(&mut self, usage: &str) -> Result<()> {
        // Old compilers print a sum, such as `4096+16`.
        let count = |text: &str| {
            let sum =
                text.split('+').try_fold(0u32, |sum, term| sum.checked_add(term.parse().ok()?));
            sum.with_context(|| format!("`{text}` is not a count"))
        };
        let mut registers = None;
        for item in usage.split(',') {
            match item.split_whitespace().collect::<Vec<_>>()[..] {
                ["Used", number, "registers"] => registers = Some(count(number)?),
                ["used", number, "barriers"] => self.barriers = count(number)?,
                [number, "bytes", "smem"] => self.shared = count(number)?,
                [number, "bytes", "lmem" | "gmem"]
                | [number, "bytes", "cumulative", "stack", "size"]
                | [number, "textures" | "surfaces" | "samplers"] => _ = count(number)?,
                [_, "bytes", bank] if bank.starts_with("cmem[") => {}
                // It might be a damaged `smem`, and passing over that would give a wrong answer.
                _ => bail!("cannot read `{}`", item.trim()),
            }
        }
        self.registers = registers.context("the count of registers is missing")?;
        Ok(())
    }
}

/// The kernels of a build log. Lines from other tools are passed over.
#[derive(Clone, Debug)]
pub struct Log {
    file: PathBuf,
    kernels: Vec<Compiled>,
}

impl Log {
    /// Reads a file.
    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(&read_text(file)?, file)
    }

    /// Whether `text` has any line from `ptxas`.
    pub(crate) fn recognises(text: &str) -> bool {
        text.split(['\n', '\r']).any(|line| message(line).is_some())
    }

    /// Reads the text of a log, which `file` names in errors.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        let at = |line: usize| format!("{}:{line}", file.display());
        let (mut kernels, mut open) = (Vec::new(), None);
        let messages = (1..).zip(text.lines()).flat_map(|(line, text)| {
            text.split('\r').filter_map(move |text| Some((line, message(text)?)))
        });
        for (line, (severity, text)) in messages {
            ensure!(matches!(severity, "info" | "warning"), "{}: ptxas failed: {text}", at(line));
            if text.starts_with("Compiling entry function") {
                if open.is_some() {
                    break;
                }
                open = Some((
                    line,
                    entry(text).with_context(|| format!("{}: cannot read `{text}`", at(line)))?,
                ));
            } else if text.starts_with("Used ") {
                let cause = "no `Compiling entry function` line says whose registers these are";
                let (_, mut kernel) =
                    open.take().with_context(|| format!("{}: {cause}", at(line)))?;
                kernel.read_usage(text).with_context(|| at(line))?;
                kernels.push(kernel);
            }
        }
        if let Some((line, Compiled { name, .. })) = open {
            bail!(
                "{}: `{name}` has no `Used N registers` line; is the log cut short, or mixed by a \
                 parallel build?",
                at(line)
            );
        }
        ensure!(
            !kernels.is_empty(),
            "{}: no kernel; expected the output of `ptxas -v`",
            file.display()
        );
        // A kernel in a header is compiled once for each file that includes it.
        let mut seen = std::collections::HashSet::new();
        kernels.retain(|k| seen.insert((k.name.clone(), k.architecture.clone(), k.shape(0, 0))));
        Ok(Self { file: file.to_owned(), kernels })
    }

    /// The preset for the one architecture that the log holds.
    pub fn preset(&self) -> Result<String> {
        match self.capabilities()[..] {
            [capability] => Ok(format!("sm_{capability}")),
            _ => bail!("{}; choose with --device", self.compiled_for()),
        }
    }

    /// The kernels that `device` would run, or only the one called `name`, mangled or plain.
    ///
    /// A device runs the newest code of its own major version that is no newer than itself.
    pub fn select(&self, device: &Device, name: Option<&str>) -> Result<Vec<&Compiled>> {
        let (own, present) = (device.compute_capability, self.capabilities());
        let runs =
            |&&code: &&u16| code / 10 == own / 10 && code <= own || own == 0 && present.len() == 1;
        let capability = present.iter().rfind(runs).copied().with_context(|| {
            format!(
                "{}, not for this device; register counts differ between them",
                self.compiled_for()
            )
        })?;
        let kernels: Vec<_> =
            self.kernels.iter().filter(|k| k.capability() == Some(capability)).collect();
        let Some(name) = name else { return Ok(kernels) };
        let named = named(&kernels, name, |kernel| &kernel.name);
        let known = kernels.iter().map(|kernel| kernel.name.as_str());
        ensure!(!named.is_empty(), "{}: {}", self.file.display(), unknown("kernel", name, known));
        Ok(named)
    }

    fn capabilities(&self) -> Vec<u16> {
        let all = self.kernels.iter().filter_map(Compiled::capability);
        all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn compiled_for(&self) -> String {
        let names: Vec<_> = self.capabilities().iter().map(|code| format!("sm_{code}")).collect();
        format!("{} is compiled for {}", self.file.display(), names.join(" and "))
    }
}

/// The severity and text of a line such as `ptxas info : text`. Build tools put prefixes before it.
fn message(line: &str) -> Option<(&str, &str)> {
    line.match_indices("ptxas").find_map(|(start, word)| {
        let (severity, text) = line[start + word.len()..].split_once(':')?;
        let severity = severity.trim();
        matches!(severity, "info" | "warning" | "error" | "fatal").then(|| (severity, text.trim()))
    })
}

/// Reads `Compiling entry function 'name' for 'sm_80'`.
fn entry(text: &str) -> Option<Compiled> {
    let mut quoted = text.split(['\'', '‘', '’']).skip(1).step_by(2).map(str::to_owned);
    let (name, architecture) = (quoted.next()?, quoted.next()?);
    Some(Compiled { name, architecture, barriers: 1, ..Compiled::default() })
        .filter(|kernel| kernel.capability().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "nvcc -Xptxas -v -o fatal:app app.cu
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function '_Z4tilePf' for 'sm_80'
ptxas info    : Function properties for _Z4tilePf
    16 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 40 registers, used 3 barriers, 16 bytes cumulative stack size, 2048 bytes smem, 360 bytes cmem[0]
1>  ptxas info : Compiling entry function 'old' for 'sm_80'
1>  ptxas info : Used 9 registers, 64+16 bytes smem, 1 textures
ptxas info    : Compiling entry function '_Z4tilePf' for 'sm_90a'
ptxas info    : Used 48 registers, used 0 barriers
";

    fn select(text: &str, device: &str, name: Option<&str>) -> Result<Vec<[u32; 3]>> {
        let log = Log::parse(text, Path::new("log"))?;
        let kernels = log.select(&Device::preset(device).unwrap(), name)?;
        Ok(kernels.iter().map(|k| [k.registers, k.shared, k.barriers]).collect())
    }

    #[test]
    fn a_device_gets_the_code_that_it_would_run() {
        for text in [LOG.to_owned(), LOG.replace('\n', "\r\n\r\n"), LOG.repeat(2)] {
            assert_eq!(select(&text, "sm_86", None).unwrap(), [[40, 2048, 3], [9, 80, 1]]);
            assert_eq!(select(&text, "a100", Some("tile")).unwrap(), [[40, 2048, 3]]);
            assert_eq!(select(&text, "h100", None).unwrap(), [[48, 0, 0]]);
        }
    }

    #[test]
    fn a_plain_name_is_the_whole_name_of_the_function() {
        let named = |mangled| select(&LOG.replace("_Z4tilePf", mangled), "a100", Some("tile"));
        for own in ["_ZL4tilePf", "_Z4tile3Foo", "_ZN2ns4tileIfEEvPT_", "_ZN2nsL4tileEPf"] {
            assert_eq!(named(own).unwrap(), [[40, 2048, 3]], "{own}");
        }
        for other in ["_Z14tile_transposePf", "_Z4copyP4tile", "_ZN4tile4copyEPf", "_Z9tile"] {
            assert!(named(other).is_err(), "{other}");
        }
    }

    #[test]
    fn a_damaged_log_is_refused() {
        let cases = [
            (LOG.replace("2048 bytes smem", "2048 bytes sm"), "log:6: cannot read `2048 bytes sm`"),
            (LOG.replace("Used 40", "Used -4"), "log:6: `-4` is not a count"),
            (LOG.replace("Used 9", "9"), "log:7: `old` has no `Used N registers` line"),
            (LOG.replace("Compiling entry function 'old'", ""), "log:8: no `Compiling entry"),
            (LOG.replace("info    : 0 bytes gmem", "fatal : out of memory"), "log:2: ptxas failed"),
            (LOG.replace("sm_80", "sm_70"), "log is compiled for sm_70 and sm_90, not for"),
            (String::new(), "log: no kernel"),
        ];
        for (text, expected) in cases {
            let error = format!("{:#}", select(&text, "a100", None).unwrap_err());
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
