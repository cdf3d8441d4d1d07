//! `check`, `events`, `stimulus` and `coverage`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::shell::Shell;

const DEVICE: &str = "base = 'v100'\nsms = 2\nwarp_slots = 8\nblock_slots = 4\nschedulers = 1
registers = 8192\nshared = 16384\nlaunch_latency = 0\nwarp_policy = 'gto'\n";

const LOG: &str = r#"{"cycle":0,"seq":0,"event":"launch","kernel":0,"blocks":1,"threads":32,"shared":1024,"stream":0}
{"cycle":2,"seq":1,"event":"place","kernel":0,"block":0,"sm":0,"base":{"shared":0}}
{"cycle":3,"seq":2,"event":"start","kernel":0,"block":0,"sm":0,"warp":0}
{"cycle":4,"seq":3,"event":"ready","sm":0,"warps":"0x1"}
{"cycle":5,"seq":4,"event":"issue","sm":0,"warp":0}
{"cycle":9,"seq":5,"event":"arrive","sm":0,"warp":0,"barrier":0}
{"cycle":20,"seq":6,"event":"exit","sm":0,"warp":0}
{"cycle":21,"seq":7,"event":"retire","kernel":0,"block":0,"sm":0}
{"cycle":22,"seq":8,"event":"finish","kernel":0}
{"cycle":30,"event":"end"}
"#;

fn shell(log: &str) -> Shell {
    Shell::new().with("gpu.toml", DEVICE).with("a.jsonl", log)
}

fn failure(log: &str, options: &str) -> Value {
    let words = format!("check a.jsonl --device gpu.toml --json {options}");
    serde_json::from_str(&shell(log).exits(1, &words).0).unwrap()
}

#[test]
fn a_pass_says_what_was_and_was_not_checked() {
    let report =
        shell(LOG).json("check a.jsonl --device gpu.toml --level policy --waive not-ready");
    assert_eq!((&report["verdict"], &report["events"]), (&json!("pass"), &json!(10)));
    assert_eq!(
        (&report["checks"]["sm-choice"], &report["waived"]),
        (&json!(1), &json!(["not-ready"]))
    );
    assert!(report["not_applied"].as_array().unwrap().contains(&json!("barrier-release")));
}

#[test]
fn a_violation_comes_with_its_evidence() {
    let log = LOG.replace("\"sm\":0", "\"sm\":1");
    let violation = &failure(&log, "--level policy")["violation"];
    assert_eq!(
        [&violation["rule"], &violation["cycle"], &violation["line"]],
        [&json!("sm-choice"), &json!(2), &json!(2)]
    );
    assert_eq!([&violation["expected"]["sm"], &violation["seen"]["sm"]], [0, 1]);
    assert_eq!(violation["history"][0]["event"], "launch");
    let (text, _) = shell(&LOG.replace("0x1", "0x2")).exits(1, "check a.jsonl -d gpu.toml");
    assert!(text.contains("cycle 5 (line 5): not-ready"), "{text}");
    assert!(text.contains("SM 0: warp 0 (block 0 of kernel 0) is not ready"), "{text}");
}

#[test]
fn a_gap_an_empty_log_and_a_missed_deadline_do_not_pass() {
    let without =
        |word| LOG.lines().filter(|line| !line.contains(word)).collect::<Vec<_>>().join("\n");
    assert_eq!(failure(&without("exit"), "")["verdict"], "gap");
    let unnumbered = failure(&without("exit"), "--waive trace-gap");
    assert!(unnumbered["violation"]["hint"].as_str().unwrap().contains("no `exit`"));
    assert_eq!(failure("", "")["violation"]["rule"], "empty-log");
    assert_eq!(
        failure(LOG, "--set check.deadlines.retire=0")["violation"]["rule"],
        "retire-deadline"
    );
}

#[test]
fn a_page_never_replaces_the_log_on_stdin() {
    let shell = shell(LOG);
    let log = std::fs::File::open(shell.path("a.jsonl")).unwrap();
    let output = shell.command("check - -d gpu.toml --report a.jsonl").stdin(log).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(shell.read("a.jsonl"), LOG);
}

#[test]
fn a_closed_pipe_changes_no_verdict() {
    let shell = shell(&LOG.replace("0x1", "0x2"));
    for option in ["--json", "--report /dev/stdout", "--perfetto /dev/stdout"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut check = shell.command(&format!("check a.jsonl -d gpu.toml {option}"));
        assert_eq!(check.stdout(writer).status().unwrap().code(), Some(1), "{option}");
    }
}

