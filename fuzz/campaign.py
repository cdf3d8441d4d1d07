"""Run fuzz targets for a while each, and print executions, coverage and the rules exercised.

Usage: python3 fuzz/campaign.py SECONDS [TARGET...]

With 0 seconds, each target makes the same few runs every time, as CI needs.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CARGO_FUZZ = ROOT / ".tools/fuzz/bin/cargo-fuzz"
BUILT = ROOT / "target/fuzz"
# The model has no unsafe code for a sanitizer to watch. Overflow checks and assertions stay on.
BUILD = ["--sanitizer", "none", "--codegen-units", "4", "--target-dir", str(BUILT)]
REPEATABLE = ["-seed=1", "-runs=300", "-use_cmp=0", "-entropic=0", "-reload=0"]
SEEDS = {"scenario": ROOT / "crates/sim/src/workload/builtin"}


def last(pattern: str, text: str) -> int:
    return int((["0", *re.findall(pattern, text)])[-1])


def fuzz(target: str, seconds: int, exercised: set[str]) -> bool:
    """Run one target, and print its row or its failure."""
    corpus = HERE / "corpus" / (target if seconds else "repeatable")
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = SEEDS.get(target, HERE / "seeds" / target)
    folders = [str(folder) for folder in (corpus, seeds) if folder.exists()]
    limits = ["-max_len=2500", "-len_control=0", "-timeout=60"]
    limits += [f"-max_total_time={seconds}"] if seconds else REPEATABLE
    binary = next(BUILT.glob(f"*/release/{target}"))
    report = [f"-artifact_prefix={HERE}/artifacts/{target}/", "-print_final_stats=1"]
    (HERE / "artifacts" / target).mkdir(parents=True, exist_ok=True)
    # The seeds go first and off the clock, as those of `rtl` build its simulators.
    for arguments in ([*folders[1:], "-runs=0"], [*folders, *limits]):
        command = [str(binary), *arguments, *report]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if run.returncode:
            break
    if run.returncode:
        failure = re.search(r"FAILURE.*(?=END OF FAILURE)", run.stderr, re.DOTALL)
        print(f"{target} failed:\n{failure[0] if failure else run.stderr[-4000:]}", flush=True)
        return False
    rules = set(re.findall(r"^rule: (\S+)", run.stderr, re.MULTILINE))
    exercised |= rules
    executions = last(r"number_of_executed_units: (\d+)", run.stderr)
    edges = last(r" cov: (\d+)", run.stderr)
    print(f"{target:<12}{executions:>12,}{edges:>15,}{len(rules):>7}", flush=True)
    return True


def main(seconds: int, targets: list[str]) -> int:
    known = sorted(path.stem for path in (HERE / "fuzz_targets").glob("*.rs"))
    if unknown := set(targets) - set(known):
        sys.exit(f"no such target: {' '.join(unknown)}; there are {' '.join(known)}")
    if subprocess.run([str(CARGO_FUZZ), "fuzz", "build", *BUILD], cwd=ROOT, check=False).returncode:
        return 1
    print(f"{'target':<12}{'executions':>12}{'edges covered':>15}{'rules':>7}")
    exercised: set[str] = set()
    # A backtrace for each refused input would take most of a parser's time.
    os.environ["RUST_LIB_BACKTRACE"] = "0"
    passed = [fuzz(target, seconds, exercised) for target in targets or known]
    spec = (ROOT / "docs/spec.md").read_text().partition("\n## Rules")[2]
    rules = re.findall(r"^\| `([a-z-]+)` \|", spec, re.MULTILINE)
    print(f"\nRules exercised: {' '.join(rule for rule in rules if rule in exercised)}")
    print(f"Not exercised: {' '.join(rule for rule in rules if rule not in exercised) or 'none'}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    if len(sys.argv) < 2 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
