//! The points of a sweep: every combination of one value from each axis.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use warpsched_sim::input::unknown;
use warpsched_sim::machine::Setting;
use warpsched_sim::workload::Workload;
use warpsched_sim::{Machine, Memory};

use super::axes::{Axis, GridOptions, MAX_POINTS};
use crate::options::DEMO;
use crate::output;

/// The index of its value on each axis.
pub type Point = Vec<usize>;

/// The axes that every sweep has, in order. Device keys follow them.
const WORKLOAD: usize = 0;
const DEVICE: usize = 1;
const MEMORY: usize = 2;
const KEYS: usize = 3;

/// What a value of the first axis runs, and a hash of it.
enum Load {
    Read(Box<Workload>, u64),
    Random(u64),
}

pub struct Grid {
    pub axes: Vec<Axis>,
    loads: Vec<Load>,
    /// By `--device` or, without any, by workload.
    machines: Vec<Machine>,
    own_devices: bool,
    /// A hash of the command itself, whose results a rebuild may change.
    build: u64,
}

impl Grid {
    /// Reads every input and tries every value, so that a mistake shows before the first run.
    pub fn new(options: &GridOptions, default_device: &str) -> Result<Self> {
        let files = &options.workloads;
        let (first, loads): (Axis, Vec<Load>) = match options.seeds.clone() {
            Some(seeds) => {
                let names: Vec<_> = seeds.clone().map(|seed| seed.to_string()).collect();
                (Axis::new("seed", &names), seeds.map(Load::Random).collect())
            }
            None if files.is_empty() => {
                (Axis::new("workload", &[DEMO]), vec![Load::new(Workload::builtin(DEMO)?)])
            }
            None => {
                let read = |file| Workload::load(file).map(Load::new);
                let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
                (Axis::new("workload", &names), files.iter().map(read).collect::<Result<_>>()?)
            }
        };
        let own_devices = options.device.is_empty() && options.seeds.is_none();
        let default = [default_device.to_owned()];
        let devices = if options.device.is_empty() { &default } else { &options.device[..] };
        let own = |load: &Load| match load {
            Load::Read(workload, _) if let Some(entry) = &workload.device => {
                Machine::from_scenario(entry)
            }
            _ => Machine::load(default_device),
        };
        let machines: Result<_> = match own_devices {
            true => loads.iter().map(own).collect(),
            false => devices.iter().map(|name| Machine::load(name.trim())).collect(),
        };
        let mut axes =
            vec![first, Axis::new("device", devices), Axis::new("memory", &options.memory)];
        axes.extend(options.keys()?);
        for Axis { name, values } in &axes {
            ensure!(!values.iter().any(String::is_empty), "`{name}` has an empty value");
        }
        let points =
            axes.iter().try_fold(1usize, |points, axis| points.checked_mul(axis.values.len()));
        ensure!(points.is_some_and(|points| points <= MAX_POINTS), "more than {MAX_POINTS} runs");

        let grid = Self { axes, loads, machines: machines?, own_devices, build: build()? };
        for (axis, Axis { values, .. }) in grid.axes.iter().enumerate().skip(MEMORY) {
            for value in 0..values.len() {
                let mut point = grid.point(0);
                point[axis] = value;
                grid.setup(&point)?;
            }
        }
        Ok(grid)
    }

    /// The files that the sweep reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            self.machines.iter().flat_map(|machine| machine.files.clone()).collect();
        for (load, path) in self.loads.iter().zip(&self.axes[WORKLOAD].values) {
            if let Load::Read(workload, _) = load {
                files.extend(output::inputs(Path::new(path), workload, &self.machines[0]));
            }
        }
        files
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// The last axis varies fastest.
    pub fn point(&self, mut index: usize) -> Point {
        let mut point = vec![0; self.axes.len()];
        for (value, axis) in point.iter_mut().zip(&self.axes).rev() {
            (*value, index) = (index % axis.values.len(), index / axis.values.len());
        }
        point
    }

    pub fn index(&self, point: &Point) -> usize {
        point
            .iter()
            .zip(&self.axes)
            .fold(0, |index, (value, axis)| index * axis.values.len() + value)
    }

