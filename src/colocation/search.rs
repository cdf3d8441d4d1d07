//! The offline search for a pair's best plan. The caller runs the kernels; this says which runs.

use super::{Freedom, Pair, Plan, Side, Version, gain};
use crate::Cycle;
use crate::device::variants;

/// A count of persistent blocks is good if it takes at most this much longer than the most.
const PERSISTENT_SLACK_PERCENT: u64 = 2;
/// An elastic version is dropped if, alone, it takes this much longer than the original.
const ELASTIC_SLACK_PERCENT: u64 = 20;
/// The most steps of a climb, so that a search ends whatever the profiler says.
const MAX_STEPS: usize = 16;

/// Runs kernels, on a GPU or a model of one. A search may ask the same thing twice.
pub trait Profiler {
    /// Why a run failed.
    type Error;
    /// The time of one kernel alone.
    fn alone(&mut self, side: Side, version: Version) -> Result<Cycle, Self::Error>;
    /// The time until both have ended.
    fn together(&mut self, plan: Plan) -> Result<Cycle, Self::Error>;
}

variants! {
    /// How many plans a search tries.
    Effort {
        /// The few that the paper's rules leave.
        Paper,
        /// Those, then the neighbours of the best for as long as one is better.
        Climb,
        /// Every plan that fits.
        Exhaustive,
    }
}

/// The result of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    /// The time of each kernel alone, unchanged.
    pub alone: [Cycle; 2],
    /// The quickest plan tried, and its time. It may be no quicker than running them in turn.
    pub best: Option<(Plan, Cycle)>,
}

impl Found {
    /// The best plan, if it beats running the two in turn.
    pub fn winner(&self) -> Option<Plan> {
        self.best.filter(|&(_, time)| gain(self.alone, time) > 0).map(|(plan, _)| plan)
    }
}

/// The smallest count from 1 to `most` that `is_good`, by bisection. `most` is good untried.
pub fn smallest_good<E>(most: u8, mut is_good: impl FnMut(u8) -> Result<bool, E>) -> Result<u8, E> {
    let (mut low, mut high) = (1, most);
    while low < high {
        let middle = low.midpoint(high);
        if is_good(middle)? { high = middle } else { low = middle + 1 }
    }
    Ok(high)
}

impl Pair<'_> {
    /// Looks for the plan under which both kernels end soonest.
    pub fn search<P: Profiler>(&self, effort: Effort, profiler: &mut P) -> Result<Found, P::Error> {
        let [first, second] = self.unchanged();
        let alone = [profiler.alone(Side::First, first)?, profiler.alone(Side::Second, second)?];
        let mut search = Search { pair: self, profiler, found: Found { alone, best: None } };
        match effort {
            _ if self.options().next().is_none() => {}
            Effort::Paper => search.by_the_paper()?,
            Effort::Climb => {
                search.by_the_paper()?;
                search.climb()?;
            }
            Effort::Exhaustive => search.everything()?,
        }
        Ok(search.found)
    }
}

struct Search<'a, P> {
    pair: &'a Pair<'a>,
    profiler: &'a mut P,
    found: Found,
}

impl<P: Profiler> Search<'_, P> {
    fn by_the_paper(&mut self) -> Result<(), P::Error> {
        let (firsts, seconds) = (self.shortlist(Side::First)?, self.shortlist(Side::Second)?);
        for first in firsts {
            for &second in &seconds {
                let (mut had_room, mut gained) = (false, false);
                for blocks in (1..=first.blocks).rev() {
                    let plans = self.pair.fill([Version { blocks, ..first }, second]);
                    for plan in plans.filter(|plan| plan[1].blocks >= second.blocks.div_ceil(2)) {
                        had_room |= plan[1].blocks > second.blocks / 2;
                        gained |= gain(self.found.alone, self.attempt(plan)?) > 0;
                    }
                }
                if second.parts > 1 && had_room && !gained {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The versions that lose little alone, each with its smallest good count.
    fn shortlist(&mut self, side: Side) -> Result<heapless::Vec<Version, 3>, P::Error> {
        let subject = side.of(self.pair.subjects);
        let mut kept = heapless::Vec::new();
        for mut version in subject.versions(self.pair.device) {
            let time = self.profiler.alone(side, version)?;
            if !is_within(time, side.of(self.found.alone), ELASTIC_SLACK_PERCENT) {
                continue;
            }
            if subject.freedom > Freedom::None {
                version.blocks = smallest_good(version.blocks, |blocks| {
                    let fewer = self.profiler.alone(side, Version { blocks, ..version })?;
                    Ok(is_within(fewer, time, PERSISTENT_SLACK_PERCENT))
                })?;
            }
            // There is a row for each of `Version::PARTS`.
            let _ = kept.push(version);
        }
        Ok(kept)
    }

    /// A count that is enough alone is often too few beside a partner, which the paper's rules miss.
    fn climb(&mut self) -> Result<(), P::Error> {
        let pair = self.pair;
        if let (None, Some(plan)) = (self.found.best, pair.options().next()) {
            self.attempt(plan)?;
        }
        for _ in 0..MAX_STEPS {
            let Some((best, _)) = self.found.best else { break };
            for plan in neighbours(pair, best) {
                self.attempt(plan)?;
            }
            if self.found.best.is_some_and(|(plan, _)| plan == best) {
                break;
            }
        }
        Ok(())
    }

    fn everything(&mut self) -> Result<(), P::Error> {
        let pair = self.pair;
        for plan in pair.options() {
            let is_capped = plan.map(|v| v.registers) != pair.unchanged().map(|v| v.registers);
            let least = if is_capped { plan[1].blocks } else { 1 };
            let fewer =
                (least..=plan[1].blocks).map(|blocks| [plan[0], Version { blocks, ..plan[1] }]);
            fewer
                .filter(|&plan| pair.fits(plan))
                .try_for_each(|plan| self.attempt(plan).map(drop))?;
        }
        Ok(())
    }

    fn attempt(&mut self, plan: Plan) -> Result<Cycle, P::Error> {
        let time = self.profiler.together(plan)?;
        if self.found.best.is_none_or(|(_, best)| time < best) {
            self.found.best = Some((plan, time));
        }
        Ok(time)
    }
}

/// The plans that differ from `plan` by a block on either side, or by one side's block size.
fn neighbours(pair: &Pair<'_>, plan: Plan) -> impl Iterator<Item = Plan> {
    let nearby = move |side: Side| {
        let current = side.of(plan);
        side.of(pair.subjects).versions(pair.device).flat_map(move |version| {
            let blocks = u32::from(current.blocks) * u32::from(version.parts);
            let blocks = blocks.div_ceil(current.parts.max(1).into()).min(254) as u8;
            let step = u8::from(version.parts == current.parts);
            (blocks.saturating_sub(step).max(1)..=blocks + step)
                .map(move |blocks| Version { blocks, ..version })
        })
    };
    let wishes = nearby(Side::First).flat_map(move |a| nearby(Side::Second).map(move |b| [a, b]));
    wishes
        .filter(move |[a, b]| a.parts == plan[0].parts || b.parts == plan[1].parts)
        .flat_map(|wish| pair.fill(wish))
}

fn is_within(time: Cycle, base: Cycle, percent: u64) -> bool {
    u128::from(time) * 100 <= u128::from(base) * u128::from(100 + percent)
}
