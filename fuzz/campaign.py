"""Run fuzz targets for a while each, and print executions, coverage and the rules exercised.

Usage: python3 fuzz/campaign.py SECONDS JOBS [TARGET...]

JOBS processes run at once; with more jobs than targets, several share a target and its corpus.
With 0 seconds, each target makes the same few runs every time, as CI needs.
"""

import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CARGO_FUZZ = ROOT / ".tools/fuzz/bin/cargo-fuzz"
BUILT = ROOT / "target/fuzz"
# The model has no unsafe code for a sanitizer to watch. Overflow checks and assertions stay on.
BUILD = ["--sanitizer", "none", "--codegen-units", "4", "--target-dir", str(BUILT)]
REPEATABLE = ["-seed=1", "-runs=300", "-use_cmp=0", "-entropic=0", "-reload=0"]
SEEDS = {"scenario": ROOT / "crates/sim/src/workload/builtin"}
# Each few bytes are an operation of these, and libFuzzer is slow to grow long inputs from nothing.
LONG_RUNS = {"gpu", "dispatcher", "sm", "admission", "checker", "link"}

Run = subprocess.CompletedProcess[str]


def last(pattern: str, text: str) -> int:
    return int((["0", *re.findall(pattern, text)])[-1])


def fuzz(target: str, worker: int, seconds: int) -> Run:
    """Run one process on a target."""
    corpus = HERE / "corpus" / ("" if seconds else "repeatable") / target
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    artifacts = HERE / "artifacts" / target
    for folder in (corpus, artifacts):
        folder.mkdir(parents=True, exist_ok=True)
    for number in range(300 if target in LONG_RUNS else 0):
        if not (path := corpus / f"random-{number}").exists():
            path.write_bytes(random.Random(number).randbytes(2000))
    seeds = SEEDS.get(target, HERE / "seeds" / target)
    folders = [str(folder) for folder in (corpus, seeds) if folder.exists()]
    limits = ["-max_len=2500", "-len_control=0", "-timeout=60"]
    limits += [f"-max_total_time={seconds}"] if seconds else REPEATABLE
    binary = next(BUILT.glob(f"*/release/{target}"))
    report = [f"-artifact_prefix={artifacts}/", "-print_final_stats=1"]
    # A backtrace for each refused input would take most of a parser's time.
    env = os.environ | {"FUZZ_WORKER": str(worker), "RUST_LIB_BACKTRACE": "0"}
    # The seeds go first and off the clock, as those of `rtl` build its simulators.
    for arguments in ([*folders[1:], "-runs=0"], [*folders, *limits]):
        command = [str(binary), *arguments, *report]
        run = subprocess.run(command, capture_output=True, errors="replace", env=env, check=False)
        if run.returncode:
            break
    return run


def summarise(target: str, runs: list[Run], exercised: set[str]) -> bool:
    """Print a target's row, or its first failure."""
    for failed in (run for run in runs if run.returncode):
        failure = re.search(r"FAILURE.*(?=END OF FAILURE)", failed.stderr, re.DOTALL)
        print(f"{target} failed:\n{failure[0] if failure else failed.stderr[-4000:]}", flush=True)
        for saved in re.findall(r"Test unit written to (.+)", failed.stderr):
            print(f"run it again with: {shlex.join([failed.args[0], saved])}\n", flush=True)
        return False
    rules = {rule for run in runs for rule in re.findall(r"(?m)^rule: (\S+)", run.stderr)}
    exercised |= rules
    executions = sum(last(r"number_of_executed_units: (\d+)", run.stderr) for run in runs)
    edges = max(last(r" cov: (\d+)", run.stderr) for run in runs)
    print(f"{target:<12}{executions:>12,}{edges:>15,}{len(rules):>7}", flush=True)
    return True


def main(seconds: int, jobs: int, targets: list[str]) -> int:
    known = sorted(path.stem for path in (HERE / "fuzz_targets").glob("*.rs"))
    if unknown := set(targets) - set(known):
        sys.exit(f"no such target: {' '.join(unknown)}; there are {' '.join(known)}")
    # cargo-fuzz builds one target, or all of them.
    for only in [[name] for name in targets] or [[]]:
        build = [str(CARGO_FUZZ), "fuzz", "build", *BUILD, *only]
        if subprocess.run(build, cwd=ROOT, check=False).returncode:
            return 1
    print(f"{'target':<12}{'executions':>12}{'edges covered':>15}{'rules':>7}")
    exercised: set[str] = set()
    targets = list(dict.fromkeys(targets or known))
    workers = range(max(1, jobs // len(targets)) if seconds else 1)
    with ThreadPoolExecutor(jobs) as pool:
        started = {name: [pool.submit(fuzz, name, n, seconds) for n in workers] for name in targets}
        passed = [
            summarise(name, [run.result() for run in runs], exercised)
            for name, runs in started.items()
        ]
    spec = (ROOT / "docs/spec.md").read_text().partition("\n## Rules")[2]
    rules = re.findall(r"^\| `([a-z-]+)` \|", spec, re.MULTILINE)
    print(f"\nRules exercised: {' '.join(rule for rule in rules if rule in exercised)}")
    print(f"Not exercised: {' '.join(rule for rule in rules if rule not in exercised) or 'none'}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    if not re.fullmatch(r"\d+ [1-9]\d*", " ".join(sys.argv[1:3])):
        sys.exit(__doc__)
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
