//! A scenario's keys for co-runs.

use std::ops::RangeInclusive;

use anyhow::Result;
use toml::Spanned;

use super::read::Reader;
use super::{Entry, Key, spanned};
use crate::workload::{Behaviour, Corun, Goal, Kernel, Workload};

/// The most that the host's tables hold.
const MAX_TENANTS: u64 = 4;

impl Reader<'_> {
    /// Reads a kernel's tenant, cap and goal.
    pub(super) fn apply_corun_keys(&self, entry: &Entry, kernel: &mut Kernel) -> Result<()> {
        kernel.tenant = self.number(&entry.tenant, "tenant", 0..=MAX_TENANTS - 1)?.map(|n| n as u8);
        kernel.cap = self.number(&entry.cap, "cap", 1..=64)?.map(|blocks| blocks as u8);
        let goals = [
            (
                &entry.goal_thread_ipc,
                "goal_thread_ipc",
                1.0..=1e6,
                Goal::ThreadIpc as fn(f64) -> Goal,
            ),
            (&entry.goal_share, "goal_share", 0.01..=2.0, Goal::Share),
            (&entry.max_slowdown, "max_slowdown", 1.0..=1000.0, Goal::MaxSlowdown),
        ];
        for (key, name, range, goal) in goals {
            let Some(value) = key else { continue };
            self.within(value, name, *value.get_ref(), range)?;
            if matches!(kernel.behaviour, Behaviour::Fixed { .. }) {
                return Err(self.error(value, format!("`{name}` needs a `program` or a `trace`")));
            }
            if kernel.goal.replace(goal(*value.get_ref())).is_some() {
                return Err(self.error(value, "a kernel has at most one goal"));
            }
        }
        Ok(())
    }

    /// Sets up the co-run, if anything asks for one. `entries` has each kernel's own.
    pub(super) fn corun(
        &self,
        table: Key<Corun>,
        entries: &[&Spanned<Entry>],
        workload: &mut Workload,
    ) -> Result<()> {
        let asks = |kernel: &Kernel| kernel.goal.is_some() || kernel.cap.is_some();
        let has_tenants = workload.corun_tenants() > 0;
        if table.is_none() && !has_tenants && !workload.kernels.iter().any(asks) {
            return Ok(());
        }
        let table = table.unwrap_or_else(|| spanned(Corun::default()));
        let corun = table.get_ref();
        self.within(&table, "margin", corun.margin, 0.0..=1.0)?;
        self.within(&table, "fairness", corun.fairness, 0.0..=1.0)?;
        self.within(&table, "max_alpha", corun.max_alpha.into(), 1.0..=16.0)?;

        let mut streams = Vec::new();
        for (kernel, entry) in workload.kernels.iter_mut().zip(entries) {
            if !has_tenants && kernel.stream != 0 {
                let known = streams.iter().position(|&stream| stream == kernel.stream);
                kernel.tenant = Some(known.unwrap_or(streams.len()) as u8);
                streams.extend(known.is_none().then_some(kernel.stream));
            }
            if streams.len() as u64 > MAX_TENANTS {
                let cause = format!(
                    "a co-run has at most {MAX_TENANTS} streams; with more, give each kernel in it a `tenant`"
                );
                return Err(self.error(entry, cause));
            }
            if asks(kernel) && kernel.tenant.is_none() {
                let key = if has_tenants { "a `tenant`" } else { "a nonzero `stream`" };
                return Err(self.error(entry, format!("a kernel with a goal or a cap needs {key}")));
            }
        }
        if workload.corun_tenants() == 0 {
            return Err(self.error(&table, "a co-run needs kernels on nonzero streams"));
        }
        workload.corun = Some(table.into_inner());
        Ok(())
    }

    fn within<T>(
        &self,
        at: &Spanned<T>,
        name: &str,
        value: f64,
        range: RangeInclusive<f64>,
    ) -> Result<()> {
        if range.contains(&value) {
            return Ok(());
        }
        let (least, most) = range.into_inner();
        Err(self.error(at, format!("`{name}` is {value}; the range is {least} to {most}")))
    }
}

impl Entry {
    pub(super) fn write_corun_keys(&mut self, kernel: &Kernel) {
        self.tenant = kernel.tenant.map(|tenant| spanned(tenant.into()));
        self.cap = kernel.cap.map(|blocks| spanned(blocks.into()));
        match kernel.goal {
            Some(Goal::ThreadIpc(ipc)) => self.goal_thread_ipc = Some(spanned(ipc)),
            Some(Goal::Share(share)) => self.goal_share = Some(spanned(share)),
            Some(Goal::MaxSlowdown(bound)) => self.max_slowdown = Some(spanned(bound)),
            None => {}
        }
    }
}
