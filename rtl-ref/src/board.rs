//! The FPGA top under Verilator, as an SPI device. Nothing but its pins is touched.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use embedded_hal::spi::{self, ErrorKind, Operation};
use warpsched::{Device, link};

use crate::verilator::{self, Purpose};
use crate::{Parameters, Sources, Widths};

// The bits of `sim/board.cpp`: four inputs, and two outputs.
const CLOCK: u8 = 1;
const DATA_IN: u8 = 2;
const SELECT: u8 = 4;
const RESET: u8 = 8;
const DATA_OUT: u8 = 1;
const INTERRUPT: u8 = 2;

/// Half a period of the SPI clock: three clocks at 90 MHz.
const STEP: Duration = Duration::from_nanos(33);
/// The steps that a pipe is sure to hold.
const CHUNK: usize = 4096;

/// A simulated board, for a [`Link`](warpsched::link::Link) or for firmware that is built on one.
/// Its time passes only while it is being driven.
pub struct Board {
    simulator: Child,
    /// The bit of the next transfer at which the reset pin is pulsed.
    reset_bit: Option<usize>,
}

impl Board {
    /// The reference design for `device`, just after power-up.
    pub fn new(device: &Device) -> Result<Self> {
        Self::of(Sources::reference(), device, &[])
    }

    /// The FPGA top around other schedulers. `plusargs` go to the simulator.
    pub fn of(sources: Sources, device: &Device, plusargs: &[&str]) -> Result<Self> {
        if let Some(key) = link::too_large(device).next() {
            bail!("the FPGA top has too few bits for this device's `{key}`");
        }
        let sources = sources.configured(&Parameters::new(device, Widths::FPGA)?).with_board();
        let mut command = Command::new(verilator::simulator(&sources, Purpose::Board, &|| ())?);
        command.args(plusargs).stdin(Stdio::piped()).stdout(Stdio::piped());
        let simulator = command.spawn().context("cannot run the board's simulator")?;
        let mut board = Self { simulator, reset_bit: None };
        board.press_reset()?;
        Ok(board)
    }

    /// Pulses the reset pin.
    pub fn press_reset(&mut self) -> io::Result<()> {
        self.drive(&mut [RESET, RESET, RESET, 0, 0, 0])
    }

    /// Pulses it at this bit of the next transfer.
    pub fn press_reset_at(&mut self, bit: usize) {
        self.reset_bit = Some(bit);
    }

    /// Lets `time` pass, and says whether the interrupt line is then high.
    pub fn wait(&mut self, time: Duration) -> io::Result<bool> {
        self.hold(0, time).map(|pins| pins & INTERRUPT != 0)
    }

    fn hold(&mut self, pins: u8, time: Duration) -> io::Result<u8> {
        let mut steps = vec![pins; (time.as_nanos() / STEP.as_nanos()) as usize + 1];
        self.drive(&mut steps).map(|()| steps[steps.len() - 1])
    }

    /// Replaces each step's inputs with the outputs at its end.
    fn drive(&mut self, steps: &mut [u8]) -> io::Result<()> {
        let pipes = self.simulator.stdin.as_mut().zip(self.simulator.stdout.as_mut());
        let (inputs, outputs) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        steps
            .chunks_mut(CHUNK)
            .try_for_each(|chunk| inputs.write_all(chunk).and_then(|()| outputs.read_exact(chunk)))
    }

    /// Mode 0, top bit first: both ends sample just before the clock rises.
    fn shift(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        let bits = bytes.iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1));
        let mut steps: Vec<_> =
            bits.flat_map(|bit| [0, CLOCK].map(|clock| SELECT | (bit * DATA_IN) | clock)).collect();
        if let Some(bit) = self.reset_bit.take() {
            steps.iter_mut().skip(2 * bit).take(3).for_each(|pins| *pins |= RESET);
        }
        self.drive(&mut steps)?;
        for (byte, steps) in bytes.iter_mut().zip(steps.chunks(16)) {
            *byte = steps.iter().step_by(2).fold(0, |byte, pins| byte << 1 | pins & DATA_OUT);
        }
        Ok(())
    }

    fn perform(&mut self, operation: &mut Operation<'_, u8>) -> io::Result<()> {
        match operation {
            Operation::Read(bytes) | Operation::TransferInPlace(bytes) => self.shift(bytes),
            Operation::Write(bytes) => self.shift(&mut bytes.to_vec()),
            Operation::Transfer(read, written) => {
                let mut bytes = written.to_vec();
                bytes.resize(read.len().max(written.len()), 0);
                self.shift(&mut bytes).map(|()| read.copy_from_slice(&bytes[..read.len()]))
            }
            Operation::DelayNs(ns) => {
                self.hold(SELECT, Duration::from_nanos((*ns).into())).map(drop)
            }
        }
    }
}

impl spi::ErrorType for Board {
    type Error = ErrorKind;
}

impl spi::SpiDevice for Board {
    /// It fails only if the simulator has stopped.
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), ErrorKind> {
        let performed = operations.iter_mut().try_for_each(|operation| self.perform(operation));
        performed.and_then(|()| self.drive(&mut [SELECT, 0])).map_err(|_| ErrorKind::Other)
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.simulator.wait();
    }
}
