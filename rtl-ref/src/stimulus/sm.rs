//! What an SM's pipelines report.

use anyhow::Result;
use warpsched::bits::{below, bit, members};
use warpsched::device::Sharing;
use warpsched::{Arrival, Block, Event, SlotId, SmId, WarpId};

use super::Run;

#[derive(Clone, Default)]
pub struct Warps {
    live: u64,
    /// Those that may arrive in this cycle, which a warp that has just started may not.
    settled: u64,
    issued: u64,
    preempted: u64,
    waiting: u64,
    /// Those of the waiting whose barrier has a count, and so is not opened by exits.
    counting: u64,
    blocks: Vec<Resident>,
}

#[derive(Clone)]
struct Resident {
    block: Block,
    size: u8,
    warps: u64,
}

impl Warps {
    pub fn begin_cycle(&mut self) {
        (self.settled, self.issued) = (self.live & !self.waiting, 0);
    }

    pub fn follow(&mut self, event: &Event) {
        match *event {
            Event::Place(placed) | Event::Resume(placed) => {
                self.blocks.push(Resident { block: placed.block, size: placed.warps, warps: 0 });
            }
            Event::Start { block, warp } => {
                self.live |= bit(warp.0);
                let owners = self.blocks.iter_mut().filter(|resident| resident.block == block);
                owners.for_each(|resident| resident.warps |= bit(warp.0));
            }
            Event::Release { warps, .. } => {
                self.waiting &= !warps;
                self.counting &= !warps;
            }
            Event::Issue { warp, .. } => self.issued |= bit(warp.0),
            Event::Preempt(block) => {
                let victims = self.blocks.iter().filter(|resident| resident.block == block);
                self.preempted = victims.map(|resident| resident.warps).sum::<u64>() & self.live;
            }
            Event::Retire(block) => self.blocks.retain(|resident| resident.block != block),
            _ => {}
        }
    }
}

impl Run<'_, '_> {
    pub fn report(&mut self, sm: SmId, state: &mut Warps) -> Result<()> {
        let (pairs, busy) = (self.device.sharing != Sharing::None, !state.blocks.is_empty());
        for warp in members(if self.device.tenants > 0 { state.issued } else { 0 }).map(WarpId) {
            if self.one_in(4) {
                let lanes = self.rng.u8(..self.device.warp_size);
                self.offer(Event::Lanes { sm, warp, lanes })?;
            }
        }
        if pairs && busy && self.one_in(8) {
            let slot = SlotId(self.rng.u8(..self.device.block_slots));
            self.offer(Event::Unlock { sm, slot })?;
        }
        self.arrive_and_exit(sm, state)?;
        if self.one_in(if busy { self.mood.ready } else { 100 }) {
            let long_wait = if self.one_in(4) { self.mask() & self.mask() } else { 0 };
            let warps = self.mask();
            self.offer(Event::Ready { sm, warps, long_wait })?;
        }
        if pairs && busy && self.one_in(self.mood.ready) {
            let (common, memory) = (self.mask(), self.mask());
            self.offer(Event::Needs { sm, common, memory })?;
        }
        Ok(())
    }

    /// A quarter, half or three quarters of the warp slots.
    fn mask(&mut self) -> u64 {
        let [a, b] = [(); 2].map(|()| self.rng.u64(..) & below(self.device.warp_slots));
        [a & b, a, a | b][self.rng.usize(..3)]
    }

    fn arrive_and_exit(&mut self, sm: SmId, state: &mut Warps) -> Result<()> {
        let (ids, schedulers) = (self.device.barrier_ids, self.device.schedulers);
        let mut arrived = 0;
        for resident in &state.blocks {
            // Each block has one barrier for all members, and one with a count.
            let turn = resident.block.index as u8 % (2 * ids);
            let (plain, counted) = (turn % ids, (turn + 1) % ids);
            for warp in members(resident.warps & state.live & !state.waiting & !state.preempted) {
                let (me, scheduler) = (bit(warp), bit(warp % schedulers));
                let others_run = resident.warps & state.live & !state.waiting & !me != 0;
                // The last warp that runs has to open the counted barrier for those who wait there.
                let owes = !others_run && resident.warps & state.counting != 0;
                if state.settled & me != 0
                    && arrived & scheduler == 0
                    && self.one_in(self.mood.arrive)
                {
                    let counts = if ids == 1 { turn == 0 } else { owes || self.rng.bool() };
                    let count = 1 + (resident.block.index / 2 % u32::from(resident.size)) as u8;
                    let (barrier, count) = if counts { (counted, count) } else { (plain, 0) };
                    let wait = !counts || others_run && self.rng.bool();
                    let arrival = Arrival { sm, warp: WarpId(warp), barrier, count, wait };
                    if self.offer(Event::Arrive(arrival))? {
                        arrived |= scheduler;
                        state.waiting |= if wait { me } else { 0 };
                        state.counting |= if wait && counts { me } else { 0 };
                    }
                }
                if !owes
                    && self.one_in(self.mood.exit)
                    && self.offer(Event::Exit { sm, warp: WarpId(warp) })?
                {
                    state.live &= !me;
                }
            }
        }
        for warp in members(state.preempted) {
            if self.one_in(3) && self.offer(Event::Exit { sm, warp: WarpId(warp) })? {
                for set in
                    [&mut state.live, &mut state.waiting, &mut state.counting, &mut state.preempted]
                {
                    *set &= !bit(warp);
                }
            }
        }
        Ok(())
    }
}
