//! The schedule as a picture: which block ran where and when, gathered from a stream of records.

mod page;
mod perfetto;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use anyhow::Result;
use warpsched::check::{Kind, Record};
use warpsched::{Cycle, Device, Event, Footprint, bits};

pub use self::page::Subject;
use crate::output::OutputFile;

/// The most blocks, and the most warp events, that the page holds.
const MAX_BLOCKS: usize = 2_000_000;
const MAX_MARKS: usize = 1_000_000;

/// Which pictures to draw.
#[derive(clap::Args)]
pub struct PictureOptions {
    /// Write the schedule as one self-contained HTML page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Keep the warps of this SM alone in the page, and so for longer
    #[arg(long, value_name = "SM", requires = "report")]
    report_sm: Option<u16>,
    /// Write the schedule as a trace for Perfetto
    #[arg(long, value_name = "FILE.json")]
    perfetto: Option<PathBuf>,
}

impl PictureOptions {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.report.iter().chain(&self.perfetto)
    }
}

/// Which part of a long run a picture keeps.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Start,
    End,
}

/// A list that stops growing at a limit.
struct Bounded<T> {
    items: VecDeque<T>,
    limit: usize,
    keep: Keep,
    dropped: u64,
}

impl<T> Bounded<T> {
    fn new(limit: usize, keep: Keep) -> Self {
        Self { items: VecDeque::new(), limit, keep, dropped: 0 }
    }

    fn push(&mut self, item: T) {
        if self.items.len() >= self.limit {
            self.dropped += 1;
            if self.keep == Keep::Start || self.items.pop_front().is_none() {
                return;
            }
        }
        self.items.push_back(item);
    }
}

/// What the pictures say of a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kernel {
    id: u32,
    /// Each block's warps, registers and bytes of shared memory.
    takes: [u32; 3],
}

/// One stay of a block on an SM.
#[derive(Clone, Copy)]
struct Stay {
    kernel: Kernel,
    block: u32,
    sm: u16,
    /// The row of its SM that it is drawn in.
    lane: u8,
    /// Its block slot, if that is shown.
    slot: Option<u8>,
    /// Its warps that have started.
    started: u8,
    start: Cycle,
    end: Cycle,
}

/// Something that a warp does.
struct Mark {
    cycle: Cycle,
    warp: u32,
    kind: Kind,
    /// Of a `start`.
    kernel: u32,
}

/// Follows a run or a log, and then writes the pictures asked for.
pub struct Timeline {
    device: Device,
    page: Option<OutputFile>,
    perfetto: Option<OutputFile>,
    launched: HashMap<u32, Kernel>,
    /// By SM.
    resident: Vec<Vec<Stay>>,
    /// Those that are over: for the page, and all of them for Perfetto.
    stays: Bounded<Stay>,
    exported: Vec<Stay>,
    /// By SM.
    marks: Vec<Bounded<Mark>>,
    cycle: Cycle,
}

