#!/usr/bin/env bash
# Install each package as its users do, and have it do its main job outside the checkout.
# Usage: packages.sh WHEEL. `make packages` puts the oldest supported Rust, and Verilator, on PATH.
set -euo pipefail
wheel=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
# Always the same folder, so that cargo replaces its old builds and does not pile them up.
away=${TMPDIR:-/tmp}/warpsched-packages-$(cksum <<< "$root" | cut -d " " -f 1)
rm -rf "$away"
mkdir -m 700 "$away"
trap 'rm -rf "$away"' EXIT
cd "$away"

# All builds are unoptimised and share one folder, so each dependency is compiled once.
export CARGO_TARGET_DIR=$root/target/packages CARGO_INCREMENTAL=0 CARGO_TERM_QUIET=true
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false
export WARPSCHED_CACHE=$CARGO_TARGET_DIR/simulators
# Cargo takes the files of a git checkout never to change, and would reuse what it made of the last.
rm -rf "$CARGO_TARGET_DIR"/debug/.fingerprint/warpsched*

# prints PATTERN COMMAND...
prints() {
  "${@:2}" > printed.txt && grep -Eq -- "$1" printed.txt && echo "ok: ${*:2}" && return
  cat printed.txt
  echo "FAILED: ${*:2} should print /$1/"
  exit 1
}

main_jobs() {
  prints 'warp instructions' "$1" run --device fpga --events run.jsonl --report run.html
  prints '^PASS' "$1" check run.jsonl --device fpga --level exact
  prints '"passed": true' "$1" cosim --device fpga-tiny --random 1 --json
  prints 'cc.flags' "$1" sdk --debug
  c++ "$root/examples/stand_in.cpp" @warpsched-sdk/cc.flags -o stand_in
  prints '^1600 instructions' ./stand_in
}

oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
prints "^rustc $oldest\." rustc --version
prints "Rust $oldest" cat "$root/README.md"

# From a git URL. The repository is the working tree, committed or not.
snapshot=(git --git-dir "$away/warpsched.git" --work-tree "$root" -c user.name=- -c user.email=-@-)
git init --quiet --bare warpsched.git
"${snapshot[@]}" add --all "$root"
"${snapshot[@]}" -c commit.gpgsign=false commit --quiet --message snapshot
cargo install --debug --locked --git "file://$away/warpsched.git" --root from-git warpsched-cli
main_jobs from-git/bin/warpsched

# From the crates, which find each other as they would in a registry.
crates=(warpsched warpsched-sim warpsched-rtl warpsched-capi warpsched-cli)
rm -rf "$CARGO_TARGET_DIR/package"
cargo package --no-verify --allow-dirty --manifest-path "$root/Cargo.toml" "${crates[@]/#/--package=}"
mkdir -p registry/.cargo
echo '[patch.crates-io]' > registry/.cargo/config.toml
for crate in "${crates[@]}"; do
  mkdir "registry/$crate"
  tar -xmf "$CARGO_TARGET_DIR/package/$crate"-[0-9]*.crate --strip-components 1 -C "registry/$crate"
done
for crate in "${crates[@]::3}"; do
  echo "$crate.path = '$away/registry/$crate'" >> registry/.cargo/config.toml
done
(cd registry/warpsched-capi && cargo build)
(cd registry/warpsched-cli && cargo build)
main_jobs "$CARGO_TARGET_DIR/debug/warpsched"

# A new crate without std.
cargo new --lib --vcs none controller
cargo add --manifest-path controller/Cargo.toml --path registry/warpsched
cat > controller/src/lib.rs << 'END'
#![no_std]
use warpsched::{Device, Event, Gpu, KernelId, Launch, Small};

pub fn launch(gpu: &mut Gpu<Small>) -> bool {
    let launch = Event::Launch(Launch::new(KernelId(7), 3, 64));
    gpu.configure(&Device::fpga()).is_ok() && gpu.input(0, &launch).is_ok()
}
END
RUSTC_BOOTSTRAP=1 cargo build -Zbuild-std=core --target thumbv7em-none-eabihf \
  --manifest-path controller/Cargo.toml
echo "ok: a no_std crate builds for a Cortex-M4"

# The wheel, with no Rust on PATH.
python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check --no-index "$wheel"
prints '^OK' env -i venv/bin/python -c "
import sys, unittest
unittest.main(None, argv=['', 'discover', sys.argv[1]], testRunner=unittest.TextTestRunner(sys.stdout))
" "$root/crates/python/tests"
