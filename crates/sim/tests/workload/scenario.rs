use anyhow::Result;
use warpsched_sim::workload::{Behaviour, Kernel, Workload};
use warpsched_sim::{Machine, Simulation};

use crate::{assert_refused, expand};

fn parse(text: &str) -> Result<Workload> {
    Workload::from_scenario(text, "s.toml")
}

/// One line for each kernel, from line 2 on.
fn kernels(keys: &[&str]) -> Result<Workload> {
    let tables: String =
        keys.iter().map(|keys| format!("{{ block_cycles = 1, {keys} }},\n")).collect();
    parse(&format!("kernel = [\n{tables}]"))
}

fn order(keys: &[&str]) -> Vec<String> {
    let describe = |k: &Kernel| format!("{}@{}{:?}", k.name, k.launch, k.after);
    kernels(keys).unwrap().kernels.iter().map(describe).collect()
}

#[test]
fn reads_every_key_and_writes_it_back() {
    let text = "resets = [900, 70]\ndevice = 'v100'\n\
        [[kernel]]\nname = 'a \"b\"'\nblocks = 80\nthreads = 256\nregisters = 40\nshared = '48KiB'\n\
        local = 16\nbarriers = 2\nstream = 1\npriority = -3\nlaunch = 5\ncancel = 50\n\
        block_cycles = 1000\nlast_block_cycles = 10\ncopies = [{ address = 0x100, bytes = '1MiB' }]\n";
    let workload = parse(text).unwrap();
    let expected = Kernel {
        blocks: 80,
        threads: 256,
        registers: 40,
        shared: 49152,
        local: 16,
        barriers: 2,
        stream: 1,
        priority: -3,
        launch: 5,
        cancel: Some(50),
        ..Kernel::new("a \"b\"", Behaviour::Fixed { block_cycles: 1000, last_block_cycles: 10 })
    };
    assert_eq!(workload.kernels, [expected]);
    assert_eq!((&workload.resets[..], workload.copies[0].bytes), (&[70, 900][..], 1 << 20));
    let device = workload.device.as_ref().unwrap();
    assert_eq!((device.value.as_str(), device.line), (Some("v100"), 2));

    let again = parse(&workload.to_scenario().unwrap()).unwrap();
    assert_eq!(again.device.as_ref().unwrap().value, device.value);
    assert_eq!(Workload { device: None, ..again }, Workload { device: None, ..workload });
}

