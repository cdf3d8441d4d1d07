//! Fills every table, and logs the most instructions and stack that each call takes on the way.

#![no_std]
#![no_main]

use core::hint::black_box;

use defmt::{assert, unwrap};
use defmt_semihosting as _;
use warpsched::admission::{Admission, Request, Rules};
use warpsched::bits::{bit, lowest};
use warpsched::capacity::H100;
use warpsched::qos::{Controller, Group, Ipc, Member, Partition};
use warpsched::slowdown::{Balancer, Standing};
use warpsched::{
    Capacity, Cycle, Device, Dispatcher, Event, Fixed, Footprint, Gpu, KernelId, Launch, SlotId,
    Small, TenantId,
};
use warpsched_firmware::board;
use warpsched_firmware::measure::{self, Cost};
use warpsched_firmware::pipelines::Pipelines;

type FourTenants = Fixed<4, 16, 16, 8, 16, 4, 4>;
const CLIENTS: usize = 32;

/// The worst cost of each call.
struct Worst(heapless::LinearMap<&'static str, Cost, 12>);

impl Worst {
    fn of(table: &'static str, run: impl FnOnce(&mut Self)) {
        let mut worst = Self(heapless::LinearMap::new());
        run(&mut worst);
        for (name, Cost { instructions, stack }) in &worst.0 {
            assert!(*stack < measure::PAINTED);
            defmt::info!("{=str}: {=str};{=u32};{=u32}", table, name, instructions, stack);
        }
    }

    fn call<T>(&mut self, name: &'static str, mut call: impl FnMut() -> T) -> T {
        let mut result = None;
        let cost = measure::cost(&mut || result = Some(call()));
        let worst = self.0.get(name).copied().unwrap_or_default();
        let instructions = worst.instructions.max(cost.instructions);
        let worst = Cost { instructions, stack: worst.stack.max(cost.stack) };
        assert!(self.0.insert(name, worst).is_ok());
        unwrap!(result)
    }

    fn accept<T, E: defmt::Format>(
        &mut self,
        name: &'static str,
        call: impl FnMut() -> Result<T, E>,
    ) -> T {
        unwrap!(self.call(name, call))
    }
}

/// Kernels that can all share an SM, in ranges of several sizes.
fn kernel(id: u32, blocks: u32, threads: u32) -> Launch {
    let mut launch = Launch::new(KernelId(id), blocks, threads);
    (launch.stream, launch.carveout) = (Some(id + 1), u32::MAX);
    (launch.request.registers, launch.request.shared) = (16, 256 * (1 + id % 5));
    launch
}

/// Fills every kernel slot and block slot. From then on, every SM retires a block in every cycle.
fn dispatch<C: Capacity>(worst: &mut Worst, dispatcher: &mut Dispatcher<C>, device: &Device) {
    worst.accept("configure", || dispatcher.configure(device));
    let slots = u32::from(device.sms) * u32::from(device.block_slots);
    let blocks = slots.div_ceil(device.max_kernels.into()) + 1;
    for id in 0..u32::from(device.kernel_slots) {
        let launch = Event::Launch(kernel(id, blocks, 32));
        worst.accept("launch", || dispatcher.input(0, &launch));
    }
    let (mut running, mut placed, mut now) = ([0u64; 132], 0, 0);
    while dispatcher.tables().kernels().next().is_some() {
        let next = worst.call("next_cycle", || dispatcher.next_cycle(now));
        // With nothing to do and a block slot still empty, this fails.
        now = if placed >= slots && running != [0; _] { now + 1 } else { unwrap!(next) };
        worst.accept("step", || {
            dispatcher.step(now, |event| {
                if let Event::Place(placement) = event {
                    running[usize::from(placement.block.sm.0)] |= bit(placement.block.slot.0);
                    placed += 1;
                }
            })
        });
        for (sm, running) in device.enabled_sms().zip(&mut running).filter(|_| placed >= slots) {
            let Some(slot) = lowest(*running) else { continue };
            *running &= !bit(slot);
            let retire = Event::Retire(unwrap!(dispatcher.tables().block(sm, SlotId(slot))));
            worst.accept("retire", || dispatcher.input(now, &retire));
        }
    }
    queue_in_turn(worst, dispatcher, now);
    worst.accept("configure", || dispatcher.configure(device));
    queue_in_turn(worst, dispatcher, now);
    let last = Event::Cancel { kernel: KernelId(u32::from(device.kernel_slots) - 1) };
    worst.accept("cancel", || dispatcher.input(now, &last));
    worst.call("next_cycle", || dispatcher.next_cycle(now));
    worst.accept("reset", || dispatcher.input(now, &Event::Reset));
}

/// Fills every kernel slot with kernels that each wait for all those before.
fn queue_in_turn<C: Capacity>(worst: &mut Worst, dispatcher: &mut Dispatcher<C>, now: Cycle) {
    for id in 0..u32::from(dispatcher.tables().device().kernel_slots) {
        let after = [id.checked_sub(1).map(KernelId); _];
        let launch = Event::Launch(Launch { after, ..Launch::new(KernelId(id), 1, 32) });
        worst.accept("launch", || dispatcher.input(now, &launch));
    }
}

/// Runs blocks of four warps, which fill the warp slots and the block slots at once.
fn issue(worst: &mut Worst, gpu: &mut Gpu<Small>, device: &Device) {
    worst.accept("configure", || gpu.configure(device));
    for id in 0..u32::from(device.kernel_slots) {
        worst.accept("input", || gpu.input(0, &Event::Launch(kernel(id, 6, 128))));
    }
    let (mut pipelines, mut was_full) = ([Pipelines::default(); 4], false);
    for now in 1.. {
        worst.accept("step", || {
            gpu.step(now, |event| {
                event.sm().into_iter().for_each(|sm| pipelines[usize::from(sm.0)].follow(event));
            })
        });
        was_full |= gpu.sms().iter().all(|sm| sm.tables().free_warp_slots() == 0);
        // No warp is ready before then.
        for (sm, pipelines) in device.enabled_sms().zip(&mut pipelines).filter(|_| was_full) {
            for event in pipelines.report(sm, gpu) {
                worst.accept("input", || gpu.input(now, &event));
            }
        }
        worst.call("next_cycle", || gpu.next_cycle(now));
        if gpu.dispatcher().tables().kernels().next().is_none() {
            break;
        }
    }
}

/// Four tenants that make no progress, first with goals and then without.
fn steer(worst: &mut Worst, gpu: &mut Gpu<FourTenants>) {
    let device = &Device { tenants: 4, epoch_cycles: 200, ..Device::fpga() };
    let keep = |event| _ = black_box(event);
    for has_goals in [true, false] {
        assert!(gpu.configure(device).is_ok());
        let mut group = Group::<FourTenants>::new(Partition::Smk, true);
        let (mut controller, mut balancer) = (Controller::new(), Balancer::new(900));
        for tenant in (0..device.tenants).map(TenantId) {
            let launch = Launch { tenant: Some(tenant), ..kernel(tenant.0.into(), 99, 128) };
            assert!(gpu.input(0, &Event::Launch(launch)).is_ok());
            let goal = (has_goals && tenant.0 < 2).then_some(Ipc::whole(100));
            let member = Member::new(unwrap!(Footprint::new(device, &launch)));
            group.join(device, 0, tenant, Member { goal, ..member }, gpu);
        }
        let mut copy = group.clone();
        worst.call("divide", || copy.divide(device, keep));
        group.divide(device, |cap| assert!(gpu.input(0, &cap).is_ok()));
        for now in 1..1000 {
            assert!(gpu.step(now, |_| ()).is_ok());
            if now % 200 == 0 {
                let standing = |id| Standing { progress: 100 + 200 * id as u32, floor: None };
                let standings = core::array::from_fn(|id| (id < 4).then(|| standing(id)));
                worst.call("measure", || group.measure(device, now, gpu));
                worst.call("QoS epoch", || controller.end_epoch(device, &mut group, keep));
                worst.call("fairness epoch", || {
                    balancer.end_epoch(device, &mut group, standings, keep)
                });
            }
        }
    }
}

/// Every client waits at once, and one fits on each device at a time.
fn admit(worst: &mut Worst, admission: &mut Admission<CLIENTS, 4>) {
    assert!(admission.configure(&[1000; 4], Rules::DEFAULT).is_ok());
    let clients: [_; CLIENTS] =
        core::array::from_fn(|id| worst.accept("connect", || admission.connect(id as i32 % 3)));
    for client in clients {
        worst.accept("reserve", || admission.reserve(0, client, Request::bytes(600)));
    }
    for client in clients {
        while worst.call("poll", || admission.poll(0)).is_some() {}
        worst.accept("disconnect", || admission.disconnect(client));
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut SMALL: Dispatcher<Small> = Dispatcher::new();
    static mut LARGE: Dispatcher<H100> = Dispatcher::new();
    static mut GPU: Gpu<Small> = Gpu::new();
    static mut SHARED: Gpu<FourTenants> = Gpu::new();
    static mut ADMISSION: Admission<CLIENTS, 4> = Admission::new();

    measure::start_timer();
    // SAFETY: it only counts a register down, in 2,000 instructions.
    let mut count_down =
        || unsafe { core::arch::asm!("2: subs {0}, #1", "bne 2b", inout(reg) 1000 => _) };
    assert!((2000..2020).contains(&measure::cost(&mut count_down).instructions));

    Worst::of("Small dispatcher", |worst| dispatch(worst, SMALL, &Device::fpga()));
    Worst::of("H100 dispatcher", |worst| dispatch(worst, LARGE, &Device::preset("h100").unwrap()));
    Worst::of("Small GPU", |worst| issue(worst, GPU, &Device::fpga()));
    Worst::of("Four tenants", |worst| steer(worst, SHARED));
    Worst::of("Admission", |worst| admit(worst, ADMISSION));
    board::exit(true)
}
