"""Holds the command to real `ptxas -v` output, and to the ISPA paper's table of kernels.

Usage: colocation.py WARPSCHED DATA, where DATA holds `silicon/ptxas/` and `papers/`.
"""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

KERNEL = re.compile(
    r"entry function '(\w+)' for '(\w+)'.*?Used (\d+) registers, used (\d+) barriers([^\n]*)",
    re.DOTALL,
)
# For these the paper prints the 3 blocks that they launch, where 4 fit.
LAUNCH_FEWER = {"pns": 4, "tpacf": 4}


def occupancy(warpsched: str, *options: str) -> Any:
    command = [warpsched, "occupancy", "--json", *options]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ptxas(warpsched: str, data: str) -> bool:
    """The reader against a second reading, by pattern."""
    total = misses = 0
    for sample in sorted(Path(data, "silicon/ptxas").glob("*.txt")):
        answers = occupancy(warpsched, "--threads=96", "--ptxas", str(sample))["kernels"]
        for answer, found in zip(answers, KERNEL.findall(sample.read_text()), strict=True):
            name, device, registers, barriers, rest = found
            shared = "".join(re.findall(r"(\d+) bytes smem", rest)) or "0"
            sizes = ["--registers", registers, "--shared", shared, "--barriers", barriers]
            expected = occupancy(warpsched, "--threads=96", "--device", device, *sizes)
            expected |= {"name": name, "registers": int(registers), "shared": int(shared)}
            total += 1
            if not expected.items() <= answer.items():
                misses += 1
                print(f"{sample.name}: {name} differs")
    print(f"ptxas kernels: {total - misses} of {total} match")
    return total > 0 and misses == 0


def ispa(warpsched: str, data: str) -> bool:
    with Path(data, "papers/ispa_kernels.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    differ = {}
    for row in rows:
        blocks = occupancy(
            warpsched,
            "--device=rtx2080ti",
            f"--threads={row['derived_threads_per_block']}",
            f"--registers={row['derived_regs_per_thread']}",
            f"--shared={row['derived_smem_bytes_per_block']}",
        )["blocks_per_sm"]
        if blocks != int(row["max_blocks_per_sm"]):
            differ[row["kernel"]] = blocks
    print(f"ISPA blocks per SM: {len(rows) - len(differ)} of {len(rows)} match; not {differ}")
    return differ == LAUNCH_FEWER


if __name__ == "__main__":
    sys.exit(not all(check(*sys.argv[1:]) for check in (ptxas, ispa)))
