"""Times the command, gathers criterion's results, and writes the tables in docs/performance.md."""

import argparse
import json
import re
import statistics
import tempfile
from pathlib import Path

import study
from study import Command, Row, Run, Table

PAGE = study.DOCS / "performance.md"
# Smaller sets time little but start-up.
LEAST_INSTRUCTIONS = 40_000
REPEATS = 7
STREAM = """[[kernel]]
blocks = {}
threads = 256
program = "loop 4 {{ r1 = load a; r2 = sp r1 r2; r3 = int r3; store b r2 }}"
"""


class Meter:
    """Measures whole processes. A child of Python starts at Python's peak, so GNU time runs it."""

    def __init__(self, time: Path, scratch: Path) -> None:
        self.time, self.scratch = time, scratch

    def seconds(self, command: Command) -> float:
        return min(study.timed(command)[1] for _ in range(REPEATS))

    def once(self, command: Command) -> tuple[float, float]:
        """CPU seconds and peak MiB."""
        log = self.scratch / "peak"
        _, seconds = study.timed([self.time, "-f", "%M", "-o", log, *command], cwd=self.scratch)
        return seconds, int(log.read_text()) / 1024


def runnable_by_accelsim(traces: Path, copy: Path) -> Path:
    """A copy of a set with the changes that its reference results were made with."""
    copy.mkdir()
    names = []
    for file in study.kernel_files(traces):
        text = study.read_trace(file).replace("binary version = 90", "binary version = 80")
        names.append(file.name.split(".")[0] + ".traceg")
        (copy / names[-1]).write_text(grouped(text).replace(" VIADD", " IADD3"))
    (copy / "kernelslist.g").write_text("".join(f"{name}\n" for name in names))
    return copy


def grouped(text: str) -> str:
    """A raw trace in the form that Accel-Sim reads."""
    if "#BEGIN_TB" in text:
        return text
    blocks: dict[tuple[int, ...], dict[int, list[str]]] = {}
    for *ids, rest in re.findall(r"^(\d+) (\d+) (\d+) (\d+) (.*)$", text, re.MULTILINE):
        x, y, z, warp = map(int, ids)
        blocks.setdefault((z, y, x), {}).setdefault(warp, []).append(rest)
    lines = [line for line in text.splitlines() if line.startswith(("-", "#"))]
    for (z, y, x), warps in sorted(blocks.items()):
        lines += ["", "#BEGIN_TB", f"thread block = {x},{y},{z}"]
        for warp, instructions in sorted(warps.items()):
            lines += [f"warp = {warp}", f"insts = {len(instructions)}", *instructions]
        lines.append("#END_TB")
    return "\n".join(lines) + "\n"


def replay(args: argparse.Namespace, meter: Meter) -> Table:
    def instructions(rows: list[Row]) -> int:
        return sum(int(row["warp_instructions"]) for row in rows)

    def is_timed(run: Run, rows: list[Row]) -> bool:
        wanted = (run.memory, run.scheduler) == ("cached", "lrr")
        return wanted and instructions(rows) > LEAST_INSTRUCTIONS

    source = "same run" if args.accelsim else "recorded"
    table = [["Set", "Instructions", f"Accel-Sim ({source})", "Ours", "Ratio"]]
    table[0] += ["Without xz", "Its MiB", "Ours"]
    ratios = []
    for run, rows in study.reference(args.data).items():
        if not is_timed(run, rows):
            continue
        traces = study.as_run(args.data, rows, meter.scratch)
        copy = runnable_by_accelsim(traces, meter.scratch / f"{run.name}-copy")
        theirs = sum(float(row["cpu_seconds"]) for row in rows)
        their_peak = max(float(row["max_rss_mib"]) for row in rows)
        if args.accelsim:
            theirs, their_peak = meter.once(run.accelsim(args.accelsim.resolve(), args.data, copy))
        command: Command = [args.warpsched, "run", *run.options(args.data), "--json"]
        ours, plain = (meter.seconds([*command, files]) for files in (traces, copy))
        _, peak = meter.once([*command, traces])
        ratios.append((theirs / ours, theirs / plain))
        times = [f"{theirs:.1f} s", f"{ours * 1e3:.1f} ms", *(f"{x:,.0f}x" for x in ratios[-1])]
        table.append(
            [run.name, f"{instructions(rows):,}", *times, f"{their_peak:.0f}", f"{peak:.1f}"]
        )
    means = [f"{statistics.geometric_mean(column):,.0f}x" for column in zip(*ratios, strict=True)]
    return [*table, ["Geometric mean", "", "", "", *means, "", ""]]


