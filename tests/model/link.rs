//! The driver against a scripted board. `rtl-ref/tests/board` runs it against the real design.

use embedded_hal::spi::{ErrorKind, ErrorType, Operation, SpiDevice};
use warpsched::check::{Checker, Level, Record, Settings, Stop};
use warpsched::device::{BarrierMembers, Charge, Fit, FreeAt, Overtaking, Scope};
use warpsched::device::{Sharing, SlotChoice, SmChoice};
use warpsched::issue::Counters;
use warpsched::link::{self, ATTEMPTS, Error, Link, Sink, records, registers};
use warpsched::qos::Probe;
use warpsched::{Cap, Device, Event, KernelId, Launch, Quota, Resource, Rule, SmId, TenantId};

use crate::check::roomy;
use crate::talk::{Tables, asking, kernel};

const CRC: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_IBM_3740);

/// Echoes commands, pauses when told to, and otherwise has the trace that the test gives it.
#[derive(Default)]
struct Board {
    parameters: Vec<u32>,
    is_started: bool,
    /// Each write, as its register and fields.
    writes: Vec<String>,
    trace: Vec<u32>,
    tickets: u32,
    cycle: u32,
    /// What becomes of each byte of the next replies.
    noise: Vec<fn(u8) -> u8>,
    frames: usize,
}

impl Board {
    /// Adds records, each written as `KIND SM FIELD...`, to the trace.
    fn shows(&mut self, text: &str) {
        for record in text.split([';', '\n']) {
            let mut words = record.split_whitespace();
            let name = words.next().unwrap();
            let layout = records::LAYOUTS.iter().find(|layout| layout.name == name).unwrap();
            let numbers = Vec::from_iter(words.map(|word| word.parse::<u32>().unwrap()));
            let fields = layout.fields.iter().zip(&numbers[1..]).rev();
            let fields = fields.fold(0, |word, (field, value)| word << field.1 | value);
            self.trace.push(u32::from(layout.code) << 27 | numbers[0] << 24 | fields);
        }
    }

    fn answer(&mut self, address: u8, value: u32) -> Vec<u32> {
        let layout = registers::LAYOUTS.iter().find(|layout| layout.code == address).unwrap();
        match layout.name {
            "Identity" => return vec![registers::MAGIC << 16 | registers::VERSION],
            "Parameter" => return vec![self.parameters[value as usize]],
            "Counter" => return vec![1000 + value],
            "Trace" => {
                let words = &self.trace[value as usize..];
                return [&[u32::from(self.is_started) << 16 | words.len() as u32], words].concat();
            }
            "Restart" => self.is_started = true,
            "Until" => self.shows(&format!("Paused 0 {}", value % (1 << 24))),
            "Command" if value % 256 == self.tickets => {
                self.tickets += 1;
                self.shows(&format!("Taken 0 {}", self.cycle));
            }
            _ => {}
        }
        let (mut words, mut rest) = (layout.name.to_owned(), u64::from(value));
        for (_, bits) in layout.fields {
            words += &format!(" {}", rest % (1 << bits));
            rest >>= bits;
        }
        self.writes.push(words);
        vec![]
    }

    fn written(&mut self) -> String {
        std::mem::take(&mut self.writes).join(", ")
    }
}

impl ErrorType for Board {
    type Error = ErrorKind;
}

impl SpiDevice for Board {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), ErrorKind> {
        let [Operation::TransferInPlace(frame)] = operations else {
            panic!("one transfer a frame")
        };
        let (request, reply) = frame.split_at_mut(8);
        assert_eq!(CRC.checksum(&request[..7]), 0);
        let words = self.answer(request[0], u32::from_be_bytes(request[1..5].try_into().unwrap()));
        let mut bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_be_bytes));
        bytes.resize(if request[0] == 2 { 4 + 4 * registers::BURST_WORDS } else { 4 }, 0);
        bytes.extend(CRC.checksum(&bytes).to_be_bytes());
        let noise = self.noise.pop().unwrap_or(|byte| byte);
        reply.copy_from_slice(&Vec::from_iter(bytes.into_iter().map(noise)));
        self.frames += 1;
        Ok(())
    }
}

