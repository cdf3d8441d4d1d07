//! The compiler's part in resource sharing: which instructions use the common part.

use warpsched::device::Sharing;
use warpsched::sharing::{Renumbering, private_registers};
use warpsched::{Footprint, Launch};

use super::Setup;
use super::kernels::Running;
use crate::workload::{Inst, Kind, Op, Source, Space, Warp};

/// It reads as zero, and takes no room.
const ZERO_REGISTER: u16 = 255;

/// What an instruction needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub common: bool,
    /// Only the throttle looks at this, so it is clear unless registers are shared.
    pub memory: bool,
}

/// Where a kernel's private part ends.
#[derive(Debug, Default)]
pub enum Private {
    #[default]
    Everything,
    Registers {
        count: u32,
        numbers: Option<Box<Renumbering>>,
        ops: Vec<Needs>,
    },
    /// Each shared access says whether it goes past that.
    Shared,
}

impl Private {
    /// To be called before the first block of `source`.
    pub fn new(setup: &Setup, launch: &Launch, source: &mut Source) -> Self {
        let Setup { device, workload, .. } = setup;
        match device.sharing {
            Sharing::None => Self::Everything,
            Sharing::Registers => Self::Registers {
                count: private_registers(launch.request.registers, device.private_percent),
                numbers: workload.sharing.renumber.then(Box::default),
                ops: Vec::new(),
            },
            Sharing::Shared => {
                let bytes = Footprint::new(device, launch).map_or(0, |footprint| footprint.private);
                source.mark_private_shared(bytes);
                Self::Shared
            }
        }
    }

    /// Looks at those of `all` that are new.
    pub fn extend(&mut self, all: &[Op]) {
        let Self::Registers { count, numbers, ops } = self else { return };
        for op in &all[ops.len()..] {
            let named = op.src.iter().chain(op.dst.iter()).filter(|&&name| name < ZERO_REGISTER);
            let number = |&name: &u16| numbers.as_mut().map_or(name + 1, |n| n.number(name as u8));
            ops.push(Needs {
                common: u32::from(named.map(number).max().unwrap_or(0)) > *count,
                memory: matches!(op.kind, Kind::Memory(Space::Global | Space::Local, _)),
            });
        }
    }
}

impl Running {
    /// What an instruction needs.
    #[inline]
    pub fn needs(&self, inst: Inst) -> Needs {
        match self.private {
            Private::Everything => Needs::default(),
            Private::Registers { ref ops, .. } => ops[inst.op as usize],
            Private::Shared => Needs { common: inst.reaches_common(), memory: false },
        }
    }

    /// Whether an instruction that `stream` has yet to fetch touches the common shared memory.
    pub fn has_common_ahead(&self, stream: &Warp) -> bool {
        matches!(self.private, Private::Shared) && stream.will_reach_common()
    }
}
