//! Traces of the kinds that have hung or crashed other simulators.

use anyhow::Result;
use warpsched::Event;
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Simulation};

use crate::engine::record;

const EXIT: &str = "00f0 ffffffff 0 EXIT 0 0";

/// Runs a kernel whose blocks each have one warp, with these lines. Returns its issues, exits,
/// retires and finishes, as their initials.
fn run(threads: u32, blocks: &[&[&str]]) -> Result<String> {
    let mut text = format!(
        "-kernel name = k\n-grid dim = ({},1,1)\n-block dim = ({threads},1,1)\n-shmem = 0\n\
         -nregs = 8\n-binary version = 70\n-accelsim tracer version = 3\n",
        blocks.len()
    );
    for (index, lines) in blocks.iter().enumerate() {
        text +=
            &format!("#BEGIN_TB\nthread block = {index},0,0\nwarp = 0\ninsts = {}\n", lines.len());
        text += &(lines.join("\n") + "\n#END_TB\n");
    }
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("kernel-1.traceg");
    std::fs::write(&file, text)?;

    let (machine, workload) = (Machine::load("generic")?, Workload::load(file)?);
    let (_, events) = record(Simulation::new(&machine.device, &machine.timing, &workload));
    let initial = |(_, event): &(_, Event)| match event {
        Event::Issue { .. } => "i",
        Event::Exit { .. } => "e",
        Event::Retire(_) => "r",
        Event::Finish { .. } => "f",
        _ => "",
    };
    Ok(events.iter().map(initial).collect())
}

#[test]
fn a_warp_ends_only_after_its_exit_has_issued() {
    let work = ["0000 ffffffff 1 R1 IADD3 1 R2 0", "0010 ffffffff 1 R2 IADD3 1 R1 0", EXIT];
    assert_eq!(run(32, &[&work]).unwrap(), "iiierf");
    assert_eq!(run(32, &[&[EXIT]]).unwrap(), "ierf");
}

#[test]
fn a_load_with_no_active_lane_issues_and_holds_nothing_up() {
    let work = ["0000 00000000 1 R1 LDG.E 1 R2 4 0", "0010 ffffffff 1 R2 IADD3 1 R1 0", EXIT];
    assert_eq!(run(32, &[&work]).unwrap(), "iiierf");
}

#[test]
fn a_block_without_instructions_retires() {
    assert_eq!(run(32, &[&[]]).unwrap(), "erf");
}

#[test]
fn a_grid_or_a_block_of_size_zero_is_refused() {
    for refusal in [run(32, &[]), run(0, &[&[EXIT]])] {
        let message = format!("{:#}", refusal.unwrap_err());
        assert!(message.contains("the header claims 0"), "{message}");
    }
}
