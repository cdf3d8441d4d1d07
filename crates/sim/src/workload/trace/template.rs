//! Recognises a line that has been seen before, whatever its lane mask.

use super::fields::eight_hex_digits;

const BYTES: usize = 64;
const MASK_DIGITS: usize = 8;

type Words = [u64; BYTES / 8];

#[inline(always)]
fn words(bytes: &[u8; BYTES]) -> Words {
    std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index]))
}

/// The start of a line. A comparison of fixed length takes a few vector instructions and no branch.
#[derive(Debug)]
#[repr(align(16))]
pub struct Template {
    bytes: Words,
    /// All ones in the bytes that count.
    compared: Words,
    len: u8,
    mask_start: u8,
}

impl Default for Template {
    /// One that nothing matches.
    fn default() -> Self {
        Self { bytes: [1; _], compared: [0; _], len: 0, mask_start: 0 }
    }
}

impl Template {
    /// The template for `start`, whose lane mask ends at `mask_end`, if it has the usual form.
    pub fn new(start: &[u8], mask_end: usize) -> Option<Self> {
        let (before, digits) = start[..mask_end].split_last_chunk()?;
        eight_hex_digits(*digits).filter(|_| before.ends_with(b" "))?;
        let (mut bytes, mut compared) = ([0; BYTES], [0; BYTES]);
        bytes.get_mut(..start.len())?.copy_from_slice(start);
        compared[..start.len()].fill(u8::MAX);
        bytes[before.len()..][..MASK_DIGITS].fill(0);
        compared[before.len()..][..MASK_DIGITS].fill(0);
        let (bytes, compared) = (words(&bytes), words(&compared));
        Some(Self { bytes, compared, len: start.len() as u8, mask_start: before.len() as u8 })
    }

    /// If it begins `text`: its length, and the bytes in the place of the lane mask.
    #[inline(always)]
    pub fn begins(&self, text: &[u8]) -> Option<(usize, [u8; MASK_DIGITS])> {
        let text = text.first_chunk::<BYTES>()?;
        let words = words(text).into_iter().zip(self.compared).zip(self.bytes);
        let differences = words.fold(0, |all, ((word, compared), own)| all | word & compared ^ own);
        let mask = text.get(self.mask_start.into()..)?.first_chunk()?;
        (differences == 0).then_some((self.len.into(), *mask))
    }
}
