//! The Trace Event JSON that Perfetto opens: a process for each SM, and a slice for each block.

use std::collections::HashMap;
use std::io::{self, Write};

use serde_json::json;

use super::{Subject, Timeline};

pub(super) fn write(
    timeline: &Timeline,
    subject: &Subject,
    out: &mut impl Write,
) -> io::Result<()> {
    // Perfetto gives process 0 and thread 0 a meaning of their own, and wants threads unique.
    let process = |sm: u16| u32::from(sm) + 1;
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    for sm in 0..timeline.device.sms {
        let (comma, name) = (if sm == 0 { "" } else { "," }, format!("SM {sm}"));
        let event =
            json!({"ph": "M", "name": "process_name", "pid": process(sm), "args": {"name": name}});
        write!(out, "{comma}\n{event}")?;
    }
    let (mut names, mut row) = (HashMap::new(), String::new());
    let mut lane = None;
    for stay in &timeline.exported {
        if lane.replace((stay.sm, stay.lane)) != Some((stay.sm, stay.lane)) {
            let pid = process(stay.sm);
            row = format!(r#""pid":{pid},"tid":{}"#, pid * 1000 + u32::from(stay.lane));
            write!(out, ",\n{{\"ph\":\"M\",\"name\":\"thread_name\",{row},")?;
            write!(out, r#""args":{{"name":"blocks"}}}}"#)?;
        }
        let (id, block) = (stay.kernel.id, stay.block);
        let name = names.entry(id).or_insert_with(|| json!(subject.kernel_name(id)).to_string());
        // The format counts microseconds, so a cycle is shown as a nanosecond.
        let (ts, dur) = (stay.start, stay.end - stay.start);
        write!(out, ",\n{{\"ph\":\"X\",\"name\":{name},{row},\"ts\":{ts}e-3,\"dur\":{dur}e-3,")?;
        write!(out, r#""args":{{"kernel":{id},"block":{block}}}}}"#)?;
    }
    writeln!(out, "\n]}}")
}
