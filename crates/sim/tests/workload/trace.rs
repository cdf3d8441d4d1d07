use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use warpsched_sim::workload::{Access, HostCopy, Kind, Space, Unit, Workload};

use crate::{Seen, assert_refused, expand};

const WARP: [&str; 5] = [
    "0000 ffffffff 1 R1 IMAD.MOV.U32 2 R255 R7 0",
    "0010 ffffffff 1 R2 LDG.E.64 1 R1 8 1 0x7f0000001040 8",
    "0020 00000000 0 EXIT 0 0",
    "0030 0000000d 0 STS 2 R1 R2 4 2 0x100 128 -256",
    "0040 ffffffff 0 EXIT 0 0",
];

/// Ten lines.
fn header(version: &str, blocks: u64, threads: u32) -> String {
    format!(
        "-kernel name = f<int, a=b>\n-kernel id = 1\n-grid dim = (1,{blocks},1)\n\
         -block dim = ({threads},1,1)\n-shmem = 512\n-nregs = 12\n-cuda stream id = 0\n\
         -shmem base_addr = 0x7e0002000000\n-local mem base_addr = 0x7e0000000000\n\
         -accelsim tracer version = {version}\n"
    )
}

/// Two blocks of two warps, with each line of `WARP` passed through `dress`. In block 0, warp 0 is
/// on lines 15 to 19 and warp 1 on lines 22 to 26.
fn grouped_with(version: &str, dress: impl Fn(u32, u32, &str) -> String) -> String {
    let mut text = header(version, 2, 64);
    for block in 0..2 {
        text += &format!("#BEGIN_TB\nthread block = 0,{block},0\n");
        for warp in 0..2 {
            text += &format!("warp = {warp}\ninsts = 5\n");
            text.extend(WARP.map(|line| dress(block, warp, line) + "\n"));
        }
        text += "#END_TB\n";
    }
    text
}

fn grouped() -> String {
    grouped_with("3", |_, _, line| line.to_owned())
}

fn raw() -> String {
    let interleaved =
        |line| [(1, 0), (0, 1), (0, 0), (1, 1)].map(|(b, w)| format!("0 {b} 0 {w} {line} \n"));
    header("3", 2, 64) + &WARP.map(interleaved).concat().concat()
}

fn xz(text: impl Read) -> Vec<u8> {
    liblzma::encode_all(text, 0).unwrap()
}

fn read_file(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<Seen>>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(name), bytes)?;
    expand(&Workload::load(folder.path().join(name))?.kernels[0])
}

fn read(text: impl AsRef<[u8]>) -> Result<Vec<Vec<Seen>>> {
    read_file("k.traceg", text)
}

fn one_warp(lines: &[&str]) -> Vec<Seen> {
    let start = format!("#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = {}\n", lines.len());
    read(header("6", 1, 32) + &start + &lines.join("\n") + "\n#END_TB").unwrap().remove(0)
}

#[test]
fn decodes_registers_masks_and_addresses() {
    let warps = read(grouped()).unwrap();
    assert_eq!(warps, [&warps[..1]; 4].concat());
    let [mov, load, no_exit, store, exit] = &warps[0][..] else { panic!("{warps:?}") };
    assert_eq!((mov.op.unit, &*mov.op.dst, &*mov.op.src), (Unit::Int, &[1][..], &[255, 7][..]));
    assert_eq!(load.op.kind, Kind::Memory(Space::Global, Access::Load));
    assert_eq!(
        load.touched(),
        [(0x7f00_0000_1000, 0b1100), (0x7f00_0000_1080, 15), (0x7f00_0000_1100, 0b11)]
    );
    assert_eq!((no_exit.op.kind, no_exit.lanes), (Kind::Exit, 0));
    assert_eq!((store.lanes, store.bank_passes, store.lines.len()), (3, 3, 0));
    assert_eq!((exit.op.pc, exit.lanes), (0x40, 32));
}

