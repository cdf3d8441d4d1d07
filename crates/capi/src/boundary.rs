//! All that is unsafe: reading C's arguments, writing its results, and stopping panics.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::LocalKey;

use warpsched_sim::stimulus::Vector;

use crate::event::Event;
use crate::handles::Handle;
use crate::status::{Outcome, Status};

/// Exports each safe function under a C name. Its results become pointers after its arguments.
macro_rules! exports {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident($($arg:ident: $type:ty),*) -> ($($out:ident: $result:ty),*) = $function:path;
    )*) => {
        $(
            $(#[doc = $doc])+
            ///
            /// # Safety
            /// Each pointer is null or valid, and each string ends in a zero byte.
            #[unsafe(no_mangle)]
            #[allow(unused_parens, private_interfaces)]
            pub unsafe extern "C" fn $name(
                $($arg: <$type as boundary::Argument>::Raw,)*
                $($out: *mut <$result as boundary::Answer>::Raw,)*
            ) -> i32 {
                boundary::guard(|| {
                    // SAFETY: the caller vouches for the pointers.
                    $(let mut $out = unsafe { boundary::Out::<$result>::new($out) }?;)*
                    $(let $arg = unsafe { <$type as boundary::Argument>::from_raw($arg) }?;)*
                    ($($out.value),*) = $function($($arg),*)?;
                    Ok(())
                })
            }
        )*

        #[cfg(test)]
        const CALLS: &[declarations::Call] = &[$(declarations::Call {
            name: stringify!($name),
            doc: &[$($doc),+],
            arguments: &[$((stringify!($arg), stringify!($type))),*],
            results: &[$((stringify!($out), stringify!($result))),*],
        }),*];
    };
}
pub(crate) use exports;

thread_local! {
    static ERROR: RefCell<CString> = RefCell::default();
    static TEXT: RefCell<CString> = RefCell::default();
}

/// Runs a call, and turns its failure or panic into a status.
#[inline]
pub fn guard(call: impl FnOnce() -> Outcome) -> i32 {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Status::Panic.because(format_args!("a fault in warpsched: {text}")))
    });
    let Err(failure) = outcome else { return Status::Ok as i32 };
    if failure.status != Status::None {
        keep(&ERROR, &failure.message);
    }
    failure.status as i32
}

pub fn last_error() -> *const c_char {
    ERROR.try_with(|error| error.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Keeps `text` for C to read until the next is kept. A thread that is ending has nowhere to.
fn keep(place: &'static LocalKey<RefCell<CString>>, text: &str) -> *const c_char {
    let text = CString::new(text.replace('\0', "\\0")).unwrap_or_default();
    let kept = place.try_with(|place| {
        place.replace(text);
        place.borrow().as_ptr()
    });
    kept.unwrap_or(c"".as_ptr())
}

/// What C can pass in.
pub trait Argument: Sized {
    type Raw;

    /// # Safety
    /// A pointer is null, or valid until the call returns.
    unsafe fn from_raw(raw: Self::Raw) -> Outcome<Self>;
}

/// What C can get back.
pub trait Answer: Default {
    type Raw;

    fn to_raw(&self) -> Self::Raw;
}

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            type Raw = Self;

            unsafe fn from_raw(raw: Self) -> Outcome<Self> {
                Ok(raw)
            }
        }

        impl Answer for $type {
            type Raw = Self;

            fn to_raw(&self) -> Self {
                *self
            }
        }
    )*};
}
as_they_are!(i32, u32, i64, u64, Handle, Event, Vector);

impl Argument for &str {
    type Raw = *const c_char;

    /// Null counts as empty.
    unsafe fn from_raw(raw: *const c_char) -> Outcome<Self> {
        // SAFETY: it is not null, so the caller vouches for it.
        Ok(if raw.is_null() { "" } else { unsafe { CStr::from_ptr(raw) }.to_str()? })
    }
}

impl Argument for &Event {
    type Raw = *const Event;

    unsafe fn from_raw(raw: *const Event) -> Outcome<Self> {
        // SAFETY: the caller vouches for it, and any bits are an `Event`.
        unsafe { raw.as_ref() }.ok_or_else(|| Status::BadInput.because("the event is null"))
    }
}

impl Answer for String {
    type Raw = *const c_char;

    fn to_raw(&self) -> *const c_char {
        keep(&TEXT, self)
    }
}

/// A result, which is written when the call ends. After a failure it is zero or empty, as a
/// simulator copies it out whatever the status.
pub struct Out<T: Answer> {
    place: *mut T::Raw,
    pub value: T,
}

impl<T: Answer> Out<T> {
    /// # Safety
    /// `place` is null, or can be written until this is dropped.
    pub unsafe fn new(place: *mut T::Raw) -> Outcome<Self> {
        if place.is_null() {
            return Err(Status::BadInput.because("the pointer for a result is null"));
        }
        Ok(Self { place, value: T::default() })
    }
}

impl<T: Answer> Drop for Out<T> {
    fn drop(&mut self) {
        // SAFETY: see `new`.
        unsafe { self.place.write(self.value.to_raw()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::handles;

    #[test]
    fn a_panic_becomes_a_status_and_spoils_only_its_own_object() {
        let (spoilt, sound) = (handles::add(1_u8), handles::add(2_u8));
        let touch = |handle| guard(|| handles::with(handle, |_: &mut u8| Ok(())));
        let status = guard(|| handles::with(spoilt, |_: &mut u8| panic!("on purpose")));
        assert_eq!(status, Status::Panic as i32);
        assert_eq!(unsafe { CStr::from_ptr(last_error()) }, c"a fault in warpsched: on purpose");
        assert_eq!([touch(spoilt), touch(sound)], [Status::Panic as i32, Status::Ok as i32]);
        assert_eq!(guard(|| handles::free(spoilt)), Status::Ok as i32);
    }
}
