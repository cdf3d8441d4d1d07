//! The driver, against a design whose trace may hold any words.

use std::convert::Infallible;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use warpsched::link::{self, Link, records, registers};
use warpsched::{Cap, Device, Event, KernelId, Launch, SmId, TenantId};

use crate::Case;

const CRC: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_IBM_3740);

/// Each four bytes are a word of the trace, or an input of the host. Whatever the words say, time
/// never goes back, the kernels fit their table, and an error has a message.
pub fn trace_words(bytes: &[u8], _: &mut Case) {
    let device = Device { tenants: 2, ..Device::fpga() };
    let parameters = link::parameters(&device).map(|(_, value)| value).to_vec();
    let mut link = Link::new(Board { parameters, trace: Vec::new() });
    link.connect(&device).expect("the board is that device");
    let mut now = 0;
    let mut sink = |cycle, _: &Event| {
        assert!(cycle >= std::mem::replace(&mut now, cycle), "time goes back");
        Ok(())
    };
    for &word @ [kind, a, b, c] in bytes.as_chunks().0 {
        let (kernel, tenant) = (KernelId((a % 16).into()), TenantId(a / 64));
        let launch = Launch { tenant: Some(tenant), ..Launch::new(kernel, b.into(), c.into()) };
        let cap = Cap { sm: SmId((a % 8).into()), tenant, blocks: b, preempt: c > 0 };
        // These are no kind of word.
        let outcome = match kind {
            0xC0..0xE0 => link.input(&Event::Launch(launch), &mut sink),
            0xE0..0xE8 => link.input(&Event::Cancel { kernel }, &mut sink),
            0xE8..0xF0 => link.input(&Event::Cap(cap), &mut sink),
            0xF0 => link.input(&Event::Reset, &mut sink),
            _ => {
                link.spi().trace.push(u32::from_be_bytes(word));
                link.drain(&mut sink).map(drop)
            }
        };
        assert_ne!(outcome.map_err(|error| error.to_string()), Err(String::new()));
        assert!(link.kernels().count() <= device.kernel_slots.into());
    }
}

/// Frames its replies well, and echoes each command.
struct Board {
    parameters: Vec<u32>,
    trace: Vec<u32>,
}

impl Board {
    fn answer(&mut self, address: u8, value: usize) -> Vec<u32> {
        let register = registers::LAYOUTS.iter().find(|layout| layout.code == address);
        match register.expect("a register").name {
            "Identity" => vec![registers::MAGIC << 16 | registers::VERSION],
            "Parameter" => vec![self.parameters[value]],
            "Trace" => {
                let words = &self.trace[value..];
                [&[1 << 16 | words.len() as u32], words].concat()
            }
            "Command" => {
                let taken = records::LAYOUTS.iter().filter(|layout| layout.name == "Taken");
                self.trace.extend(taken.map(|layout| u32::from(layout.code) << 27));
                vec![]
            }
            _ => vec![],
        }
    }
}

impl ErrorType for Board {
    type Error = Infallible;
}

impl SpiDevice for Board {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let [Operation::TransferInPlace([address, a, b, c, d, _, _, _, reply @ ..])] = operations
        else {
            panic!("one transfer a frame")
        };
        let words = self.answer(*address, u32::from_be_bytes([*a, *b, *c, *d]) as usize);
        let mut bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_be_bytes));
        bytes.resize(reply.len() - 2, 0);
        bytes.extend(CRC.checksum(&bytes).to_be_bytes());
        reply.copy_from_slice(&bytes);
        Ok(())
    }
}
