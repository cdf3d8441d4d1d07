//! A device as the RTL takes it: parameters for its sizes, and a register for its policies.

use std::fmt;

use anyhow::{Result, ensure};
use warpsched::{Cycle, Device, link};

/// The bits in each value that the host chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    /// A kernel id.
    pub id: u32,
    /// A block number.
    pub block: u32,
    /// A stream.
    pub stream: u32,
    /// A priority, which the RTL holds with half its range added.
    pub priority: u32,
    /// Bytes of local memory.
    pub local: u32,
    /// A quota, or the length of an epoch.
    pub quota: u32,
}

impl Widths {
    /// Enough for any launch.
    pub const FULL: Self =
        Self { id: 32, block: 32, stream: 32, priority: 32, local: 32, quota: 32 };
    /// Those of the design that is placed and routed.
    pub const FPGA: Self = Self { id: 16, block: 16, stream: 8, priority: 4, local: 16, quota: 20 };
}

/// The parameters of the RTL. It prints as `ws_config_pkg.sv`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters(Vec<(&'static str, u32)>);

impl Parameters {
    /// Those of `device`. Fails, naming the key, if it has a variant that the RTL leaves out.
    pub fn new(device: &Device, widths: Widths) -> Result<Self> {
        device.validate()?;
        let keys: Vec<_> = link::model_only(device).map(|key| format!("`{key}`")).collect();
        ensure!(
            keys.is_empty(),
            "the reference RTL leaves out this device's {}, which only the model has",
            keys.join(", ")
        );
        let mut parameters = link::parameters(device).to_vec();
        parameters.extend([
            ("IdBits", widths.id),
            ("BlockBits", widths.block),
            ("StreamBits", widths.stream),
            ("PriorityBits", widths.priority),
            ("LocalBits", widths.local),
            ("QuotaBits", widths.quota),
        ]);
        for &(name, value) in &parameters {
            ensure!(value <= LARGEST, "the RTL's {name} would be {value}; the limit is {LARGEST}");
        }
        Ok(Self(parameters))
    }
}

/// Keeps a count of granules times 64 warps or blocks within the RTL's 32-bit arithmetic.
const LARGEST: u32 = 1 << 24;

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// The sizes and latencies of one device; docs/rtl.md explains each.")?;
        writeln!(
            f,
            "// `warpsched cosim --device D --write-rtl DIR` writes this file for any other."
        )?;
        writeln!(f, "package ws_config_pkg;")?;
        for (name, value) in &self.0 {
            writeln!(f, "  parameter int {name} = {value};")?;
        }
        writeln!(f, "endpackage")
    }
}

/// `ws_pkg::DrawStep`.
const DRAW_STEP: u16 = 40503;

/// The fields of `ws_pkg::policy_t`, in order, for a reset that `next` follows.
pub(crate) fn policy(device: &Device, next: Cycle) -> Vec<u32> {
    let seed = device.seed.wrapping_add(DRAW_STEP.wrapping_mul(next as u16));
    link::policy(device).into_iter().chain([device.epoch_cycles, seed.into()]).collect()
}

#[cfg(test)]
mod tests {
    use warpsched::device::Fit;

    use super::*;
    use crate::Sources;

    #[test]
    fn the_checked_in_parameters_are_the_fpga_preset() {
        let parameters = Parameters::new(&Device::fpga(), Widths::FPGA).unwrap();
        assert_eq!(include_str!("../rtl/ws_config_pkg.sv"), parameters.to_string());
        assert_eq!(Sources::reference().configured(&parameters), Sources::reference());
    }

    #[test]
    fn every_preset_has_rtl() {
        for name in Device::preset_names() {
            Parameters::new(&Device::preset(name).unwrap(), Widths::FULL).unwrap();
        }
    }

    #[test]
    fn model_only_variants_are_refused_by_name() {
        let mut device = Device { fit: Fit::Best, start_interval: 0, ..Device::fpga() };
        device.resources.scalar_registers.size = 64;
        assert_eq!(
            Parameters::new(&device, Widths::FULL).unwrap_err().to_string(),
            "the reference RTL leaves out this device's `fit`, `start_interval`, \
             `scalar_registers`, which only the model has"
        );
    }
}
