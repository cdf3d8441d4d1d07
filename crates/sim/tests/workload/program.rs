use std::collections::BTreeSet;
use std::sync::Arc;

use warpsched::Device;
use warpsched_sim::workload::{Barrier, Behaviour, Kernel, Kind, Program, Unit, Workload};

use crate::{Seen, assert_refused, expand};

fn kernel(blocks: u32, threads: u32, text: &str) -> Kernel {
    let program = Arc::new(Program::parse(text, 0).unwrap());
    Kernel { blocks, threads, ..Kernel::new("k", Behaviour::Program(program)) }
}

fn run(blocks: u32, threads: u32, text: &str) -> Vec<Vec<Seen>> {
    expand(&kernel(blocks, threads, text)).unwrap()
}

/// For each warp, the lines that it touches, counted from the lowest of all.
fn lines(blocks: u32, threads: u32, text: &str) -> Vec<Vec<u64>> {
    let numbers = |warp: Vec<Seen>| {
        warp.into_iter().flat_map(|seen| seen.lines).map(|line| line.number()).collect()
    };
    let warps: Vec<Vec<u64>> = run(blocks, threads, text).into_iter().map(numbers).collect();
    let lowest = *warps.iter().flatten().min().unwrap();
    warps.iter().map(|warp| warp.iter().map(|line| line - lowest).collect()).collect()
}

#[test]
fn loops_nest_and_warps_can_differ() {
    let text =
        "loop 2 { int; loop 2 {\r\n sp # twice\n} }\nwarps 1 { dp; exit }; loop 0 { sfu }; tensor";
    let units = |warp: &Vec<Seen>| warp.iter().map(|seen| seen.op.unit).collect::<Vec<_>>();
    let warps: Vec<_> = run(1, 64, text).iter().map(units).collect();
    let common = [Unit::Int, Unit::Sp, Unit::Sp].repeat(2);
    assert_eq!(warps[0], [&common[..], &[Unit::Tensor, Unit::Control]].concat());
    assert_eq!(warps[1], [&common[..], &[Unit::Dp, Unit::Control]].concat());
}

#[test]
fn a_warp_skips_a_loop_that_holds_nothing_for_it() {
    assert_eq!(run(64, 32, "loop 4_000_000_000 { warps 1 { sp } }").concat().len(), 64);
}

#[test]
fn masks_are_cut_to_the_threads_that_exist() {
    let warps = run(1, 40, "r9 = sp r1, r2 lanes=4..12");
    let lanes: Vec<u8> = warps.iter().flatten().map(|seen| seen.lanes).collect();
    assert_eq!(lanes, [8, 32, 4, 8]);
    assert_eq!((&*warps[0][0].op.dst, &*warps[0][0].op.src), (&[9][..], &[1, 2][..]));
}

#[test]
fn addresses_stream_by_default_and_follow_their_strides() {
    assert_eq!(lines(2, 64, "loop 2 { load a }"), [[0, 2], [1, 3], [4, 6], [5, 7]]);
    assert_eq!(lines(1, 32, "loop 2 { loop 2 { load a } }"), [[0, 1, 2, 3]]);
    assert_eq!(lines(1, 3, "load a lane=1KiB"), [[0, 8, 16]]);
    assert_eq!(lines(2, 32, "loop 3 { load a within=256 }"), [[0, 1, 0], [2, 3, 2]]);
    assert_eq!(lines(2, 32, "loop 2 { load a block=0 step=512 }"), [[0, 4], [0, 4]]);
    assert_eq!(lines(1, 64, "loop 2 { store local step=4 }"), [[0, 1], [0, 1]]);
    let warp = run(1, 32, "load shared; load shared lane=128; load shared lane=0").remove(0);
    assert_eq!(warp.iter().map(|seen| seen.bank_passes).collect::<Vec<_>>(), [1, 32, 1, 0]);
}

#[test]
fn random_addresses_cover_their_working_set_and_follow_the_seed() {
    for order in ["random", "scatter"] {
        let draw = |seed| {
            lines(2, 32, &format!("loop 99 {{ load a {order} within=1KiB block=0 seed={seed} }}"))
        };
        assert_eq!(BTreeSet::from_iter(draw(1).concat()), (0..8).collect());
        assert_eq!(draw(1), draw(1));
        assert_ne!(draw(1), draw(2));
        assert_ne!(draw(1)[0], draw(1)[1]);
    }
}

#[test]
fn barriers_have_numbers_and_counts() {
    let named = kernel(1, 64, "arrive 3 count=2; barrier");
    let warp = expand(&named).unwrap().remove(0);
    assert_eq!(warp[0].op.kind, Kind::Barrier(Barrier { id: 3, warps: Some(2), wait: false }));
    assert_eq!(warp[1].op.kind, Kind::Barrier(Barrier { id: 0, warps: None, wait: true }));
    assert_eq!(named.barriers, 4);
    assert_refused(expand(&Kernel { threads: 32, ..named }), "counts 2 warps, but a block has 1");
}

#[test]
fn faults_name_their_line_and_cause() {
    for (text, message) in [
        (
            "sp\nr1 = laod a",
            "line 2 of the program: unknown instruction `laod`; did you mean `load`?",
        ),
        ("load a witin=4", "unknown operand `witin`; did you mean `within`?"),
        ("load a lane=4 lane=8", "`lane` is repeated"),
        ("sp\nloop 2 {\nsp", "line 2 of the program: this `{` has no `}`"),
        ("sp }", "this `}` has no `{`"),
        ("r256 = sp", "`r256` is not a register"),
        ("r1 = store a", "`store` has no result"),
        ("sp r1 r2 r3 r4 r5", "more than 4 sources"),
        ("load r1", "expected `shared`, `local` or an array's name"),
        ("load a random", "need `within=SIZE`"),
        ("load a width=8 lane=4", "not a multiple of the width"),
        ("arrive 1", "`arrive` needs `count=WARPS`"),
        ("warps 64 { sp }", "expected a set below 64"),
        ("loop 100000 { loop 100000 { sp } }", "loops repeat over"),
    ] {
        assert_refused(Program::parse(text, 0).map_err(Into::into), message);
    }
}

#[test]
fn an_exported_program_reads_back_the_same() {
    let device = Device::preset("fpga").unwrap();
    let mut kernels: Vec<Kernel> =
        (0..20).flat_map(|seed| Workload::random(seed, &device).kernels).collect();
    kernels.retain(|kernel| matches!(kernel.behaviour, Behaviour::Program(_)));
    kernels.extend(Workload::builtin("demo").unwrap().kernels);
    kernels.push(kernel(
        2,
        40,
        "load a bypass width=1; store b width=16 lane=4GiB; store local width=2",
    ));
    kernels.iter_mut().for_each(|kernel| kernel.blocks = kernel.blocks.min(2));
    let workload = Workload { kernels, ..Workload::default() };

    let folder = tempfile::tempdir().unwrap();
    workload.export_traces(folder.path()).unwrap();
    let traced = Workload::load(folder.path()).unwrap();
    assert_eq!(traced.kernels.len(), workload.kernels.len());
    for (program, trace) in workload.kernels.iter().zip(&traced.kernels) {
        assert_eq!((program.registers, program.shared), (trace.registers, trace.shared));
        assert_eq!(expand(program).unwrap(), expand(trace).unwrap());
    }
    assert_refused(workload.export_traces(folder.path()), "already holds a trace");
}