impl Timeline {
    /// A timeline if any picture is wanted. Its files may not be among the `inputs`.
    pub fn new(
        options: &PictureOptions,
        device: &Device,
        keep: Keep,
        inputs: &[PathBuf],
    ) -> Result<Option<Self>> {
        let create = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| OutputFile::create(path, inputs)).transpose()
        };
        let (page, perfetto) = (create(&options.report)?, create(&options.perfetto)?);
        let sms = device.sms;
        anyhow::ensure!(options.report_sm < Some(sms), "--report-sm: the device has {sms} SMs");
        let marks = |sm| match options.report_sm {
            _ if page.is_none() => 0,
            Some(only) => MAX_MARKS * usize::from(sm == only),
            None => MAX_MARKS / usize::from(sms),
        };
        let marks = (0..sms).map(|sm| Bounded::new(marks(sm), keep)).collect();
        let stays = Bounded::new(if page.is_some() { MAX_BLOCKS } else { 0 }, keep);
        Ok((page.is_some() || perfetto.is_some()).then(|| Self {
            device: device.clone(),
            page,
            perfetto,
            launched: HashMap::new(),
            resident: vec![Vec::new(); sms.into()],
            stays,
            exported: Vec::new(),
            marks,
            cycle: 0,
        }))
    }

    /// Follows one record. It may break any rule and lack any field; what cannot be drawn is not.
    pub fn record(&mut self, record: &Record) {
        self.cycle = self.cycle.max(record.cycle);
        let (sm, kernel) = (record.sm.unwrap_or(0), record.kernel.unwrap_or(0));
        match record.event {
            Kind::Launch => _ = self.launched.insert(kernel, self.kernel(record)),
            Kind::Place | Kind::Resume => self.place(sm, record),
            Kind::Retire => self.retire(record),
            Kind::Finish => _ = self.launched.remove(&kernel),
            Kind::Reset => {
                (0..self.device.sms).for_each(|sm| self.mark(sm, 0, record));
                self.close_all();
            }
            Kind::Release => {
                let warps = bits::members(record.warps.unwrap_or(0)).map(u32::from);
                warps.chain(record.warp).for_each(|warp| self.mark(sm, warp, record));
            }
            Kind::Arrive if record.wait == Some(false) => {}
            Kind::Issue if record.stalled == Some(true) => {}
            Kind::Start => {
                let kernel = self.start(sm, record).or(record.kernel);
                self.mark(sm, record.warp.unwrap_or(0), &Record { kernel, ..*record });
            }
            Kind::Issue | Kind::Arrive | Kind::Exit => {
                self.mark(sm, record.warp.unwrap_or(0), record)
            }
            _ => {}
        }
    }

    /// Writes the pictures.
    pub fn finish(mut self, subject: &Subject) -> Result<()> {
        self.close_all();
        for stays in [self.stays.items.make_contiguous(), &mut self.exported] {
            stays.sort_by_key(|stay| (stay.sm, stay.lane, stay.start));
        }
        if let Some(output) = self.page.take() {
            output.write(|out| page::write(&self, subject, out))?;
        }
        if let Some(output) = self.perfetto.take() {
            output.write(|out| perfetto::write(&self, subject, out))?;
        }
        Ok(())
    }

    fn kernel(&self, launch: &Record) -> Kernel {
        let device = &self.device;
        let footprint = match launch.to_input(device) {
            Some(Event::Launch(launch)) => Footprint::new(device, &launch).ok(),
            _ => None,
        };
        let takes = footprint.map_or([0; 3], |footprint| {
            use warpsched::Resource::{Registers, Shared};
            let amount = |resource| footprint.amount(device, resource);
            [footprint.warps.into(), amount(Registers), amount(Shared)]
        });
        Kernel { id: launch.kernel.unwrap_or(0), takes }
    }

    fn place(&mut self, sm: u16, record: &Record) {
        let Some(resident) = self.resident.get_mut(usize::from(sm)) else { return };
        let taken = resident.iter().fold(0, |lanes, stay| lanes | bits::bit(stay.lane));
        let Some(lane) = bits::lowest(!taken) else { return };
        let id = record.kernel.unwrap_or(0);
        let kernel = self.launched.get(&id).copied().unwrap_or(Kernel { id, takes: [0; 3] });
        let (block, start) = (record.block.unwrap_or(0), self.cycle);
        resident.push(Stay {
            kernel,
            block,
            sm,
            lane,
            slot: record.slot,
            started: 0,
            start,
            end: start,
        });
    }

    /// Counts a warp to the SM's oldest block that could have it, and gives that block's kernel.
    fn start(&mut self, sm: u16, record: &Record) -> Option<u32> {
        let is_named = |stay: &Stay| stay.is_named_by(record);
        // A design that shows no `place` implies it with a block's first `start`.
        if record.kernel.is_some() && !self.resident.get(usize::from(sm))?.iter().any(is_named) {
            self.place(sm, record);
        }
        let mut resident = self.resident.get_mut(usize::from(sm))?.iter_mut();
        let stay = resident
            .find(|stay| u32::from(stay.started) < stay.kernel.takes[0] && is_named(stay))?;
        stay.started += 1;
        Some(stay.kernel.id)
    }

    fn retire(&mut self, record: &Record) {
        let sms = record.sm.map_or(0..self.device.sms, |sm| sm..sm.saturating_add(1));
        let found = sms.filter_map(|sm| {
            let resident = self.resident.get_mut(usize::from(sm))?;
            Some(resident.remove(resident.iter().position(|stay| stay.is_named_by(record))?))
        });
        if let Some(stay) = { found }.next() {
            self.close(stay);
        }
    }

    fn close_all(&mut self) {
        let stays: Vec<_> = self.resident.iter_mut().flat_map(std::mem::take).collect();
        stays.into_iter().for_each(|stay| self.close(stay));
    }

    fn close(&mut self, stay: Stay) {
        let stay = Stay { end: self.cycle, ..stay };
        self.stays.push(stay);
        self.exported.extend(self.perfetto.is_some().then_some(stay));
    }

    fn mark(&mut self, sm: u16, warp: u32, record: &Record) {
        if let Some(marks) = self.marks.get_mut(usize::from(sm)) {
            let kernel = record.kernel.unwrap_or(0);
            marks.push(Mark { cycle: self.cycle, warp, kind: record.event, kernel });
        }
    }
}

impl Stay {
    fn is_named_by(&self, record: &Record) -> bool {
        record.kernel.is_none_or(|kernel| kernel == self.kernel.id)
            && record.block.is_none_or(|block| block == self.block)
            && record.slot.zip(self.slot).is_none_or(|(slot, own)| slot == own)
    }
}
