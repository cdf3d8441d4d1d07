//! A sweep's results as CSV: a column for each axis, then the figures.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use warpsched_sim::demangled;

use super::grid::Grid;
use super::{Figures, Outcome};

pub fn render(
    grid: &Grid,
    outcomes: &[Outcome],
    baseline: Option<&[(usize, usize)]>,
) -> Result<String> {
    let per_kernel = outcomes.iter().flatten().flatten().any(|row| row.kernel.is_some());
    let mut header: Vec<&str> = grid.axes.iter().map(|axis| axis.name.as_str()).collect();
    header.extend(["kernel", "kernel_name"].iter().filter(|_| per_kernel));
    header.extend(["cycles", "warp_instructions", "ipc"]);
    header.extend(baseline.map(|_| "speedup").into_iter().chain(["status"]));
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;

    let no_figures = [Figures::default()];
    for (index, outcome) in outcomes.iter().enumerate() {
        let point = grid.point(index);
        let mut base = point.clone();
        baseline.into_iter().flatten().for_each(|&(axis, value)| base[axis] = value);
        let base = outcomes[grid.index(&base)].as_deref().unwrap_or_default();
        // Jobs launch in another order on another device, so kernels are matched by name.
        let mut base_cycles: HashMap<Option<&str>, VecDeque<Option<u64>>> = HashMap::new();
        for row in base {
            base_cycles.entry(row.kernel.as_deref()).or_default().push_back(row.cycles);
        }
        for (kernel, row) in outcome.as_deref().unwrap_or(&no_figures).iter().enumerate() {
            let mut cells: Vec<String> = grid.labels(&point).into_iter().map(text).collect();
            if per_kernel {
                cells.push(number(row.kernel.as_ref().map(|_| kernel as u64)));
                cells.push(text(&demangled(row.kernel.as_deref().unwrap_or_default())));
            }
            let ipc = ratio(row.warp_instructions, row.cycles);
            cells.extend([number(row.cycles), number(row.warp_instructions), ipc]);
            let before = base_cycles.entry(row.kernel.as_deref()).or_default().pop_front();
            cells.extend(baseline.map(|_| ratio(before.flatten(), row.cycles)));
            cells.push(match (outcome, &row.mismatch) {
                (Err(error), _) => format!("error: {error:#}"),
                (_, Some(mismatch)) => format!("mismatch: {mismatch}"),
                _ => "ok".to_owned(),
            });
            writer.write_record(cells)?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn number(value: Option<u64>) -> String {
    value.map_or_else(String::new, |value| value.to_string())
}

fn ratio(above: Option<u64>, below: Option<u64>) -> String {
    let both = above.zip(below.filter(|&below| below > 0));
    both.map_or_else(String::new, |(above, below)| format!("{:.4}", above as f64 / below as f64))
}

/// A cell that a spreadsheet will not take for a formula.
fn text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{cell}", if is_formula { "'" } else { "" })
}
