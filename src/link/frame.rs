//! One SPI transaction. Every register can be read or written twice to the same effect, so a frame
//! that fails is simply sent again.

use crc::{CRC_16_IBM_3740, Crc, NoTable};
use embedded_hal::spi::SpiDevice;

use super::Error;
use super::layout::Word;
use super::registers::BURST_WORDS;

/// How often a frame is sent before its error is returned.
pub const ATTEMPTS: usize = 4;

const CRC: Crc<u16, NoTable> = Crc::<u16, NoTable>::new(&CRC_16_IBM_3740);
/// The address, the value, their CRC, and a byte for the design to prepare its reply in.
const REQUEST_BYTES: usize = 8;
const LONGEST: usize = REQUEST_BYTES + 4 * (1 + BURST_WORDS) + 2;

pub(super) fn read<W: Word, S: SpiDevice>(spi: &mut S, value: u32) -> Result<W, Error<S::Error>> {
    exchange(spi, W::CODE, value).map(|[word]| W::unpack(word))
}

pub(super) fn write<W: Word, S: SpiDevice>(spi: &mut S, word: W) -> Result<(), Error<S::Error>> {
    exchange(spi, W::CODE, word.pack().map_err(Error::Unsupported)?).map(|[_]| ())
}

pub(super) fn exchange<S: SpiDevice, const WORDS: usize>(
    spi: &mut S,
    address: u8,
    value: u32,
) -> Result<[u32; WORDS], Error<S::Error>> {
    let first = attempt(spi, address, value);
    (1..ATTEMPTS).fold(first, |last, _| last.or_else(|_| attempt(spi, address, value)))
}

fn attempt<S: SpiDevice, const WORDS: usize>(
    spi: &mut S,
    address: u8,
    value: u32,
) -> Result<[u32; WORDS], Error<S::Error>> {
    let [a, b, c, d] = value.to_be_bytes();
    let [high, low] = CRC.checksum(&[address, a, b, c, d]).to_be_bytes();
    let mut buffer = [0; LONGEST];
    buffer.iter_mut().zip([address, a, b, c, d, high, low]).for_each(|(to, from)| *to = from);
    let frame = buffer.get_mut(..REQUEST_BYTES + 4 * WORDS + 2).unwrap_or_default();
    spi.transfer_in_place(frame).map_err(Error::Bus)?;

    let reply = frame.get(REQUEST_BYTES..).unwrap_or_default();
    // A message followed by its own CRC has a CRC of 0.
    if CRC.checksum(reply) != 0 {
        let is_stuck_at = |level| reply.iter().all(|&byte| byte == level);
        return Err(if is_stuck_at(0) || is_stuck_at(!0) { Error::Silent } else { Error::Corrupt });
    }
    let mut words = reply.as_chunks().0.iter().map(|&bytes| u32::from_be_bytes(bytes));
    Ok([(); WORDS].map(|()| words.next().unwrap_or(0)))
}