#[test]
fn a_device_can_be_a_table_in_any_spelling() {
    for table in
        ["device = { a.b = 2 }", "device.a.b = 2", "[device]\na.b = 2", "[device.a]\nb = 2"]
    {
        let workload = parse(&format!("\n{table}\n[[kernel]]\nblock_cycles = 1")).unwrap();
        let again = parse(&workload.to_scenario().unwrap()).unwrap();
        let device = workload.device.unwrap();
        assert_eq!((device.value["a"]["b"].as_integer(), device.line), (Some(2), 2), "{table}");
        assert_eq!(again.device.unwrap().value, device.value);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my scenario.toml");
    std::fs::write(&path, "\u{feff}[[kernel]]\r\nprogram = '''\r\nsp\r\nint\r\n'''\r\n").unwrap();
    let clean = parse("[[kernel]]\nprogram = 'sp; int'").unwrap();
    assert_eq!(
        expand(&Workload::load(path).unwrap().kernels[0]).unwrap(),
        expand(&clean.kernels[0]).unwrap()
    );
}

#[test]
fn kernels_launch_by_cycle_and_after_those_that_they_wait_for() {
    assert_eq!(
        order(&["name = 'a', launch = 9", "name = 'b'", "name = 'c'"]),
        ["b@0[]", "c@0[]", "a@9[]"]
    );
    assert_eq!(order(&["name = 'a', after = ['b']", "name = 'b'"]), ["b@0[]", "a@0[0]"]);
    assert_eq!(
        order(&[
            "name = 'a', stream = 1, after = ['c']",
            "name = 'b', stream = 1",
            "name = 'c', launch = 7"
        ]),
        ["c@7[]", "a@7[0]", "b@7[]"]
    );
    assert_eq!(
        order(&["name = 'a', repeat = 2", "after = ['a', 'a']"]),
        ["a@0[]", "a@0[]", "kernel-2@0[1]"]
    );
}

#[test]
fn only_kernels_of_one_name_share_arrays() {
    let entry = |name| format!("[[kernel]]\nname = '{name}'\nprogram = 'load x'\n");
    let workload = parse(&["a", "b", "a"].map(entry).concat()).unwrap();
    let lines: Vec<_> =
        workload.kernels.iter().map(|kernel| expand(kernel).unwrap()[0][0].lines[0]).collect();
    assert!(lines[0] == lines[2] && lines[0] != lines[1]);
}

#[test]
fn faults_name_their_line_and_cause() {
    for (keys, message) in [
        (&["thraeds = 1"][..], "s.toml:2: unknown key `thraeds`; did you mean `threads`?"),
        (&["blocks = 4_000_000_000"], "s.toml:2: `blocks` is 4000000000; the range is 1 to"),
        (&["blocks = '3'"], "s.toml:2: invalid type: string \"3\", expected a whole number"),
        (&["threads = 0"], "s.toml:2: `threads` is 0"),
        (&["shared = '4 cats'"], "s.toml:2: `4 cats` is not a number, or a size"),
        (&["launch = 9, cancel = 8"], "s.toml:2: `cancel` is 8; the range is 9 to"),
        (&["program = 'sp'"], "s.toml:2: kernel `kernel-1` needs exactly one of"),
        (
            &["name = 'first'", "after = ['frist']"],
            "s.toml:3: unknown kernel `frist`; did you mean `first`?",
        ),
        (&["name = 'a', after = ['a']"], "s.toml:2: circular dependency: `a` waits for `a`"),
        (
            &[
                "name = 'a', after = ['b']",
                "name = 'b', after = ['c']",
                "name = 'c', after = ['b']",
            ],
            "s.toml:3: circular dependency: `b` waits for `c`, `c` waits for `b`",
        ),
        (
            &["name = 'a', stream = 1, after = ['b']", "name = 'b', stream = 1"],
            "`a` waits for `b`, `b` waits for `a` (ahead of it in its stream)",
        ),
    ] {
        assert_refused(kernels(keys), message);
    }
    for (text, message) in [
        ("", "s.toml:1: the scenario has no `[[kernel]]`"),
        ("[[kernels]]", "s.toml:1: unknown key `kernels`; did you mean `kernel`?"),
        ("[[kernel]]\nblock_cycles = 1\n[[kernel]]", "s.toml:3: kernel `kernel-2` needs exactly"),
        ("[[kernel]]\ntrace = 'absent.traceg'", "s.toml:2: there is no trace `absent.traceg`"),
        ("[[kernel]]\nprogram = '''\nsp\nspp\nsp\n'''", "s.toml:4: unknown instruction `spp`"),
        ("[[kernel]]\nprogram = \"sp\\nspp\\nsp\"", "s.toml:2: unknown instruction `spp`"),
    ] {
        assert_refused(parse(text), message);
    }
}

#[test]
fn built_in_workloads_load_by_name() {
    for (name, description) in Workload::builtins() {
        let workload = Workload::load(name.to_uppercase()).unwrap();
        assert!(description.ends_with('.') && !workload.kernels.is_empty(), "{name}");
    }
    assert_refused(Workload::load("dmeo"), "unknown file or workload `dmeo`; did you mean `demo`?");
}

#[test]
fn the_demo_is_short_even_on_an_fpga() {
    let (fpga, demo) = (Machine::load("fpga").unwrap(), Workload::builtin("demo").unwrap());
    let cycles = Simulation::new(&fpga.device, &fpga.timing, &demo).run().unwrap().cycles;
    assert!((2_000..50_000).contains(&cycles), "{cycles}");
}
