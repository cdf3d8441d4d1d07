//! The driver against the FPGA top, through its pins.

mod bus;
mod co_run;
mod files;
mod hosts;
mod runs;

use warpsched::check::{Checker, Level, Settings, Stop};
use warpsched::device::Sharing;
use warpsched::link::{Error, Link, Sink};
use warpsched::{Cycle, Device, Event, Fixed, KernelId, Launch};
use warpsched_rtl::{Board, Sources};

type Tables = Fixed<4, 16, 16, 8, 16, 4, 2, 1>;
type LinkError = Error<embedded_hal::spi::ErrorKind>;

/// The checker at its strictest, and all that it has been shown.
struct Watch {
    checker: Box<Checker<Tables, 256>>,
    events: Vec<(Cycle, Event)>,
}

impl Watch {
    fn new(device: &Device) -> Self {
        let mut checker = Box::new(Checker::new());
        checker.configure(device, &Settings::default(), Level::Exact).unwrap();
        Self { checker, events: Vec::new() }
    }

    fn count(&self, is_it: impl Fn(&Event) -> bool) -> usize {
        self.events.iter().filter(|(_, event)| is_it(event)).count()
    }

    #[track_caller]
    fn passes(&mut self, outcome: Result<(), LinkError>) {
        let outcome = outcome.and_then(|()| self.checker.finish().map_err(Error::Check));
        assert_eq!(outcome, Ok(()), "{:?}", self.checker.finding());
    }
}

impl Sink for Watch {
    fn event(&mut self, cycle: Cycle, event: &Event) -> Result<(), Stop> {
        self.events.push((cycle, *event));
        self.checker.event(cycle, event)
    }

    fn reach(&mut self, cycle: Cycle) -> Result<(), Stop> {
        self.checker.reach(cycle)
    }
}

fn every_mechanism() -> Device {
    Device { tenants: 2, sharing: Sharing::Registers, epoch_cycles: 100, ..Device::fpga() }
}

/// Each fault's plusarg, its file, and the mask that it fills.
const FAULTS: [(&str, &str, &str); 2] = [
    ("ignore-barriers", "ws_warp_scheduler.sv", "~waiting"),
    ("ignore-quotas", "ws_warp_scheduler.sv", "~spent"),
];

/// A board on which a plusarg switches on one of `FAULTS`, so that they need no builds of their own.
fn board(device: &Device, plusargs: &[&str]) -> Board {
    let mut sources = Sources::reference();
    for (name, file, right) in FAULTS {
        let (text, switch) = (sources.file_mut(file).unwrap(), name.replace('-', "_"));
        assert_eq!(text.matches(right).count(), 1, "the place of {name}");
        *text = text.replace(right, &format!("(ws_pkg::{switch} ? '1 : {right})"));
        let package = sources.file_mut("ws_pkg.sv").unwrap();
        let declared = format!("bit {switch} = $test$plusargs(\"{name}\") != 0;\nendpackage");
        *package = package.replace("endpackage", &declared);
    }
    Board::of(sources, device, plusargs).unwrap()
}

fn plain_board() -> Board {
    board(&Device::fpga(), &[])
}

fn connect<S>(spi: S, device: &Device) -> (Link<S>, Watch)
where
    S: embedded_hal::spi::SpiDevice,
{
    let mut link = Link::new(spi);
    link.connect(device).unwrap();
    (link, Watch::new(device))
}

fn kernel(id: u32, blocks: u32, threads: u32) -> Launch {
    let mut launch = Launch { stream: Some(id + 1), ..Launch::new(KernelId(id), blocks, threads) };
    (launch.request.registers, launch.request.shared) = (16, 512 * id);
    launch
}

fn run_for(link: &mut Link<Board>, cycles: Cycle, watch: &mut Watch) -> Result<(), LinkError> {
    link.run_until(link.cycle() + cycles)?;
    while !link.drain(watch)? {}
    Ok(())
}

fn run_out(link: &mut Link<Board>, watch: &mut Watch) -> Result<(), LinkError> {
    while link.kernels().next().is_some() {
        assert!(link.cycle() < 20_000, "the kernels never finish");
        run_for(link, 50, watch)?;
    }
    Ok(())
}
