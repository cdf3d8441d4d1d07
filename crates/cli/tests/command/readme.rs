//! The README's commands work, in order, in an empty folder.

use crate::shell::Shell;

#[test]
fn every_command_succeeds() {
    let readme = include_str!("../../../../README.md");
    let commands: Vec<_> =
        readme.lines().filter_map(|line| line.strip_prefix("warpsched ")).collect();
    assert!(commands.len() >= 5);
    let shell = Shell::new();
    for command in commands {
        shell.ok(command);
    }
}
