//! The papers' worked examples for the per-epoch arithmetic, and the controllers on scripted counters.

use warpsched::device::{QuotaScheme, Sharing};
use warpsched::issue::Counters;
use warpsched::qos::{self, Controller, Group, Ipc, Member, Partition, Probe, Reading};
use warpsched::sharing::{Renumbering, Throttle, private_registers, state_bits};
use warpsched::slowdown::{
    Balancer, Bandwidth, Estimator, Metrics, Piece, Sample, Standing, water_fill,
};
use warpsched::{Device, Event, Footprint, Host, KernelId, Launch, Resource, SmId, TenantId};

use crate::talk::{Tables, Talk, kernel, small};

const A: TenantId = TenantId(0);
const B: TenantId = TenantId(1);

fn footprint(device: &Device, threads: u32, registers: u32, shared: u32) -> Footprint {
    let mut launch = Launch::new(KernelId(0), 1, threads);
    (launch.request.registers, launch.request.shared) = (registers, shared);
    Footprint::new(device, &launch).unwrap()
}

/// Every SM shows the same.
struct Script {
    readings: [Reading; 3],
    unplaced: u32,
}

impl Default for Script {
    fn default() -> Self {
        Self { readings: Default::default(), unplaced: 1 << 20 }
    }
}

impl Probe for Script {
    fn read(&self, _: SmId, tenant: TenantId) -> Reading {
        self.readings[usize::from(tenant.0)]
    }

    fn unplaced(&self, _: TenantId) -> u32 {
        self.unplaced
    }
}

/// Kernels on SMs of eight block slots, each with blocks of one warp.
struct Corun {
    device: Device,
    group: Group<Host>,
    controller: Controller,
    script: Script,
    now: u64,
    writes: Vec<Event>,
}

impl Corun {
    fn new(sms: u16, partition: Partition, goals: &[Option<u32>]) -> Self {
        let device = Device { sms, block_slots: 8, tenants: 3, ..Device::generic() };
        let (group, controller) = (Group::new(partition, true), Controller::new());
        let mut corun =
            Self { device, group, controller, script: Script::default(), now: 0, writes: vec![] };
        (0..).zip(goals).for_each(|(id, &goal)| corun.join(TenantId(id), 1, goal));
        corun.restart();
        corun
    }

    fn join(&mut self, tenant: TenantId, warps: u32, goal: Option<u32>) {
        let member = Member::new(footprint(&self.device, 32 * warps, 0, 0));
        let member = Member { goal: goal.map(Ipc::whole), ..member };
        self.group.join(&self.device, self.now, tenant, member, &self.script);
    }

    fn restart(&mut self) {
        self.group.divide(&self.device, |event| self.writes.push(event));
        self.controller.start(&self.device, &self.group, |event| self.writes.push(event));
    }

    /// The writes since the last call, as tenant and value.
    fn written(&mut self) -> String {
        let words = |event| match event {
            Event::Cap(cap) => format!("cap {} {}", cap.tenant, cap.blocks),
            Event::Quota(quota) => format!("quota {} {}", quota.tenant, quota.share),
            other => format!("{other:?}"),
        };
        Vec::from_iter(self.writes.drain(..).map(words)).join(", ")
    }

    /// Runs an epoch at these IPCs per SM, and returns each tenant's next quota on the last SM.
    fn epoch(&mut self, ipcs: &[u32]) -> [u32; 3] {
        for (reading, ipc) in self.script.readings.iter_mut().zip(ipcs) {
            reading.counters.threads = reading.counters.threads.wrapping_add(ipc * 10_000);
        }
        self.now += 10_000;
        self.group.measure(&self.device, self.now, &self.script);
        let mut shares = [0; 3];
        self.controller.end_epoch(&self.device, &mut self.group, |event| {
            self.writes.push(event);
            if let Event::Quota(quota) = event {
                shares[usize::from(quota.tenant.0)] = quota.share;
            }
        });
        shares
    }

