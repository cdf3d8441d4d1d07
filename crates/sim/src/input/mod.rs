//! Helpers shared by every reader of files that people write.

mod names;
mod size;
mod text;

pub(crate) use self::names::{any_case, json_cause, spelled};
pub use self::names::{nearest, one_of, unknown, with_suggestion};
pub use self::size::{Size, parse_size};
pub use self::text::read_text;
pub(crate) use self::text::{Lines, parse_toml};
