//! Invariants of the event stream itself. They would catch a fault that is in the spec, and so in
//! both implementations.

use warpsched::{Block, Event, KernelId, Placement};

/// Counts each kernel's blocks in and out.
#[derive(Default)]
pub struct Audit {
    kernels: Vec<Account>,
}

struct Account {
    id: KernelId,
    /// The blocks that it is owed, unless it is cancelled.
    blocks: Option<u32>,
    placed: u32,
    resident: Vec<Block>,
    /// The blocks that have been preempted and have not resumed.
    suspended: Vec<u32>,
}

impl Audit {
    /// Whether every kernel that was admitted has finished.
    pub fn is_settled(&self) -> bool {
        self.kernels.is_empty()
    }

    /// Takes the next accepted event.
    pub fn note(&mut self, event: &Event) {
        match *event {
            Event::Launch(launch) => {
                let (id, blocks) = (launch.kernel, Some(launch.blocks));
                self.kernels.push(Account {
                    id,
                    blocks,
                    placed: 0,
                    resident: Vec::new(),
                    suspended: Vec::new(),
                });
            }
            Event::Cancel { kernel } => self.account(kernel).blocks = None,
            Event::Reset => self.kernels.clear(),
            Event::Place(placement) => {
                let account = self.account(placement.block.kernel);
                assert_eq!(placement.block.index, account.placed, "each block is placed once");
                account.placed += 1;
                account.resident.push(placement.block);
            }
            Event::Preempt(block) => self.account(block.kernel).suspended.push(block.index),
            Event::Resume(Placement { block, .. }) => {
                let account = self.account(block.kernel);
                let found = account.suspended.extract_if(.., |index| *index == block.index).count();
                let is_away = account.resident.iter().all(|other| other.index != block.index);
                assert!(found == 1 && is_away, "a block resumes once, after it has been saved");
                account.resident.push(block);
            }
            Event::Retire(block) => {
                let resident = &mut self.account(block.kernel).resident;
                let retired = resident.extract_if(.., |other| *other == block).count();
                assert_eq!(retired, 1, "each block retires once");
            }
            Event::Finish { kernel } => {
                let account = self.account(kernel);
                assert_eq!(account.resident, [], "a kernel finishes after its blocks");
                let has_run = |all| all == account.placed && account.suspended.is_empty();
                assert!(account.blocks.is_none_or(has_run), "a block is lost");
                self.kernels.retain(|account| account.id != kernel);
            }
            _ => {}
        }
    }

    fn account(&mut self, id: KernelId) -> &mut Account {
        self.kernels.iter_mut().find(|account| account.id == id).expect("an unfinished kernel")
    }
}
