//! `sweep`: its table, and that shards and kills change nothing in it.

use std::time::Duration;

use crate::shell::Shell;

const WAVES: &str =
    "[[kernel]]\nname = '=SUM(A1), \"x\"'\nblocks = 8\nthreads = 512\nblock_cycles = 10000";
const GRID: &str = "sweep demo -d fpga,fpga-tiny --warp-policy lrr,gto,gty --set seed=1,2,3,4,5,6";

fn column(csv: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|column| column == name).unwrap();
    reader.records().map(|row| row.unwrap()[index].to_owned()).collect()
}

#[test]
fn a_row_is_what_run_reports_with_its_speed_up() {
    let shell = Shell::new().with("s.toml", WAVES);
    shell.ok("sweep s.toml -d fpga --set sms=1,2,4 --placement lowest,most-room --baseline sms=1 -o out.csv");
    let csv = shell.read("out.csv");
    assert_eq!(column(&csv, "sms"), ["1", "2", "4", "1", "2", "4"]);
    let run = shell.json("run s.toml -d fpga --set sms=4 --placement most-room");
    assert_eq!(column(&csv, "cycles")[5], run["cycles"].to_string());
    let rounded = |cell: &String| cell.parse::<f64>().unwrap().round();
    assert_eq!(
        column(&csv, "speedup").iter().map(rounded).collect::<Vec<_>>(),
        [1., 2., 4., 1., 2., 4.]
    );
    assert!(!shell.path("out.csv.parts").exists());
}

#[test]
fn without_a_file_the_table_is_printed_and_nothing_is_kept() {
    let shell = Shell::new().with("s.toml", WAVES);
    let printed = shell.ok("sweep s.toml --set sms=1,2");
    assert_eq!(shell.ok("sweep s.toml --set sms=1,2 -o /dev/stdout"), printed);
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 1);
    shell.ok("sweep s.toml --set sms=1,2 -o out.csv -j 100000");
    assert_eq!(shell.read("out.csv"), printed);
    assert_eq!(shell.refusal("sweep --shard 1/2"), "--shard needs a file as --output");
}

#[test]
fn kernel_names_stay_text_and_are_demangled() {
    let mangled = "[[kernel]]\nname = '_Z4axpyIfLi4EEvPT_'\nblock_cycles = 1";
    let shell = Shell::new().with("s.toml", format!("{WAVES}\n{mangled}"));
    shell.ok("sweep s.toml --per-kernel -o out.csv");
    assert_eq!(
        column(&shell.read("out.csv"), "kernel_name"),
        ["'=SUM(A1), \"x\"", "axpy<float, 4>"]
    );
}

#[test]
fn a_kernel_has_a_speed_up_in_any_order_of_launch() {
    let csv = Shell::new().ok("sweep all-papers --per-kernel --set sms=1,2 --baseline sms=1");
    assert!(!column(&csv, "speedup").iter().any(String::is_empty), "{csv}");
}

#[test]
fn shards_and_kills_give_the_same_table() {
    let shell = Shell::new();
    shell.ok(&format!("{GRID} -o whole.csv"));

    for shard in ["1/3", "2/3", "3/3"] {
        shell.ok(&format!("{GRID} -o shards.csv --shard {shard}"));
    }
    assert!(!shell.path("shards.csv").exists());
    assert_eq!(kept_runs(&shell, "shards.csv"), 36);
    shell.ok(&format!("{GRID} -o shards.csv"));
    assert_eq!(shell.read("shards.csv"), shell.read("whole.csv"));

    let mut sweep = shell.command(&format!("{GRID} -o killed.csv -j 1")).spawn().unwrap();
    while kept_runs(&shell, "killed.csv") < 3 && sweep.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    sweep.kill().and_then(|()| sweep.wait()).unwrap();
    let shell = shell.with("killed.csv.parts/torn.runs", "[12,[{\"kernel\":nu");
    shell.ok(&format!("{GRID} -o killed.csv"));
    assert_eq!(shell.read("killed.csv"), shell.read("whole.csv"));
}

fn kept_runs(shell: &Shell, output: &str) -> usize {
    let files = std::fs::read_dir(shell.path(&format!("{output}.parts"))).into_iter().flatten();
    let text = files.flatten().filter_map(|file| std::fs::read_to_string(file.path()).ok());
    text.map(|text| text.lines().count()).sum()
}

#[test]
fn a_kept_run_is_reused_only_while_its_inputs_stand() {
    let shell = Shell::new().with("s.toml", WAVES);
    let sweep = "sweep s.toml -d fpga -o out.csv";
    shell.ok(&format!("{sweep} --shard 1/1"));
    shell.ok(&format!("{sweep} --shard 1/1"));
    assert_eq!(kept_runs(&shell, "out.csv"), 1);
    let shell = shell.with("s.toml", WAVES.replace("10000", "500"));
    shell.ok(sweep);
    let cycles = shell.json("run s.toml -d fpga")["cycles"].to_string();
    assert_eq!(column(&shell.read("out.csv"), "cycles"), [cycles]);
}

#[test]
fn a_point_that_cannot_run_keeps_its_row_and_fails_the_sweep() {
    let shell = Shell::new().with("s.toml", WAVES);
    let message = shell.refusal("sweep s.toml -d fpga-tiny,fpga -o out.csv");
    assert!(message.contains("1 of them could not run"), "{message}");
    let status = column(&shell.read("out.csv"), "status");
    assert!(status[0].starts_with("error: s.toml:1: ") && status[1] == "ok", "{status:?}");
}

#[test]
fn mistakes_show_before_the_first_run() {
    let shell = Shell::new();
    for (options, part) in [
        ("--warp-policy gto,lrrr", "did you mean `lrr`?"),
        ("--warp-policy gto,lrr --baseline gty", "unknown baseline `gty`"),
        ("--warp-policy lrr --baseline lrr", "needs an option with several values"),
        ("--set sms=2,4 --set schedulers=2,4 --baseline 2", "ambiguous"),
        ("--seeds 1-2 --set sms=1,2 --baseline sms=1", "no speed-up over `sms`"),
        ("--warp-policy gto,lrr --baseline gto --baseline lrr", "more than one baseline"),
        ("--warp-policy gto,lrr,", "`warp_policy` has an empty value"),
        ("--shard 0/2", "I counts from 1"),
        ("--seeds 0-4000000000", "more than 1000000 seeds"),
    ] {
        let message = shell.refusal(&format!("sweep -o out.csv {options}"));
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 0);
}

#[test]
#[cfg(feature = "verilator")]
fn it_co_simulates_seeds() {
    let shell = Shell::new();
    shell.ok("sweep --cosim --seeds 1-3 --warp-policy lrr,gto -o out.csv");
    assert_eq!(column(&shell.read("out.csv"), "status"), ["ok"; 6]);
}
