//! The software half of resource sharing, after Jatala et al.: which registers are private, and
//! the firmware that sets the throttle. The pairs and locks are in [`dispatch`](crate::dispatch)
//! and [`issue`](crate::issue). `docs/sharing.md` has the rules.

use crate::capacity::Row;
use crate::device::Sharing;
use crate::{Capacity, Device, Event, SmId};

/// How many of a thread's `registers`, counted from the first, need no lock.
pub fn private_registers(registers: u32, private_percent: u8) -> u32 {
    (u64::from(registers) * u64::from(private_percent.min(100)) / 100) as u32
}

/// Numbers a kernel's registers by first use, so that a non-owner gets further before it waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Renumbering {
    /// From 1; 0 for a register not yet met.
    numbers: [u16; 256],
    used: u16,
}

impl Default for Renumbering {
    fn default() -> Self {
        Self { numbers: [0; _], used: 0 }
    }
}

impl Renumbering {
    /// The new number of `register`, from 1. Ask in program order.
    pub fn number(&mut self, register: u8) -> u16 {
        let Some(number) = self.numbers.get_mut(usize::from(register)) else { return 0 };
        if *number == 0 {
            self.used += 1;
            *number = self.used;
        }
        *number
    }
}

/// The bits of state that the paper counts for one SM's pairs and locks.
pub fn state_bits(sharing: Sharing, block_slots: u8, warp_slots: u8) -> u32 {
    let (blocks, warps) = (u32::from(block_slots), u32::from(warp_slots));
    let lg = |count: u32| count.next_power_of_two().trailing_zeros();
    let partners = 1 + blocks * lg(blocks + 1);
    match sharing {
        Sharing::None => 0,
        Sharing::Registers => partners + 2 * warps + warps / 2 * lg(warps),
        Sharing::Shared => partners + warps + blocks / 2 * lg(blocks),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Window {
    /// The stall counter at its start.
    stalls: u32,
    /// Ten less the throttle, as in an SM that nothing has been written to.
    tenths_off: u8,
}

impl Row for Window {
    const EMPTY: Self = Self { stalls: 0, tenths_off: 0 };
}

/// Lets non-owners access memory less often on an SM that stalls more than the reference SM, where
/// they never do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Throttle<C: Capacity> {
    sms: C::PerSm<Window>,
}

impl<C: Capacity> Default for Throttle<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Capacity> Throttle<C> {
    /// The cycles between two calls of [`update`](Self::update).
    pub const WINDOW: u32 = 1000;

    /// The throttle of a device that has just been reset.
    pub const fn new() -> Self {
        Self { sms: Row::EMPTY }
    }

    /// Ends a window, and writes each throttle that changes. `stalls` reads an SM's wrapping count
    /// of cycles lost to busy units. The reference is the first enabled SM, if there are others.
    pub fn update(
        &mut self,
        device: &Device,
        stalls: impl Fn(SmId) -> u32,
        mut write: impl FnMut(Event),
    ) {
        if device.enabled_sms().nth(1).is_none() {
            return;
        }
        let mut reference = None;
        for sm in device.enabled_sms() {
            let Some(window) = self.sms.get_mut(usize::from(sm.0)) else { return };
            let count = stalls(sm);
            let own = count.wrapping_sub(core::mem::replace(&mut window.stalls, count));
            let off = match reference {
                None => 10,
                Some(reference) if own > reference => (window.tenths_off + 1).min(10),
                Some(_) => window.tenths_off.saturating_sub(1),
            };
            reference.get_or_insert(own);
            if off != core::mem::replace(&mut window.tenths_off, off) {
                write(Event::Throttle { sm, tenths: 10 - off });
            }
        }
    }
}
