//! An event as a design shows it: flat, and with any field left out.

use core::fmt;

use crate::{Cycle, KernelId, Launch, PerResource, Resource};

/// What a [`Record`] reports. The order is that of one cycle's events, and the host's inputs tie.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Kind {
    /// The run is over.
    End,
    /// See [`crate::Event::Finish`].
    Finish,
    /// See [`crate::Event::Place`].
    Place,
    /// See [`crate::Event::Resume`].
    Resume,
    /// See [`crate::Event::Issue`].
    Issue,
    /// See [`crate::Event::Start`].
    Start,
    /// See [`crate::Event::Release`].
    Release,
    /// See [`crate::Event::Retire`].
    Retire,
    /// See [`crate::Event::Preempt`].
    Preempt,
    /// See [`crate::Event::Lanes`].
    Lanes,
    /// See [`crate::Event::Unlock`].
    Unlock,
    /// See [`crate::Event::Arrive`].
    Arrive,
    /// See [`crate::Event::Exit`].
    Exit,
    /// See [`crate::Event::Ready`].
    Ready,
    /// See [`crate::Event::Needs`].
    Needs,
    /// See [`crate::Event::Launch`].
    Launch,
    /// See [`crate::Event::Cancel`].
    Cancel,
    /// See [`crate::Event::Reset`].
    Reset,
    /// See [`crate::Event::Cap`].
    Cap,
    /// See [`crate::Event::Quota`].
    Quota,
    /// See [`crate::Event::Epoch`].
    Epoch,
    /// See [`crate::Event::Throttle`].
    Throttle,
}

impl Kind {
    /// Its member in a set of kinds.
    pub(super) fn bit(self) -> u32 {
        1 << self as u8
    }

    pub(super) fn places(self) -> bool {
        matches!(self, Self::Place | Self::Resume)
    }

    pub(super) fn set(kinds: &[Self]) -> u32 {
        kinds.iter().fold(0, |set, kind| set | kind.bit())
    }
}

