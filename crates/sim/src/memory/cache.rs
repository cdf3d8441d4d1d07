//! The tags of a sectored cache.

use crate::prefetch::prefetch;
use crate::workload::LINE_BYTES;

/// Whatever its stated associativity, a cache is searched in groups of this many lines.
const WAYS: usize = 8;

/// The state of one line. Each mask has a bit for each sector.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// The line's number plus one; 0 is an empty way.
    tag: u64,
    /// The cycle at which the `pending` sectors arrive, above a count and three masks.
    state: u64,
}

impl Entry {
    const VALID: u32 = 0;
    const PENDING: u32 = 4;
    const DIRTY: u32 = 8;
    const MERGES: u32 = 12;
    const FILLED: u32 = 15;

    #[inline]
    fn mask(self, shift: u32) -> u8 {
        (self.state >> shift) as u8 & 0xf
    }

    pub fn line(self) -> u64 {
        self.tag - 1
    }

    /// The sectors that are here or on their way.
    #[inline]
    pub fn valid(self) -> u8 {
        self.mask(Self::VALID)
    }

    #[inline]
    pub fn dirty(self) -> u8 {
        self.mask(Self::DIRTY)
    }

    /// When its last fill completes.
    #[inline]
    pub fn filled(self) -> u64 {
        self.state >> Self::FILLED
    }

    /// The sectors that are still on their way at `cycle`.
    #[inline]
    pub fn pending(self, cycle: u64) -> u8 {
        if self.filled() > cycle { self.mask(Self::PENDING) } else { 0 }
    }

    /// Records that `sectors`, asked for at `cycle`, arrive at `filled`.
    #[inline]
    pub fn fill(&mut self, sectors: u8, cycle: u64, filled: u64) {
        self.state = self.filled().max(filled) << Self::FILLED
            | u64::from(self.dirty()) << Self::DIRTY
            | u64::from(self.pending(cycle) | sectors) << Self::PENDING
            | u64::from(self.valid() | sectors);
    }

    /// Counts a read that joins the fill on its way, and returns how many now share it, up to 8.
    #[inline]
    pub fn merge(&mut self) -> u32 {
        let merges = (self.state >> Self::MERGES) as u32 & 7;
        self.state += u64::from(merges < 6) << Self::MERGES;
        merges + 2
    }

    /// Records a write. A sector that it covers only in part must still be fetched to be read.
    #[inline]
    pub fn write(&mut self, dirty: u8, whole: u8) {
        self.state |= u64::from(dirty) << Self::DIRTY | u64::from(whole);
    }
}

/// Lines in order of use, the latest first.
type Group = [Entry; WAYS];

/// The groups of this many consecutive lines lie together, which spares the host's own caches.
const RUN: u64 = 8;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(128))]
struct Page([Group; RUN as usize]);

/// A cache that replaces the least recently used line. A page takes memory only once touched.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// The low bits of a line's number that choose its set.
    set_bits: u64,
    page_count: u64,
    /// For each page, its position in `pages` plus one, or 0.
    positions: Vec<u32>,
    pages: Vec<Page>,
}

impl Cache {
    /// Empties the cache, and gives it `bytes` in `sets` sets.
    pub fn reshape(&mut self, bytes: u32, sets: u32) {
        let page_bytes = RUN * WAYS as u64 * LINE_BYTES;
        self.page_count = ((u64::from(bytes) + page_bytes / 2) / page_bytes).max(1);
        self.set_bits = u64::from(sets - 1);
        self.clear();
    }

    pub fn clear(&mut self) {
        self.positions.clear();
        self.pages.clear();
    }

    /// The page of a line, and its group there.
    #[inline(always)]
    fn locate(&self, line: u64) -> (usize, usize) {
        // Multiples of the golden ratio spread any run of lines almost evenly, so a set's groups
        // fill together, much as one large group would.
        let spread = (line / RUN).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let scaled = spread * self.page_count;
        let shuffle = scaled >> 29 & !self.set_bits;
        ((scaled >> 32) as usize, ((line ^ shuffle) % RUN) as usize)
    }

    /// Has the host load what a [`touch`](Self::touch) of `line` will need.
    #[inline(always)]
    pub fn expect(&self, line: u64) {
        let (page, group) = self.locate(line);
        let position = self.positions.get(page).map_or(0, |&position| position as usize);
        if let Some(page) = self.pages.get(position.wrapping_sub(1)) {
            prefetch(&page.0[group], 2);
        }
    }

    /// Makes `line` the latest in its group, and returns it with the entry that it replaced, which
    /// is empty if there was none.
    #[inline(always)]
    pub fn touch(&mut self, line: u64) -> (&mut Entry, Entry) {
        let (page, group) = self.locate(line);
        let position = match self.positions.get(page) {
            Some(&position) if position != 0 => position as usize,
            _ => self.add_page(page),
        };
        let ways = &mut self.pages[position - 1].0[group];
        let fresh = Entry { tag: line + 1, state: 0 };
        let mut moved = fresh;
        for way in 0..WAYS {
            moved = std::mem::replace(&mut ways[way], moved);
            if moved.tag == fresh.tag {
                ways[0] = std::mem::take(&mut moved);
                break;
            }
        }
        (&mut ways[0], moved)
    }

    #[cold]
    fn add_page(&mut self, page: usize) -> usize {
        if self.positions.is_empty() {
            self.positions.resize(self.page_count as usize, 0);
            self.pages.reserve_exact(self.page_count as usize);
        }
        self.pages.push(Page::default());
        self.positions[page] = self.pages.len() as u32;
        self.pages.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of a second pass over `lines` that hits in a cache of 1,024 lines and 4 sets.
    fn hit_rate(lines: impl Iterator<Item = u64> + Clone) -> f64 {
        let mut cache = Cache::default();
        cache.reshape(128 << 10, 4);
        let mut hit = |line| {
            let (entry, _) = cache.touch(line);
            let hit = entry.valid() != 0;
            entry.fill(0xf, 0, 0);
            hit
        };
        assert!(!lines.clone().any(&mut hit));
        lines.clone().filter(|&line| hit(line)).count() as f64 / lines.count() as f64
    }

    #[test]
    fn holds_what_fits_and_thrashes_on_what_does_not() {
        assert_eq!(hit_rate(5000..5800), 1.0);
        assert_eq!(hit_rate(5000..6400), 0.0);
    }

    #[test]
    fn a_stride_of_four_lines_uses_one_set() {
        assert_eq!(hit_rate((0..200).map(|line| 4 * line)), 1.0);
        assert_eq!(hit_rate((0..400).map(|line| 4 * line)), 0.0);
    }

    #[test]
    fn sectors_stay_pending_until_their_fill() {
        let mut entry = Entry::default();
        entry.fill(0b0001, 0, 100);
        entry.fill(0b0010, 200, 300);
        entry.write(0b1100, 0b0100);
        assert_eq!((entry.valid(), entry.dirty()), (0b0111, 0b1100));
        assert_eq!((entry.pending(299), entry.pending(300)), (0b0010, 0));
    }
}