/// Keeps the events, as lines of a log.
#[derive(Default)]
struct Lines(Vec<String>);

impl Sink for Lines {
    fn event(&mut self, cycle: u64, event: &Event) -> Result<(), Stop> {
        self.0.push(format!("{cycle} {}", Record::from_event(cycle, event).for_device(&device())));
        Ok(())
    }
}

fn device() -> Device {
    Device { tenants: 2, kernel_slots: 3, ..Device::fpga() }
}

fn connected(device: &Device) -> Link<Board> {
    let parameters = link::parameters(device).map(|(_, value)| value).to_vec();
    let mut link = Link::new(Board { parameters, ..Board::default() });
    link.connect(device).unwrap();
    link
}

fn launch(id: u32) -> Event {
    Event::Launch(Launch { tenant: Some(TenantId(id as u8 % 2)), ..kernel(id, 3, 2) })
}

fn cancel(id: u32) -> Event {
    Event::Cancel { kernel: KernelId(id) }
}

#[test]
fn connecting_checks_the_sizes_and_writes_the_policies() {
    let sizes = link::parameters(&Device { sharing: Sharing::Shared, ..device() }).map(|p| p.1);
    assert_eq!(sizes, [4, 2, 16, 4, 2, 2, 3, 32, 16384, 0, 4, 7, 1, 8, 2, 1, 32, 2, 2]);
    let rest = "Seed 0, Pipelines 31 15 3, Restart 0";
    let other = Device { placement: SmChoice::RoundRobin, tenants: 0, ..device() };
    assert_eq!(
        [device(), other].map(|device| connected(&device).spi().written()),
        [
            format!("Policy 0 1 1 3 1 1 4 2, Epoch 10000, {rest}"),
            format!("Policy 1 1 1 3 1 1 4 2, Epoch 0, {rest}")
        ]
    );
    let mut link = connected(&device());
    let refusal = link.connect(&Device { sms: 3, ..device() }).unwrap_err();
    assert_eq!(refusal.to_string(), "the design has Sms = 4, and the device needs 3");
    assert_eq!(link.run_until(1), Err(Error::Disconnected));
}

#[test]
fn a_key_that_the_design_cannot_take_is_named() {
    type Change = fn(&mut Device);
    let changes: [(&str, Change); 23] = [
        ("", |d| (d.sms, d.block_slots, d.kernel_slots, d.tenants) = (8, 16, 32, 4)),
        ("", |d| (d.dispatch_blocks, d.resources.barriers.size) = (8, 4)),
        ("", |d| d.resources.barriers.ranged = true),
        ("sms", |d| d.sms = 9),
        ("warp_slots", |d| d.warp_slots = 17),
        ("block_slots", |d| d.block_slots = 17),
        ("kernel_slots", |d| d.kernel_slots = 33),
        ("tenants", |d| d.tenants = 5),
        ("placement", |d| d.placement = SmChoice::ById),
        ("fit", |d| d.fit = Fit::Best),
        ("overtaking", |d| d.overtaking = Overtaking::InOrder),
        ("block_slot", |d| d.block_slot = SlotChoice::Rotate),
        ("free_at", |d| d.free_at = FreeAt::Exit),
        ("warp_limit", |d| d.warp_limit = 1),
        ("start_interval", |d| d.start_interval = 0),
        ("barrier_members", |d| d.barrier_members = BarrierMembers::Declared),
        ("share_sms", |d| d.share_sms = false),
        ("dispatch_blocks", |d| d.dispatch_blocks = 9),
        ("registers", |d| d.resources.registers.scope = Scope::Sm),
        ("shared", |d| d.resources.shared.ranged = false),
        ("shared", |d| d.resources.shared.per = Charge::MultiWarpBlock),
        ("scalar_registers", |d| d.resources.scalar_registers.size = 1),
        ("global_shared", |d| d.resources.global_shared.size = 1),
    ];
    for (key, change) in changes {
        let mut device = device();
        change(&mut device);
        assert_eq!(
            String::from_iter(link::model_only(&device).chain(link::too_large(&device))),
            key
        );
    }
}