    fn caps(&self) -> [u32; 2] {
        [A, B].map(|tenant| self.group.total_cap(&self.device, tenant))
    }

    /// The caps after two epochs at this progress, of which the balancer may skip the first.
    fn balance(
        &mut self,
        balancer: &mut Balancer,
        progress: impl IntoIterator<Item = u32>,
        mut floor: Option<u32>,
    ) -> [u32; 2] {
        let mut standings = [None; qos::MAX_MEMBERS];
        for (standing, progress) in standings.iter_mut().zip(progress) {
            *standing = Some(Standing { progress, floor: floor.take() });
        }
        for _ in 0..2 {
            balancer.end_epoch(&self.device, &mut self.group, standings, |_| {});
        }
        self.caps()
    }
}

#[test]
fn sharing_adds_the_papers_blocks() {
    let resident = |size, private_percent, shared| {
        let mut device = Device { sharing: Sharing::Shared, private_percent, ..Device::generic() };
        device.resize(Resource::Shared, size);
        let footprint = footprint(&device, 32, 0, shared);
        (footprint.resident_blocks(), footprint.pairs)
    };
    assert_eq!(resident(35_000, 50, 10_000), (4, 1));
    assert_eq!(resident(32_768, 10, 9216), (6, 3));
    assert_eq!(resident(36, 80, 10), (3, 0));
}

#[test]
fn pairs_and_locks_take_the_papers_bits() {
    assert_eq!(state_bits(Sharing::Registers, 8, 48), 273);
    assert_eq!(state_bits(Sharing::Shared, 8, 48), 93);
}

#[test]
fn registers_are_numbered_by_first_use() {
    let mut numbers = Renumbering::default();
    assert_eq!([9, 0, 9, 255, 0].map(|register| numbers.number(register)), [1, 2, 1, 3, 2]);
    assert_eq!((private_registers(36, 10), private_registers(9, 10)), (3, 0));
}

#[test]
fn the_throttle_follows_the_reference_sm() {
    let (device, mut throttle) = (Device { sms: 2, ..Device::generic() }, Throttle::<Host>::new());
    let (mut stalls, mut tenths) = ([0; 2], [10; 2]);
    let seen = [60, 70, 50, 40, 40].map(|own| {
        stalls = [stalls[0] + 50, stalls[1] + own];
        let write = |event| match event {
            Event::Throttle { sm, tenths: value } => tenths[usize::from(sm.0)] = value,
            other => panic!("{other:?}"),
        };
        throttle.update(&device, |sm| stalls[usize::from(sm.0)], write);
        tenths
    });
    assert_eq!(seen, [[0, 9], [0, 8], [0, 9], [0, 10], [0, 10]]);
    Throttle::<Host>::new().update(&Device::generic(), |_| 9, |_| panic!("one SM is left alone"));
}

#[test]
fn a_quota_is_split_by_running_totals() {
    let shares = qos::split(Ipc::whole(100).over(10_000), [3, 1, 2, 0].into_iter());
    assert_eq!(shares.collect::<Vec<_>>(), [500_000, 166_666, 333_334, 0]);
}

#[test]
fn history_raises_the_quota_of_a_kernel_that_lags() {
    let quota = |quota_scheme, ipc| {
        let mut corun = Corun::new(1, Partition::Smk, &[Some(125), None]);
        corun.device.quota_scheme = quota_scheme;
        corun.epoch(&[ipc, 1])[0]
    };
    assert_eq!(quota(QuotaScheme::History, 100), 1_562_500);
    assert_eq!(quota(QuotaScheme::History, 130), 1_250_000);
    assert_eq!(quota(QuotaScheme::Rollover, 0), 4 * 1_250_000);
    assert_eq!(quota(QuotaScheme::Naive, 100), 1_250_000);
}

