"""What accuracy.py and bench.py share: the reference results, both simulators, and doc tables."""

import csv
import json
import lzma
import re
import resource
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent.parent / "docs"

Row = dict[str, str]
Table = list[list[str]]
Command = list[str | Path]


@dataclass(frozen=True)
class Run:
    """One run of Accel-Sim over a list of kernels."""

    name: str
    config: str
    memory: str
    scheduler: str

    def folder(self, data: Path) -> Path:
        return data / "accelsim" / "configs" / self.config

    def options(self, data: Path) -> Command:
        """The same run, as options of `warpsched run`."""
        choices = ["--memory", self.memory, "--warp-policy", self.scheduler]
        return ["--device", self.folder(data), "--set", "launch_latency=0", *choices]

    def accelsim(self, binary: Path, data: Path, traces: Path) -> Command:
        command: Command = [binary, "-trace", traces / "kernelslist.g"]
        for name in ("gpgpusim.config", "trace.config"):
            command += ["-config", self.folder(data) / name]
        # It looks for the network's file in the working directory.
        for network in self.folder(data).glob("*.icnt"):
            command += ["-inter_config_file", network]
        command += ["-gpgpu_kernel_launch_latency", "0", "-gpgpu_scheduler", self.scheduler]
        return [*command, "-gpgpu_perfect_mem", str(int(self.memory == "ideal"))]


def read_csv(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def reference(data: Path) -> dict[Run, list[Row]]:
    """Accel-Sim's result for each kernel of each run."""
    runs = defaultdict(list)
    for row in read_csv(data / "accelsim" / "results.csv"):
        memory = row["memory"].replace("stock", "cached")
        runs[Run(row["set"], row["config"], memory, row["scheduler"])].append(row)
    return runs


def kernel_files(folder: Path) -> list[Path]:
    listing = max(folder.glob("kernelslist*"))
    return [folder / line for line in listing.read_text().split() if line.startswith("kernel")]


def read_trace(path: Path) -> str:
    return (lzma.decompress if path.suffix == ".xz" else bytes)(path.read_bytes()).decode()


def as_run(data: Path, rows: list[Row], scratch: Path) -> Path:
    """The trace set of `rows`, without the kernels that Accel-Sim could not run."""
    folder = data / "traces" / rows[0]["set"]
    ids = {row["kernel"] for row in rows}
    files = kernel_files(folder)
    kept = [file for file in files if re.findall(r"\d+", file.name)[0] in ids]
    if kept == files:
        return folder
    subset = scratch / folder.name
    if not subset.exists():
        subset.mkdir()
        for file in kept:
            (subset / file.name).symlink_to(file)
        (subset / "kernelslist.g").write_text("".join(f"{file.name}\n" for file in kept))
    return subset


def timed(command: Command, cwd: Path | None = None) -> tuple[str, float]:
    """A command's output and CPU seconds."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    output = subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout
    return output, used() - before


def kernels(warpsched: Path, workload: Path, options: Command) -> list[dict[str, Any]]:
    """The kernels in the report of `warpsched run`."""
    output, _ = timed([warpsched, "run", workload, *options, "--json"])
    return list(json.loads(output)["kernels"])


def marked(name: str) -> re.Pattern[str]:
    return re.compile(rf"(<!-- {name} -->\n)(.*?)(<!-- end -->)", re.DOTALL)


def recorded(page: Path, name: str) -> Table:
    """The table that `page` holds between `<!-- name -->` and `<!-- end -->`."""
    lines = marked(name).findall(page.read_text())[0][1].splitlines()
    return [line.strip("| ").split(" | ") for line in lines if not line.startswith("|--")]


def render(table: Table) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in table]
    return "".join([lines[0], "|---" * len(table[0]) + "|\n", *lines[1:]])


def record(page: Path, name: str, table: Table) -> None:
    text = marked(name).sub(lambda found: found[1] + render(table) + found[3], page.read_text())
    page.write_text(text)
