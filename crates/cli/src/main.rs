//! The `warpsched` command.

fn main() {}
