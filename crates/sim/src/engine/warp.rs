//! A running warp: its next instruction, its scoreboard, and where its cycles go.

use serde::Serialize;
use warpsched::Cycle;

use super::decode::{Decoded, Decoder, FIRST_REGISTER};
use super::kernels::Counters;
use crate::workload::{self, Inst};

/// What a warp does in a cycle of its life.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stall {
    /// It issues.
    Issued,
    /// It could issue, and its scheduler picks another.
    NotSelected,
    /// Its operands are ready, and its unit is not.
    UnitBusy,
    /// It waits for an arithmetic result.
    Dependency,
    /// It waits for shared memory.
    Shared,
    /// It waits for an L1 hit.
    L1,
    /// It waits for data from outside the SM.
    Memory,
    /// It waits at a barrier.
    Barrier,
    /// It has issued its last instruction, and waits for results and for its stores.
    Draining,
    /// It belongs to a block of fixed duration.
    FixedDuration,
    /// A lock or a spent quota holds it back.
    HeldBack,
    /// Its block is being saved or restored.
    Switching,
}

impl Stall {
    /// Every reason, in order.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
    /// How many the bits in a [`Wait`] can tell apart.
    pub(crate) const LIMIT: usize = 16;
}

/// The cycle at which a wait ends, above its reason; so the later of two is their maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait(u64);

impl Wait {
    #[inline]
    pub fn new(until: Cycle, reason: Stall) -> Self {
        Self(until << 4 | reason as u64)
    }

    /// A wait that no alarm of the warp's own ends.
    pub fn endless(reason: Stall) -> Self {
        Self::new(Cycle::MAX >> 4, reason)
    }

    pub fn is_endless(self) -> bool {
        self.until() == Cycle::MAX >> 4
    }

    #[inline]
    pub fn until(self) -> Cycle {
        self.0 >> 4
    }

    #[inline]
    pub fn is(self, reason: Stall) -> bool {
        self.reason_index() == reason as usize
    }

    #[inline]
    pub fn reason(self) -> Stall {
        Stall::ALL[self.reason_index() % Stall::ALL.len()]
    }

    #[inline]
    fn reason_index(self) -> usize {
        self.0 as usize % Stall::LIMIT
    }
}

/// What a warp slot holds.
#[derive(Debug, Default)]
#[repr(C, align(64))] // One cache line, and then the stream.
pub struct Warp {
    /// Its next instruction.
    pub next: Inst,
    /// Its kernel's index in the workload.
    pub kernel: u32,
    /// Whether that instruction is the second of an aligned pair.
    pub ends_pair: bool,
    pub scheduler: u8,
    /// What that instruction, or the warp's end, waits for.
    pub wait: Wait,
    /// The first of its cycles that has no reason counted yet.
    counted_to: Cycle,
    /// When all that it has issued is complete.
    pub drained: Cycle,
    /// A warp ends after its last write, so the next in the slot finds only waits that are over.
    scoreboard: Box<[Wait]>,
    born: Cycle,
    pub stream: workload::Warp,
}

impl Warp {
    /// Gives the slot to a warp that starts in `now`.
    pub fn start(&mut self, now: Cycle, kernel: u32, scoreboard: u16) {
        (self.kernel, self.ends_pair) = (kernel, true);
        (self.born, self.counted_to, self.drained) = (now + 1, now + 1, 0);
        self.wait = Wait::endless(Stall::FixedDuration);
        if self.scoreboard.len() < scoreboard.into() {
            self.scoreboard = vec![Wait::default(); scoreboard.next_multiple_of(8).into()].into();
        }
    }

    /// Fetches the next instruction, if there is one, and sets `wait` for its registers and `floor`.
    #[inline(always)]
    pub fn fetch<'d>(&mut self, decoder: &'d Decoder, floor: Wait) -> Option<&'d Decoded> {
        self.next = self.stream.next()?;
        let op = &decoder.ops[self.next.op as usize];
        self.ends_pair = !self.ends_pair;
        let entry = |index: u16| self.scoreboard[usize::from(index)];
        let [a, b, c] = &op.sources;
        let mut wait = entry(*a).max(entry(*b)).max(entry(*c).max(entry(op.overwrites))).max(floor);
        if op.wide {
            wait = wait.max(self.wide_wait(decoder));
        }
        self.wait = wait;
        Some(op)
    }

    #[cold]
    fn wide_wait(&self, decoder: &Decoder) -> Wait {
        let entries = decoder.operands(self.next.op).into_iter().flatten();
        entries.map(|entry| self.scoreboard[entry]).max().unwrap_or_default()
    }

    /// Records when the instruction that has just issued completes, for its first destination.
    #[inline(always)]
    pub fn complete(&mut self, op: &Decoded, result: Wait) {
        self.scoreboard[usize::from(op.result)] = result;
        self.drained = self.drained.max(result.until());
    }

    /// The same for its other destinations.
    #[cold]
    pub fn complete_wide(&mut self, decoder: &Decoder, result: Wait) {
        let [destinations, _] = decoder.operands(self.next.op);
        destinations.for_each(|entry| self.scoreboard[entry] = result);
    }

    /// Makes its loads that would complete from `from` on complete no sooner than `done`.
    pub fn delay_loads(&mut self, from: Cycle, done: Cycle) {
        for entry in &mut self.scoreboard {
            if entry.is(Stall::Memory) && (from..done).contains(&entry.until()) {
                *entry = Wait::new(done, Stall::Memory);
            }
        }
    }

    /// The wait for the last of its registers to be written.
    pub fn last_write(&self) -> Wait {
        self.scoreboard.iter().skip(FIRST_REGISTER.into()).copied().max().unwrap_or_default()
    }

    /// Counts its cycles up to an issue in `now`, from a unit that was last freed in `unit_free`.
    #[inline(always)]
    pub fn count_issue(&mut self, now: Cycle, unit_free: Cycle, counters: &mut Counters) {
        let operands = self.wait.until().max(self.counted_to);
        let unit = unit_free.max(operands);
        counters.stalls[self.wait.reason_index()] += operands - self.counted_to;
        counters.stalls[Stall::UnitBusy as usize] += unit - operands;
        counters.stalls[Stall::NotSelected as usize] += now - unit;
        counters.stalls[Stall::Issued as usize] += 1;
        self.counted_to = now + 1;
    }

    /// Counts its cycles to the end of a stretch in which it was `held` back, if it could have issued.
    pub fn count_held(&mut self, held: std::ops::Range<Cycle>, counters: &mut Counters) {
        let operands = self.wait.until().max(self.counted_to);
        if operands < held.end {
            let from = held.start.max(operands);
            counters.stalls[self.wait.reason_index()] += operands - self.counted_to;
            counters.stalls[Stall::NotSelected as usize] += from - operands;
            counters.stalls[Stall::HeldBack as usize] += held.end - from;
            self.counted_to = held.end;
        }
    }

    /// Counts its cycles up to and including `now` under one reason.
    pub fn count(&mut self, now: Cycle, reason: Stall, counters: &mut Counters) {
        counters.stalls[reason as usize] += now + 1 - self.counted_to;
        self.counted_to = now + 1;
    }

    /// Counts the rest of a life that ends with `now`.
    pub fn end(&mut self, now: Cycle, reason: Stall, counters: &mut Counters) {
        self.count(now, reason, counters);
        counters.warp_cycles += now + 1 - self.born;
    }
}
