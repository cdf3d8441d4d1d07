//! How fields are packed into a word, for registers and trace records alike.

/// One register or record. The SystemVerilog package and the docs' tables are made from these.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Its name.
    pub name: &'static str,
    /// A register's address, or a record's kind.
    pub code: u8,
    /// What it is for.
    pub doc: &'static str,
    /// The name and width of each field, from bit 0 up.
    pub fields: &'static [(&'static str, u32)],
}

pub(super) trait Word: Sized {
    const CODE: u8;

    /// The word, or the name of a field that is too small for its value.
    fn pack(self) -> Result<u32, &'static str>;

    fn unpack(word: u32) -> Self;
}

/// Defines a [`Word`] for each entry, and the list `LAYOUTS`.
macro_rules! words {
    ($(#[doc = $doc:literal] $name:ident = $code:literal { $($field:ident: $bits:literal),+ })*) => {
        /// All of them.
        pub const LAYOUTS: &[super::Layout] = &[$(super::Layout {
            name: stringify!($name),
            code: $code,
            doc: $doc,
            fields: &[$((stringify!($field), $bits)),+],
        }),*];

        $(
            #[doc = $doc]
            pub(super) struct $name { $(pub $field: u32),+ }

            impl From<[u32; [$($bits),+].len()]> for $name {
                fn from([$($field),+]: [u32; [$($bits),+].len()]) -> Self {
                    Self { $($field),+ }
                }
            }

            impl super::layout::Word for $name {
                const CODE: u8 = $code;

                fn pack(self) -> Result<u32, &'static str> {
                    super::layout::pack(&[$((stringify!($field), $bits, self.$field)),+])
                }

                fn unpack(word: u32) -> Self {
                    let mut rest = u64::from(word);
                    Self { $($field: super::layout::take(&mut rest, $bits)),+ }
                }
            }
        )*
    };
}
pub(super) use words;

pub(super) fn pack(fields: &[(&'static str, u32, u32)]) -> Result<u32, &'static str> {
    let word = fields.iter().rev().try_fold(0u64, |word, &(name, bits, value)| {
        if u64::from(value) >> bits == 0 { Ok(word << bits | u64::from(value)) } else { Err(name) }
    });
    Ok(word? as u32)
}

pub(super) fn take(rest: &mut u64, bits: u32) -> u32 {
    let field = *rest & ((1 << bits) - 1);
    *rest >>= bits;
    field as u32
}
