//! The HTML page: a script, and the timeline as columns of JSON.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};
use warpsched_sim::check::Evidence;
use warpsched_sim::{Report, demangled};

use super::{Bounded, Keep, Kernel, Mark, Timeline};

/// What the pictures are of.
pub struct Subject<'a> {
    pub title: String,
    /// The command's own summary.
    pub summary: String,
    /// Of a run, whose kernel ids are indices into it.
    pub report: Option<&'a Report>,
    /// Of a check that failed.
    pub violation: Option<&'a Evidence>,
}

impl Subject<'_> {
    pub(super) fn kernel_name(&self, id: u32) -> String {
        match self.report.and_then(|report| report.kernels.get(id as usize)) {
            Some(kernel) => demangled(&kernel.name).into_owned(),
            None => format!("kernel {id}"),
        }
    }
}

/// Each column has one number for each stay, in order of SM, lane and time.
#[derive(Default, Serialize)]
struct Stays {
    /// The SM, lane and number of stays of each lane.
    lanes: Vec<(u16, u8, u32)>,
    /// Cycles since the end of the lane's previous stay.
    gap: Vec<u64>,
    length: Vec<u64>,
    /// An index into the page's kernels.
    kernel: Vec<u32>,
    block: Vec<u32>,
}

pub(super) fn write(
    timeline: &Timeline,
    subject: &Subject,
    out: &mut impl Write,
) -> io::Result<()> {
    let (mut stays, mut kernels, mut indices) = (Stays::default(), Vec::new(), HashMap::new());
    let mut lane_end = 0;
    for stay in &timeline.stays.items {
        match stays.lanes.last_mut() {
            Some((sm, lane, count)) if (*sm, *lane) == (stay.sm, stay.lane) => *count += 1,
            _ => {
                stays.lanes.push((stay.sm, stay.lane, 1));
                lane_end = 0;
            }
        }
        stays.gap.push(stay.start.saturating_sub(std::mem::replace(&mut lane_end, stay.end)));
        stays.length.push(stay.end - stay.start);
        stays.block.push(stay.block);
        stays.kernel.push(*indices.entry(stay.kernel).or_insert_with(|| {
            let Kernel { id, takes } = stay.kernel;
            kernels.push(json!({ "id": id, "name": subject.kernel_name(id), "takes": takes }));
            kernels.len() as u32 - 1
        }));
    }
    let device = &timeline.device;
    let about = json!({
        "title": subject.title,
        "summary": subject.summary,
        "cycles": timeline.cycle,
        "violation": subject.violation.map(|evidence| evidence.cycle),
        "violationSm": subject.violation.and_then(|e| e.seen.or(e.expected)?.sm),
        "sms": device.sms,
        "capacity": [device.warp_slots, device.resources.registers.size, device.resources.shared.size],
        "keepsStart": timeline.stays.keep == Keep::Start,
        "droppedBlocks": timeline.stays.dropped,
        "kernels": kernels,
        "stalls": subject.report.map(stalls),
        "courses": subject.report.map(|report| courses(report, subject)),
    });
    let marks: Vec<_> = timeline.marks.iter().map(marks).collect();

    write!(out, "{}\n<script>\nconst [about, stays, marks] = ", include_str!("page.html"))?;
    let data = (about, stays, marks);
    data.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, WithinScript))?;
    writeln!(out, ";\n{}</script>", include_str!("page.js"))
}

/// One SM's warp events, as fours: cycles since the last, warp, kind and kernel id.
#[derive(Serialize)]
struct Marks {
    partial: bool,
    events: Vec<u64>,
}

fn marks(marks: &Bounded<Mark>) -> Marks {
    use warpsched::check::Kind::*;
    let mut last = 0;
    let events = marks.items.iter().flat_map(|mark| {
        let kinds = [Start, Issue, Arrive, Release, Exit, Reset];
        let kind = kinds.iter().take_while(|&&kind| kind != mark.kind).count();
        let since = mark.cycle - std::mem::replace(&mut last, mark.cycle);
        [since, mark.warp.into(), kind as u64, mark.kernel.into()]
    });
    Marks { partial: marks.dropped > 0, events: events.collect() }
}

/// Warp cycles by reason, for each kernel name.
fn stalls(report: &Report) -> Value {
    let mut by_name = BTreeMap::<&str, BTreeMap<_, u64>>::new();
    for kernel in &report.kernels {
        for (&stall, cycles) in &kernel.stalls {
            *by_name.entry(&kernel.name).or_default().entry(stall).or_default() += cycles;
        }
    }
    by_name.into_iter().map(|(name, stalls)| json!([demangled(name), stalls])).collect()
}

/// Each co-running kernel's IPC in each epoch, and its goal.
fn courses(report: &Report, subject: &Subject) -> Value {
    let course = |course: &warpsched_sim::corun::Course| {
        let point =
            |epoch: &warpsched_sim::corun::Epoch| (epoch.end, epoch.cycles, epoch.thread_ipc);
        json!({
            "name": subject.kernel_name(course.kernel as u32),
            "goal": course.goal_thread_ipc,
            "epochs": course.epochs.iter().map(point).collect::<Vec<_>>(),
        })
    };
    report.corun.iter().map(course).collect()
}

/// JSON in which no string can end the script element or open a comment in it.
struct WithinScript;

impl serde_json::ser::Formatter for WithinScript {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        out.write_all(text.replace('<', "\\u003c").as_bytes())
    }
}
