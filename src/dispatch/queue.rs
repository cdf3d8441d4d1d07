//! The kernel table: who blocks whom, and who is first in the queue.

use crate::capacity::Row;
use crate::{Capacity, Cycle, Device, KernelId, Launch, Rule, TenantId};

/// An unfinished kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Its id.
    pub id: KernelId,
    /// The blocks that it will have had in the end; a cancel lowers this.
    pub blocks: u32,
    /// The blocks that it has been given room for.
    pub placed: u32,
    /// Those of them that still hold their room.
    pub resident: u16,
    /// Those of them that are preempted and saved.
    pub saved: u16,
    /// The unfinished kernels that it waits for.
    pub blockers: u16,
    /// The cycle from which it is queued, once it has no blockers.
    pub queued_at: Cycle,
    /// Lower wins.
    pub priority: i32,
    /// Its stream.
    pub stream: Option<u32>,
    /// Bytes of local memory per thread.
    pub local: u32,
    /// Whose caps and quotas apply.
    pub tenant: Option<TenantId>,
    /// Whether the host has cancelled it.
    pub cancelled: bool,
    /// The slots of its dependencies, plus one.
    after: [u16; Launch::MAX_AFTER],
    in_use: bool,
}

impl Row for Kernel {
    const EMPTY: Self = Self {
        id: KernelId(0),
        blocks: 0,
        placed: 0,
        resident: 0,
        saved: 0,
        blockers: 0,
        queued_at: 0,
        priority: 0,
        stream: None,
        local: 0,
        tenant: None,
        cancelled: false,
        after: [0; _],
        in_use: false,
    };
}

impl Kernel {
    /// Whether it has no unplaced and no unfreed block.
    #[inline]
    pub fn is_done(&self) -> bool {
        !self.has_unplaced() && self.resident == 0
    }

    /// Whether it has a new or a saved block to place.
    #[inline]
    pub fn has_unplaced(&self) -> bool {
        self.placed < self.blocks || self.saved > 0
    }

    /// How many blocks it has to place, saved ones included.
    pub fn unplaced(&self) -> u32 {
        self.blocks.saturating_sub(self.placed).saturating_add(self.saved.into())
    }

    /// Whether it waits for an `earlier` launch, which is in `slot`.
    #[inline]
    fn waits_for(&self, slot: u16, earlier: &Self) -> bool {
        let ordered = |(own, other): (u32, u32)| {
            own == other || own == Launch::NULL_STREAM || other == Launch::NULL_STREAM
        };
        self.stream.zip(earlier.stream).is_some_and(ordered)
            || self.tenant.is_some() && self.tenant == earlier.tenant
            || self.after.contains(&(slot + 1))
    }
}

/// A kernel's place in the queue, and its slot. Lower goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u128);

impl Rank {
    pub const FIRST: Self = Self(0);

    #[inline]
    pub fn new(priority: i32, queued_at: Cycle, age: u16, slot: u16) -> Self {
        let priority = u128::from(priority.abs_diff(i32::MIN));
        Self(
            priority << 96 | u128::from(queued_at) << 32 | u128::from(age) << 16 | u128::from(slot),
        )
    }

    #[inline]
    pub fn slot(self) -> u16 {
        self.0 as u16
    }

    /// The least rank behind this one.
    #[inline]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Queue<C: Capacity> {
    kernels: C::PerKernel<Kernel>,
    /// The slots in use, in launch order.
    order: C::PerKernel<u16>,
    len: u16,
    /// How many of those have no blockers, are running, and are done.
    unblocked: u16,
    running: u16,
    done: u16,
}

impl<C: Capacity> Queue<C> {
    pub const EMPTY: Self =
        Self { kernels: Row::EMPTY, order: Row::EMPTY, len: 0, unblocked: 0, running: 0, done: 0 };

    pub fn clear(&mut self) {
        for &slot in self.order.get(..self.len.into()).unwrap_or_default() {
            if let Some(kernel) = self.kernels.get_mut(usize::from(slot)) {
                *kernel = Kernel::EMPTY;
            }
        }
        (self.len, self.unblocked, self.running, self.done) = (0, 0, 0, 0);
    }

    pub fn len(&self) -> u16 {
        self.len
    }

    #[inline]
    pub fn get(&self, slot: u16) -> Option<&Kernel> {
        self.kernels.get(usize::from(slot)).filter(|kernel| kernel.in_use)
    }

    /// The kernels and their slots, in launch order.
    pub fn iter(&self) -> impl Iterator<Item = (u16, &Kernel)> {
        let slots = self.order.get(..self.len.into()).unwrap_or_default();
        slots.iter().map_while(|&slot| Some((slot, self.kernels.get(usize::from(slot))?)))
    }

    pub fn find(&self, id: KernelId) -> Option<u16> {
        self.iter().find(|(_, kernel)| kernel.id == id).map(|(slot, _)| slot)
    }

    /// The kernels that hold back the one in `slot`.
    pub fn blockers(&self, slot: u16) -> impl Iterator<Item = &Kernel> {
        let earlier = self.iter().take_while(move |&(other, _)| other != slot);
        earlier.filter_map(move |(other, kernel)| {
            self.get(slot)?.waits_for(other, kernel).then_some(kernel)
        })
    }

