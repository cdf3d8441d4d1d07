"""Holds `occupancy --sharing` to the resident blocks that Jatala's thesis tabulates.

Usage: sharing.py WARPSCHED DATA, where DATA/papers holds the two `sharing_*.csv` files.
"""

import json
import sys
from pathlib import Path

from silicon import Row, Score, output, read

CELLS = 90
# The paper's SM. It rounds a thread's registers up to 4, so a warp's up to 128.
DEVICE = ["warp_slots=48", "block_slots=8", "registers=32768", "registers.granule=128"]
SHARED_MEMORY = {"registers": "48KiB", "scratchpad": "16KiB"}


def resident_blocks(warpsched: str, kernel: Row, cell: Row) -> int:
    settings = [*DEVICE, f"shared={SHARED_MEMORY[cell['resource']]}"]
    answer = output(
        warpsched,
        "occupancy",
        "--device=generic",
        *(f"--set={setting}" for setting in settings),
        f"--threads={kernel['threads_per_block']}",
        f"--registers={kernel['regs_per_thread'] or 0}",
        f"--shared={kernel['scratchpad_bytes_per_block'] or 0}",
        f"--sharing={'registers' if cell['resource'] == 'registers' else 'shared'}",
        f"--private-percent={cell['t_pct']}",
        "--json",
    )
    return int(json.loads(answer)["blocks_per_sm"])


def main(warpsched: str, data: str) -> bool:
    papers = Path(data) / "papers"
    kernels = {row["kernel"]: row for row in read(papers / "sharing_kernels.csv")}
    score = Score("resident blocks with sharing")
    for cell in read(papers / "sharing_resident_blocks.csv"):
        blocks = resident_blocks(warpsched, kernels[cell["kernel"]], cell)
        score.add(f"{cell['kernel']} at {cell['t_pct']}%", blocks == int(cell["resident_blocks"]))
    return score.passes() and score.total == CELLS


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(0 if main(sys.argv[1], sys.argv[2]) else 1)
