//! How a call ends.

use std::fmt::Display;

/// What every call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(strum::Display, strum::EnumMessage, strum::VariantArray))]
#[cfg_attr(test, strum(serialize_all = "SCREAMING_SNAKE_CASE"))]
pub enum Status {
    /// All is well.
    Ok,
    /// The design has broken a rule.
    Violation,
    /// An argument, a file or an event makes no sense.
    BadInput,
    /// There is nothing to give.
    None,
    /// The model or the admission turned the request down.
    Refused,
    /// Events were lost, which is no verdict on the design.
    Gap,
    /// The handle is null, freed, or of another kind of object.
    BadHandle,
    /// A fault in warpsched; the object can only be freed.
    Panic,
}

pub struct Failure {
    pub status: Status,
    pub message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

/// The ordinary end of a loop, so it allocates nothing and leaves the last error alone.
pub const NOTHING: Failure = Failure { status: Status::None, message: String::new() };

impl Status {
    #[cold]
    pub fn because(self, why: impl Display) -> Failure {
        Failure { status: self, message: format!("{why:#}") }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Status::BadInput.because(error.into())
    }
}