macro_rules! record {
    ($($(#[$doc:meta])* $field:ident $variant:ident: $type:ty,)*) => {
        /// One line of an event log. `docs/log.md` says which fields each kind needs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Record {
            /// When it happened.
            pub cycle: Cycle,
            /// What happened.
            pub event: Kind,
            /// Its line in a file, for reports; 0 if it has none.
            pub line: u64,
            $($(#[$doc])* pub $field: Option<$type>,)*
            /// Where each of a placed block's ranges starts.
            pub base: PerResource<Option<u32>>,
            /// The launches that this one waits for.
            pub after: [Option<KernelId>; Launch::MAX_AFTER],
        }

        /// The fields of a [`Record`] that hold one number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(serialize_all = "snake_case")]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub enum Field {
            $($(#[$doc])* $variant,)*
        }

        impl Record {
            /// The keys that a line of a log can have.
            pub const KEYS: &[&str] = &["cycle", "event", "base", "after", $(stringify!($field)),*];

            /// A record with no fields.
            #[inline]
            pub const fn new(cycle: Cycle, event: Kind) -> Self {
                let (base, after) = (PerResource::splat(None), [None; _]);
                Self { cycle, event, line: 0, base, after, $($field: None,)* }
            }

            /// A field's value; a flag is 0 or 1.
            #[inline]
            pub fn get(&self, field: Field) -> Option<i128> {
                match field {
                    $(Field::$variant => self.$field.map(i128::from),)*
                }
            }

            /// Sets a field, unless the value is out of its range.
            #[inline]
            pub fn set(&mut self, field: Field, value: i128) -> Result<(), OutOfRange> {
                let error = OutOfRange { field, value };
                match field {
                    $(Field::$variant => self.$field = Some(value.try_into().or(Err(error))?),)*
                }
                Ok(())
            }

            /// The set of the fields that it shows.
            #[inline]
            fn shown(&self) -> u64 {
                0 $(| u64::from(self.$field.is_some()) << Field::$variant as u8)*
            }

            /// Leaves a field out.
            pub fn clear(&mut self, field: Field) {
                match field {
                    $(Field::$variant => self.$field = None,)*
                }
            }

            /// Whether `whole` has the same kind, and every field that this shows.
            #[inline]
            pub(super) fn is_part_of(&self, whole: &Self) -> bool {
                let has_base = |&r| self.base[r].is_none_or(|b| b == whole.base[r].unwrap_or(b));
                self.event == whole.event
                    $(&& (self.$field.is_none() || whole.$field.is_none() || self.$field == whole.$field))*
                    && (!self.event.places() || Resource::ALL.iter().all(has_base))
            }
        }
    };
}

record! {
    /// Counts the records, so that a lost one is noticed.
    seq Seq: u64,
    /// A kernel's id.
    kernel Kernel: u32,
    /// A block's number within its kernel.
    block Block: u32,
    /// An SM.
    sm Sm: u16,
    /// A block slot.
    slot Slot: u8,
    /// A warp slot, or any tag that is unique among the SM's live warps.
    warp Warp: u32,
    /// A mask of warp slots in `ready` and `release`; elsewhere, the warps in a block.
    warps Warps: u64,
    /// A mask of the warp slots that wait for something slow.
    long_wait LongWait: u64,
    /// The blocks of a launch.
    blocks Blocks: u32,
    /// The threads in each block.
    threads Threads: u32,
    /// A launch's request for [`Resource::Registers`].
    registers Registers: u32,
    /// A launch's request for [`Resource::Shared`].
    shared Shared: u32,
    /// A launch's request for [`Resource::Barriers`].
    barriers Barriers: u32,
    /// A launch's request for [`Resource::ScalarRegisters`].
    scalar_registers ScalarRegisters: u32,
    /// A launch's request for [`Resource::GlobalShared`].
    global_shared GlobalShared: u32,
    /// Bytes of local memory per thread.
    local Local: u32,
    /// A launch's stream; without one, it is ordered against no other.
    stream Stream: u32,
    /// A launch's priority.
    priority Priority: i32,
    /// The shared memory of the block's TPC, in bytes.
    carveout Carveout: u32,
    /// Which of its block's barriers a warp reaches.
    barrier Barrier: u8,
    /// The warps expected at the barrier.
    count Count: u8,
    /// Whether the warp waits at the barrier.
    wait Wait: bool,
    /// Whether the next stage refused the issue.
    stalled Stalled: bool,
    /// Whose caps and quotas apply.
    tenant Tenant: u8,
    /// The slot of a block's partner.
    partner Partner: u8,
    /// The active lanes of an instruction.
    lanes Lanes: u8,
    /// A mask of the warp slots that need the common part.
    common Common: u64,
    /// A mask of the warp slots that access memory.
    memory Memory: u64,
    /// Whether a cap preempts.
    preempt Preempt: bool,
    /// A quota's thread instructions per epoch.
    share Share: u32,
    /// Whether a quota is guaranteed.
    guaranteed Guaranteed: bool,
    /// How often a non-owner may access memory.
    tenths Tenths: u8,
}

/// A value that its field cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfRange {
    field: Field,
    value: i128,
}

impl fmt::Display for OutOfRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` cannot be {}", self.field, self.value)
    }
}

impl core::error::Error for OutOfRange {}

impl Record {
    /// A field that it lacks and cannot do without. On a device of one SM, `sm` is never needed.
    #[inline]
    pub fn missing_field(&self, sms: u16) -> Option<Field> {
        use Kind::*;
        let needs = |field, shown: bool| (!shown).then_some(field);
        let sm = needs(Field::Sm, self.sm.is_some() || sms == 1);
        let kernel = needs(Field::Kernel, self.kernel.is_some());
        match self.event {
            Issue | Start | Arrive | Exit | Lanes => sm.or(needs(Field::Warp, self.warp.is_some())),
            Ready => sm.or(needs(Field::Warps, self.warps.is_some())),
            Release => sm.or(needs(Field::Warps, self.warps.is_some() || self.warp.is_some())),
            Place | Resume | Preempt | Unlock | Needs | Cap | Quota | Throttle => sm,
            Retire => kernel.filter(|_| self.block.is_none() && sm.is_some()),
            Launch => {
                kernel.or(needs(Field::Threads, self.threads.is_some() || self.warps.is_some()))
            }
            Cancel | Finish => kernel,
            Reset | Epoch | End => None,
        }
    }

    /// The fields that it shows, with their values.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (Field, i128)> {
        crate::bits::members(self.shown()).filter_map(|index| {
            let field = *<Field as strum::VariantArray>::VARIANTS.get(usize::from(index))?;
            Some((field, self.get(field)?))
        })
    }

    /// The bases that it shows.
    pub fn bases(&self) -> impl Iterator<Item = (Resource, u32)> {
        Resource::ALL.into_iter().filter_map(|resource| Some((resource, self.base[resource]?)))
    }

    /// Whether `field` is a set of warp slots here.
    pub(super) fn is_mask(&self, field: Field) -> bool {
        matches!(field, Field::Warps | Field::LongWait | Field::Common | Field::Memory)
            && matches!(self.event, Kind::Ready | Kind::Release | Kind::Needs)
    }
}

/// Prints as `place kernel=0 block=3 sm=1 base.shared=512`, without the cycle.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.event)?;
        for (field, value) in self.fields() {
            if self.is_mask(field) {
                write!(f, " {field}={value:#x}")?;
            } else {
                write!(f, " {field}={value}")?;
            }
        }
        self.bases().try_for_each(|(resource, base)| write!(f, " base.{resource}={base}"))?;
        self.after.iter().flatten().try_for_each(|kernel| write!(f, " after={kernel}"))
    }
}
