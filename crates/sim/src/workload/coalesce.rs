//! Turns a warp's addresses into cache lines, or into passes over the shared-memory banks.

use super::{Access, Kind, LINE_BYTES, LOCAL_WINDOW, Line, Op, SECTOR_BYTES, Space};

/// The widest access of one lane, in bytes.
pub const MAX_WIDTH: u8 = 32;
/// The most lanes in a warp.
pub const MAX_LANES: usize = 64;
/// The size of the generic address windows onto shared and local memory.
pub const WINDOW_BYTES: u64 = 16 << 20;
const BANKS: u64 = 32;
const WORD_BYTES: u64 = 4;

/// One address for each active lane, in lane order.
#[derive(Clone, Copy, Debug)]
pub enum Addresses<'a> {
    /// Evenly spaced.
    Strided { first: u64, stride: i64, lanes: u32 },
    /// Anywhere.
    Listed(&'a [u64]),
}

impl Addresses<'_> {
    pub fn iter(self) -> impl Iterator<Item = u64> {
        let lanes = match self {
            Self::Strided { lanes, .. } => lanes as usize,
            Self::Listed(list) => list.len(),
        };
        (0..lanes).map(move |lane| match self {
            Self::Strided { first, stride, .. } => {
                first.wrapping_add_signed(stride.wrapping_mul(lane as i64))
            }
            Self::Listed(list) => list[lane],
        })
    }

    /// Whether a shared access touches anything past the first `bytes`.
    pub fn reach_past(self, op: &Op, bytes: u32) -> bool {
        let is_past = |address: u64| address % WINDOW_BYTES + u64::from(op.width) > bytes.into();
        match self {
            Self::Strided { lanes: 0, .. } => false,
            Self::Strided { first, stride, lanes } => {
                let last = first.wrapping_add_signed(stride.wrapping_mul(i64::from(lanes) - 1));
                is_past(first) || is_past(last)
            }
            Self::Listed(list) => list.iter().copied().any(is_past),
        }
    }

    /// The most distinct words that any one bank must supply.
    pub fn bank_passes(self) -> u32 {
        match self {
            Self::Strided { stride: 0, lanes, .. } => lanes.min(1),
            Self::Strided { stride, lanes, .. } if stride % WORD_BYTES as i64 == 0 => {
                let words = stride / WORD_BYTES as i64;
                lanes.div_ceil(BANKS as u32 >> words.trailing_zeros().min(BANKS.ilog2()))
            }
            _ => {
                let mut latest = [u64::MAX; BANKS as usize];
                let mut passes = [0u8; BANKS as usize];
                let words = || self.iter().map(|address| address / WORD_BYTES);
                for (lane, word) in words().enumerate() {
                    let bank = (word % BANKS) as usize;
                    let repeated = latest[bank] == word
                        || passes[bank] > 1 && words().take(lane).any(|other| other == word);
                    passes[bank] += u8::from(!repeated);
                    latest[bank] = word;
                }
                passes.into_iter().fold(0, u8::max).into()
            }
        }
    }

    /// Appends the lines that a global or local `op` touches, in order of first touch.
    #[inline]
    pub fn coalesce(self, op: &Op, mask: u64, lines: &mut Vec<Line>) {
        let width = u64::from(op.width);
        let store = matches!(op.kind, Kind::Memory(_, Access::Store));
        match (op.kind, self) {
            (Kind::Memory(Space::Local, _), _) => gather(self.local(width, mask), store, lines),
            (_, Self::Strided { lanes: 0, .. }) => {}
            (_, Self::Strided { first, stride, lanes }) if stride as u64 <= width => {
                let bytes = stride as u64 * u64::from(lanes - 1) + width;
                pieces(first, bytes).for_each(|piece| lines.push(piece.line(store)));
            }
            _ => self.coalesce_apart(width, store, lines),
        }
    }

    /// The same for lanes that may have gaps between them.
    #[inline(never)]
    fn coalesce_apart(self, width: u64, store: bool, lines: &mut Vec<Line>) {
        match self {
            _ if self.iter().any(|first| first % LINE_BYTES + width > LINE_BYTES) => {
                gather(self.iter().flat_map(|first| pieces(first, width)), store, lines);
            }
            Self::Strided { stride, .. } if (LINE_BYTES..1 << 32).contains(&(stride as u64)) => {
                lines.extend(self.iter().map(|first| Piece { first, bytes: width }.line(store)));
            }
            _ => gather(self.iter().map(|first| Piece { first, bytes: width }), store, lines),
        }
    }

    /// Local memory is interleaved, so that one word of every lane lies side by side.
    fn local(self, width: u64, mask: u64) -> impl Iterator<Item = Piece> {
        const WIDEST: u64 = 16;
        let row_bytes = LINE_BYTES << u32::from(mask > u32::MAX.into());
        (0..width.min(WIDEST).div_ceil(WORD_BYTES)).flat_map(move |word| {
            self.iter().zip(lanes(mask)).map(move |(address, lane)| {
                let row = (address / WORD_BYTES + word) % (LOCAL_WINDOW / (2 * LINE_BYTES));
                Piece { first: row * row_bytes + lane * WORD_BYTES, bytes: width.min(WORD_BYTES) }
            })
        })
    }
}

