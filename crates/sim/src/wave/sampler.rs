//! Turning a waveform's time steps into cycles, and cycles into records.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use warpsched::check::{Field, Kind, Record};
use warpsched::{Cycle, KernelId};
use wellen::stream::SignalValues;
use wellen::{Hierarchy, SignalRef};

use super::expr::{Bits, Expr, Sample};
use super::map::{SignalMap, Source, Target};
use super::parse::Parser;
use super::signals::{Probe, Signals};

/// The most events in a map, with each `repeat` spelled out.
const MAX_MONITORS: u64 = 65_536;

/// An expression, with its text for messages.
type Sourced<'a> = (Expr, &'a Source);

/// One copy of one `[[event]]`.
struct Monitor<'a> {
    kind: Kind,
    origin: &'a str,
    when: Option<Sourced<'a>>,
    fields: Vec<(Target, Sourced<'a>)>,
}

pub(super) struct Sampler<'a> {
    clock: Sourced<'a>,
    reset: Option<Sourced<'a>>,
    monitors: Vec<Monitor<'a>>,
    delayed: Vec<Expr>,
    probes: Vec<Probe>,
    probes_of: BTreeMap<SignalRef, Vec<usize>>,
    /// The probes that change in the time step in hand.
    changing: Vec<usize>,
    time_unit: String,
    /// The values up to the time step in hand, which an edge in that step samples.
    before: Sample,
    after: Sample,
    cycles: Cycle,
    time: u64,
    /// Whether an event has come since the start or the last reset.
    is_running: bool,
    /// The masks last reported for each SM, since those are reported on change.
    masks: BTreeMap<(u8, Option<u16>), Record>,
}

impl<'a> Sampler<'a> {
    pub fn new(map: &'a SignalMap, hierarchy: &Hierarchy, time_unit: String) -> Result<Self> {
        let mut signals = Signals::new(hierarchy);
        if let Some(scope) = &map.scope {
            signals.enter(scope.text.trim()).context(scope.origin.clone())?;
        }
        let mut parser = Parser::new(signals, &map.defines);
        let mut parse =
            |source: &'a Source, copy| anyhow::Ok((parser.parse(source, copy)?, source));
        let clock = parse(&map.clock, None)?;
        let reset = map.reset.as_ref().map(|reset| parse(reset, None)).transpose()?;
        let mut monitors = Vec::new();
        for event in &map.events {
            let copies = event.repeat.unwrap_or(1);
            let is_few = monitors.len() as u64 + copies <= MAX_MONITORS;
            ensure!(is_few, "{}: the map repeats over {MAX_MONITORS} events", event.origin);
            for copy in (0..copies).map(|copy| event.repeat.and(Some(copy))) {
                let when = event.when.as_ref().map(|when| parse(when, copy)).transpose()?;
                let is_level = matches!(event.kind, Kind::Ready | Kind::Needs);
                ensure!(
                    when.is_some() || is_level,
                    "{}: `{}` needs a `when`",
                    event.origin,
                    event.kind
                );
                let fields =
                    event.fields.iter().map(|(to, source)| Ok((*to, parse(source, copy)?)));
                let fields = fields.collect::<Result<_>>()?;
                monitors.push(Monitor { kind: event.kind, origin: &event.origin, when, fields });
            }
        }
        let (probes, delayed) = (parser.signals.probes, parser.delayed);
        let mut probes_of = BTreeMap::<_, Vec<_>>::new();
        probes
            .iter()
            .enumerate()
            .for_each(|(index, p)| probes_of.entry(p.signal).or_default().push(index));
        let blank = || Sample {
            probes: probes
                .iter()
                .enumerate()
                .map(|(index, probe)| probe.read(index, None))
                .collect(),
            past: vec![Ok(Bits::known(0)); delayed.len()],
        };
        let (before, after, masks) = (blank(), blank(), BTreeMap::new());
        let (cycles, time, is_running) = (0, 0, false);
        Ok(Self {
            clock,
            reset,
            monitors,
            delayed,
            probes,
            probes_of,
            changing: Vec::new(),
            time_unit,
            before,
            after,
            cycles,
            time,
            is_running,
            masks,
        })
    }

    /// The signals that the map reads.
    pub fn signals(&self) -> Vec<SignalRef> {
        self.probes_of.keys().copied().collect()
    }

