//! What is particular to QEMU's board: leaving it.

/// Ends the emulator, with an exit status that says whether all went well.
pub fn exit(succeeded: bool) -> ! {
    semihosting::process::exit((!succeeded).into())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    exit(false)
}
