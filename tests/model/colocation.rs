//! Worked examples of co-location. The kernels' sizes are worked back from the ISPA paper's tables.

use std::convert::Infallible;

use warpsched::colocation::*;
use warpsched::device::{Fit, Overtaking};
use warpsched::{Device, Limit, Resource};

use crate::talk::small;

const TGEMM: Subject = Subject::new(Shape::new(256, 128, 65536));
const CUCONV: Subject =
    Subject { freedom: Freedom::None, ..Subject::new(Shape::new(256, 178, 40960)) };
const LBM: Subject = Subject::new(Shape::new(128, 60, 0));
const FFT: Subject = Subject::new(Shape::new(128, 33, 2048));
const CUTCP: Subject = Subject::new(Shape::new(128, 44, 2048));
const TGEMM_FFT: Curve = Curve([(1000, 10400), (8800, 11500), (19000, 22300)]);

#[test]
fn a_library_kernel_that_goes_second_takes_what_is_left() {
    let (device, library) = (rtx(), Subject { freedom: Freedom::None, ..LBM });
    let pair = Pair { device: &device, subjects: [TGEMM, library] };
    let plan = pair.options().next().unwrap();
    assert_eq!(plan.map(|version| (version.parts, version.blocks)), [(1, 1), (1, 4)]);
    assert!(!pair.fits([plan[0], Version { blocks: 3, ..plan[1] }]));
}

fn rtx() -> Device {
    Device::preset("rtx2080ti").unwrap()
}

#[test]
fn gain_is_the_time_saved() {
    assert_eq!([1100, 2500].map(|together| gain([1000, 1000], together)), [900, 0]);
    assert_eq!([1899, 1900].map(|together| is_worthwhile([1000; 2], together, 5)), [true, false]);
}

#[test]
fn bisection_never_probes_the_most() {
    for (most, best, expected) in [(8, 2, [4, 2, 1]), (8, 8, [4, 6, 7]), (7, 4, [4, 2, 3])] {
        let mut probes = vec![];
        let found = smallest_good(most, |count| {
            probes.push(count);
            Ok::<_, Infallible>(count >= best)
        });
        assert_eq!((found, &probes[..]), (Ok(best), &expected[..]));
    }
}

#[test]
fn halving_tgemm_makes_room_for_fft() {
    let device = &rtx();
    let [lbm, fft] = [LBM, FFT].map(|second| Pair { device, subjects: [TGEMM, second] });
    assert_eq!([lbm, fft].map(|pair| pair.room(pair.unchanged())), [4, 0]);
    let blocking: Vec<_> = fft.limits(fft.unchanged()).filter(|limit| limit.1 == 0).collect();
    assert_eq!(blocking, [(Limit::Resource(Resource::Shared), 0)]);
    let halved = Version { blocks: 1, ..TGEMM.version(device, 2) };
    assert_eq!(fft.room([halved, FFT.version(device, 1)]), 7);
}

#[test]
fn a_register_cap_goes_just_far_enough() {
    let mut device = rtx();
    for (granule, room, cap) in [(1, 3, 39), (256, 3, 32)] {
        device.resources.registers.granule = granule;
        let pair = Pair { device: &device, subjects: [CUCONV, CUTCP] };
        let whole = pair.options().filter(|plan| plan[1].parts == 1);
        let seconds: Vec<_> = whole.map(|plan| (plan[1].blocks, plan[1].registers)).collect();
        assert_eq!(seconds, [(room, 44), (room + 1, cap)]);
        assert!(pair.options().all(|plan| plan[0] == pair.unchanged()[0]));
    }
}

#[test]
fn elastic_blocks_are_whole_warps() {
    let parts = |threads| -> Vec<u8> {
        Subject::new(Shape::new(threads, 32, 0)).versions(&rtx()).map(|v| v.parts).collect()
    };
    assert_eq!([256, 192, 96].map(parts), [vec![1, 2, 4], vec![1, 2], vec![1]]);
    assert_eq!(parts(2048), [2, 4], "a whole block is too large");
}

#[test]
fn the_picker_takes_the_largest_gain() {
    let times = [490, 880, 1900];
    assert_eq!(times.map(|cuda| TGEMM_FFT.predict([1000, cuda])), [1095, 1150, 2230]);
    let (tensor, cuda) =
        ([Ready { task: 0, alone: 1000 }], times.map(|alone| Ready { task: 1, alone }));
    let choice = choose(&tensor, &cuda, 0, |_| Prospect::Profiled(TGEMM_FFT));
    assert_eq!(choice, Some(Choice { places: [0, 1], together: Some(1150) }));
}