#[test]
fn an_input_is_written_and_then_commanded_or_else_refused() {
    let mut link = connected(&device());
    let mut give = |event| {
        link.spi().written();
        let given = link.input(&event, &mut Lines::default());
        given.map_or_else(|refusal| refusal.to_string(), |()| link.spi().written())
    };
    let (sm, tenant) = (SmId(3), TenantId(1));
    let after = [None, Some(KernelId(7)), Some(KernelId(99)), Some(KernelId(8))];
    let third = Launch { after, priority: -1, local: 5, ..kernel(9, 3, 2) };
    let third = asking(asking(third, Resource::Registers, 16), Resource::Shared, 1000);
    give(launch(7));
    assert!(give(launch(8)).starts_with("Kernel 1 2 2 1, Order 8 8 0"));
    for (event, outcome) in [
        (launch(8), "duplicate-kernel"),
        (Event::Launch(kernel(256, 1, 1)), "the design cannot take this `stream`"),
        (
            Event::Launch(third),
            "Kernel 2 2 2 0, Order 9 7 5, After 0 0 0 1 10, Needs 2 4, Extras 32 0, Barriers 0, \
             Command 2 0",
        ),
        (launch(10), "table-full"),
        (cancel(8), "Kernel 1 0 0 0, Command 3 1"),
        (cancel(10), "unknown-kernel"),
        (Event::Cap(Cap { sm, tenant, blocks: 9, preempt: true }), "Setting 5 3 2 1, Command 4 3"),
        (
            Event::Quota(Quota { sm, tenant, share: 70, guaranteed: false }),
            "Setting 70 3 2 0, Command 5 4",
        ),
        (Event::Cap(Cap { sm, tenant: TenantId(2), blocks: 1, preempt: true }), "unknown-tenant"),
        (Event::Throttle { sm, tenths: 11 }, "Setting 10 3 0 0, Command 6 5"),
        (Event::Throttle { sm: SmId(4), tenths: 1 }, "unknown-sm"),
        (Event::Epoch, "Command 7 6"),
        (Event::Reset, "Command 8 2"),
        (cancel(7), "unknown-kernel"),
        (Event::Finish { kernel: KernelId(7) }, "not-an-input"),
    ] {
        assert_eq!(give(event), outcome, "{event:?}");
    }
}

#[test]
fn the_trace_becomes_events_and_keeps_the_counts_that_firmware_reads() {
    let (mut link, mut lines) =
        (connected(&Device { schedulers: 4, ..device() }), Lines::default());
    [6, 7, 8].into_iter().for_each(|id| link.input(&launch(id), &mut lines).unwrap());
    assert_eq!(std::mem::take(&mut lines.0).len(), 3);
    link.spi().shows(
        "Cycle 0 16777215; Base 0 2; Carveout 0 32; Shape 0 1 2 2 1 3 0; Place 3 2 5
        Start 3 2 9; Cycle 0 4; Issue 3 22; Lanes 3 2 7; Arrive 3 4 1 2 1; Release 3 6; Exit 3 8
        Ready 3 65520; Common 3 1; Needs 3 2; Preempt 3 2; Retire 3 2; Shape 0 1 2 2 0 0 1
        Place 3 1 5; Place 3 0 6; Finish 0 0",
    );
    assert_eq!(link.drain(&mut lines), Ok(false));
    let placed = "warps=2 carveout=8192 tenant=1";
    let expected = [
        &format!("16777215 place kernel=7 block=5 sm=3 slot=2 {placed} partner=3 base.shared=512"),
        "16777215 start kernel=7 block=5 sm=3 slot=2 warp=9",
        "16777220 issue sm=3 warp=4",
        "16777220 issue sm=3 warp=1",
        "16777220 issue sm=3 warp=2",
        "16777220 lanes sm=3 warp=1 lanes=7",
        "16777220 arrive sm=3 warp=2 barrier=1 count=2",
        "16777220 release sm=3 warps=0x6",
        "16777220 exit sm=3 warp=3",
        "16777220 ready sm=3 warps=0xfff0 long_wait=0xf",
        "16777220 needs sm=3 common=0x1 memory=0x2",
        "16777220 preempt kernel=7 block=5 sm=3 slot=2",
        "16777220 retire kernel=7 block=5 sm=3 slot=2",
        &format!("16777220 resume kernel=7 block=5 sm=3 slot=1 {placed} base.shared=512"),
        &format!("16777220 resume kernel=7 block=6 sm=3 slot=0 {placed} base.shared=512"),
        "16777220 finish kernel=6",
    ];
    assert_eq!(lines.0, expected);
    assert_eq!(
        (link.cycle(), Vec::from_iter(link.kernels().map(|id| id.0))),
        (16777220, vec![7, 8])
    );

    link.read_counters().unwrap();
    let reading = link.read(SmId(3), TenantId(1));
    let counters = Counters { issues: 1052, threads: 1053, idle: 1054, lost: 1055 };
    assert_eq!((reading.counters, reading.blocks), (counters, 2));
    assert_eq!([0, 1].map(|tenant| link.unplaced(TenantId(tenant))), [3, 1]);
    link.spi().cycle = 4;
    link.input(&cancel(8), &mut lines).unwrap();
    assert_eq!(link.unplaced(TenantId(0)), 0);

    // This kernel finishes while its cancel is on the way.
    link.spi().shows("Finish 0 1");
    assert_eq!(link.input(&cancel(7), &mut lines), Err(Error::Refused(Rule::UnknownKernel.into())));
    link.spi().shows("Finish 0 1");
    assert_eq!(link.drain(&mut lines), Err(Error::BadRecord(3 << 27 | 1)));
}