#[test]
fn the_goal_search_follows_the_kernels_with_goals() {
    let (ahead, behind) = ((110, 100), (80, 125));
    let goal = |others: &[(u32, u32)]| {
        let others = others.iter().map(|&(last, pace)| (Ipc::whole(last), Ipc::whole(pace)));
        qos::leftover_goal(Ipc::whole(200), others)
    };
    assert_eq!((goal(&[ahead]), goal(&[behind])), (Ipc::whole(220), Ipc::whole(128)));
    assert_eq!(goal(&[ahead, behind]).over(10_000), 1_408_000);
    assert_eq!(goal(&[(0, 100)]), Ipc::whole(1));

    let mut corun = Corun::new(1, Partition::Smk, &[Some(100), Some(100), None]);
    corun.controller.adjust = false;
    corun.epoch(&[100, 80, 1]);
    assert_eq!(corun.epoch(&[110, 80, 200])[2], 1_408_000);
}

#[test]
fn a_victim_with_a_goal_keeps_what_it_needs() {
    let spares = |idle, taken| qos::can_spare(Ipc::whole(100), Ipc::whole(150), 8, idle, taken);
    assert_eq!(
        [spares(0, 2), spares(0, 3), spares(3, 3), spares(4, 3)],
        [true, false, false, true]
    );
    assert!(
        !qos::can_spare(Ipc::whole(100), Ipc::whole(200), 8, 0, 4),
        "nothing would be left over"
    );
}

#[test]
fn smk_equalises_dominant_shares() {
    let mut device = Device { tenants: 2, schedulers: 4, ..Device::generic() };
    device.resize(Resource::Shared, 96 << 10);
    device.resources.registers.granule = 256;
    let (mut group, script) = (Group::<Host>::new(Partition::Smk, true), Script::default());
    for (id, registers, threads, shared) in [(A, 64, 256, 0), (B, 16, 128, 16 << 10)] {
        group.join(
            &device,
            0,
            id,
            Member::new(footprint(&device, threads, registers, shared)),
            &script,
        );
    }
    let (mut blocks, mut grants) = ([0; qos::MAX_MEMBERS], Vec::new());
    while let Some(id) = group.next_grant(&device, blocks, |_, _| true) {
        blocks[usize::from(id.0)] += 1;
        grants.push(id);
    }
    assert_eq!(grants, [A, B, B, A, B, A, B, B, B]);
    group.divide(&device, |_| {});
    assert_eq!([A, B].map(|id| group.cap(id, SmId(0))), [3, 6]);
}

#[test]
fn partitions_divide_sms_or_threads() {
    let caps = |partition| {
        let corun = Corun::new(2, partition, &[Some(1), None, None]);
        [0, 1].map(|sm| [0, 1, 2].map(|id| corun.group.cap(TenantId(id), SmId(sm))))
    };
    assert_eq!(caps(Partition::Smk), [[3, 3, 2]; 2]);
    assert_eq!(caps(Partition::Threads), [[4, 4, 0], [4, 0, 4]]);
    assert_eq!(caps(Partition::Spatial), [[8, 0, 0], [0, 8, 0]]);
    assert_eq!(caps(Partition::None), [[8; 3]; 2]);
    let written = Corun::new(2, Partition::Spatial, &[None; 2]).written();
    assert_eq!(written, "cap 0 8, cap 1 0, cap 0 0, cap 1 8, Epoch");
}

#[test]
fn a_kernel_that_lags_gets_a_block_unless_it_idles_or_one_is_being_saved() {
    let mut corun = Corun::new(1, Partition::Smk, &[Some(100), None]);
    corun.epoch(&[100, 1]);
    assert_eq!(corun.caps(), [4, 4]);
    corun.epoch(&[50, 1]);
    assert_eq!(corun.caps(), [5, 3]);
    corun.script.readings[1].blocks = 4;
    corun.epoch(&[50, 1]);
    assert_eq!(corun.caps(), [5, 3]);
    corun.script.readings[1].blocks = 3;
    corun.script.readings[0].counters =
        Counters { idle: 20_000, ..corun.script.readings[0].counters };
    corun.epoch(&[50, 1]);
    assert_eq!(corun.caps(), [5, 3]);
    corun.epoch(&[50, 1]);
    assert_eq!(corun.caps(), [6, 2]);
}

