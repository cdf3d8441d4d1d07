//! `run`, and the files that it writes.

use std::process::Stdio;

use crate::shell::Shell;

const SCENARIO: &str = "device = 'v100'
[[kernel]]
name = 'a<\"b\", c>'
blocks = 80
threads = 256
registers = 32
shared = 4096
block_cycles = 1000";

#[test]
fn json_holds_the_promised_fields() {
    let report = Shell::new().with("s.toml", SCENARIO).json("run s.toml --set launch_latency=0");
    let kernel = &report["kernels"][0];
    let number = |key: &str| kernel[key].as_u64().unwrap();
    assert_eq!(kernel["name"], "a<\"b\", c>");
    assert_eq!(["blocks", "max_blocks_per_sm", "warp_instructions"].map(number), [80, 8, 0]);
    assert_eq!(number("cycles"), number("end") - number("start"));
    assert!((1079..1100).contains(&number("cycles")), "{kernel}");
    assert_eq!(report["cycles"], kernel["end"]);
}

#[test]
fn the_log_has_an_issue_for_each_instruction_and_changes_nothing() {
    let shell = Shell::new();
    let report = shell.json("run --events log");
    assert_eq!(report, shell.json("run demo"));
    assert_eq!(report["warp_instructions"], shell.events("log", "issue").len());
    assert_eq!(shell.events("log", "end")[0]["cycle"], report["cycles"]);
}

#[test]
fn no_file_takes_the_place_of_the_default_workload() {
    let report = Shell::new().with("demo", SCENARIO).json("run -d fpga");
    assert_eq!(report, Shell::new().json("run demo -d fpga"));
}

#[test]
fn policy_options_reach_the_model() {
    let shell = Shell::new().with("s.toml", SCENARIO);
    let second_sm = |option| {
        shell.ok(&format!("run s.toml --events log {option}"));
        shell.events("log", "place")[1]["sm"].clone()
    };
    assert_eq!(["", "--placement Round_Robin", "--placement lowest"].map(second_sm), [2, 1, 0]);
    let cycles =
        |policy| shell.json(&format!("run -d fpga --warp-policy {policy}"))["cycles"].clone();
    assert_ne!(cycles("LRR"), cycles("greedy-then-oldest"));
}

#[test]
fn names_ignore_letter_case() {
    let scenario = "device = 'FPGA'\ncorun = { partition = 'SMK', estimator = 'HSM' }
        host = { admission = 'Priority_FIFO', pairing = 'Off', patience = 'Unbounded' }
        kernel = [{ stream = 1, block_cycles = 9 }]";
    let report = |text: &str| Shell::new().with("s.toml", text).json("run s.toml --memory IDEAL");
    assert_eq!(report(scenario), report(&scenario.replace("y_F", "y-f").to_lowercase()));
    let shell = Shell::new().with("s.toml", scenario.replace("SMK", "SMKK"));
    assert_eq!(shell.refusal("run s.toml"), "s.toml:2: unknown value `smkk`; did you mean `smk`?");
    shell.ok("plan Tensor Tiny_Kernels:0 --library A --fit-only");
}

#[test]
fn a_failed_run_leaves_the_old_log_alone() {
    let shell = Shell::new().with("s.toml", SCENARIO).with("log", "precious");
    shell.refusal("run s.toml --events log --set warp_slots=4");
    assert_eq!(shell.read("log"), "precious");
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 2);
}

#[test]
fn a_log_never_replaces_an_input() {
    let shell = Shell::new().with("s.toml", SCENARIO);
    assert_eq!(
        shell.refusal("run s.toml --events ./s.toml"),
        "cannot write ./s.toml: it is also an input"
    );
    assert_eq!(shell.read("s.toml"), SCENARIO);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_leaves_the_folder_as_it_was() {
    use std::io::Read;
    let shell = Shell::new().with("page.html", "old");
    let mut run = shell.command("run compute --events /dev/stdout --report page.html");
    let mut run = run.stdout(std::process::Stdio::piped()).spawn().unwrap();
    // It has begun, and cannot end while its pipe is full.
    run.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 1);
    assert_eq!(shell.read("page.html"), "old");
}

#[test]
fn one_file_is_not_two_outputs() {
    for options in ["--events a --report ./a", "--report a --perfetto ./a"] {
        let message = Shell::new().refusal(&format!("run {options}"));
        assert_eq!(message, "cannot write ./a: it is also another output");
    }
}

#[test]
fn a_log_never_replaces_a_kernel_list() {
    let shell = Shell::new()
        .with("s.toml", "[[kernel]]\nprogram = 'sp'")
        .with("replay.toml", "[[kernel]]\ntrace = 'traces'");
    shell.ok("export s.toml traces");
    let list = shell.read("traces/kernelslist.g");
    for workload in ["traces", "replay.toml"] {
        let message = shell.refusal(&format!("run {workload} --events traces/kernelslist.g"));
        assert_eq!(message, "cannot write traces/kernelslist.g: it is also an input");
        shell.ok(&format!("run {workload} --events traces/log"));
    }
    assert_eq!(shell.read("traces/kernelslist.g"), list);
}

#[test]
fn nor_a_device_file_that_another_builds_on() {
    let shell = Shell::new().with("a.toml", "sms = 2").with("b.toml", "base = 'a.toml'");
    for words in ["run -d b.toml --events a.toml", "sweep -d b.toml -o a.toml"] {
        assert_eq!(shell.refusal(words), "cannot write a.toml: it is also an input");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let shell = Shell::new();
    for words in ["run --json", "run --events /dev/stdout", "run --report /dev/stdout", "sweep"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = shell.command(words).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{words}");
    }
}

#[test]
fn a_closed_stderr_changes_no_status() {
    let shell = Shell::new();
    for (words, status) in [("sweep -d fpga -o out.csv", 0), ("run absent", 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let seen = shell.command(words).stderr(writer).status().unwrap();
        assert_eq!(seen.code(), Some(status), "{words}");
    }
}

#[test]
fn a_file_behind_stdout_is_not_replaced() {
    let shell = Shell::new().with("all.csv", "earlier\n");
    let file = std::fs::File::options().append(true).open(shell.path("all.csv")).unwrap();
    assert!(shell.command("sweep -d fpga -o /dev/stdout").stdout(file).status().unwrap().success());
    assert!(shell.read("all.csv").starts_with("earlier\nworkload,"));
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let shell = Shell::new().with("log", "");
    std::fs::set_permissions(shell.path("log"), std::fs::Permissions::from_mode(0o600)).unwrap();
    shell.ok("run -d fpga --events log");
    assert_eq!(shell.path("log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn exported_traces_replay_as_the_program_ran() {
    let program = "loop 5 { r1 = load a; r2 = sp r1 }; store a r2";
    let scenario = format!("[[kernel]]\nblocks = 3\nthreads = 64\nprogram = '{program}'");
    let shell = Shell::new().with("s.toml", scenario);
    shell.ok("export s.toml traces");
    let count = |workload| shell.json(&format!("run {workload}"))["warp_instructions"].clone();
    assert_eq!(count("traces"), count("s.toml"));
}
