//! Worked examples of co-location. The kernels' sizes are worked back from the ISPA paper's tables.

use std::convert::Infallible;

use warpsched::colocation::*;
use warpsched::{Device, Limit, Resource};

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