#[test]
fn a_spatial_partition_climbs_by_whole_sms() {
    let mut corun = Corun::new(4, Partition::Spatial, &[Some(100), None]);
    assert_eq!(corun.epoch(&[20, 1]), [0; 3]);
    assert_eq!(corun.caps(), [24, 8]);
    corun.epoch(&[90, 1]);
    assert_eq!(corun.caps(), [16, 16]);
}

#[test]
fn the_largest_piece_is_the_estimate() {
    let usable = Bandwidth::default();
    for ((blocks, lost, bandwidth, unit), pieces, progress, piece, hsm) in [
        ((4, 0, 110, 300), [500, 200, 300], 500, Piece::Residency, 500),
        ((2, 0, 440, 100), [250, 800, 100], 800, Piece::Memory, 800),
        ((4, 300, 55, 200), [350, 100, 200], 350, Piece::Residency, 500),
        ((2, 100, 55, 700), [225, 100, 700], 700, Piece::Pipeline, 250),
        ((4, 0, 275, 500), [500, 500, 500], 500, Piece::Residency, 500),
    ] {
        let sample = Sample { blocks, most: 8, lost, bandwidth, row_hits: 500, unit };
        let estimate = sample.piecewise(&usable).unwrap();
        assert_eq!((sample.pieces(&usable), estimate.progress), (pieces, progress));
        assert_eq!((estimate.piece, sample.hsm(&usable).unwrap().progress), (piece, hsm));
        let by = |estimator| sample.estimate(estimator, &usable).unwrap().progress;
        assert_eq!([Estimator::Piecewise, Estimator::Hsm].map(by), [progress, hsm]);
    }
    assert_eq!(Sample::default().piecewise(&usable), None);
}

#[test]
fn bandwidth_is_interpolated_or_fitted() {
    let curve = Bandwidth::through(&[(100, 100), (200, 500), (300, 300)]).unwrap();
    assert_eq!([0, 150, 250, 900].map(|hits| curve.at(hits)), [100, 300, 400, 300]);
    assert_eq!([100, 200, 300].map(|hits| curve.straightened().at(hits)), [200, 300, 400]);
    assert_eq!(Bandwidth::through(&[(5, 0)]).unwrap().straightened().at(700), 1);
    assert_eq!(Bandwidth::through(&[(2, 1), (1, 1)]), None);
}

#[test]
fn metrics_are_in_thousandths() {
    let expected = Metrics { throughput: 1150, turnaround: 2053, fairness: 437 };
    assert_eq!((Metrics::of([800, 350]), Metrics::of([])), (Some(expected), None));
}

#[test]
fn blocks_move_while_fairness_is_predicted_to_rise() {
    let (mut corun, mut balancer) = (Corun::new(1, Partition::Smk, &[None; 2]), Balancer::new(900));
    assert_eq!(corun.balance(&mut balancer, [500, 460], None), [4, 4]);
    assert_eq!(corun.balance(&mut balancer, [800, 350], None), [3, 5]);
    assert_eq!(corun.balance(&mut balancer, [600, 437], None), [2, 6]);
    assert_eq!(corun.balance(&mut balancer, [400, 524], None), [2, 6]);
    let fairness = |progress: [u32; 2]| Metrics::of(progress).unwrap().fairness;
    assert_eq!([[600, 437], [400, 524], [600, 436]].map(fairness), [728, 763, 726]);
}

#[test]
fn a_starved_kernel_gets_blocks() {
    let (mut corun, mut balancer) = (Corun::new(1, Partition::Smk, &[None; 2]), Balancer::new(900));
    assert_eq!(corun.balance(&mut balancer, [1, 1000], None), [5, 3]);
}

