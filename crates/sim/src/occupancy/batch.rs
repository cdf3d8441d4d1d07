//! Occupancy for each row of a CSV file.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use strum::VariantNames;
use warpsched::occupancy::{CachePreference, SharedHints};
use warpsched::{Device, Occupancy, PerResource};

use crate::input::{nearest, parse_size, read_text, unknown};

/// The input columns, with the value of each where it is absent or empty.
const COLUMNS: [(&str, Option<&str>); 9] = [
    ("cc", None),
    ("threads", None),
    ("regs", None),
    ("static_smem", Some("0")),
    ("dynamic_smem", Some("0")),
    ("carveout", Some("-1")),
    ("cache_pref", Some("none")),
    ("opt_in", Some("0")),
    ("barriers", Some("1")),
];

const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

/// The input columns of each row, then `blocks_per_sm` and `limited_by`, as CSV.
pub fn answer(path: &Path) -> Result<String> {
    let text = read_text(path)?;
    // It would pass for a comment, and its row would be lost.
    let is_error = |line: &str| SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error));
    if let Some(index) = text.lines().position(is_error) {
        bail!("{}:{}: the first cell holds a spreadsheet's error", path.display(), index + 1);
    }
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter(&text))
        .has_headers(false)
        .flexible(true)
        .comment(Some(b'#'))
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut rows = reader.records().filter(|row| !row.as_ref().is_ok_and(is_blank));
    let header =
        rows.next().with_context(|| format!("{}: the file is empty", path.display()))??;
    let at = |row: &StringRecord| {
        // A row's position is that of the blank lines and comments before it.
        let (line, byte) = row.position().map_or((1, 0), |start| (start.line(), start.byte()));
        let skipped =
            text[byte as usize..].lines().take_while(|l| l.is_empty() || l.starts_with('#'));
        format!("{}:{}", path.display(), line + skipped.count() as u64)
    };
    let positions = positions(&header).with_context(|| at(&header))?;

    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = COLUMNS.iter().map(|column| column.0);
    writer.write_record(names.chain(["blocks_per_sm", "limited_by"]))?;
    for row in rows {
        let row = row?;
        let mut cells = cells(&row, &header, &positions).with_context(|| at(&row))?;
        // Where cells end in semicolons, 8.6 is saved with a comma.
        let cc = cells[0].replace(',', ".");
        cells[0] = &cc;
        let occupancy = occupancy(cells).with_context(|| at(&row))?;
        let blocks = occupancy.map_or(String::new(), |occupancy| occupancy.blocks().to_string());
        let limits =
            occupancy.iter().flat_map(Occupancy::limited_by).map(|limit| limit.to_string());
        let limits = limits.collect::<Vec<_>>().join(" ");
        writer.write_record(cells.into_iter().chain([blocks.as_str(), &limits]))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// The header's first comma, semicolon or tab.
fn delimiter(text: &str) -> u8 {
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
    lines.take(1).flat_map(str::bytes).find(|byte| b",;\t".contains(byte)).unwrap_or(b',')
}

fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(str::is_empty)
}

/// Where each input column is. Other columns are ignored, unless one looks like a misspelling.
fn positions(header: &StringRecord) -> Result<[Option<usize>; COLUMNS.len()]> {
    let names: Vec<String> =
        header.iter().map(|name| name.to_lowercase().replace(' ', "_")).collect();
    let others = names.iter().filter(|name| COLUMNS.iter().all(|column| column.0 != *name));
    for (column, default) in COLUMNS {
        let count = names.iter().filter(|name| *name == column).count();
        ensure!(count <= 1, "the column `{column}` appears twice");
        if count == 0 {
            let typed = nearest(column, others.clone().map(String::as_str));
            if let Some(typed) = typed.filter(|typed| typed.len().abs_diff(column.len()) <= 2) {
                return Err(anyhow!(unknown("column", typed, [column])));
            }
            ensure!(default.is_some(), "expected a header with a column `{column}`");
        }
    }
    Ok(COLUMNS.map(|(column, _)| names.iter().position(|name| name == column)))
}

fn cells<'a>(
    row: &'a StringRecord,
    header: &StringRecord,
    positions: &[Option<usize>; COLUMNS.len()],
) -> Result<[&'a str; COLUMNS.len()]> {
    let extra = row.iter().skip(header.len()).any(|cell| !cell.is_empty());
    let short = positions.iter().flatten().any(|&position| position >= row.len());
    ensure!(!extra && !short, "{} cells, but the header has {}", row.len(), header.len());
    let mut cells = [""; COLUMNS.len()];
    for ((cell, (column, default)), position) in cells.iter_mut().zip(COLUMNS).zip(positions) {
        let given = position.map(|position| &row[position]).filter(|cell| !cell.is_empty());
        *cell = given.or(default).with_context(|| format!("`{column}` is empty"))?;
    }
    Ok(cells)
}

/// `None` for a launch that NVIDIA's calculator calls invalid.
fn occupancy(cells: [&str; COLUMNS.len()]) -> Result<Option<Occupancy>> {
    let [cc, threads, regs, fixed, dynamic, carveout, cache, opt_in, barriers] = cells;
    let shared = bytes("static_smem", fixed)?.saturating_add(bytes("dynamic_smem", dynamic)?);
    let (registers, barriers) = (number("regs", regs)?, number("barriers", barriers)?);
    let hints = SharedHints {
        carveout: Some(number("carveout", carveout)?),
        cache: cache.parse().map_err(|_| {
            anyhow!(unknown("cache_pref", cache, CachePreference::VARIANTS.iter().copied()))
        })?,
        without_opt_in: match opt_in.to_lowercase().as_str() {
            "0" | "0.0" | "false" => true,
            "1" | "1.0" | "true" => false,
            _ => return Err(anyhow!("`opt_in` is `{opt_in}`; expected 0 or 1")),
        },
    };
    let request = PerResource { registers, shared, barriers, ..PerResource::default() };
    Ok(Occupancy::with_hints(&device(cc)?, number("threads", threads)?, &request, hints))
}

/// The preset for `7.0`, for `7` as a spreadsheet saves that, or for a preset's own name.
fn device(cc: &str) -> Result<Device> {
    let (major, minor) = cc.split_once('.').unwrap_or((cc, ""));
    let preset = format!("sm_{major}{:0<1}", minor.trim_end_matches('0'));
    let device = Device::preset(&preset).or_else(|| Device::preset(cc));
    device
        .with_context(|| format!("`cc` is `{cc}`; expected a compute capability from 3.5 to 12.1"))
}

fn bytes(column: &str, cell: &str) -> Result<u32> {
    if !cell.ends_with(char::is_alphabetic) {
        return number(column, cell);
    }
    parse_size(cell).and_then(|bytes| Ok(bytes.try_into()?)).with_context(|| format!("`{column}`"))
}

fn number<T: FromStr>(column: &str, cell: &str) -> Result<T> {
    let number = cell.strip_suffix(".0").unwrap_or(cell).parse();
    number.map_err(|_| anyhow!("`{column}` is `{cell}`; expected a whole number in range"))
}
