//! Runs the scenario on the host, and prints the log that the firmware has to give.

use warpsched::Gpu;
use warpsched_firmware::processor::Processor;
use warpsched_firmware::scenario;

fn main() {
    scenario::run(&mut Gpu::new(), &mut Processor::new(), |cycle, line| {
        println!("{cycle} {line:?}");
    });
}