#[test]
fn a_bound_takes_blocks_and_gives_back_what_it_can_spare() {
    let (mut corun, mut balancer) = (Corun::new(1, Partition::Smk, &[None; 2]), Balancer::new(0));
    assert_eq!(corun.balance(&mut balancer, [500, 500], Some(600)), [5, 3]);
    assert_eq!(corun.balance(&mut balancer, [625, 375], Some(600)), [5, 3]);
    assert_eq!(corun.balance(&mut balancer, [800, 375], Some(600)), [4, 4]);
}

#[test]
fn water_filling_lifts_the_worst_off() {
    let curves: [&[u32]; 2] = [&[400, 700, 900, 1000], &[200, 400, 600, 800, 1000]];
    let filled = |slots| {
        let mut blocks = [0; 2];
        water_fill(&curves, &mut blocks, |mix| mix[0] + mix[1] <= slots).map(|()| blocks)
    };
    assert_eq!([1, 6, 20].map(filled), [None, Some([2, 4]), Some([4, 5])]);
    let mut blocks = [0];
    water_fill(&[&[500, 700, 700, 600]], &mut blocks, |_| true);
    assert_eq!(blocks, [2], "blocks that add nothing are not given");
}

#[test]
fn kernels_join_and_leave_and_only_what_changes_is_written() {
    let mut corun = Corun::new(1, Partition::Smk, &[None; 2]);
    corun.script.readings[0].counters.idle = 40_000;
    corun.script.readings[0].blocks = 4;
    corun.epoch(&[50, 200]);
    assert_eq!(corun.written(), "cap 0 4, cap 1 4, Epoch");

    // The tenant's next kernel is measured from now on, and does not yet slow the other.
    corun.join(A, 1, Some(100));
    corun.restart();
    assert_eq!(corun.written(), "quota 0 1000000, quota 1 2000000, Epoch");
    corun.epoch(&[80, 200]);
    assert_eq!(corun.written(), "cap 0 5, cap 1 3, quota 0 1250000, quota 1 1600000");
    let progress = corun.group.member(A).unwrap().1;
    assert_eq!((progress.history(), progress.last, progress.blocks), (Ipc(80_000), Ipc(80_000), 4));

    corun.group.leave(A);
    corun.restart();
    assert_eq!(corun.written(), "cap 1 8, quota 0 0, quota 1 0, Epoch");
}

#[test]
fn a_quota_goes_where_the_blocks_are_or_may_go() {
    // With blocks to place, each SM is ready for its part of them, rounded up.
    for (unplaced, share) in [(3, 666_665), (9, 500_000)] {
        let mut corun = Corun::new(2, Partition::Smk, &[Some(100), None]);
        corun.script.unplaced = unplaced;
        assert_eq!(corun.epoch(&[50, 1])[0], share);
    }

    let device = Device { sms: 2, tenants: 1, quota_scheme: QuotaScheme::Naive, ..small() };
    let (mut gpu, mut group) = (Talk::new(&device), Group::<Tables>::new(Partition::Smk, true));
    gpu.launch(Launch { tenant: Some(A), ..kernel(1, 3, 1) });
    assert_eq!(gpu.gpu.unplaced(A), 3);
    let member =
        Member { goal: Some(Ipc::whole(100)), ..Member::new(footprint(&device, 32, 0, 0)) };
    group.join(&device, 0, A, member, &gpu.gpu);
    group.divide(&device, |_| {});
    gpu.until(10);
    group.measure(&device, 10, &gpu.gpu);
    let mut shares = vec![];
    Controller::new().end_epoch(&device, &mut group, |event| match event {
        Event::Quota(quota) => shares.push(quota.share),
        other => panic!("{other:?}"),
    });
    assert_eq!(shares, [666_666, 333_334]);
}