/// The numbers of the active lanes.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros().into());
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A run of bytes within one line.
#[derive(Clone, Copy)]
struct Piece {
    first: u64,
    bytes: u64,
}

impl Piece {
    fn line(self, store: bool) -> Line {
        let (from, to) = (self.first % LINE_BYTES, self.first % LINE_BYTES + self.bytes);
        let between = |low: u64, high: u64| (0xf << low) as u8 & (0xf >> (4 - high));
        let round_up = |offset: u64| offset.div_ceil(SECTOR_BYTES);
        let whole = if store { between(round_up(from), to / SECTOR_BYTES) } else { 0 };
        Line::new(self.first, between(from / SECTOR_BYTES, round_up(to)), whole)
    }

    fn byte_mask(self) -> u128 {
        u128::MAX >> (LINE_BYTES - self.bytes) << (self.first % LINE_BYTES)
    }
}

/// Cuts a run of bytes at line boundaries.
fn pieces(mut first: u64, mut left: u64) -> impl Iterator<Item = Piece> {
    std::iter::from_fn(move || {
        let piece = Piece { first, bytes: left.min(LINE_BYTES - first % LINE_BYTES) };
        first = first.wrapping_add(piece.bytes);
        left -= piece.bytes;
        (piece.bytes > 0).then_some(piece)
    })
}

/// Merges pieces that share a line.
#[inline(never)]
fn gather(pieces: impl Iterator<Item = Piece>, store: bool, lines: &mut Vec<Line>) {
    let start = lines.len();
    // One bit per hashed line number, which spares most searches.
    let mut seen = [0u64; 4];
    let mut written: Vec<u128> = Vec::new();
    pieces.for_each(|piece| {
        let line = piece.line(false);
        // Neighbouring lanes mostly share a line.
        if let Some(last) = lines[start..].last_mut().filter(|last| last.number() == line.number())
        {
            written.last_mut().into_iter().for_each(|bytes| *bytes |= piece.byte_mask());
            return last.merge(line);
        }
        let hash = (line.number().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        let search = || lines[start..].iter().rposition(|old| old.number() == line.number());
        let found = (seen[hash / 64] >> (hash % 64) & 1 != 0).then(search).flatten();
        seen[hash / 64] |= 1 << (hash % 64);
        match found {
            Some(index) => lines[start + index].merge(line),
            None => lines.push(line),
        }
        match found {
            Some(index) if store => written[index] |= piece.byte_mask(),
            None if store => written.push(piece.byte_mask()),
            _ => {}
        }
    });
    for (line, bytes) in lines[start..].iter_mut().zip(written) {
        let whole = |sector: u8| u8::from((bytes >> (32 * sector)) as u32 == u32::MAX) << sector;
        line.merge(Line::new(line.address(), 0, (0..4).map(whole).sum()));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::workload::{Registers, Unit};

    fn store(space: Space, width: u8) -> Op {
        let (kind, none) = (Kind::Memory(space, Access::Store), Registers::default());
        Op { pc: 0, unit: Unit::Memory, kind, dst: none, src: none, width }
    }

    #[test]
    fn agrees_with_counting_single_bytes_and_words() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (width, lanes) = (1 << random.u8(0..6), random.u32(0..=32));
            let stride = random.i64(-9..=9) << random.u8(0..7);
            let strided = Addresses::Strided { first: random.u64(1 << 20..1 << 21), stride, lanes };
            let list: Vec<u64> = (0..lanes).map(|_| random.u64(0..600)).collect();
            for addresses in [strided, Addresses::Listed(&list)] {
                let bytes: BTreeSet<u64> =
                    addresses.iter().flat_map(|first| first..first + u64::from(width)).collect();
                let expected = BTreeSet::from_iter(bytes.iter().map(|byte| byte / 128));
                let mut lines = Vec::new();
                addresses.coalesce(&store(Space::Global, width), 0, &mut lines);
                assert_eq!(lines.len(), expected.len(), "{addresses:?}");
                assert_eq!(BTreeSet::from_iter(lines.iter().map(|line| line.number())), expected);
                for (line, sector) in lines.iter().flat_map(|line| (0..4).map(move |s| (line, s))) {
                    let first = line.address() + 32 * sector;
                    let count = bytes.range(first..first + 32).count();
                    assert_eq!(line.sectors() >> sector & 1 == 1, count > 0);
                    assert_eq!(line.whole_sectors() >> sector & 1 == 1, count == 32);
                }
                let words: BTreeSet<u64> = addresses.iter().map(|address| address / 4).collect();
                let in_bank = |bank| words.iter().filter(|&word| word % 32 == bank).count() as u32;
                assert_eq!(Some(addresses.bank_passes()), (0..32).map(in_bank).max());
            }
        }
    }

    #[test]
    fn one_local_word_of_every_lane_is_one_line() {
        let mut lines = Vec::new();
        let addresses = Addresses::Strided { first: 8, stride: 0, lanes: 32 };
        addresses.coalesce(&store(Space::Local, 8), u32::MAX.into(), &mut lines);
        assert_eq!(lines, [Line::new(256, 15, 15), Line::new(384, 15, 15)]);
    }
}
