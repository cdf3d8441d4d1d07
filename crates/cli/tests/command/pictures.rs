//! The Perfetto trace and the page's data. `checks/page.py` tries the page in a browser.

use serde_json::Value;

use crate::shell::Shell;

const NAME: &str = "k<\"a\", 1></script><!--";

fn shell() -> Shell {
    let kernel =
        format!("[[kernel]]\nname = '{NAME}'\nblocks = 9\nthreads = 256\nblock_cycles = 500");
    Shell::new().with("s.toml", kernel)
}

#[test]
fn the_perfetto_trace_has_a_slice_for_each_block() {
    let shell = shell();
    shell.ok("run s.toml -d fpga --perfetto trace.json --events log");
    let trace: Value = serde_json::from_str(&shell.read("trace.json")).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let (places, retires) = (shell.events("log", "place"), shell.events("log", "retire"));
    assert_eq!(slices.clone().count(), 9);
    for slice in slices {
        let of_block = |event: &&Value| event["block"] == slice["args"]["block"];
        let cycle =
            |events: &[Value]| events.iter().find(of_block).unwrap()["cycle"].as_f64().unwrap();
        let cycles = |key: &str| (slice[key].as_f64().unwrap() * 1000.0).round();
        assert_eq!(
            [cycles("ts"), cycles("dur")],
            [cycle(&places), cycle(&retires) - cycle(&places)]
        );
        assert_eq!(slice["name"], NAME);
    }
}

#[test]
fn a_name_cannot_end_the_script_of_the_page() {
    let shell = shell();
    shell.ok("run s.toml -d fpga --report page.html");
    let page = shell.read("page.html");
    assert_eq!([page.matches("</script").count(), page.matches("<!--").count()], [1, 0]);
    assert!(page.contains(r#"k\u003c\"a\", 1>\u003c/script>"#));
}

#[test]
fn the_page_is_written_though_the_logs_reader_has_gone() {
    for workload in ["s.toml", "demo"] {
        let (shell, closed) = (shell(), std::io::pipe().unwrap().1);
        let words = format!("run {workload} -d fpga --events /dev/stdout --report page.html");
        assert!(shell.command(&words).stdout(closed).status().unwrap().success());
        assert!(shell.read("page.html").contains("</script"));
    }
}