def length(warpsched: Path, meter: Meter) -> Table:
    table = [["Blocks", "Trace MiB", "Peak MiB"]]
    for blocks in (2_000, 20_000):
        scenario, traces = meter.scratch / "stream.toml", meter.scratch / f"stream-{blocks}"
        scenario.write_text(STREAM.format(blocks))
        study.timed([warpsched, "export", scenario, traces])
        size = sum(file.stat().st_size for file in traces.iterdir()) / 2**20
        _, peak = meter.once([warpsched, "run", traces, "--device", "v100", "--json"])
        table.append([f"{blocks:,}", f"{size:.0f}", f"{peak:.1f}"])
    return table


def cosim(warpsched: Path) -> Table:
    table = [["Workload", "Device", "`cosim`", "`run`", "Share"]]
    for workload, device in (("compute", "fpga"), ("barriers", "fpga"), ("demo", "v100")):
        # The first run may build the simulator.
        whole, ours = (
            min(study.timed([warpsched, verb, workload, "--device", device])[1] for _ in range(2))
            for verb in ("cosim", "run")
        )
        times = [f"{whole:.2f} s", f"{ours:.3f} s", f"{ours / whole:.1%}"]
        table.append([f"`{workload}`", f"`{device}`", *times])
    return table


def criterion(folder: Path) -> dict[str, tuple[float, int]]:
    """Each benchmark's median nanoseconds, and its elements."""
    results = {}
    for path in sorted(folder.glob("**/new/benchmark.json")):
        benchmark = json.loads(path.read_text())
        median = json.loads(path.with_name("estimates.json").read_text())["median"]
        elements = (benchmark["throughput"] or {}).get("Elements", 1)
        results[benchmark["full_id"]] = median["point_estimate"], elements
    return results


def library(args: argparse.Namespace) -> dict[str, Table]:
    results = criterion(args.criterion)
    each = {name: time / elements for name, (time, elements) in results.items()}

    def within(group: str) -> list[str]:
        return [name.split("/", 1)[1] for name in each if name.startswith(f"{group}/")]

    def by_command(workload: str) -> float:
        command = [args.warpsched, "run", workload, "--device", "h100", "--json"]
        return min(study.timed(command)[1] for _ in range(2)) * 1e9

    rates = {
        name: (
            1e3 / each[f"simulate/{name}"],
            1e3 * results[f"simulate/{name}"][1] / by_command(name),
        )
        for name in within("simulate")
    }
    means = [statistics.geometric_mean(column) for column in zip(*rates.values(), strict=True)]
    simulate = [[f"`{name}`", *(f"{rate:.1f}" for rate in pair)] for name, pair in rates.items()]
    scale = [
        [case.replace("/", ", "), f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}x"]
        for case in within("8 SMs")
        for few, many in [(each[f"8 SMs/{case}"], each[f"132 SMs/{case}"])]
    ]
    dispatch = [
        [f"`{name}`", f"{time / count:,.0f}", f"{by_command(name) / count:,.0f}"]
        for name in within("dispatch")
        for time, count in [results[f"dispatch/{name}"]]
    ]
    model = [
        [f"{group}: {name}", f"{each[f'{group}/{name}']:.1f}"]
        for group in ("issue", "place and retire")
        for name in within(group)
    ]
    return {
        "simulate": [
            ["Workload", "Library", "Command"],
            *simulate,
            ["Geometric mean", *(f"{mean:.1f}" for mean in means)],
        ],
        "scale": [["Workload", "8 SMs", "132 SMs", "Ratio"], *scale],
        "dispatch": [["Workload", "Library", "Command"], *dispatch],
        "model": [["Call", "ns"], *model],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("warpsched", "time", "criterion"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), help="the traces' folder")
    parser.add_argument("--accelsim", type=Path, help="an accel-sim.out, to time it in this run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        meter = Meter(args.time, Path(folder))
        tables = library(args) | {"length": length(args.warpsched, meter)}
        tables["cosim"] = cosim(args.warpsched)
        if args.data:
            tables["replay"] = replay(args, meter)
    for name, table in tables.items():
        print(study.render(table))
        study.record(PAGE, name, table)


if __name__ == "__main__":
    main()