#[test]
fn bad_input_is_no_verdict() {
    let refusal =
        |log: &str, options| shell(log).refusal(&format!("check a.jsonl -d gpu.toml {options}"));
    assert_eq!(
        refusal(&LOG.replace(",\"warp\":0}", "}"), ""),
        "a.jsonl:3: `start` needs the field `warp`"
    );
    assert!(
        refusal(&LOG.replace(":20,", ":2,"), "").starts_with("a.jsonl:7: `cycle` goes backwards")
    );
    assert!(refusal(LOG, "--waive range-overlop").contains("did you mean `range-overlap`?"));
    assert!(refusal(LOG, "--set check.ready_latency=9").contains("the limit is 7"));
    assert_eq!(
        shell("").with("a.vcd", "").refusal("check a.vcd -d v100"),
        "a.vcd: a waveform needs `--map`"
    );
}

#[test]
fn a_runs_log_passes_every_level_from_a_pipe() {
    let shell = Shell::new();
    for (workload, device) in [("demo", "v100"), ("corun", "v100 --set sms=4")] {
        shell.ok(&format!("run {workload} -d {device} --events a.jsonl"));
        let mut check = shell.command(&format!("check - -d {device} --level exact"));
        let mut child = check.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(shell.read("a.jsonl").as_bytes());
        let text = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        assert!(text.starts_with("PASS") && text.contains("  cycle-exact  "), "{text}");
    }
}

#[test]
fn a_waveform_is_checked_by_its_map() {
    let vcd = "$timescale 1ps $end $scope module tb $end $var wire 1 ! clk $end
        $var wire 2 # want [1:0] $end $var wire 2 $ grant [1:0] $end $upscope $end $enddefinitions $end
        #0\n0!\nb11 #\nb01 $\n#5\n1!\nb01 #\nb10 $\n#10\n0!\n#15\n1!\n";
    let map = "scope = 'tb'\nclock = 'clk'\n[[event]]\nevent = 'ready'\nwarps = 'want'
        [[event]]\nevent = 'issue'\nwhen = 'grant'\nwarp = 'onehot(grant)'";
    let shell = Shell::new().with("a.vcd", vcd).with("map.toml", map);
    let device = "-d generic --set check.ready_latency=0";
    let (text, _) = shell.exits(1, &format!("check a.vcd --map map.toml {device}"));
    assert!(text.contains("cycle 1 (15 ps): not-ready"), "{text}");
    let log = shell.ok("events a.vcd --map map.toml");
    let shell = shell.with("a.jsonl", log).with("bad.vcd", vcd.replace("b10", "b1q"));
    assert!(
        shell
            .exits(1, &format!("check a.jsonl {device}"))
            .0
            .contains("cycle 1 (line 4): not-ready")
    );
    assert!(shell.refusal("events /dev/zero --map map.toml").contains("has to be a file"));
    let shell = shell.with("wide.vcd", vcd.replace("2 # want [1:0]", "4000000000 # want"));
    assert_eq!(
        shell.refusal("events wide.vcd --map map.toml"),
        "map.toml:5: `want` has 4000000000 bits; the limit is 1048576"
    );
    let damaged = shell.refusal(&format!("check bad.vcd --map map.toml {device}"));
    assert_eq!(damaged, "bad.vcd: the waveform is damaged");
}

#[test]
fn coverage_merges_across_runs() {
    let partial = LOG.replace("\"threads\":32", "\"threads\":31");
    let report = |log| shell(log).ok("check a.jsonl -d gpu.toml --json");
    let shell = Shell::new().with("a", report(LOG)).with("b", report(&partial)).with("c", LOG);
    assert!(shell.ok("coverage a").contains("never  partial-warp"));
    let merged = shell.ok("coverage a b --json");
    let again = shell.with("ab", merged);
    let coverage = &again.json("coverage ab b")["coverage"];
    assert_eq!([&coverage["runs"], &coverage["corners"]["partial-warp"]], [3, 2]);
    assert!(again.refusal("coverage c").starts_with("c:1: not a report of `check --json`"));
}

#[test]
fn every_peer_has_a_device_and_its_stimulus() {
    let peers = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../peers")).unwrap();
    let (maps, devices): (Vec<_>, Vec<_>) = peers
        .map(|entry| entry.unwrap().path())
        .partition(|path| path.to_string_lossy().ends_with(".map.toml"));
    assert!(maps.len() >= 3 && devices.len() >= 8);
    maps.iter().for_each(|map| drop(warpsched_sim::wave::SignalMap::load(map).unwrap()));
    for device in devices {
        let output = Shell::new().command("stimulus -n 50 -d").arg(&device).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(text.split_whitespace().count(), 16 * 51, "{device:?}");
        assert!(text.ends_with(&format!("\n{}0\n", "0 ".repeat(15))));
    }
}
