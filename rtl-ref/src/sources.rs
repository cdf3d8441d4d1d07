//! The files of a Verilator build.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Parameters;

macro_rules! embed {
    ($folder:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name)))),*]
    };
}

const RTL: &[(&str, &str)] = embed!("rtl":
    "files.f" "lint.vlt" "ws_barriers.sv" "ws_blocks.sv" "ws_caps.sv" "ws_choice.sv"
    "ws_config_pkg.sv" "ws_delay.sv" "ws_demand.sv" "ws_dispatcher.sv" "ws_epoch.sv" "ws_first.sv"
    "ws_fits.sv" "ws_gpu.sv" "ws_index.sv" "ws_issue.sv" "ws_kernel_table.sv" "ws_ledger.sv"
    "ws_locks.sv" "ws_pairs.sv" "ws_pkg.sv" "ws_preempt.sv" "ws_queue.sv" "ws_quotas.sv"
    "ws_ranges.sv" "ws_tenancy.sv" "ws_warp_scheduler.sv"
);
const TESTBENCH: &[(&str, &str)] = embed!("sim": "cosim.vlt" "main.cpp" "ws_cosim.sv");
const FPGA: &[(&str, &str)] = embed!("fpga":
    "top.f" "ws_fifo.sv" "ws_map_pkg.sv" "ws_pipelines.sv" "ws_records.sv" "ws_registers.sv"
    "ws_sequencer.sv" "ws_spi.sv" "ws_top.sv"
);
const CONFIG: &str = "ws_config_pkg.sv";
const FILE_LIST: &str = "files.f";

/// The text of a design, by file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sources(BTreeMap<String, String>);

impl Sources {
    /// The reference RTL, configured as the `fpga` preset.
    pub fn reference() -> Self {
        Self(BTreeMap::new()).with(RTL)
    }

    /// A copy of the reference RTL that may have been changed: the files that its `files.f` lists.
    pub fn read(folder: &Path) -> Result<Self> {
        let read = |name: &str| warpsched_sim::input::read_text(&folder.join(name));
        let list = read(FILE_LIST)?;
        let mut files = BTreeMap::new();
        for (index, line) in list.lines().enumerate() {
            let name = line.split("//").next().unwrap_or(line).trim();
            if !name.is_empty() {
                ensure!(
                    Path::new(name).file_name() == Some(name.as_ref()),
                    "{}:{}: `{name}` is not the name of a file in that folder",
                    folder.join(FILE_LIST).display(),
                    index + 1
                );
                files.insert(name.to_owned(), read(name)?);
            }
        }
        files.insert(FILE_LIST.to_owned(), list);
        Ok(Self(files))
    }

    /// The text of one file, to be changed.
    pub fn file_mut(&mut self, name: &str) -> Option<&mut String> {
        self.0.get_mut(name)
    }

    /// The same design with other sizes and latencies.
    pub fn configured(mut self, parameters: &Parameters) -> Self {
        self.0.insert(CONFIG.to_owned(), parameters.to_string());
        self
    }

    /// Writes every file into `folder`, unless that would replace one.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for path in self.0.keys().map(|name| folder.join(name)) {
            ensure!(!path.exists(), "{} exists already", path.display());
        }
        fs::create_dir_all(folder)
            .and_then(|()| {
                self.0.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
            })
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    pub(crate) fn with_testbench(self) -> Self {
        self.with(TESTBENCH)
    }

    pub(crate) fn with_board(self) -> Self {
        self.with(FPGA).with(embed!("sim": "board.cpp" "cosim.vlt"))
    }

    fn with(mut self, files: &[(&str, &str)]) -> Self {
        self.0.extend(files.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())));
        self
    }
}
