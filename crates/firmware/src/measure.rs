//! What the model costs on QEMU's Cortex-M4.

use core::arch::asm;

use cortex_m::peripheral::{SYST, syst::SystClkSource};

/// Makes a program that only calls a `Gpu` or a `Dispatcher`, on a device and inputs that the
/// compiler cannot see. Its size is what that model costs.
#[macro_export]
macro_rules! image_of {
    ($model:ty) => {
        #[cortex_m_rt::entry]
        fn main() -> ! {
            static mut MODEL: $model = <$model>::new();
            use core::hint::black_box;

            let model = black_box(MODEL);
            while let Some((device, now, event)) = black_box(None) {
                black_box(&model.configure(device));
                black_box(&model.step(now, |event| _ = black_box(event)));
                black_box(&model.input(now, event));
                black_box(model.next_cycle(now));
            }
            $crate::board::exit(true)
        }
    };
}

/// What a call takes.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Instructions, up to 10 million.
    pub instructions: u32,
    /// Bytes of stack, up to [`PAINTED`].
    pub stack: u32,
}

/// The bytes of stack that a measurement watches.
pub const PAINTED: u32 = 4096;
const PAINT: u32 = 0xCCCC_CCCC;
const TIMER_MASK: u32 = 0xFF_FFFF;
/// Under `-icount shift=6` an instruction takes 64 ns, and the board's 25 MHz timer ticks in 40.
const NS_PER_INSTRUCTION: u32 = 64;
const NS_PER_TICK: u32 = 40;

/// Starts the timer that [`cost`] reads.
pub fn start_timer() {
    let Some(mut peripherals) = cortex_m::Peripherals::take() else { return };
    peripherals.SYST.set_clock_source(SystClkSource::Core);
    peripherals.SYST.set_reload(TIMER_MASK);
    peripherals.SYST.enable_counter();
}

/// Runs `call`, and says what it took.
#[inline(never)]
pub fn cost(call: &mut dyn FnMut()) -> Cost {
    let top: u32;
    // SAFETY: no interrupt is enabled, so nothing lives below the stack pointer. This is assembly
    // because a loop in Rust could itself use the stack.
    unsafe {
        asm!(
            "mov {top}, sp",
            "sub {at}, {top}, {bytes}",
            "2: str {paint}, [{at}], #4",
            "cmp {at}, {top}",
            "blo 2b",
            top = out(reg) top, at = out(reg) _, bytes = in(reg) PAINTED, paint = in(reg) PAINT,
        );
    }
    let before = SYST::get_current();
    call();
    let ticks = before.wrapping_sub(SYST::get_current()) & TIMER_MASK;
    let mut lowest = top - PAINTED;
    // SAFETY: these are the words that were painted above.
    while lowest < top && unsafe { (lowest as *const u32).read_volatile() } == PAINT {
        lowest += 4;
    }
    Cost { instructions: ticks * NS_PER_TICK / NS_PER_INSTRUCTION, stack: top - lowest }
}
