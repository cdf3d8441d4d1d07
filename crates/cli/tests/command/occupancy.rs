//! `occupancy`, one case at a time and in a batch.

use serde_json::json;

use crate::shell::Shell;

#[test]
fn it_names_the_limit() {
    let answer = |kernel| {
        let answer = Shell::new().json(&format!("occupancy --device a100 --threads {kernel}"));
        json!([answer["blocks_per_sm"], answer["limited_by"]])
    };
    assert_eq!(answer("256 --registers 40"), json!([6, ["registers"]]));
    assert_eq!(answer("256 --registers 32"), json!([8, ["warp_slots", "registers"]]));
    assert_eq!(answer("32 --registers 16"), json!([32, ["block_slots"]]));
    assert_eq!(answer("32 --registers 16 --shared 80KiB"), json!([2, ["shared"]]));
    assert_eq!(answer("32 --registers 16 --shared 7KiB --carveout 10"), json!([4, ["shared"]]));
    assert_eq!(answer("1025 --registers 16"), json!([0, ["max_threads"]]));
}

#[test]
fn a_batch_reads_as_a_spreadsheet_saves_it() {
    let cases = "\u{feff}Threads,note,cc,regs,opt_in,dynamic_smem\r\n\r\n\
        256,\"a, b\",7,64,,\r\n# none\r\n0,,8.6,32,0,0\r\n,,,,,\r\n\
        32,,7.0,16,FALSE,65536\r\n32,,7.0,16,1,65536\r\n";
    let printed = Shell::new().with("c.csv", cases).ok("occupancy --batch c.csv");
    let blocks: Vec<_> = printed.lines().map(|line| line.split(',').nth(9).unwrap()).collect();
    assert_eq!(blocks, ["blocks_per_sm", "4", "", "0", "1"]);
}

#[test]
fn a_batch_may_have_semicolons_or_tabs_and_units() {
    let cases = "# a, b\ncc;threads;regs;static_smem\n8,6;32;16;24 KiB\n";
    for cases in [cases.to_owned(), cases.replace(';', "\t")] {
        let printed = Shell::new().with("c.csv", cases).ok("occupancy --batch c.csv");
        assert!(printed.ends_with("\n8.6,32,16,24 KiB,0,-1,none,0,1,4,shared\n"), "{printed}");
    }
}

#[test]
fn a_bad_batch_names_the_line_and_the_cause() {
    for (cases, message) in [
        ("cc,threads,regs\n\n7.0,x,1", "3: `threads` is `x`; expected a whole number in range"),
        (
            "cc,threads,regs\n2.0,1,1",
            "2: `cc` is `2.0`; expected a compute capability from 3.5 to 12.1",
        ),
        ("cc,threads,regs\n7.0,1,024,1", "2: 4 cells, but the header has 3"),
        ("cc,threads,regs,carvout\n", "1: unknown column `carvout`; did you mean `carveout`?"),
        ("My kernels\n", "1: expected a header with a column `cc`"),
        ("cc,threads,regs\n#N/A,1,1", "2: the first cell holds a spreadsheet's error"),
        ("cc;threads;regs\n7;1.000;1", "2: `threads` is `1.000`; expected a whole number in range"),
    ] {
        let shell = Shell::new().with("c.csv", cases);
        assert_eq!(shell.refusal("occupancy --batch c.csv"), format!("c.csv:{message}"));
    }
}

#[test]
fn sharing_adds_partners() {
    let answer = |options| {
        let kernel = "occupancy --device v100 --threads 256 --registers 48";
        let answer = Shell::new().json(&format!("{kernel} {options}"));
        json!([answer["blocks_per_sm"], answer["pairs"]])
    };
    assert_eq!(answer("--sharing registers"), json!([8, 3]));
    assert_eq!(answer("--sharing registers --private-percent 30"), json!([6, 1]));
    assert_eq!(answer("--sharing shared"), json!([5, 0]));
    assert_eq!(answer("--sharing shared --shared 40KiB"), json!([4, 2]));
}
