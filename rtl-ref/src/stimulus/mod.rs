//! Random inputs straight into the model, with no pipelines in between. They reach the corners that
//! workloads seldom do: several commands in a cycle, stale ready bits, cancels of choices in flight.

mod host;
mod sm;

use anyhow::Result;
use fastrand::Rng;
use warpsched::{Cycle, Device, Event, Gpu, Host, KernelId, SmId};

use self::sm::Warps;
use crate::{Sink, Stimulus};

/// A seeded stream of legal inputs of every kind.
#[derive(Clone, Copy, Debug)]
pub struct RandomInputs {
    /// Selects the stream.
    pub seed: u64,
    /// Its length.
    pub cycles: Cycle,
}

/// How often things happen, each as one in so many cycles. It changes now and then.
#[derive(Default)]
struct Mood {
    launch: u32,
    cancel: u32,
    exit: u32,
    arrive: u32,
    ready: u32,
    write: u32,
}

struct Run<'a, 's> {
    device: &'a Device,
    gpu: Box<Gpu<Host>>,
    sink: Sink<'s>,
    rng: Rng,
    mood: Mood,
    now: Cycle,
    last_placed: KernelId,
}

impl Stimulus for RandomInputs {
    fn run(&self, device: &Device, sink: Sink<'_>) -> Result<()> {
        let gpu = crate::model(device)?;
        let (rng, mood) = (Rng::with_seed(self.seed), Mood::default());
        let mut run = Run { device, gpu, sink, rng, mood, now: 0, last_placed: KernelId(0) };
        let mut sms = vec![Warps::default(); device.sms.into()];
        let mut decisions = Vec::new();
        let era = 400 + device.launch_latency.min(1 << 20);
        for now in 0..self.cycles {
            run.now = now;
            if now == 0 || run.one_in(era) {
                run.change_mood();
            }
            run.gpu.step(now, |event| decisions.push(*event))?;
            sms.iter_mut().for_each(Warps::begin_cycle);
            for event in decisions.drain(..) {
                if let Event::Place(placement) | Event::Resume(placement) = event {
                    run.last_placed = placement.block.kernel;
                }
                if let Some(sm) = event.sm() {
                    sms[usize::from(sm.0)].follow(&event);
                }
                (run.sink)(now, &event)?;
            }
            for (id, sm) in (0..).zip(&mut sms) {
                run.report(SmId(id), sm)?;
            }
            if run.command(era)? {
                sms.fill(Warps::default());
            }
            run.write()?;
        }
        Ok(())
    }
}

impl Run<'_, '_> {
    fn one_in(&mut self, cycles: u32) -> bool {
        self.rng.u32(..cycles) == 0
    }

    /// Small numbers as often as large ones, up to `most`, and often a round share of it.
    fn skewed(&mut self, most: u32) -> u32 {
        let top = most >> self.rng.u32(..=most.max(1).ilog2().min(5));
        if self.one_in(8) { top } else { self.rng.u32(..=top) }
    }

    fn change_mood(&mut self) {
        let mut pick = |choices: [u32; 3]| choices[self.rng.usize(..3)];
        self.mood = Mood {
            launch: pick([3, 30, 300]),
            cancel: pick([20, 200, 2000]),
            exit: pick([2, 10, 60]),
            arrive: pick([2, 8, 100]),
            ready: pick([1, 3, 20]),
            write: pick([3, 10, 100]),
        };
    }

    /// Gives the model an input, and passes it on unless the model refuses it.
    fn offer(&mut self, event: Event) -> Result<bool> {
        let accepted = self.gpu.input(self.now, &event).is_ok();
        if accepted {
            (self.sink)(self.now, &event)?;
        }
        Ok(accepted)
    }
}