#[test]
fn no_kernel_gets_more_blocks_than_it_has() {
    for (sms, partition, unplaced, caps) in [
        (2, Partition::Smk, 3, [4, 4]),
        (1, Partition::Smk, 4, [4, 4]),
        (4, Partition::Spatial, 0, [16, 16]),
    ] {
        let mut corun = Corun::new(sms, partition, &[]);
        corun.script.unplaced = unplaced;
        corun.join(A, 1, Some(100));
        corun.join(B, 1, None);
        corun.restart();
        corun.epoch(&[1, 1]);
        assert_eq!(corun.caps(), caps, "{sms} SMs");
    }
}

#[test]
fn a_thread_partition_counts_warps() {
    let mut corun = Corun::new(1, Partition::Threads, &[Some(1)]);
    corun.join(B, 3, None);
    corun.restart();
    assert_eq!(corun.caps(), [6, 2]);
}

#[test]
fn a_mix_has_to_fit_each_limit() {
    let device = Device { tenants: 3, ..Device::preset("v100").unwrap() };
    let mut group = Group::<Host>::new(Partition::Smk, true);
    for (id, (threads, registers, shared)) in (0..).zip([(256, 64, 0), (256, 0, 0), (32, 0, 1)]) {
        let member = Member::new(footprint(&device, threads, registers, shared));
        group.join(&device, 0, TenantId(id), member, &Script::default());
    }
    let fits =
        |mix: [u8; 3]| group.fits(&device, std::array::from_fn(|id| *mix.get(id).unwrap_or(&0)));
    assert_eq!([[4, 0, 0], [4, 4, 0]].map(fits), [true; 2]);
    // Registers, warp slots, and the carve-out of 0 that the others ask for.
    assert_eq!([[5, 0, 0], [0, 9, 0], [0, 0, 1]].map(fits), [false; 3]);
}

#[test]
fn kernels_without_goals_give_first() {
    let mut corun = Corun::new(1, Partition::Smk, &[Some(100), Some(1), None]);
    corun.epoch(&[50; 3]);
    assert_eq!(corun.caps(), [4, 3]);

    let mut corun = Corun::new(4, Partition::Spatial, &[Some(1), Some(100), None]);
    let caps = [(); 2].map(|()| (corun.epoch(&[50, 1, 1]), corun.caps()).1);
    assert_eq!(caps, [[16, 16], [8, 24]]);
}

#[test]
fn the_balancer_moves_only_for_a_gain_that_is_its_to_make() {
    use Partition::{Smk, Spatial};
    // The partition and goals, the fairness aimed for, the progress and A's floor; then the caps.
    type Case = (Partition, &'static [Option<u32>], u32, &'static [u32], Option<u32>, [u32; 2]);
    let cases: [Case; 8] = [
        (Spatial, &[None; 2], 900, &[800, 350], None, [8, 24]),
        (Smk, &[Some(1), None], 900, &[800, 350], None, [16, 16]),
        (Smk, &[None; 2], 0, &[600, 400], Some(600), [16, 16]),
        (Smk, &[None; 2], 500, &[1000, 500], None, [16, 16]),
        (Smk, &[None; 2], 501, &[1000, 500], None, [12, 20]),
        (Smk, &[None; 2], 900, &[961, 744], None, [16, 16]),
        (Smk, &[None; 3], 900, &[500, 500, 900], None, [16, 12]),
        (Smk, &[None; 3], 900, &[899, 500, 900], None, [12, 12]),
    ];
    for (partition, goals, fairness, progress, floor, caps) in cases {
        let (mut corun, mut balancer) = (Corun::new(4, partition, goals), Balancer::new(fairness));
        assert_eq!(corun.balance(&mut balancer, progress.to_vec(), floor), caps, "{progress:?}");
    }

    let (mut corun, mut balancer) = (Corun::new(1, Smk, &[None; 2]), Balancer::new(900));
    let standings = std::array::from_fn(|id| Some(Standing { progress: 100 << id, floor: None }));
    balancer.restart();
    balancer.end_epoch(&corun.device, &mut corun.group, standings, |_| panic!("too soon"));
}