#[test]
fn the_picker_keeps_its_order_and_its_margin() {
    let queue = |tasks: [u32; 2]| tasks.map(|task| Ready { task, alone: 1000 });
    let level = |ratio| Prospect::Profiled(Curve([(10_000, ratio); 3]));
    let pick = |cuda, margin, prospects: [[Prospect; 2]; 2]| {
        choose(&queue([0, 1]), &queue(cuda), margin, |[i, j]| prospects[i][j]).map(|c| c.places)
    };
    let (fits, apart) = (Prospect::Fits, Prospect::Apart);
    assert_eq!(pick([2, 3], 0, [[level(15_000); 2]; 2]), Some([0, 0]));
    assert_eq!(pick([0, 3], 0, [[level(15_000); 2]; 2]), Some([0, 1]));
    assert_eq!(pick([2, 3], 0, [[apart, fits], [fits, level(19_000)]]), Some([1, 1]));
    assert_eq!(pick([2, 3], 5, [[apart, fits], [fits, level(19_000)]]), Some([0, 1]));
    assert_eq!(pick([2, 3], 0, [[apart, level(20_000)], [level(25_000), apart]]), None);
}

#[test]
fn fits_recover_what_made_the_samples() {
    let line = Line::fit(&[(10, 1300), (20, 1400), (30, 1800), (40, 1900)]).unwrap();
    assert_eq!([0, 25, 100].map(|grid| line.at(grid)), [1050, 1600, 3250]);
    assert_eq!((Line::fit(&[]), Line::fit(&[(5, 70)]).map(|line| line.at(9))), (None, Some(70)));

    let at = |cuda| Curve::sample([100_000, cuda], TGEMM_FFT.predict([100_000, cuda]));
    let curve = Curve::fit(&[10_000, 49_000, 75_000, 139_000, 190_000].map(at)).unwrap();
    for cuda in [0, 300, 880, 1200, 4000] {
        assert!(curve.predict([1000, cuda]).abs_diff(TGEMM_FFT.predict([1000, cuda])) <= 1);
    }
    assert_eq!(Curve::fit(&[(1, 1); 3]), None);
}

#[test]
fn extreme_figures_do_not_overflow() {
    let points = [0, 1, u32::MAX].map(|x| [0, 1, u64::MAX].map(|y| (x, y))).concat();
    for index in 0..9usize.pow(4) {
        let mut samples = [1, 9, 81, 729].map(|digit| points[index / digit % 9]);
        let times = [samples[0].1, samples[1].1];
        let curves = [Curve::fit(&samples), Some(Curve([samples[0], samples[2], samples[3]]))];
        assert!(
            curves.iter().flatten().all(|curve| curve.predict(times) >= times[0].max(times[1]))
        );
        samples[0] = Curve::sample(times, samples[2].1);
        Line::fit(&samples).map(|line| line.at(u32::MAX));
    }
}

/// Alone, a kernel needs 128 threads on an SM. Together, it is quickest with 128 and 768.
#[derive(Default)]
struct Toy(Vec<Plan>);

impl Profiler for Toy {
    type Error = Infallible;

    fn alone(&mut self, side: Side, version: Version) -> Result<u64, Infallible> {
        let threads = side.of([256, 128]) * u64::from(version.blocks) / u64::from(version.parts);
        Ok(if version.parts == 4 { 1300 } else { 1000 * 128 / threads.min(128) })
    }

    fn together(&mut self, plan: Plan) -> Result<u64, Infallible> {
        self.0.push(plan);
        let threads = 128 * u64::from(plan[1].blocks) / u64::from(plan[1].parts);
        Ok(1100 + threads.abs_diff(768) + u64::from(plan[0].parts + plan[1].parts))
    }
}

#[test]
fn climbing_finds_what_the_papers_rules_miss() {
    let pair = Pair { device: &rtx(), subjects: [TGEMM, FFT] };
    let [paper, climb, all] = [Effort::Paper, Effort::Climb, Effort::Exhaustive].map(|effort| {
        let mut toy = Toy::default();
        let found = pair.search(effort, &mut toy).unwrap();
        assert!(toy.0.iter().all(|&plan| pair.fits(plan)));
        (found.winner().unwrap().map(|version| (version.parts, version.blocks)), toy.0.len())
    });
    assert_eq!(paper, ([(2, 1), (1, 1)], 2));
    assert_eq!([climb.0, all.0], [[(2, 1), (1, 6)]; 2]);
}

fn blocks(counts: [u8; 2], registers: u32) -> Plan {
    counts.map(|blocks| Version { parts: 1, registers, blocks })
}

#[test]
fn a_register_cap_needs_the_freedom_and_stops_at_the_compilers_floor() {
    let cap = |compute_capability, freedom| {
        let mut device = Device { compute_capability, ..small() };
        device.resize(Resource::Registers, 32 * (64 + 20));
        let subjects = [Subject { freedom, ..Subject::new(Shape::new(32, 64, 0)) }; 2];
        let plan = Pair { device: &device, subjects }.capped(blocks([1, 1], 64), Side::Second);
        plan.map(|plan| plan[1].registers)
    };
    let caps =
        [cap(75, Freedom::Registers), cap(80, Freedom::Registers), cap(75, Freedom::Persistent)];
    assert_eq!(caps, [Some(20), None, None]);
}

