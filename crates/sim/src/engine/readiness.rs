//! Which of an SM's warps could issue, kept as slot masks that change only on events.

use warpsched::Cycle;
use warpsched::bits::bit;

use super::decode::Pipe;
use super::wheel::SOON;

/// Sets of warp slots.
#[derive(Debug, Default)]
#[repr(C)] // What every step reads comes first.
pub struct Readiness {
    /// Their wait is over.
    pub awake: u64,
    /// They have no instruction left, and exit once awake.
    pub ending: u64,
    /// Their wait, while it lasts, is for memory.
    pub slow: u64,
    /// Their next instruction's pipe is backed up, until an alarm rings.
    pub held: u64,
    /// The same for the next cycle alone, which is common and needs no alarm.
    pub held_briefly: u64,
    /// Their next instruction would lose the operand collectors to another pipe.
    pub starved: u64,
    /// Which entries of `waking` are not empty.
    waking_cycles: u16,
    /// By pipe, those whose next instruction needs it.
    pub wants: [u64; Pipe::ALL.len()],
    /// Those that wake in each of the next few cycles.
    waking: [u64; SOON as usize],
}

impl Readiness {
    /// Wakes a warp in `cycle`, which is this one or less than [`SOON`] cycles away.
    #[inline(always)]
    pub fn wake_soon(&mut self, slot: u8, cycle: Cycle) {
        self.waking[(cycle % SOON) as usize] |= bit(slot % 64);
        self.waking_cycles |= 1 << (cycle % SOON);
    }

    /// Wakes the warps that are due in `now`.
    #[inline(always)]
    pub fn wake(&mut self, now: Cycle) {
        self.awake |= std::mem::take(&mut self.waking[(now % SOON) as usize]);
        self.waking_cycles &= !(1 << (now % SOON));
    }

    /// Ends the cycle. Returns the ready and long-wait masks, and the cycles until they change
    /// without an alarm, which is [`SOON`] if they do not.
    #[inline(always)]
    pub fn settle(&mut self, now: Cycle) -> ((u64, u64), u64) {
        let briefly = std::mem::take(&mut self.held_briefly) & self.awake;
        let ready = self.awake & !(self.ending | self.held | self.starved | briefly);
        let ahead = self.waking_cycles.rotate_right(now as u32) | u16::from(briefly != 0) << 1;
        ((ready, self.slow & !self.awake), ahead.trailing_zeros().into())
    }

    /// Takes `warps` out of every set.
    pub fn forget(&mut self, warps: u64) {
        let Self { awake, ending, slow, held, held_briefly, starved, waking_cycles, wants, waking } =
            self;
        let sets = [awake, ending, slow, held, held_briefly, starved].into_iter();
        sets.chain(wants).chain(&mut *waking).for_each(|set| *set &= !warps);
        *waking_cycles = waking.iter().rfold(0, |cycles, &set| cycles << 1 | u16::from(set != 0));
    }

    /// Keeps `warps` from issuing before `until`. Returns whether that needs an alarm.
    #[inline(always)]
    pub fn hold(&mut self, warps: u64, now: Cycle, until: Cycle) -> bool {
        self.held_briefly |= if until == now + 2 { warps } else { 0 };
        self.held |= if until > now + 2 { warps } else { 0 };
        until > now + 2
    }
}
