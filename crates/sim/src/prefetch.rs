//! A full GPU's state is far larger than the host's caches, but what comes next is often known.

/// Asks the host to start loading the first `lines` of its cache lines from `value` on.
#[inline(always)]
pub fn prefetch<T>(value: &T, lines: usize) {
    for line in 0..lines {
        let address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(64 * line);
        // SAFETY: every x86-64 has the instruction, which neither faults nor changes anything.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(address);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}
