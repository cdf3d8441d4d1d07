#!/usr/bin/env bash
# Mutation-test the model, and fail unless 95% of the viable mutants are caught.
# Usage: tools/mutants.sh [cargo-mutants options]
set -euo pipefail
cd "$(dirname "$0")/.."

# Stop at the first failing test, and neither shrink it nor trace it.
export RUSTC_BOOTSTRAP=1 PROPTEST_MAX_SHRINK_ITERS=0 RUST_BACKTRACE=0
# A mutant that loops can also allocate without end.
ulimit -d 4000000

rm -rf target/mutants.out
# Status 2 and 3 mean that some mutants survived or hung; the share below judges those.
.tools/mutants/bin/cargo-mutants mutants --package warpsched "$@" || [[ $? = [23] ]]

caught=$(cat target/mutants.out/{caught,timeout}.txt | wc -l)
viable=$((caught + $(wc -l < target/mutants.out/missed.txt)))
echo "caught $caught of $viable viable mutants; survivors that .cargo/survivors.txt does not explain:"
sed -E 's/:[0-9]+:[0-9]+:/:/' target/mutants.out/missed.txt | grep -vxFf .cargo/survivors.txt || echo none
((viable > 0 && 100 * caught >= 95 * viable))
