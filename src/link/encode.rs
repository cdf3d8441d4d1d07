//! The host's inputs, as writes of registers.

use super::Error;
use super::layout::Word;
use super::registers::{Action, After, Barriers, Extras, Kernel, Needs, Order, Setting};
use super::roster::Roster;
use crate::{Cap, Device, Event, Footprint, Launch, Quota, Rule, SmId, TenantId, Violation, bits};

/// An input: the registers to write, by address, and the command that follows.
#[derive(Debug)]
pub(super) struct Encoded {
    pub writes: heapless::Vec<(u8, u32), 6>,
    pub action: Action,
    /// What the design will call the kernel of a launch.
    pub tag: u8,
}

impl Encoded {
    /// The RTL trusts its host, so this refuses whatever the model would.
    pub fn new<E>(device: &Device, roster: &Roster, event: &Event) -> Result<Self, Error<E>> {
        let of = |action| Self { writes: heapless::Vec::new(), action, tag: 0 };
        let setting = |sm: SmId, tenant: Option<TenantId>, value, flag: bool| {
            Rule::UnknownSm.require(sm.0 < device.sms)?;
            Rule::UnknownTenant.require(tenant.is_none_or(|id| id.0 < device.tenants))?;
            let (sm, tenant, flag) = (sm.0.into(), one_hot(tenant), flag.into());
            Ok::<_, Violation>(Setting { value, sm, tenant, flag })
        };
        match *event {
            Event::Launch(launch) => of(Action::Launch).with_launch(device, roster, &launch),
            Event::Cancel { kernel } => {
                let tag = roster.tag(kernel).ok_or(Violation::from(Rule::UnknownKernel))?;
                of(Action::Cancel).with(Kernel { tag: tag.into(), ..Kernel::unpack(0) })
            }
            Event::Reset => Ok(of(Action::Reset)),
            Event::Epoch => Ok(of(Action::Epoch)),
            Event::Cap(Cap { sm, tenant, blocks, preempt }) => {
                let blocks = blocks.min(device.block_slots.saturating_add(1)).into();
                of(Action::Cap).with(setting(sm, Some(tenant), blocks, preempt)?)
            }
            Event::Quota(Quota { sm, tenant, share, guaranteed }) => {
                of(Action::Quota).with(setting(sm, Some(tenant), share, guaranteed)?)
            }
            Event::Throttle { sm, tenths } => {
                of(Action::Throttle).with(setting(sm, None, tenths.min(10).into(), false)?)
            }
            _ => Err(Error::Refused(Rule::NotAnInput.into())),
        }
    }

    fn with<W: Word, E>(mut self, word: W) -> Result<Self, Error<E>> {
        // A launch has the most, and they fit.
        let _ = self.writes.push((W::CODE, word.pack().map_err(Error::Unsupported)?));
        Ok(self)
    }

    fn with_launch<E>(
        mut self,
        device: &Device,
        roster: &Roster,
        launch: &Launch,
    ) -> Result<Self, Error<E>> {
        let Footprint { warps, need, private, carveout, .. } = Footprint::new(device, launch)?;
        self.tag = roster.tag_for(device, launch.kernel)?;
        let after = launch.after.map(|id| roster.tag(id?));
        let named = after.iter().rev().fold(0, |mask, tag| mask << 1 | u32::from(tag.is_some()));
        let [first, second, third, fourth] = after.map(|tag| tag.unwrap_or(0).into());
        let kernel = Kernel {
            tag: self.tag.into(),
            last_block: launch.blocks.saturating_sub(1),
            warps: warps.into(),
            tenant: one_hot(launch.tenant),
        };
        let order = Order {
            stream: launch.stream.ok_or(Error::Unsupported("stream"))?,
            rank: launch.priority.wrapping_add(8) as u32,
            local_bytes: launch.local,
        };
        self.with(kernel)?
            .with(order)?
            .with(After { first, second, third, fourth, named })?
            .with(Needs { registers: need.registers, shared: need.shared })?
            .with(Extras { carveout, private_need: private })?
            .with(Barriers { barriers: need.barriers })
    }
}

fn one_hot(tenant: Option<TenantId>) -> u32 {
    tenant.map_or(0, |tenant| bits::bit(tenant.0) as u32)
}
