//! What `plan` prints.

use std::fmt;

use serde::Serialize;
use warpsched::colocation::{Pair, Plan, Side, Version};

use super::operand::Entrant;
use crate::pairing::Searched;

/// The plans that the table shows; the JSON has them all.
const SHOWN: usize = 12;

/// Whether two kernels fit together, and the plans under which they would.
#[derive(Serialize)]
pub struct Answer {
    device: String,
    /// In launch order, each as it would run alone.
    kernels: [Named; 2],
    /// Whether the second kernel's blocks find room once the first has filled the SM.
    fits_as_is: bool,
    /// How many do.
    room: u8,
    /// What keeps more out.
    limited_by: Vec<String>,
    /// The simulated ones first, quickest first; then the others, least changed first.
    plans: Vec<Row>,
    timing: Option<Timing>,
}

#[derive(Serialize)]
struct Named {
    name: String,
    #[serde(flatten)]
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
struct Form {
    blocks_per_sm: u8,
    threads: u32,
    registers: u32,
    shared: u32,
    /// Into how many blocks an original one is cut.
    elastic: u8,
    register_cap: Option<u32>,
}

#[derive(Serialize)]
struct Row {
    kernels: [Form; 2],
    /// The bytes of shared memory that both launches have to ask for.
    carveout: u32,
    /// The share of the time in turn that it saved in the search.
    makespan_cut: Option<f64>,
}

#[derive(Serialize)]
struct Timing {
    alone: [u64; 2],
    in_turn: u64,
    /// Under the first of the plans.
    together: Option<u64>,
    /// In cycles; 0 if they had better run in turn.
    gain: u64,
    makespan_cut: f64,
}

fn forms(pair: &Pair<'_>, plan: Plan) -> [Form; 2] {
    Side::BOTH.map(|side| {
        let (Version { parts, registers, blocks }, shape) =
            (side.of(plan), side.of(pair.shapes(plan)));
        Form {
            blocks_per_sm: blocks,
            threads: shape.threads,
            registers,
            shared: shape.request.shared,
            elastic: parts,
            register_cap: (registers < side.of(pair.unchanged()).registers).then_some(registers),
        }
    })
}

impl Row {
    fn new(pair: &Pair<'_>, plan: Plan, makespan_cut: Option<f64>) -> Self {
        Self { kernels: forms(pair, plan), carveout: pair.carveout(plan), makespan_cut }
    }
}

impl Answer {
    pub(super) fn new(device: &str, pair: &Pair<'_>, entrants: &[Entrant; 2]) -> Self {
        let (unchanged, mut plans) = (pair.unchanged(), Vec::from_iter(pair.options()));
        let room = pair.room(unchanged);
        let binding = pair.limits(unchanged).filter(|&(_, blocks)| blocks == u32::from(room));
        plans.sort_by_key(|plan| {
            let capped =
                plan.map(|version| version.registers) != unchanged.map(|version| version.registers);
            (capped, plan[0].parts * plan[1].parts)
        });
        Self {
            device: device.to_owned(),
            kernels: Side::BOTH.map(|side| Named {
                name: side.of(entrants.each_ref()).name.clone(),
                form: side.of(forms(pair, unchanged)),
            }),
            fits_as_is: room > 0,
            room,
            limited_by: match pair.forbidden_by() {
                Some(key) => vec![key.to_owned()],
                None => binding.map(|(limit, _)| limit.to_string()).collect(),
            },
            plans: plans.into_iter().map(|plan| Row::new(pair, plan, None)).collect(),
            timing: None,
        }
    }

    pub(super) fn add_timing(&mut self, pair: &Pair<'_>, Searched { found, trials }: &Searched) {
        let tried: Vec<_> =
            trials.iter().map(|&(plan, share)| Row::new(pair, plan, Some(1.0 - share))).collect();
        self.plans.retain(|row| tried.iter().all(|other| other.kernels != row.kernels));
        self.plans.splice(..0, tried);
        let (in_turn, together) = (found.alone.iter().sum::<u64>(), found.best.map(|best| best.1));
        let gain =
            together.map_or(0, |together| warpsched::colocation::gain(found.alone, together));
        let makespan_cut = gain as f64 / in_turn.max(1) as f64;
        self.timing = Some(Timing { alone: found.alone, in_turn, together, gain, makespan_cut });
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cap =
            self.register_cap.map_or(String::new(), |cap| format!(", at most {cap} registers"));
        f.pad(&format!("{} x {} threads{cap}", self.blocks_per_sm, self.threads))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = self
            .kernels
            .each_ref()
            .map(|kernel| crate::demangled(&kernel.name).escape_debug().to_string());
        for (name, Named { form, .. }) in [&first, &second].into_iter().zip(&self.kernels) {
            let Form { registers, shared, .. } = form;
            writeln!(
                f,
                "{name}: {form} per SM alone, {registers} registers, {shared} bytes shared"
            )?;
        }
        let (device, limits) = (&self.device, self.limited_by.join(" and "));
        match self.room {
            0 => writeln!(
                f,
                "\nAs they are, they cannot share an SM of {device}. In the way: {limits}."
            )?,
            room => writeln!(
                f,
                "\nAs they are, they can share an SM of {device}: {first} leaves room for {room} of {second}, limited by {limits}."
            )?,
        }
        if self.plans.is_empty() {
            return writeln!(f, "No block count, block size or register cap changes that.");
        }
        let heading = if self.timing.is_some() { "makespan cut" } else { "" };
        let line = |first: &dyn fmt::Display, second: &dyn fmt::Display, last: &str| {
            format!("  {first:40.40} {second:40.40} {last}").trim_end().to_owned()
        };
        writeln!(f, "\nBlocks that fit on an SM together:\n{}", line(&first, &second, heading))?;
        for Row { kernels: [a, b], makespan_cut, .. } in self.plans.iter().take(SHOWN) {
            let cut = makespan_cut.map_or(String::new(), |cut| format!("{:11.1}%", 100.0 * cut));
            writeln!(f, "{}", line(a, b, &cut))?;
        }
        if self.plans.len() > SHOWN {
            writeln!(f, "  and {} more; --json lists them", self.plans.len() - SHOWN)?;
        }
        match self.timing {
            None => writeln!(f, "\nNo gain is predicted, as nothing was simulated."),
            Some(Timing { in_turn, gain: 0, .. }) => {
                writeln!(
                    f,
                    "\nRun them in turn ({in_turn} cycles): no plan that was tried is quicker."
                )
            }
            Some(Timing { alone: [a, b], in_turn, gain, makespan_cut, .. }) => writeln!(
                f,
                "\nThe first plan takes {} cycles, against {a} + {b} in turn: a gain of {gain} ({:.1}%).",
                in_turn - gain,
                100.0 * makespan_cut
            ),
        }
    }
}
