//! The `-key = value` lines that open a kernel's trace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::WARP_SIZE;
use super::fields::{Fields, decimal, expected, triple};
use super::text::Text;
use crate::workload::{Behaviour, Kernel, MAX_BLOCKS};

const MAX_THREADS: u32 = 2048;
const MAX_HEADER_LINES: usize = 1000;
const REQUIRED_KEYS: [&str; 4] = ["grid dim", "block dim", "shmem", "nregs"];

/// A kernel's trace file, as its header describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The file.
    pub path: PathBuf,
    /// The kernel's name, as the compiler mangled it.
    pub name: String,
    /// The kernel's number in the traced application.
    pub id: u64,
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads per block.
    pub threads: u32,
    pub(super) grid: [u64; 3],
    pub(super) stream: u64,
    pub(super) binary_version: u32,
    /// The tracer's major version.
    pub(super) version: u32,
    pub(super) line_info: bool,
    pub(super) shared_base: u64,
    pub(super) local_base: u64,
    registers: u32,
    shared: u32,
}

impl Trace {
    /// Reads the header, and leaves the text at the first line after it.
    pub(super) fn open(path: &Path) -> Result<(Self, Text)> {
        let mut text = Text::open(path)?;
        let mut trace = Self { path: path.to_owned(), ..Self::default() };
        let mut missing = REQUIRED_KEYS.to_vec();
        for _ in 0..MAX_HEADER_LINES {
            if !text.peek()?.starts_with(b"-") {
                break;
            }
            text.parse("the header's end", |line| {
                ensure!(
                    !line.contains(&b'\r'),
                    "lines end in a bare carriage return, not LF or CRLF"
                );
                let equals = memchr::memchr(b'=', line);
                let equals = equals.ok_or_else(|| expected("`-key = value`", line))?;
                let key = line[1..equals].trim_ascii();
                missing.retain(|required| required.as_bytes() != key);
                trace.set(key, line[equals + 1..].trim_ascii())
            })?;
        }
        if text.peek()?.is_empty() {
            return Err(text.error("the trace is truncated: it ends before its first block"));
        }
        match missing.first() {
            Some(key) => Err(text.error(format!("the trace's header has no `-{key}` line"))),
            None => Ok((trace, text)),
        }
    }

    fn set(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        match key {
            b"kernel name" => self.name = String::from_utf8_lossy(value).into_owned(),
            b"kernel id" => self.id = decimal(value, "a kernel id")?,
            b"grid dim" => {
                self.grid = triple(value)?;
                self.blocks = volume(self.grid, MAX_BLOCKS, "blocks in the grid")?;
            }
            b"block dim" => self.threads = volume(triple(value)?, MAX_THREADS, "threads a block")?,
            b"shmem" => self.shared = decimal(value, "a number of bytes")?,
            b"nregs" => self.registers = decimal(value, "a number of registers")?,
            b"binary version" => self.binary_version = decimal(value, "a binary version")?,
            b"cuda stream id" => self.stream = Fields(value).signed("a stream id")? as u64,
            b"shmem base_addr" => self.shared_base = Fields(value).hex("an address")?,
            b"local mem base_addr" => self.local_base = Fields(value).hex("an address")?,
            b"accelsim tracer version" => {
                let major = value.split(|&byte| byte == b'.').next().unwrap_or_default();
                self.version = decimal(major, "a tracer version")?;
            }
            b"enable lineinfo" => self.line_info = decimal::<u8>(value, "0 or 1")? != 0,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn into_kernel(self) -> Kernel {
        let Self { blocks, threads, registers, shared, .. } = self;
        let kernel = Kernel::new(self.name.clone(), Behaviour::Trace(Arc::new(self)));
        Kernel { blocks, threads, registers, shared, ..kernel }
    }

    pub(super) fn warps_per_block(&self) -> usize {
        self.threads.div_ceil(WARP_SIZE) as usize
    }

    /// The number of the block at these coordinates.
    #[inline]
    pub(super) fn block_number(&self, [x, y, z]: [u64; 3]) -> Result<u32> {
        let [width, height, depth] = self.grid;
        ensure!(
            x < width && y < height && z < depth,
            "block {x},{y},{z} is outside the grid of ({width},{height},{depth})"
        );
        Ok(((z * height + y) * width + x) as u32)
    }

    /// Checks that blocks have a warp of this number.
    #[inline]
    pub(super) fn warp_number(&self, warp: usize) -> Result<usize> {
        ensure!(
            warp < self.warps_per_block(),
            "a block of {} threads has no warp {warp}",
            self.threads
        );
        Ok(warp)
    }
}

fn volume([x, y, z]: [u64; 3], limit: u32, what: &str) -> Result<u32> {
    let volume = x.saturating_mul(y).saturating_mul(z);
    let allowed = u32::try_from(volume).ok().filter(|volume| (1..=limit).contains(volume));
    allowed.with_context(|| format!("the header claims {volume} {what}; the range is 1 to {limit}"))
}
