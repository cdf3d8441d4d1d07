//! Calls every public function of the model on arguments that the compiler knows nothing about.
//!
//! The panic handler names a symbol that does not exist, so this links only if no call can reach
//! it. There is no `alloc` crate in this build, so a use of the heap does not even compile.

#![no_std]
#![no_main]

use core::hint::black_box;

use embedded_hal::spi::{ErrorKind, ErrorType, Operation, SpiDevice};
use warpsched::Cycle;
use warpsched::colocation::{Plan, Profiler, Side, Version};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn the_model_can_panic() -> !;
    }
    the_model_can_panic()
}

/// A value about which the optimiser can assume nothing. This program is never run.
fn any<T>() -> T {
    loop {
        if let Some(value) = black_box(None) {
            return value;
        }
    }
}

/// Keeps whatever computes `value` from being optimised away.
fn keep<T>(value: T) {
    black_box(value);
}

/// The model leaves this trait to its users.
struct AnyProfiler;

impl Profiler for AnyProfiler {
    type Error = u32;

    fn alone(&mut self, _: Side, _: Version) -> Result<Cycle, u32> {
        any()
    }

    fn together(&mut self, _: Plan) -> Result<Cycle, u32> {
        any()
    }
}

/// A bus that may answer anything.
struct AnyBus;

impl ErrorType for AnyBus {
    type Error = ErrorKind;
}

impl SpiDevice for AnyBus {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), ErrorKind> {
        keep(operations);
        any()
    }
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    if cfg!(feature = "planted") {
        keep(any::<&[u8]>()[any::<usize>()]);
    } else {
        // `calls.py` writes this list from the model's documentation, so none can be forgotten.
        let calls: &[fn()] = &include!("../../../target/bare-metal/calls.rs");
        keep(calls);
    }
}
