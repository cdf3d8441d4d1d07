//! The Trace Event JSON that Perfetto opens: a process for each SM, and a slice for each block.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::{Subject, Timeline};

/// The format counts microseconds, so a cycle is shown as a nanosecond.
const CYCLES_PER_TICK: f64 = 1000.0;

pub(super) fn write(timeline: &Timeline, subject: &Subject, out: &mut dyn Write) -> Result<()> {
    // Perfetto gives process 0 and thread 0 a meaning of their own, and wants threads unique.
    let process = |sm: u16| u32::from(sm) + 1;
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    for sm in 0..timeline.device.sms {
        let (comma, name) = (if sm == 0 { "" } else { "," }, format!("SM {sm}"));
        let event =
            json!({"ph": "M", "name": "process_name", "pid": process(sm), "args": {"name": name}});
        write!(out, "{comma}\n{event}")?;
    }
    let mut names = HashMap::new();
    for stay in &timeline.stays.items {
        let (id, block, pid) = (stay.kernel.id, stay.block, process(stay.sm));
        let name = names.entry(id).or_insert_with(|| json!(subject.kernel_name(id)).to_string());
        let tid = pid * 1000 + u32::from(stay.lane);
        let [ts, dur] = [stay.start, stay.end - stay.start].map(|n| n as f64 / CYCLES_PER_TICK);
        write!(out, ",\n{{\"ph\":\"X\",\"name\":{name},\"pid\":{pid},\"tid\":{tid},\"ts\":{ts},")?;
        write!(out, r#""dur":{dur},"args":{{"kernel":{id},"block":{block}}}}}"#)?;
    }
    Ok(writeln!(out, "\n]}}")?)
}