    /// A point's value on each axis.
    pub fn labels(&self, point: &Point) -> Vec<&str> {
        let values = point.iter().zip(&self.axes).map(|(&value, axis)| axis.values[value].as_str());
        let mut labels: Vec<&str> = values.collect();
        labels[DEVICE] = &self.machine(point).name;
        labels
    }

    /// What a point runs, and on what.
    pub fn setup(&self, point: &Point) -> Result<(Cow<'_, Workload>, Machine, Memory)> {
        let labels = self.labels(point);
        let keys = self.axes.iter().zip(&labels).skip(KEYS);
        let settings = keys.map(|(axis, value)| format!("{}={value}", axis.name).parse());
        let mut machine =
            self.machine(point).clone().with(&settings.collect::<Result<Vec<Setting>>>()?)?;
        let workload = match &self.loads[point[WORKLOAD]] {
            Load::Read(workload, _) => Cow::Borrowed(&**workload),
            Load::Random(seed) => Cow::Owned(Workload::random(*seed, &machine.device)),
        };
        machine.host(&workload);
        Ok((
            workload,
            machine,
            labels[MEMORY].parse().map_err(|cause| anyhow!("--memory: {cause}"))?,
        ))
    }

    /// A hash of all that a point's result depends on, so that a stale one is never reused.
    pub fn fingerprint(&self, point: &Point, mode: impl Hash) -> u64 {
        let (Load::Read(_, load) | Load::Random(load)) = self.loads[point[WORKLOAD]];
        let names: Vec<_> = self.axes.iter().map(|axis| &axis.name).collect();
        let machine = format!("{:?}", self.machine(point));
        hash((self.build, mode, load, machine, names, self.labels(point)))
    }

    /// The axis and value that each name stands for, if there are any.
    pub fn baseline(&self, names: &[String]) -> Result<Option<Vec<(usize, usize)>>> {
        let mut all = Vec::new();
        for (axis, Axis { name, values }) in self.axes.iter().enumerate() {
            let varied = values.iter().enumerate().filter(|_| values.len() > 1);
            all.extend(
                varied.map(|(index, value)| (format!("{name}={value}"), value, (axis, index))),
            );
        }
        let find = |name: &String| {
            let is =
                |text: &str| text.replace('-', "_").eq_ignore_ascii_case(&name.replace('-', "_"));
            match all.iter().filter(|(full, value, _)| is(full) || is(value)).collect::<Vec<_>>()[..]
            {
                [(_, _, found)] => Ok(*found),
                [] if all.is_empty() => bail!("a baseline needs an option with several values"),
                [] => bail!(unknown("baseline", name, all.iter().map(|entry| entry.0.as_str()))),
                [(first, ..), ..] => {
                    bail!("the baseline `{name}` is ambiguous; write it as `{first}`")
                }
            }
        };
        let found = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        for &(axis, _) in &found {
            let name = self.axes[axis].name.as_str();
            let given = found.iter().filter(|other| other.0 == axis).count();
            ensure!(given == 1, "`{name}` has more than one baseline");
            ensure!(
                matches!(self.loads[0], Load::Read(..))
                    || ["memory", "placement", "warp_policy"].contains(&name),
                "a random workload is drawn to fit its device, so no speed-up over `{name}` holds"
            );
        }
        Ok((!found.is_empty()).then_some(found))
    }

    fn machine(&self, point: &Point) -> &Machine {
        &self.machines[point[if self.own_devices { WORKLOAD } else { DEVICE }]]
    }
}

impl Load {
    fn new(workload: Workload) -> Self {
        // Traces run to gigabytes, so their sizes and times stand for their contents.
        let stamp =
            |path: &Path| path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
        let stamps: Vec<_> = workload.trace_files().map(stamp).collect();
        let contents = hash((format!("{workload:?}"), stamps));
        Self::Read(Box::new(workload), contents)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn build() -> Result<u64> {
    let command = std::env::current_exe().and_then(std::fs::read);
    Ok(hash(command.context("cannot read the command's own file")?))
}
