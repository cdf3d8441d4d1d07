//! A scenario's `[host]` and `[[job]]` tables.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;
use warpsched::admission::{HostAdmission, Policy, Rules};

use super::read::{CYCLES, Reader};
use super::{Entry, Key};
use crate::input::{Size, any_case, spelled, unknown};
use crate::workload::{Job, Jobs, MAX_BLOCKS, MAX_KERNELS, Pairing, Phase, SPILL_PERCENT};

const MAX_JOBS: usize = HostAdmission::CLIENTS;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostEntry {
    memory: Key<Size<u64>>,
    admission: Option<AnyCase>,
    patience: Key<toml::Value>,
    #[serde(default, deserialize_with = "any_case")]
    pairing: Pairing,
    spill_percent: Key<u64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
struct AnyCase(#[serde(deserialize_with = "any_case")] Policy);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobEntry {
    name: Option<String>,
    arrival: Key<u64>,
    memory: Key<Size<u64>>,
    #[serde(default)]
    exclusive: bool,
    #[serde(default)]
    priority: i32,
    timeout: Key<u64>,
    dies: Key<u64>,
    repeat: Key<u64>,
    interval: Key<u64>,
    phases: Vec<Spanned<PhaseEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PhaseEntry {
    host: Key<u64>,
    kernel: Key<String>,
    blocks: Key<u64>,
}

/// The kernels that jobs name, in order of first use. A name may stand for a whole kernel list.
#[derive(Default)]
struct Library<'a> {
    entries: BTreeMap<&'a str, Vec<&'a Spanned<Entry>>>,
    by_name: HashMap<&'a str, std::ops::Range<usize>>,
}

impl Reader<'_> {
    pub(super) fn spill_percent(&self, host: &HostEntry) -> Result<u32> {
        Ok(self
            .number(&host.spill_percent, "spill_percent", 0..=100)?
            .map_or(SPILL_PERCENT, |p| p as u32))
    }

    /// Reads the jobs, and takes the kernels that they name out of `entries`.
    pub(super) fn jobs(
        &self,
        host: &HostEntry,
        tables: &[Spanned<JobEntry>],
        entries: &mut Vec<Spanned<Entry>>,
    ) -> Result<Option<Jobs>> {
        let mut jobs = Jobs {
            memory: host.memory.as_ref().map_or(u64::MAX, |size| size.get_ref().0),
            rules: self.rules(host)?,
            pairing: host.pairing,
            spill_percent: self.spill_percent(host)?,
            kernels: Vec::new(),
            list: Vec::new(),
        };
        if let (Some(memory), 0) = (&host.memory, jobs.memory) {
            return Err(self.error(memory, "`memory` cannot be 0"));
        }
        let (mut library, mut steps) = (Library::default(), 0);
        for entry in entries.iter() {
            if let Some(name) = &entry.get_ref().name {
                library.entries.entry(name).or_default().push(entry);
            }
        }
        for (number, table) in (1..).zip(tables) {
            let entry = table.get_ref();
            let copies = self.number(&entry.repeat, "repeat", 1..=MAX_JOBS as u64)?.unwrap_or(1);
            let interval = self.number(&entry.interval, "interval", CYCLES)?.unwrap_or(0);
            let arrival = self.number(&entry.arrival, "arrival", CYCLES)?.unwrap_or(0);
            let mut phases = Vec::new();
            for phase in &entry.phases {
                let more = self.phases(phase, &mut library, &mut jobs)?;
                steps += more.len() * copies as usize;
                if steps > MAX_KERNELS {
                    return Err(self.error(table, format!("more than {MAX_KERNELS} phases")));
                }
                phases.extend(more);
            }
            let first = Job {
                name: entry.name.clone().unwrap_or_else(|| format!("job-{number}")),
                arrival,
                memory: self.reservation(table, host)?,
                priority: entry.priority,
                timeout: self.number(&entry.timeout, "timeout", CYCLES)?,
                dies: self.number(&entry.dies, "dies", arrival..=*CYCLES.end())?,
                phases: phases.into(),
            };
            jobs.list.extend((0..copies).map(|copy| copy * interval).map(|delay| Job {
                arrival: arrival + delay,
                dies: first.dies.map(|cycle| cycle + delay),
                ..first.clone()
            }));
            if jobs.list.len() > MAX_JOBS {
                return Err(self.error(table, format!("more than {MAX_JOBS} jobs")));
            }
        }
        let taken: std::collections::HashSet<_> =
            library.by_name.keys().map(|&name| name.to_owned()).collect();
        entries
            .retain(|entry| entry.get_ref().name.as_ref().is_none_or(|name| !taken.contains(name)));
        Ok((!jobs.list.is_empty()).then_some(jobs))
    }

    fn rules(&self, host: &HostEntry) -> Result<Rules> {
        let patience = host.patience.as_ref().map(|key| {
            let word = key.get_ref().as_str().filter(|word| spelled(word) == "unbounded");
            let unbounded = word.map(|_| Rules::UNBOUNDED);
            let count = key.get_ref().as_integer().and_then(|count| count.try_into().ok());
            unbounded
                .or(count)
                .ok_or_else(|| self.error(key, "`patience` is a count, or \"unbounded\""))
        });
        Ok(Rules {
            policy: host.admission.map_or(Rules::DEFAULT.policy, |policy| policy.0),
            patience: patience.transpose()?.unwrap_or(Rules::DEFAULT.patience),
        })
    }

    fn reservation(&self, table: &Spanned<JobEntry>, host: &HostEntry) -> Result<Option<u64>> {
        let JobEntry { memory, exclusive, .. } = table.get_ref();
        let cause = match memory.as_ref().map(|size| size.get_ref().0) {
            None if !exclusive => return Ok(None),
            Some(0) => "`memory` cannot be 0: leave it out, or write `exclusive = true`",
            Some(_) if *exclusive => "a job has `memory` or is `exclusive`, not both",
            _ if host.memory.is_none() => {
                "a job reserves memory, so `[host]` needs the device's `memory`"
            }
            bytes => return Ok(Some(bytes.unwrap_or(0))),
        };
        Err(self.error(table, cause))
    }

    fn phases<'a>(
        &self,
        phase: &'a Spanned<PhaseEntry>,
        library: &mut Library<'a>,
        jobs: &mut Jobs,
    ) -> Result<Vec<Phase>> {
        let PhaseEntry { host, kernel, blocks } = phase.get_ref();
        let blocks = self.number(blocks, "blocks", 1..=(MAX_BLOCKS / 4).into())?;
        let name = match (self.number(host, "host", CYCLES)?, kernel, blocks) {
            (Some(cycles), None, None) => return Ok(vec![Phase::Host(cycles)]),
            (None, Some(name), _) => name,
            _ => {
                return Err(
                    self.error(phase, "a phase is `{ host = CYCLES }` or `{ kernel = \"NAME\" }`")
                );
            }
        };
        if !library.by_name.contains_key(name.get_ref().as_str()) {
            let first = jobs.kernels.len();
            self.shelve(name, library, jobs)?;
            library.by_name.insert(name.get_ref(), first..jobs.kernels.len());
        }
        let launch = |index: usize| {
            let kernel = &jobs.kernels[index];
            let parts =
                kernel.reshaped.as_ref().map_or(1, |from| from.original.threads / kernel.threads);
            let blocks =
                blocks.map_or(kernel.blocks, |blocks| (blocks as u32).saturating_mul(parts));
            Phase::Kernel { index, blocks }
        };
        Ok(library.by_name[name.get_ref().as_str()].clone().map(launch).collect())
    }

    /// Adds the kernels of the entry called `name` to those of the jobs.
    fn shelve(&self, name: &Spanned<String>, library: &Library<'_>, jobs: &mut Jobs) -> Result<()> {
        let mut named = library.entries.get(name.get_ref().as_str()).into_iter().flatten();
        let Some(table) = named.next() else {
            let known = library.entries.keys().copied();
            return Err(self.error(name, unknown("kernel", name.get_ref(), known)));
        };
        if let Some(twin) = named.next() {
            return Err(self.error(
                twin,
                format!("a job names `{}`, but two kernels are called that", name.get_ref()),
            ));
        }
        let entry = table.get_ref();
        let unusable = [
            ("stream", entry.stream.is_some()),
            ("after", !entry.after.is_empty()),
            ("launch", entry.launch.is_some()),
            ("cancel", entry.cancel.is_some()),
            ("repeat", entry.repeat.is_some()),
            ("tenant", entry.tenant.is_some()),
            ("cap", entry.cap.is_some()),
            ("goal_thread_ipc", entry.goal_thread_ipc.is_some()),
            ("goal_share", entry.goal_share.is_some()),
            ("max_slowdown", entry.max_slowdown.is_some()),
            ("copies", !entry.copies.is_empty()),
        ];
        if let Some((key, _)) = unusable.iter().find(|key| key.1) {
            return Err(
                self.error(table, format!("a job launches this kernel, so it takes no `{key}`"))
            );
        }
        for mut kernel in self.behaviour(table, name.get_ref().clone(), 0)?.kernels {
            kernel.origin = self.origin(table);
            self.apply_keys(entry, 0, jobs.spill_percent, &mut kernel)?;
            jobs.kernels.push(kernel);
        }
        Ok(())
    }
}