    /// Whether `kernel` runs already, or could start to.
    #[inline]
    pub fn may_run(&self, device: &Device, kernel: &Kernel) -> bool {
        kernel.placed > 0 || self.running < device.max_kernels
    }

    /// The kernels that have no blockers, each after its place in launch order and its slot.
    #[inline]
    pub fn unblocked(&self) -> impl Iterator<Item = (u16, u16, &Kernel)> {
        let all = self.iter().enumerate().map(|(age, (slot, kernel))| (age as u16, slot, kernel));
        all.filter(|(.., kernel)| kernel.blockers == 0).take(self.unblocked.into())
    }

    /// The earliest launch that is done.
    #[inline]
    pub fn first_done(&self) -> Option<&Kernel> {
        if self.done == 0 {
            return None;
        }
        self.iter().map(|(_, kernel)| kernel).find(|kernel| kernel.is_done())
    }

    /// Adds a kernel, and returns its slot.
    pub fn push(&mut self, device: &Device, cycle: Cycle, launch: &Launch) -> Result<u16, Rule> {
        let mut kernel = Kernel {
            id: launch.kernel,
            blocks: launch.blocks,
            queued_at: queued_at(device, cycle),
            priority: launch.priority,
            stream: launch.stream,
            local: launch.local,
            tenant: launch.tenant,
            in_use: true,
            ..Kernel::EMPTY
        };
        for (after, id) in kernel.after.iter_mut().zip(&launch.after) {
            *after = id.and_then(|id| self.find(id)).map_or(0, |slot| slot + 1);
        }
        for (slot, earlier) in self.iter() {
            Rule::DuplicateKernel.require(earlier.id != kernel.id)?;
            kernel.blockers += u16::from(kernel.waits_for(slot, earlier));
        }
        Rule::TableFull.require(self.len < device.kernel_slots)?;
        let slot = self.kernels.iter().position(|row| !row.in_use).ok_or(Rule::TableFull)? as u16;
        self.unblocked += u16::from(kernel.blockers == 0);
        *self.order.get_mut(usize::from(self.len)).ok_or(Rule::TableFull)? = slot;
        *self.kernels.get_mut(usize::from(slot)).ok_or(Rule::TableFull)? = kernel;
        self.len += 1;
        Ok(slot)
    }

    /// Moves the kernel in `slot` ahead of its blockers, in launch order.
    pub fn move_ahead(&mut self, slot: u16) {
        let Some(mut moved) = self.get(slot).cloned() else { return };
        let (mut carried, mut passing) = (slot, false);
        for place in self.order.iter_mut().take(self.len.into()) {
            let other = *place;
            let Some(kernel) = self.kernels.get_mut(usize::from(other)) else { break };
            if other == slot {
                (*place, *kernel) = (carried, moved);
                break;
            }
            let was_blocker = moved.waits_for(other, kernel);
            passing |= was_blocker;
            moved.blockers -= u16::from(was_blocker);
            if passing {
                kernel.blockers += u16::from(kernel.waits_for(slot, &moved));
                core::mem::swap(place, &mut carried);
            }
        }
        self.unblocked = self.iter().filter(|(_, kernel)| kernel.blockers == 0).count() as u16;
    }

    /// Changes a kernel's block counts, and keeps the totals in step.
    #[inline]
    pub fn update(&mut self, slot: u16, change: impl FnOnce(&mut Kernel)) {
        let Some(kernel) = self.kernels.get_mut(usize::from(slot)) else { return };
        let (was_running, was_done) = (kernel.placed > 0, kernel.is_done());
        change(kernel);
        self.running += u16::from(kernel.placed > 0 && !was_running);
        self.done += u16::from(kernel.is_done() && !was_done);
    }

    /// Takes out a kernel that is done, and unblocks those that waited for it.
    pub fn remove(&mut self, device: &Device, cycle: Cycle, slot: u16) -> Result<(), Rule> {
        let row = self.kernels.get_mut(usize::from(slot)).ok_or(Rule::UnknownKernel)?;
        Rule::EarlyFinish.require(row.is_done())?;
        let finished = core::mem::replace(row, Kernel::EMPTY);
        // Later launches move up one place, from the last back to the one that goes.
        let in_use = self.order.get_mut(..self.len.into()).unwrap_or_default();
        let mut later = slot;
        for place in in_use.iter_mut().rev() {
            later = core::mem::replace(place, later);
            let kernel = self.kernels.get_mut(usize::from(later)).filter(|_| later != slot);
            let Some(kernel) = kernel else { break };
            if kernel.waits_for(slot, &finished) {
                kernel.blockers -= 1;
                kernel.queued_at = queued_at(device, cycle);
                self.unblocked += u16::from(kernel.blockers == 0);
            }
        }
        self.unblocked -= u16::from(finished.blockers == 0);
        self.len -= 1;
        self.done -= 1;
        self.running -= u16::from(finished.placed > 0);
        Ok(())
    }
}

#[inline]
fn queued_at(device: &Device, unblocked: Cycle) -> Cycle {
    unblocked.saturating_add(1 + u64::from(device.launch_latency))
}
