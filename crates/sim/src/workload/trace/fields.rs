//! The space-separated fields of a line. Each reader takes the field's name, for its error.

use anyhow::{Error, Result, anyhow};

/// What is left of a line. Any text after its line feed is out of reach.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

const DIGIT_VALUES: [u8; 256] = {
    let (mut values, mut byte) = ([u8::MAX; 256], 0);
    while byte < 256 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

impl<'a> Fields<'a> {
    #[inline(always)]
    fn trimmed(self) -> &'a [u8] {
        if let [b' ', rest @ ..] = self.0
            && let [b'!'..=u8::MAX, ..] = rest
        {
            return rest;
        }
        let mut rest = self.0;
        while let [b' ' | b'\t' | b'\r', more @ ..] = rest {
            rest = more;
        }
        rest
    }

    /// The next field; empty at the end of the line.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let rest = self.trimmed();
        let word;
        (word, self.0) = rest.split_at(rest.iter().take_while(|&&byte| byte > b' ').count());
        word
    }

    /// The text after the line, if it has no more fields.
    #[inline]
    pub fn end(self) -> Option<&'a [u8]> {
        match self.trimmed() {
            [b'\n', rest @ ..] | rest @ [] => Some(rest),
            _ => None,
        }
    }

    /// A decimal number that fits `T`.
    #[inline(always)]
    pub fn decimal<T: TryFrom<u64>>(&mut self, name: &str) -> Result<T> {
        self.number::<10, T>(self.trimmed(), name)
    }

    /// A hexadecimal number that fits `T`, with or without `0x`.
    #[inline(always)]
    pub fn hex<T: TryFrom<u64>>(&mut self, name: &str) -> Result<T> {
        let rest = self.trimmed();
        self.number::<16, T>(rest.strip_prefix(b"0x").unwrap_or(rest), name)
    }

    /// A decimal number with or without a minus sign, modulo 2^64.
    #[inline(always)]
    pub fn signed(&mut self, name: &str) -> Result<i64> {
        let rest = self.trimmed();
        let negative = rest.first() == Some(&b'-');
        let magnitude = self.number::<10, u64>(&rest[usize::from(negative)..], name)? as i64;
        Ok(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    #[inline(always)]
    fn number<const RADIX: u8, T: TryFrom<u64>>(
        &mut self,
        from: &'a [u8],
        name: &str,
    ) -> Result<T> {
        if RADIX == 10
            && let Some((value, rest)) = short_decimal(from)
            && let Ok(value) = T::try_from(value)
        {
            self.0 = rest;
            return Ok(value);
        }
        let (mut value, mut rest) = (0u64, from);
        while let [byte, more @ ..] = rest
            && let digit = DIGIT_VALUES[usize::from(*byte)]
            && digit < RADIX
        {
            value = value.wrapping_mul(RADIX.into()).wrapping_add(digit.into());
            rest = more;
        }
        let digits = &from[..from.len() - rest.len()];
        let fits = (1..=16).contains(&digits.len()) || is_long_u64(digits, RADIX);
        match T::try_from(value) {
            Ok(value) if fits && rest.first().is_none_or(u8::is_ascii_whitespace) => {
                self.0 = rest;
                Ok(value)
            }
            _ => Err(self.unexpected(name)),
        }
    }

    /// The error for a next field that is not `wanted`.
    #[cold]
    pub fn unexpected(self, wanted: &str) -> Error {
        let rest = self.trimmed();
        expected(wanted, rest.split(u8::is_ascii_whitespace).next().unwrap_or_default())
    }
}

/// A number of up to seven digits that white space ends, and the text after it. All digits are
/// handled at once, as a loop would often guess their number wrongly.
#[inline(always)]
fn short_decimal(text: &[u8]) -> Option<(u64, &[u8])> {
    const EACH: u64 = u64::MAX / 0xff;
    let bytes: &[u8; 8] = text.first_chunk()?;
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * 0x30);
    let others = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let len = others.trailing_zeros() as usize / 8;
    bytes.get(len).filter(|&&end| len > 0 && matches!(end, b' ' | b'\n'))?;
    let digits = digits << (64 - 8 * len);
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & u64::from(u32::MAX), &text[len..]))
}

/// The value of bytes that are all hexadecimal digits.
#[inline]
pub fn eight_hex_digits(digits: [u8; 8]) -> Option<u32> {
    let values = digits.map(|digit| u32::from(DIGIT_VALUES[usize::from(digit)]));
    let are_digits = values.iter().fold(0, |all, value| all | value) < 16;
    are_digits.then(|| values.iter().fold(0, |number, value| number << 4 | value))
}

#[cold]
fn is_long_u64(digits: &[u8], radix: u8) -> bool {
    str::from_utf8(digits).is_ok_and(|digits| u64::from_str_radix(digits, radix.into()).is_ok())
}

/// The error for text that is not what was `wanted`.
#[cold]
pub fn expected(wanted: &str, found: &[u8]) -> Error {
    match found.trim_ascii() {
        [] => anyhow!("the line ends before {wanted}"),
        found => {
            anyhow!("expected {wanted}, found `{}`", found[..found.len().min(40)].escape_ascii())
        }
    }
}

/// The value of a `key = value` line.
pub fn value_of<'a>(key: &str, line: &'a [u8]) -> Result<&'a [u8]> {
    let value = line.strip_prefix(key.as_bytes()).map(<[u8]>::trim_ascii_start);
    let value = value.and_then(|rest| rest.strip_prefix(b"="));
    value.ok_or_else(|| expected(&format!("`{key} =`"), line))
}

/// A decimal number that is all of `text`.
pub fn decimal<T: TryFrom<u64>>(text: &[u8], name: &str) -> Result<T> {
    let mut fields = Fields(text);
    let value = fields.decimal(name)?;
    if fields.end().is_some() { Ok(value) } else { Err(expected(name, text)) }
}

/// Three numbers, as `1,2,3` or `(1,2,3)`.
pub fn triple(text: &[u8]) -> Result<[u64; 3]> {
    let text = text.trim_ascii();
    let bare = text.strip_prefix(b"(").and_then(|text| text.strip_suffix(b")")).unwrap_or(text);
    let mut parts = bare.splitn(3, |&byte| byte == b',');
    let mut next = |name| decimal(parts.next().unwrap_or_default(), name);
    Ok([next("an x value")?, next("a y value")?, next("a z value")?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_of_any_length_agree_with_the_standard_parser() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..20_000 {
            let byte = |_| match random.u8(0..12) {
                0 => random.u8(b'!'..),
                _ => random.u8(b'0'..=b'9'),
            };
            let word: Vec<u8> = (0..=round % 11).map(byte).collect();
            let expected = word.iter().all(u8::is_ascii_digit).then(|| str::from_utf8(&word));
            let expected = expected.and_then(|text| text.unwrap().parse::<u32>().ok());
            let line = [b" ", &word[..], b" 12345678\n"].concat();
            assert_eq!(Fields(&line).decimal("a number").ok(), expected, "{word:?}");
        }
    }
}