    /// Takes a time step, and says whether to go on.
    pub fn step(
        &mut self,
        time: u64,
        values: &SignalValues,
        changed: &[SignalRef],
        take: &mut impl FnMut(&Record) -> Result<bool>,
    ) -> Result<bool> {
        self.changing
            .extend(changed.iter().filter_map(|signal| self.probes_of.get(signal)).flatten());
        for &index in &self.changing {
            let probe = &self.probes[index];
            self.after.probes[index] = probe.read(index, values.get(&probe.signal));
        }
        let clock = |sample| self.clock.0.eval(sample).ok().filter(|bits| bits.unknown & 1 == 0);
        let level = |sample| clock(sample).map(|bits| bits.value & 1);
        if (level(&self.before), level(&self.after)) == (Some(0), Some(1)) {
            self.time = time;
            if !self.sample(take)? {
                return Ok(false);
            }
            let past = self.delayed.iter().map(|expr| expr.eval(&self.before));
            self.after.past.splice(.., past);
            self.before.past.clone_from(&self.after.past);
            self.cycles += 1;
        }
        for index in self.changing.drain(..) {
            self.before.probes[index] = self.after.probes[index];
        }
        Ok(true)
    }

    /// The `end` record.
    pub fn end(&self) -> Result<Record> {
        let Source { text, origin } = self.clock.1;
        let last = self.cycles.checked_sub(1);
        let last = last.ok_or_else(|| anyhow!("{origin}: the clock `{text}` never rises"))?;
        Ok(Record { line: self.time, ..Record::new(last, Kind::End) })
    }

    fn sample(&mut self, take: &mut impl FnMut(&Record) -> Result<bool>) -> Result<bool> {
        let blank = |kind| Record { line: self.time, ..Record::new(self.cycles, kind) };
        // A reset that is still X at the start has not been released.
        let is_reset = match self.reset.as_ref().map(|reset| self.holds(reset)) {
            Some(Err(_)) if !self.is_running => true,
            other => other.transpose()?.unwrap_or(false),
        };
        if is_reset {
            self.masks.clear();
            let was_running = std::mem::take(&mut self.is_running);
            return if was_running { take(&blank(Kind::Reset)) } else { Ok(true) };
        }
        for monitor in &self.monitors {
            if !monitor.when.as_ref().map_or(Ok(true), |when| self.holds(when))? {
                continue;
            }
            let mut record = Record::new(0, monitor.kind);
            monitor.fields.iter().try_for_each(|(to, field)| self.fill(&mut record, *to, field))?;
            let is_level = matches!(monitor.kind, Kind::Ready | Kind::Needs);
            if is_level
                && self.masks.insert((monitor.kind as u8, record.sm), record) == Some(record)
            {
                continue;
            }
            if monitor.kind == Kind::Reset {
                self.masks.clear();
            }
            (record.cycle, record.line, self.is_running) = (self.cycles, self.time, true);
            if !take(&record).with_context(|| monitor.origin.to_owned())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fill(&self, record: &mut Record, target: Target, field: &Sourced<'_>) -> Result<()> {
        let value = self.known(field, |bits| bits.unknown == 0)?;
        let word = || u32::try_from(value).map_err(|_| anyhow!("{value} does not fit in 32 bits"));
        match target {
            Target::Field(Field::Priority) => {
                record.set(Field::Priority, value.cast_signed().into()).map_err(Into::into)
            }
            Target::Field(field) => record.set(field, value.into()).map_err(Into::into),
            Target::Base(resource) => word().map(|base| record.base[resource] = Some(base)),
            Target::After(index) => word().map(|id| record.after[index] = Some(KernelId(id))),
        }
        .map_err(|error| self.blame(field, error))
    }

    fn holds(&self, condition: &Sourced<'_>) -> Result<bool> {
        Ok(self.known(condition, |bits| bits.value != 0 || bits.unknown == 0)? != 0)
    }

    fn known(&self, expr: &Sourced<'_>, suffices: impl Fn(Bits) -> bool) -> Result<u64> {
        match expr.0.eval(&self.before) {
            Ok(bits) if suffices(bits) => Ok(bits.value),
            Ok(bits) => {
                let hint = match self.reset.is_some() || self.is_running {
                    true => "",
                    false => "; name the design's `reset` to skip the cycles before it is released",
                };
                Err(self
                    .blame(expr, format!("`{}` is X or Z{hint}", self.probes[bits.culprit].name)))
            }
            Err(fault) => Err(self.blame(expr, fault)),
        }
    }

    fn blame(&self, (_, source): &Sourced<'_>, cause: impl std::fmt::Display) -> anyhow::Error {
        let Self { cycles, time, time_unit, .. } = self;
        anyhow!("{}: in cycle {cycles}, at {time} {time_unit}: {cause}", source.origin)
    }
}
