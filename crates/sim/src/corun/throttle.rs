//! Runs the throttle of register sharing.

use anyhow::Result;
use warpsched::device::Sharing;
use warpsched::sharing::Throttle;
use warpsched::{Cycle, Host};

use super::ticker::Ticker;
use crate::engine::Setup;
use crate::{Driver, Port};

pub struct Throttler {
    throttle: Box<Throttle<Host>>,
    /// It runs while the device has kernels.
    ticker: Option<Ticker>,
}

impl Throttler {
    pub fn new(setup: Setup) -> Option<Self> {
        (setup.device.sharing == Sharing::Registers && setup.workload.sharing.throttle)
            .then(|| Self { throttle: Box::default(), ticker: None })
    }
}

impl Driver for Throttler {
    fn act(&mut self, port: &mut Port) -> Result<Option<Cycle>> {
        if port.was_reset() {
            (*self.throttle, self.ticker) = Default::default();
        }
        if port.dispatcher().kernels().next().is_none() {
            self.ticker = None;
            return Ok(None);
        }
        let starts = self.ticker.is_none();
        let ticker = self.ticker.get_or_insert(Ticker::new(port.now(), Throttle::<Host>::WINDOW));
        if ticker.ticks(port) || starts {
            let mut writes = Vec::new();
            let device = port.dispatcher().device();
            self.throttle.update(device, |sm| port.unit_stalls(sm) as u32, |e| writes.push(e));
            ticker.is_quiet &= writes.is_empty();
            writes.into_iter().for_each(|event| port.write(event));
        }
        Ok(ticker.next(port))
    }
}