#[test]
fn addresses_by_slot_cost_a_stride_of_the_larger_block() {
    // The second kernel's room beside two of the first, with the smaller first and then the larger.
    for (fit, overtaking, rooms) in [
        (Fit::First, Overtaking::None, [2, 4]),
        (Fit::First, Overtaking::Rotate, [2, 4]),
        (Fit::Slot, Overtaking::None, [1, 4]),
        (Fit::Slot, Overtaking::Rotate, [1, 1]),
    ] {
        let mut device = Device { fit, overtaking, block_slots: 8, ..small() };
        device.resize(Resource::Shared, 100);
        let room = |bytes: [u32; 2]| {
            let subjects = bytes.map(|bytes| Subject::new(Shape::new(32, 0, bytes)));
            Pair { device: &device, subjects }.room(blocks([2, 1], 0))
        };
        assert_eq!([[10, 30], [30, 10]].map(room), rooms, "{fit} {overtaking}");
    }
}

#[test]
fn a_pair_asks_for_no_smaller_a_carveout_than_either_kernel_would() {
    let subjects = [16 << 10, 0].map(|bytes| Subject::new(Shape::new(32, 0, bytes)));
    let pair = Pair { device: &Device::preset("v100").unwrap(), subjects };
    assert_eq!(pair.carveout(blocks([1, 1], 0)), 96 << 10);
}

/// Each kernel takes 1000 cycles alone once it has `enough` threads, and every plan takes as long.
struct Level {
    threads: [u32; 2],
    enough: [u32; 2],
    together: u64,
    alone_runs: u32,
    /// Each plan, as the parts and blocks of its two versions.
    tried: Vec<String>,
}

impl Level {
    fn search(&mut self, first: Freedom, effort: Effort) -> Found {
        let [a, b] = self.threads.map(|threads| Subject::new(Shape::new(threads, 0, 0)));
        let subjects = [Subject { freedom: first, grid: 2, ..a }, b];
        let device = &Device { block_slots: 8, ..small() };
        Pair { device, subjects }.search(effort, self).unwrap()
    }
}

fn level(threads: u32, enough: [u32; 2], together: u64) -> Level {
    Level { threads: [threads, 128], enough, together, alone_runs: 0, tried: vec![] }
}

impl Profiler for Level {
    type Error = Infallible;

    fn alone(&mut self, side: Side, version: Version) -> Result<u64, Infallible> {
        self.alone_runs += 1;
        let threads = side.of(self.threads) * u32::from(version.blocks) / u32::from(version.parts);
        Ok((1000 * side.of(self.enough) / threads).max(1000).into())
    }

    fn together(&mut self, [a, b]: Plan) -> Result<u64, Infallible> {
        self.tried.push(format!("{}x{}+{}x{}", a.parts, a.blocks, b.parts, b.blocks));
        Ok(self.together)
    }
}

#[test]
fn the_paper_splits_no_further_once_a_split_had_room_and_gained_nothing() {
    use Freedom::{None, Persistent};
    let unsplit = "1x2+1x1 1x1+1x1 1x2+2x2 1x1+2x2";
    for (mut profiler, freedom, tried) in [
        (level(64, [128, 128], 2000), Persistent, unsplit),
        (level(64, [128, 128], 1999), Persistent, &format!("{unsplit} 1x2+4x4 1x1+4x4")),
        (level(128, [128, 256], 2000), Persistent, "1x1+1x1 1x1+2x2 1x1+4x4"),
        (level(64, [64, 128], 2000), None, "1x2+1x1 1x2+2x2"),
    ] {
        let found = profiler.search(freedom, Effort::Paper);
        assert_eq!(profiler.tried.join(" "), tried);
        assert_eq!(found.best.unwrap().0[1].parts, 1, "the first of equals is the best");
        assert_eq!(found.winner().is_some(), profiler.together < 2000);
    }
    let mut apart = level(256, [256, 128], 0);
    assert_eq!((apart.search(Persistent, Effort::Paper).best, apart.alone_runs), (Option::None, 2));
}

#[test]
fn a_climb_tries_a_block_more_or_less_or_one_sides_other_sizes() {
    let [paper, mut climb] = [Effort::Paper, Effort::Climb].map(|effort| {
        let mut profiler = level(64, [128, 128], 2000);
        profiler.search(Freedom::Elastic, effort);
        profiler.tried
    });
    climb.drain(..paper.len());
    climb.dedup();
    assert_eq!(climb.join(" "), "1x1+1x1 1x1+2x2 1x1+4x4 1x2+1x1 1x2+2x2 1x2+4x4 2x4+1x1");
}