#[test]
fn every_version_and_way_of_saving_reads_alike() {
    let expected = read(grouped()).unwrap();
    let with_line_info = grouped_with("4", |_, _, line| format!("117 {line} "));
    for text in [
        grouped_with("1.2", |block, warp, line| format!("0 {block} 0 {warp} {line} ")),
        format!("-enable lineinfo = 1\n{with_line_info}"),
        grouped_with("5", |_, warp, line| format!("{line} -{warp} ")),
        grouped_with("6", |_, _, line| format!("{line} 3 18446744073709551615 NoVal ")),
        grouped_with("6", |block, _, line| format!("{line} 0 0 Val 1 {block}f")),
        grouped_with("3", |_, _, line| line.replace(' ', " \t")),
        raw(),
    ] {
        for saved in [
            text.trim_end().to_owned(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
            text.replace('\n', "  \n\n# a comment\n"),
            format!("#{}\n{text}", "long ".repeat(20_000)),
        ] {
            assert_eq!(read(&saved).unwrap(), expected, "{saved}");
        }
        assert_eq!(read_file("K.TRACEG.XZ", xz(text.as_bytes())).unwrap(), expected);
    }
}

#[test]
fn the_three_address_modes_agree() {
    let warp = one_warp(&[
        "0000 00000070 1 R2 LDG.E 1 R1 4 0 0x1000 0x0fc0 0x0f80",
        "0000 00000070 1 R2 LDG.E 1 R1 4 1 0x1000 -64",
        "0000 00000070 1 R2 LDG.E 1 R1 4 2 0x1000 -64 -64",
        "0000 00000000 1 R2 LDG.E 1 R1 4 1 0x0 0",
    ]);
    assert!(warp[..3].iter().all(|load| load.touched() == [(0x1000, 1), (0xf80, 0b101)]));
    assert_eq!(warp[3].touched(), []);
}

#[test]
fn a_generic_access_takes_its_space_from_its_address() {
    let load = |address| format!("0000 00000001 1 R2 LD.E 1 UR4 4 1 {address} 0");
    let warp =
        one_warp(&[&load("0x7e0002000010"), &load("0x7e0000000010"), &load("0x7e0001000010")]);
    let kinds =
        [Space::Shared, Space::Local, Space::Global].map(|space| Kind::Memory(space, Access::Load));
    assert_eq!(warp.iter().map(|seen| seen.op.kind).collect::<Vec<_>>(), kinds);
    assert_eq!((warp[1].touched(), warp[1].op.src[0]), (vec![(4 * 128, 1)], 260));
}

#[test]
fn functions_may_share_a_pc_and_lanes_may_outlive_an_exit() {
    let lines = ["0000 ffffffff 0 EXIT 0 0", "0000 ffffffff 1 R1 DADD 0 0"].repeat(3);
    let units: Vec<Unit> = one_warp(&lines).iter().map(|seen| seen.op.unit).collect();
    assert_eq!(units, [Unit::Control, Unit::Dp].repeat(3));
}

#[test]
fn a_line_means_the_same_whether_or_not_it_was_predicted() {
    let last_of = |earlier: &[&str], line: &str| {
        let lines = [earlier, &[line], &[WARP[0]; 2]].concat();
        let start = format!("#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = {}\n", lines.len());
        let warps = read(header("3", 1, 32) + &start + &lines.join("\n") + "\n#END_TB");
        warps.ok().map(|warps| warps[0][earlier.len()].clone())
    };
    for line in WARP {
        for (at, byte) in (0..line.len()).flat_map(|at| ["0", "e", " ", "x"].map(|to| (at, to))) {
            let changed = [&line[..at], byte, &line[at + 1..]].concat();
            assert_eq!(last_of(&[line; 3], &changed), last_of(&[], &changed), "{changed}");
        }
    }
}

#[test]
fn a_raw_ldgsts_keeps_only_its_global_half() {
    let copy = |address| format!("0 0 0 0 0000 00000001 0 LDGSTS.E 2 R1 R2 4 1 {address} 0\n");
    let text =
        header("5", 1, 1) + &copy("0x80") + &copy("0x9000") + "0 0 0 0 0010 00000001 0 EXIT 0 0";
    let warp = read(text).unwrap().remove(0);
    assert_eq!((warp.len(), warp[0].touched()), (2, vec![(0x9000, 1)]));
}

#[test]
fn empty_warps_and_blocks_have_no_instructions() {
    let text = header("3", 2, 32)
        + "#BEGIN_TB\nthread block = 0,1,0\n#END_TB\n\
           #BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 0\n#END_TB\n";
    assert_eq!(read(text).unwrap(), [[], []]);
}

#[test]
fn a_cut_at_any_byte_is_refused() {
    // The raw trace is whole once the last width's digit is there.
    for text in [grouped(), raw()] {
        for length in 0..text.trim_end().len() {
            assert_refused(read(&text[..length]), "the trace is truncated");
        }
    }
    let packed = xz(grouped().as_bytes());
    for length in 0..packed.len() {
        assert_refused(read_file("k.traceg.xz", &packed[..length]), "truncated");
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    let last_mov = "warp = 1\ninsts = 5\n0000 ffffffff 1 R1 IMAD.MOV.U32 2 R255 R7 0";
    let second_warp = &format!("warp = 1\ninsts = 5\n{}\n", WARP.join("\n"));
    for (from, to, message) in [
        ("(1,2,1)", "(2000000000,2,1)", "k.traceg:3: the header claims 4000000000 blocks"),
        ("(1,2,1)", "(1,2000000000,1)", "k.traceg:44: the trace is truncated: it has 2 of its"),
        ("(1,2,1)", "(1,1,1)", "k.traceg:28: the trace goes on after the grid's 1 blocks"),
        ("\n", "\r", "k.traceg:1: lines end in a bare carriage return"),
        ("(64,1,1)", "(0,1,1)", "k.traceg:4: the header claims 0 threads"),
        ("-nregs = 12", "", "k.traceg:11: the trace's header has no `-nregs` line"),
        ("= 0,1,0", "= 0,0,0", "k.traceg:29: block 0,0,0 appears twice"),
        ("= 0,1,0", "= 1,0,0", "k.traceg:29: block 1,0,0 is outside the grid"),
        ("warp = 1", "warp = 0", "k.traceg:20: warp 0 appears twice"),
        ("warp = 1", "warp = 2", "k.traceg:20: a block of 64 threads has no warp 2"),
        (second_warp, "", "k.traceg:20: the trace is truncated: block 0,0,0 has 1 of its 2 warps"),
        ("insts = 5", "insts = 6", "k.traceg:20: the warp has 5 of its 6 instructions"),
        ("insts = 5", "insts = 4", "k.traceg:19: the warp has more than its 4 instructions"),
        ("insts = 5", "insts = 4000000000", "k.traceg:14: the block has over the limit"),
        ("8 1 0x7f", "8 3 0x7f", "k.traceg:16: unknown address mode 3"),
        (" -256", "", "k.traceg:18: the line ends before an address delta"),
        ("0000000d", "10000000d", "k.traceg:18: expected a lane mask, found `10000000d`"),
        ("R255", "R256", "k.traceg:15: expected a register, found `R256`"),
        // These corrupt an instruction that is already known by its pc.
        (last_mov, &last_mov.replace("R7", "?7"), "k.traceg:22: expected a register, found `?7`"),
        (last_mov, &format!("{last_mov}x"), "k.traceg:22: expected an access width, found `0x`"),
        (last_mov, &format!("{last_mov} 1 2"), "k.traceg:22: expected the end of the line"),
    ] {
        assert_refused(read(grouped().replacen(from, to, 1)), message);
    }
}

#[test]
fn an_xz_bomb_is_refused_after_its_first_mebibytes() {
    // Concatenated streams make 16 GiB cheaply.
    let bomb = |byte| {
        [xz(header("3", 1, 32).as_bytes()), xz(std::io::repeat(byte).take(4 << 20)).repeat(4096)]
            .concat()
    };
    assert_refused(read_file("k.xz", bomb(0)), "k.xz:11: a line is longer than the limit");
    assert_refused(read_file("k.xz", bomb(b'\n')), "more than 1 MiB of blank lines");
}

#[test]
fn random_damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let refused = (0..2000).filter(|round| {
        let mut bytes = if round % 2 == 0 { grouped() } else { raw() }.into_bytes();
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..bytes.len());
            let piece =
                random.choice(["", " ", "\n", "-", "9", "\0", "ffffffffffff", "99999999999"]);
            bytes.splice(at..at + random.usize(..2), piece.unwrap().bytes());
        }
        read(bytes).is_err()
    });
    assert!(refused.count() > 1000);
}

