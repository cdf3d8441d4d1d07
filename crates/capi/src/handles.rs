//! Objects by number. No number is used twice, so a stale one can only be an error.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::status::{Failure, Outcome, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(u64);

/// Each object has its own lock, so that threads can use different ones at once.
static OBJECTS: RwLock<BTreeMap<Handle, Arc<Mutex<dyn Any + Send>>>> = RwLock::new(BTreeMap::new());

/// It starts far from the small numbers that get passed by mistake.
static NEXT: AtomicU64 = AtomicU64::new(0x5753 << 32);

pub fn add(object: impl Any + Send) -> Handle {
    let handle = Handle(NEXT.fetch_add(1, Ordering::Relaxed));
    let object = Arc::new(Mutex::new(object));
    OBJECTS.write().unwrap_or_else(PoisonError::into_inner).insert(handle, object);
    handle
}

pub fn free(handle: Handle) -> Outcome {
    let object = OBJECTS.write().unwrap_or_else(PoisonError::into_inner).remove(&handle);
    object.map(drop).ok_or_else(|| absent(handle))
}

#[inline]
pub fn with<T: Any, R>(handle: Handle, act: impl FnOnce(&mut T) -> Outcome<R>) -> Outcome<R> {
    let object = OBJECTS.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned();
    let object = object.ok_or_else(|| absent(handle))?;
    let mut object = object
        .lock()
        .map_err(|_| Status::Panic.because("an earlier call on this object failed"))?;
    let wrong_kind = || Status::BadHandle.because("the handle is of another kind of object");
    act(object.downcast_mut().ok_or_else(wrong_kind)?)
}

fn absent(handle: Handle) -> Failure {
    Status::BadHandle.because(match handle {
        Handle(0) => "the handle is null",
        _ => "the handle was freed, or never given out",
    })
}
