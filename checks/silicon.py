"""Holds the command to measurements of real GPUs and to NVIDIA's occupancy calculator.

Usage: silicon.py WARPSCHED DATA, where DATA/silicon holds `occupancy/` and `placements/`.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

# A measured tick is a second. Here it only has to dwarf the dispatcher's latencies.
TICK = 1_000_000
# This test launches one kernel at many grid sizes, so it has SM lists and no timeline.
GRID_SWEEP = "2"
# One timeline (test 9 on the RTX 2080 Ti) is not explained by any known rule.
UNEXPLAINED_TIMELINES = 1

Row = dict[str, str]


@dataclass
class Score:
    """How many of one kind of case match."""

    name: str
    allowed_misses: int = 0
    total: int = 0
    misses: int = 0

    def add(self, case: object, matches: bool) -> None:
        self.total += 1
        if not matches:
            self.misses += 1
            print(f"{self.name}: {case} differs")

    def passes(self) -> bool:
        print(f"{self.name}: {self.total - self.misses} of {self.total} match")
        return self.total > 0 and self.misses <= self.allowed_misses


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def by_experiment(rows: list[Row]) -> dict[tuple[str, str, str], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["gpu"], row["test"], row["run"]].append(row)
    return groups


def scenario(kernels: list[Row]) -> str:
    return "".join(
        f"""[[kernel]]
        blocks = {k["grid"]}
        threads = {k["threads"]}
        registers = {k["regs"]}
        shared = {k["smem"]}
        local = {k["local_bytes"]}
        stream = {k["stream"]}
        priority = {k["priority"]}
        block_cycles = {int(k["block_ticks"]) * TICK}
        last_block_cycles = {int(k["last_block_ticks"]) * TICK}
        """
        for k in kernels
    )


def occupancy(warpsched: str, cases: Path) -> Score:
    score = Score("occupancy")
    answers = csv.DictReader(output(warpsched, "occupancy", "--batch", cases).splitlines())
    for case, answer in zip(read(cases), answers, strict=True):
        score.add(case, case["blocks"] == answer["blocks_per_sm"])
    return score


def placements(warpsched: str, folder: Path, scratch: Path, *options: str) -> list[Score]:
    label = " ".join(["", *options])
    timelines = Score(f"timelines{label}", UNEXPLAINED_TIMELINES)
    counts = Score(f"blocks per SM{label}")
    measured = by_experiment(read(folder / "placements.csv"))
    workload, log = scratch / "scenario.toml", scratch / "events.jsonl"
    for experiment, kernels in by_experiment(read(folder / "kernels.csv")).items():
        gpu, test, _ = experiment
        workload.write_text(scenario(kernels))
        run = [warpsched, "run", str(workload), "--device", gpu, "--json", "--events", str(log)]
        ran = json.loads(output(*run, *options))["kernels"]
        if test != GRID_SWEEP:
            ours = [(round(k["start"] / TICK), round(k["end"] / TICK)) for k in ran]
            theirs = [(int(k["start_tick"]), int(k["end_tick"])) for k in kernels]
            timelines.add(experiment, ours == theirs)
        if experiment not in measured:
            continue
        places = [json.loads(line) for line in log.read_text().splitlines() if '"place"' in line]
        for index, kernel in enumerate(kernels):
            rows = [row for row in measured[experiment] if row["kernel"] == kernel["kernel"]]
            sms = Counter(place["sm"] for place in places if place["kernel"] == index)
            counts.add((*experiment, index), sms == Counter(int(row["sm"]) for row in rows))
    return [timelines, counts]


def main(warpsched: str, data: str) -> int:
    silicon = Path(data) / "silicon"
    scores = [occupancy(warpsched, silicon / "occupancy" / "cases.csv")]
    with tempfile.TemporaryDirectory() as scratch:
        # The rules have to explain the measurements, not the assumed launch latency.
        for options in [[], ["--set", "launch_latency=0"]]:
            scores += placements(warpsched, silicon / "placements", Path(scratch), *options)
    failed = sum(not score.passes() for score in scores)
    print(f"silicon: {len(scores) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