fn write_application(folder: &Path) {
    fs::write(folder.join("kernel-1.traceg"), grouped()).unwrap();
    let other_stream = raw().replace("stream id = 0", "stream id = 94512377031680");
    fs::write(folder.join("kernel 2.trace.xz"), xz(other_stream.as_bytes())).unwrap();
    let list = "\u{feff}kernel-1.traceg\r\n\r\nMemcpyHtoD,0x00007f00,64\r\nkernel 2.trace.xz \r\n";
    fs::write(folder.join("kernelslist.g"), list).unwrap();
}

#[test]
fn a_list_or_its_folder_runs_its_kernels_in_turn() {
    let folder = tempfile::tempdir().unwrap();
    write_application(folder.path());
    let workload = Workload::load(folder.path()).unwrap();
    assert_eq!(workload, Workload::load(folder.path().join("kernelslist.g")).unwrap());
    assert_eq!(workload.copies, [HostCopy { before: 1, address: 0x7f00, bytes: 64 }]);
    assert_eq!(workload.kernels.len(), 2);
    for kernel in &workload.kernels {
        let shape = (kernel.blocks, kernel.threads, kernel.registers, kernel.shared, kernel.stream);
        assert_eq!((kernel.name.as_str(), shape), ("f<int, a=b>", (2, 64, 12, 512, 0)));
    }
    assert_eq!(
        Workload::from_scenario(&workload.to_scenario().unwrap(), "s.toml").unwrap(),
        workload
    );

    fs::remove_file(folder.path().join("kernel 2.trace.xz")).unwrap();
    assert_refused(
        Workload::load(folder.path()),
        "kernelslist.g:4: there is no kernel file `kernel 2",
    );
}

#[test]
fn a_scenario_can_keep_a_lists_streams_or_repeat_a_traces_blocks() {
    let folder = tempfile::tempdir().unwrap();
    write_application(folder.path());
    let load = |keys: &str| {
        Workload::from_scenario(&format!("[[kernel]]\n{keys}"), folder.path().join("s.toml"))
    };
    let streams =
        |keys| load(keys).unwrap().kernels.iter().map(|kernel| kernel.stream).collect::<Vec<_>>();
    assert_eq!(streams("trace = '.'"), [0, 1]);
    assert_eq!(streams("trace = '.'\nstream = 7"), [7, 7]);
    assert_refused(
        load("trace = 'kernel-1.traceg'\nthreads = 32"),
        "s.toml:3: the trace's blocks have 64",
    );

    for kernel in load("trace = '.'\nblocks = 5").unwrap().kernels {
        let firsts =
            expand(&kernel).unwrap().into_iter().step_by(2).map(|warp| warp[1].lines[0].address());
        let offsets: Vec<u64> = firsts.map(|address| (address - 0x7f00_0000_1000) / 128).collect();
        assert_eq!(offsets, [0, 0, 3, 3, 6], "each lap starts after the three lines of the last");
    }
}
