//! A set of SMs.

use super::MAX_SMS;
use crate::{SmId, bits};

/// A set of SMs. Files hold it as a list of their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SmSet([u64; MAX_SMS as usize / 64]);

impl SmSet {
    /// No SM.
    pub const EMPTY: Self = Self([0; _]);

    /// Adds or removes an SM. One past [`MAX_SMS`] is never a member.
    #[inline]
    pub fn set(&mut self, sm: SmId, member: bool) {
        if let Some(word) = self.0.get_mut(usize::from(sm.0 / 64)) {
            *word = *word & !(1 << (sm.0 % 64)) | u64::from(member) << (sm.0 % 64);
        }
    }

    /// Whether `sm` is a member.
    #[inline]
    pub fn contains(&self, sm: SmId) -> bool {
        self.0.get(usize::from(sm.0 / 64)).is_some_and(|word| word >> (sm.0 % 64) & 1 == 1)
    }

    /// How many members it has.
    pub fn count(&self) -> u16 {
        self.0.iter().map(|word| word.count_ones() as u16).sum()
    }

    /// The members, ascending.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = SmId> {
        let mut index = 0;
        core::iter::from_fn(move || {
            loop {
                let word = self.0.get_mut(usize::from(index))?;
                if let Some(bit) = bits::lowest(*word) {
                    *word &= *word - 1;
                    return Some(SmId(index * 64 + u16::from(bit)));
                }
                index += 1;
            }
        })
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for SmSet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for SmSet {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut set = Self::EMPTY;
        for sm in heapless::Vec::<u8, { MAX_SMS as usize }>::deserialize(deserializer)? {
            set.set(SmId(sm.into()), true);
        }
        Ok(set)
    }
}
