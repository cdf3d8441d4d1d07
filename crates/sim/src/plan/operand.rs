//! Finding the kernel that an argument names.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use warpsched::Device;
use warpsched::colocation::Subject;

use crate::input::{read_text, unknown};
use crate::kernel_name::named;
use crate::pairing::Candidate;
use crate::ptxas::Log;
use crate::workload::{DeviceEntry, Kernel, Workload};

/// An argument: where the kernel is, and which one it is there.
#[derive(Clone)]
pub struct Operand {
    path: String,
    origin: Origin,
    selector: Option<String>,
    /// It is one of two that a single argument stands for.
    is_half: bool,
}

#[derive(Clone)]
enum Origin {
    Workload(Box<Workload>),
    Ptxas(Log),
}

/// A kernel to plan for.
pub struct Entrant {
    pub name: String,
    pub subject: Subject,
    /// What can be simulated, unless it comes from `ptxas`.
    pub candidate: Option<Candidate>,
}

impl Operand {
    pub fn load(argument: &str) -> Result<Self> {
        let split = argument.rsplit_once(':').filter(|_| !Path::new(argument).exists());
        let (path, selector) =
            split.map_or((argument, None), |(path, name)| (path, Some(name.to_owned())));
        let file = Path::new(path);
        let is_workload = |extension| {
            ["toml", "g", "trace", "traceg", "xz"].iter().any(|known| extension == *known)
        };
        let may_be_log =
            file.exists() && !file.is_dir() && !file.extension().is_some_and(is_workload);
        let origin = match may_be_log.then(|| read_text(file)).transpose()? {
            Some(text) if Log::recognises(&text) => Origin::Ptxas(Log::parse(&text, file)?),
            _ => Origin::Workload(Box::new(Workload::load(file)?)),
        };
        Ok(Self { path: path.to_owned(), origin, selector, is_half: false })
    }

    /// Its two kernels.
    pub fn split(self) -> Result<[Self; 2]> {
        ensure!(self.selector.is_none(), "the second kernel is missing");
        Ok(["0", "1"].map(|number| Self {
            selector: Some(number.into()),
            is_half: true,
            ..self.clone()
        }))
    }

    pub fn device(&self) -> Option<&DeviceEntry> {
        let Origin::Workload(workload) = &self.origin else { return None };
        workload.device.as_ref()
    }

    pub fn log(&self) -> Option<&Log> {
        let Origin::Ptxas(log) = &self.origin else { return None };
        Some(log)
    }

    pub fn entrant(
        &self,
        device: &Device,
        threads: Option<u32>,
        shared: Option<u32>,
    ) -> Result<Entrant> {
        match &self.origin {
            Origin::Ptxas(log) => {
                let name = self.selector.as_deref().filter(|_| self.number().is_none());
                let kernel = self.pick(log.select(device, name)?, |kernel| &kernel.name)?;
                let threads =
                    threads.context("`ptxas` does not know the block size; give --threads")?;
                let subject = Subject::new(kernel.shape(threads, shared.unwrap_or(0)));
                Ok(Entrant { name: kernel.name.clone(), subject, candidate: None })
            }
            Origin::Workload(workload) => {
                let of_jobs = workload.jobs.iter().flat_map(|jobs| &jobs.kernels);
                let mut kernels: Vec<&Kernel> = workload.kernels.iter().chain(of_jobs).collect();
                if let (Some(name), None) = (&self.selector, self.number()) {
                    let known = kernels.iter().map(|kernel| kernel.name.as_str());
                    let named = named(&kernels, name, |kernel| &kernel.name).first().copied();
                    kernels = vec![named.with_context(|| {
                        format!("{}: {}", self.path, unknown("kernel", name, known))
                    })?];
                }
                let kernel = self.pick(kernels, |kernel| &kernel.name)?;
                let candidate = Candidate::new(kernel.clone(), device)?;
                Ok(Entrant {
                    name: kernel.name.clone(),
                    subject: candidate.subject(),
                    candidate: Some(candidate),
                })
            }
        }
    }

    fn number(&self) -> Option<usize> {
        self.selector.as_ref()?.parse().ok()
    }

    /// The kernel of this operand's number, or the only one.
    fn pick<'k, K>(&self, kernels: Vec<&'k K>, name: fn(&K) -> &String) -> Result<&'k K> {
        let (path, count) = (&self.path, kernels.len());
        let number =
            self.number().or((count == 1).then_some(0)).filter(|_| !self.is_half || count == 2);
        if let Some(kernel) = number.and_then(|number| kernels.get(number)) {
            return Ok(kernel);
        }
        let names: Vec<_> = kernels.iter().take(10).map(|kernel| name(kernel).as_str()).collect();
        let (plural, more) =
            (if count == 1 { "" } else { "s" }, if count > names.len() { ", ..." } else { "" });
        bail!(
            "{path} has {count} kernel{plural} ({}{more}); give two kernels, each as FILE:NAME or FILE:NUMBER",
            names.join(", ")
        )
    }
}