#[test]
fn a_frame_is_sent_again_and_an_input_takes_effect_once() {
    let (mut link, mut lines) = (connected(&device()), Lines::default());
    type Noise = fn(u8) -> u8;
    let noises: [(Noise, _); 3] =
        [(|_| 0, Error::Silent), (|_| 255, Error::Silent), (|byte| byte | 1, Error::Corrupt)];
    for (noise, error) in noises {
        link.spi().noise = vec![noise; 2 * ATTEMPTS - 1];
        assert_eq!(link.input(&Event::Epoch, &mut lines), Err(error));
        assert_eq!(link.input(&Event::Reset, &mut lines), Err(Error::Unsettled));
        assert_eq!(link.input(&Event::Epoch, &mut lines), Ok(()));
    }
    assert_eq!(lines.0, ["0 epoch"; 3]);

    link.spi().noise = vec![|_| 0; ATTEMPTS];
    assert_eq!(link.run_until(9), Err(Error::Silent));
    link.spi().written();
    assert_eq!([(); 2].map(|()| link.drain(&mut lines)), [Ok(true); 2]);
    assert_eq!(link.spi().written(), "Until 9", "it is written again, once");
    link.spi().frames = 0;
    assert_eq!((link.drain(&mut lines), link.spi().frames), (Ok(true), 1));
    let far = [10, 9].map(|cycle| link.run_until(cycle + (1 << 31)));
    assert_eq!(far, [Err(Error::Unsupported("cycle")), Ok(())]);

    link.spi().tickets = 0;
    assert_eq!(link.input(&Event::Epoch, &mut lines), Err(Error::Stuck));
    link.spi().is_started = false;
    assert_eq!(link.drain(&mut lines), Err(Error::Disconnected));
}

#[test]
fn a_checker_or_a_closure_can_stop_the_trace() {
    let (mut link, mut checker) =
        (connected(&device()), roomy(Box::<Checker<Tables, 64>>::default));
    checker.configure(&Device { sms: 1, ..device() }, &Settings::default(), Level::Legal).unwrap();
    link.input(&launch(1), &mut *checker).unwrap();
    link.run_until(200_000).unwrap();
    assert_eq!(link.drain(&mut *checker), Err(Error::Check(Stop::Broken(Rule::PlaceDeadline))));
    let stop = Stop::Broken(Rule::EmptyLog);
    assert_eq!(link.input(&Event::Epoch, &mut |_, _: &Event| Err(stop)), Err(Error::Check(stop)));
}
