//! The requests that go to `sim/ws_cosim.sv`.

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use warpsched::{Cycle, Device, Event, Footprint, Launch, SmId, TenantId};

use crate::{Widths, parameters};

/// `ws_cosim::request_e`.
enum Request {
    Advance,
    Reset,
    Launch,
    Cancel,
    Ready,
    Arrive,
    Exit,
    Needs,
    Lanes,
    Unlock,
    Write,
    Flush,
}

/// `ws_pkg::write_e`.
enum Written {
    Cap = 1,
    Quota,
    Throttle,
    Epoch,
}

/// Turns the model's inputs into clocks of the RTL.
pub(crate) struct Driver<'a, W> {
    pipe: W,
    device: &'a Device,
    widths: Widths,
    /// The cycles that have been clocked. The next clock elapses the cycle of this number.
    elapsed: Cycle,
    /// Whether the next clock carries a command, and the cycle that it belongs to.
    command: Option<Cycle>,
}

/// Cycles that are a multiple of this begin with a clock on which nothing may happen.
const STALL_PERIOD: Cycle = 13;

impl<'a, W: Write> Driver<'a, W> {
    pub fn new(pipe: W, device: &'a Device, widths: Widths) -> Result<Self> {
        let mut driver = Self { pipe, device, widths, elapsed: 0, command: None };
        fitted("epoch length", device.epoch_cycles, widths.quota)?;
        driver.send(Request::Reset, &parameters::policy(device, 0))?;
        driver.send(Request::Advance, &[0])?;
        Ok(driver)
    }

    /// Gives an input. A cycle's first command shares its clock; each further one gets its own.
    pub fn input(&mut self, cycle: Cycle, event: &Event) -> Result<()> {
        self.run_until(cycle)?;
        use Event::{Cap, Quota, Throttle};
        let is_hosts = event.sm().is_none() || matches!(event, Cap(_) | Quota(_) | Throttle { .. });
        if !is_hosts {
            ensure!(self.elapsed == cycle, "in cycle {cycle}, an SM's input follows the host's");
        } else if self.command.is_some() {
            self.run_until(cycle + 1)?;
        }
        match *event {
            Event::Reset => {
                self.send(Request::Reset, &parameters::policy(self.device, cycle + 1))?
            }
            Event::Launch(launch) => self.launch(&launch)?,
            Event::Cancel { kernel } => {
                self.send(Request::Cancel, &[fitted("kernel id", kernel.0, self.widths.id)?])?;
            }
            Event::Ready { sm, warps, long_wait } => {
                self.masks(Request::Ready, sm, warps, long_wait)?
            }
            Event::Needs { sm, common, memory } => {
                self.masks(Request::Needs, sm, common, memory)?
            }
            Event::Arrive(at) => {
                let [warp, wait, barrier, count] =
                    [at.warp.0, at.wait.into(), at.barrier, at.count].map(u32::from);
                self.send(Request::Arrive, &[at.sm.0.into(), warp, wait, barrier, count])?;
            }
            Event::Exit { sm, warp } => self.send(Request::Exit, &[sm.0.into(), warp.0.into()])?,
            Event::Lanes { sm, warp, lanes } => {
                let absent = self.device.warp_size.saturating_sub(lanes);
                self.send(Request::Lanes, &[sm.0.into(), warp.0.into(), absent.into()])?;
            }
            Event::Unlock { sm, slot } => {
                self.send(Request::Unlock, &[sm.0.into(), slot.0.into()])?
            }
            Event::Cap(cap) => {
                let blocks = cap.blocks.min(self.device.block_slots + 1).into();
                self.write(Written::Cap, cap.sm, Some(cap.tenant), blocks, cap.preempt)?;
            }
            Event::Quota(quota) => {
                let share = fitted("share", quota.share, self.widths.quota)?;
                self.write(Written::Quota, quota.sm, Some(quota.tenant), share, quota.guaranteed)?;
            }
            Event::Throttle { sm, tenths } => {
                self.write(Written::Throttle, sm, None, tenths.min(10).into(), false)?;
            }
            Event::Epoch => self.write(Written::Epoch, SmId(0), None, 0, false)?,
            _ => bail!("{event:?} is not an input"),
        }
        if is_hosts {
            self.command = Some(cycle);
        }
        Ok(())
    }

    /// Clocks every cycle before `end`, with the inputs given for them.
    #[inline]
    pub fn run_until(&mut self, end: Cycle) -> io::Result<()> {
        match self.command {
            Some(cycle) if cycle >= end => return Ok(()),
            Some(cycle) if cycle < self.elapsed => self.send(Request::Advance, &[0])?,
            None if self.elapsed < end && self.elapsed.is_multiple_of(STALL_PERIOD) => {
                self.send(Request::Advance, &[0])?;
            }
            _ => {}
        }
        self.command = None;
        while self.elapsed < end {
            let cycles = u32::try_from(end - self.elapsed).unwrap_or(u32::MAX);
            self.send(Request::Advance, &[cycles])?;
            self.elapsed += u64::from(cycles);
        }
        Ok(())
    }

    /// Asks for the decisions of the cycles clocked so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.send(Request::Flush, &[])?;
        self.pipe.flush()
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let widths = self.widths;
        let footprint = Footprint::new(self.device, launch)?;
        let stream = launch.stream.context("the reference RTL has no launch without a stream")?;
        let rank = i64::from(launch.priority) + (1 << (widths.priority - 1));
        let named = (0..).zip(launch.after).filter(|(_, id)| id.is_some());
        let mut words = vec![
            fitted("kernel id", launch.kernel.0, widths.id)?,
            fitted("last block", launch.blocks - 1, widths.block)?,
            fitted("stream", stream, widths.stream)?,
            fitted("offset priority", rank, widths.priority)?,
            named.map(|(index, _)| 1 << index).sum(),
        ];
        for id in launch.after {
            words.push(fitted("kernel id", id.unwrap_or_default().0, widths.id)?);
        }
        let need = footprint.need;
        words.extend([footprint.warps.into(), need.registers, need.shared, need.barriers]);
        words.extend([footprint.carveout, fitted("local memory", launch.local, widths.local)?]);
        words.extend([footprint.private, one_hot(launch.tenant)]);
        Ok(self.send(Request::Launch, &words)?)
    }

    #[inline]
    fn masks(&mut self, request: Request, sm: SmId, a: u64, b: u64) -> io::Result<()> {
        self.send(request, &[sm.0.into(), a as u32, (a >> 32) as u32, b as u32, (b >> 32) as u32])
    }

    fn write(
        &mut self,
        kind: Written,
        sm: SmId,
        tenant: Option<TenantId>,
        value: u32,
        flag: bool,
    ) -> io::Result<()> {
        self.send(Request::Write, &[kind as u32, sm.0.into(), one_hot(tenant), value, flag.into()])
    }

    #[inline]
    fn send(&mut self, request: Request, fields: &[u32]) -> io::Result<()> {
        self.pipe.write_all(&(request as u32).to_le_bytes())?;
        fields.iter().try_for_each(|field| self.pipe.write_all(&field.to_le_bytes()))
    }
}

fn one_hot(tenant: Option<TenantId>) -> u32 {
    tenant.map_or(0, |tenant| 1 << tenant.0)
}

fn fitted(name: &str, value: impl Into<i64>, bits: u32) -> Result<u32> {
    let value = value.into();
    ensure!(value >> bits == 0, "{name} {value} does not fit the RTL's {bits} bits");
    Ok(value as u32)
}
