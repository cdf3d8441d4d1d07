//! The example: runs the scenario, and logs it with `defmt`.

#![no_std]
#![no_main]

use defmt_semihosting as _;
use warpsched::{Cycle, Gpu};
use warpsched_firmware::processor::{Processor, Tables};
use warpsched_firmware::scenario::{self, Line};
use warpsched_firmware::{board, measure};

fn log(cycle: Cycle, line: Line) {
    if line.is_headline() {
        defmt::info!("{=u64} {}", cycle, line);
    } else {
        defmt::trace!("{=u64} {}", cycle, line);
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // Both are built at compile time, and `entry` lends each out once.
    static mut GPU: Gpu<Tables> = Gpu::new();
    static mut PROCESSOR: Processor = Processor::new();

    let cost = measure::cost(&mut || scenario::run(GPU, PROCESSOR, log));
    defmt::debug!("{=u32}", cost.stack);
    board::exit(cost.stack < measure::PAINTED)
}
