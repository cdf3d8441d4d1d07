"""Measures the harness against Accel-Sim and an H100, for the tables in docs/accuracy.md.

It fails if a count is wrong, or if an error is larger than that page says.
"""

import argparse
import csv
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import study
from study import Row, Run, Table

PAGE = study.DOCS / "accuracy.md"
FULL_GPU = Path(__file__).with_name("full_gpu.toml")
FULL_GPU_RESULTS = FULL_GPU.with_suffix(".csv")
# Schedulers closer than this in Accel-Sim have no winner.
WINNING_MARGIN = 0.05
# An error may grow by this many percentage points, as it does when one tie breaks differently.
TOLERANCE = 0.5
SUMMARY = ["Runs", "Median error", "90th percentile", "Worst"]


def summary(label: str, pairs: list[tuple[float, float]]) -> list[str]:
    """A row of SUMMARY, for pairs of our cycles and the true ones."""
    errors = sorted(abs(ours / true - 1) for ours, true in pairs)
    figures = statistics.median(errors), errors[len(errors) * 9 // 10], errors[-1]
    return [label, str(len(errors)), *(f"{figure:.1%}" for figure in figures)]


def trace_counts(path: Path) -> tuple[int, int] | None:
    """A trace's blocks and instructions, or None if it holds fewer warps than its header says."""
    text = study.read_trace(path)

    def volume(name: str) -> int:
        x, y, z = re.findall(rf"-{name} dim = \((\d+),(\d+),(\d+)\)", text)[0]
        return int(x) * int(y) * int(z)

    blocks = volume("grid")
    if "#BEGIN_TB" in text:
        warps = len(re.findall(r"^warp = ", text, re.MULTILINE))
    else:
        warps = len(set(re.findall(r"^\d+ \d+ \d+ \d+ ", text, re.MULTILINE)))
    if warps < blocks * -(-volume("block") // 32):
        return None
    return blocks, len(re.findall(r"^[0-9a-f]+ [0-9a-f]+ ", text, re.MULTILINE))


def wrong_counts(warpsched: Path, data: Path) -> list[str]:
    """The complete trace sets that do not run to the counts in their own text."""
    wrong = []
    for folder in sorted((data / "traces").iterdir()):
        expected = [trace_counts(file) for file in study.kernel_files(folder)]
        if None in expected:
            print(f"{folder.name} is incomplete, and is left out")
            continue
        kernels = study.kernels(warpsched, folder, ["--device", "a100"])
        if [(kernel["blocks"], kernel["warp_instructions"]) for kernel in kernels] != expected:
            wrong.append(f"{folder.name}: block or instruction counts differ from the traces")
    return wrong


def real_traces(warpsched: Path, data: Path, scratch: Path, faults: list[str]) -> dict[str, Table]:
    pairs: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    cycles = {}
    for run, rows in study.reference(data).items():
        kernels = study.kernels(warpsched, study.as_run(data, rows, scratch), run.options(data))
        for row, kernel in zip(rows, kernels, strict=True):
            for key in ("blocks", "warp_instructions", "thread_instructions", "max_blocks_per_sm"):
                if kernel[key] != int(row[key]):
                    faults.append(f"{run.name} kernel {row['kernel']}: {key} differs")
            pair = kernel["cycles"], int(row["cycles"])
            pairs["", run.memory].append(pair)
            pairs[run.name, run.memory].append(pair)
            cycles[f"{run.name} {row['kernel']}", run.memory, run.scheduler] = pair
    memories = ("ideal", "cached")
    overall = [summary(f"`{memory}`", pairs["", memory]) for memory in memories]
    by_set = [
        [name, *(cell for memory in memories for cell in summary("", pairs[name, memory])[2::2])]
        for name in sorted({name for name, _ in pairs if name})
    ]
    header = ["Set", "`ideal` median", "Worst", "`cached` median", "Worst"]
    return {
        "traces": [["Memory", *SUMMARY], *overall],
        "sets": [header, *by_set],
        "winners": [winners("Real traces", cycles)],
    }


def winners(label: str, cycles: dict[tuple[str, str, str], tuple[int, int]]) -> list[str]:
    """How often we name another winner between LRR and GTO, where Accel-Sim has a clear one."""
    agreed = []
    for name, memory in {key[:2] for key in cycles}:
        (our_lrr, lrr), (our_gto, gto) = cycles[name, memory, "lrr"], cycles[name, memory, "gto"]
        if max(lrr, gto) / min(lrr, gto) - 1 > WINNING_MARGIN:
            agreed.append((our_lrr - our_gto) * (lrr - gto) > 0)
    return [label, str(len(agreed)), str(sum(agreed)), f"{1 - statistics.mean(agreed):.1%}"]


def scenario(run: Run, data: Path, scratch: Path) -> Path:
    """One kernel of FULL_GPU, with blocks for every SM of the run's GPU."""
    config = (run.folder(data) / "gpgpusim.config").read_text()
    sms = int(re.findall(r"-gpgpu_n_clusters (\d+)", config)[0])
    entries = FULL_GPU.read_text().split("[[kernel]]")
    entry = next(entry for entry in entries if f'name = "{run.name}"' in entry)
    entry = re.sub(r"blocks = (\d+)", lambda found: f"blocks = {int(found[1]) * sms}", entry)
    path = scratch / "full-gpu.toml"
    path.write_text(f"[[kernel]]{entry}")
    return path


def run_of(row: Row) -> Run:
    return Run(row["kernel"], row["config"], row["memory"], row["scheduler"])


def rerun_accelsim(warpsched: Path, accelsim: Path, data: Path, scratch: Path) -> None:
    """Measures every row of FULL_GPU_RESULTS afresh."""
    rows = study.read_csv(FULL_GPU_RESULTS)
    for index, row in enumerate(rows):
        traces = scratch / f"export-{index}"
        study.timed([warpsched, "export", scenario(run_of(row), data, scratch), traces])
        output, _ = study.timed(run_of(row).accelsim(accelsim, data, traces), cwd=scratch)
        row["cycles"] = re.findall(r"^gpu_sim_cycle = (\d+)", output, re.MULTILINE)[0]
    with FULL_GPU_RESULTS.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys(), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def full_gpu(warpsched: Path, data: Path, scratch: Path) -> dict[str, Table]:
    pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    cycles = {}
    for row in study.read_csv(FULL_GPU_RESULTS):
        run = run_of(row)
        (kernel,) = study.kernels(warpsched, scenario(run, data, scratch), run.options(data))
        pair = kernel["cycles"], int(row["cycles"])
        for group in (run.name.split("-")[0], f"all on {run.config}"):
            pairs[group].append(pair)
        cycles[f"{run.name} {run.config}", run.memory, run.scheduler] = pair
    groups = sorted(pairs, key=lambda group: group.startswith("all"))
    return {
        "full-gpu": [["Kernels", *SUMMARY], *(summary(group, pairs[group]) for group in groups)],
        "winners": [winners("Full GPU", cycles)],
    }


def silicon(warpsched: Path, data: Path, scratch: Path) -> Table:
    rows = study.read_csv(data / "accelsim" / "hardware" / "h100_empty_kernel.csv")
    shapes = sorted({(int(row["threads_per_block"]), int(row["blocks"])) for row in rows})
    entry = '[[kernel]]\nthreads = {}\nblocks = {}\nregisters = 16\nprogram = "exit"\n'
    path = scratch / "empty.toml"
    path.write_text("".join(entry.format(*shape) for shape in shapes))
    # In one stream, each kernel's launch overhead starts when the one before it ends.
    ends = [kernel["end"] for kernel in study.kernels(warpsched, path, ["--device", "h100"])]
    ours = dict(zip(shapes, (b - a for a, b in zip([0, *ends], ends, strict=False)), strict=True))
    empty = [
        (ours[int(row["threads_per_block"]), int(row["blocks"])], float(row["cycles"]))
        for row in rows
    ]
    chains = [
        (study.kernels(warpsched, truth.parent, ["--device", "h100"])[0]["end"], float(text))
        for truth in sorted(data.glob("traces/ffma-chain-*/gt"))
        for text in [truth.read_text()]
    ]
    growth = [(a[0] - chains[0][0], a[1] - chains[0][1]) for a in chains[1:]]
    return [
        ["Timings", *SUMMARY],
        summary("Empty kernels", empty),
        summary("FFMA chains, whole run", chains),
        summary("FFMA chains, growth over the shortest", growth),
    ]


def worse(name: str, table: Table) -> list[str]:
    """The errors in `table` that are larger than the page records."""
    before = {row[0]: row for row in study.recorded(PAGE, name)[1:]}
    faults = [f"{name}: the page has no row {row[0]}" for row in table[1:] if row[0] not in before]
    for row in table[1:]:
        for title, new, old in zip(table[0], row, before.get(row[0], []), strict=False):
            if new.endswith("%") and float(new[:-1]) > float(old[:-1]) + TOLERANCE:
                faults.append(f"{name}, {row[0]}: {title} was {old} and is {new}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("warpsched", "data"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--accelsim", type=Path, help="an accel-sim.out, to rerun full_gpu.csv")
    parser.add_argument("--write", action="store_true", help="rewrite the page if all is well")
    parser.add_argument("--accept", action="store_true", help="allow larger errors")
    args = parser.parse_args()

    faults = wrong_counts(args.warpsched, args.data)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if args.accelsim:
            rerun_accelsim(args.warpsched, args.accelsim.resolve(), args.data, scratch)
        real = real_traces(args.warpsched, args.data, scratch, faults)
        full = full_gpu(args.warpsched, args.data, scratch)
        tables = real | full | {"silicon": silicon(args.warpsched, args.data, scratch)}
    header = ["Kernels", "Clear winners", "Same winner", "Missed"]
    tables["winners"] = [header, *real["winners"], *full["winners"]]

    for name, table in tables.items():
        print(study.render(table))
        faults += [] if args.accept else worse(name, table)
    for fault in faults:
        print(fault, file=sys.stderr)
    if args.write and not faults:
        for name, table in tables.items():
            study.record(PAGE, name, table)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
