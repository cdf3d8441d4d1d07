"""Run the firmware in QEMU, compare its log with the host's, and hold its costs to the docs.

Usage: run.py QEMU [--write]. `make firmware` builds the images and the host's log, and runs this.
"""

import os
import re
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

import figures

IMAGES = Path("target/bare-metal/thumbv7em-none-eabihf/release")
OUT = Path("target/firmware")
DOCS = Path("docs/firmware.md")
# With `-icount`, the board's timer counts instructions.
BOARD = (
    "-M mps2-an386 -display none -monitor none -serial none -nic none"
    " -icount shift=6,sleep=off -semihosting-config enable=on,target=native -kernel"
)
RAM_LIMITS = {"plain": 4 * 1024, "dispatcher": 96 * 1024}
# What the scenario has to show for the comparison to mean much.
EXPECTED = ["Granted", "TimedOut", "Rejected", "Preempt", "Resume", "Quota", "Release", "Finish"]
# The mechanisms' source that each image has code from. It may have none from the others.
TENANTS = {"dispatch/tenant", "issue/tenants"}
PAIRS = {"dispatch/residency/pairs", "issue/locks"}
FIRMWARE = {"admission", "qos", "slowdown"}
MECHANISMS = TENANTS | PAIRS | FIRMWARE | {"sharing", "colocation", "check", "link"}
USES = {
    "plain": set(),
    "mechanisms": TENANTS | PAIRS,
    "dispatcher": set(),
    "processor": TENANTS | FIRMWARE,
}


def run(qemu: str, image: str) -> list[tuple[str, str]]:
    """The level and text of each line that an image logs."""
    command = [qemu, *BOARD.split(), str(IMAGES / image)]
    emulated = subprocess.run(command, capture_output=True, timeout=300, check=False)
    decoder = [".tools/defmt/bin/defmt-print", "-e", str(IMAGES / image), "--log-format", "{L} {s}"]
    plain = os.environ | {"NO_COLOR": "1"}
    text = subprocess.check_output(decoder, input=emulated.stdout, env=plain).decode()
    (OUT / f"{image}.log").write_text(text)
    if emulated.returncode:
        sys.exit(f"{emulated.stderr.decode()}{image} failed in QEMU; see {OUT}/{image}.log")
    return re.findall(r"^([A-Z]+) +(.*)$", text, re.MULTILINE)


def llvm(tool: str, options: str, image: str) -> str:
    (program,) = Path(".tools/bare-metal/lib/rustlib").glob(f"*/bin/llvm-{tool}")
    return subprocess.check_output([program, options, IMAGES / image], text=True)


def flash_and_ram(image: str) -> list[int]:
    """Bytes, without the vector table, whose size depends on the chip."""
    rows = re.findall(r"^\.(\w+) +(\d+)", llvm("size", "-A", image), re.MULTILINE)
    size = {section: int(count) for section, count in rows}
    return [size["text"] + size["rodata"] + size["data"], size["data"] + size["bss"]]


def mechanisms_in(image: str) -> set[str]:
    """Those that some instruction comes from, by the line tables, which also show inlined code."""
    listing, source = llvm("objdump", "-dl", image), re.escape(str(Path("src").resolve()))
    return {name for name in MECHANISMS if re.search(rf"; {source}/{name}[/.]", listing)}


def compare(lines: list[str]) -> None:
    host = (OUT / "host.log").read_text().splitlines()
    for number, (seen, expected) in enumerate(zip_longest(lines, host), 1):
        if seen != expected:
            sys.exit(f"line {number} differs\nQEMU: {seen}\nhost: {expected}")
    if missing := set(EXPECTED) - set(re.findall(r"\w+", " ".join(lines))):
        sys.exit(f"the scenario no longer has: {', '.join(sorted(missing))}")
    print(f"\nAll {len(lines):,} lines of {OUT}/processor.log equal the host's.\n")


def main(qemu: str, write: bool) -> None:
    *log, (_, stack) = run(qemu, "processor")
    print(*(text for level, text in log if level == "INFO"), sep="\n")
    compare([text for _, text in log])

    sizes = {f"`{image}`": flash_and_ram(image) for image in USES}
    rows = (text.split(";") for _, text in run(qemu, "costs"))
    costs = {name: [int(count), int(depth)] for name, count, depth in rows}
    failures = [
        *figures.hold(DOCS, ["flash", "RAM"], sizes, 0.03, write),
        *figures.hold(DOCS, ["bytes"], {"Peak stack of `processor`": [int(stack)]}, 0.1, write),
        *figures.hold(DOCS, ["instructions", "stack"], costs, 0.2, write),
    ]
    for image, limit in RAM_LIMITS.items():
        if (ram := sizes[f"`{image}`"][1]) > limit:
            failures.append(f"{image} takes {ram:,} bytes of RAM, and the limit is {limit:,}")
    for image, uses in USES.items():
        if (found := mechanisms_in(image)) != uses:
            failures.append(f"{image} has code from {sorted(found)}, and uses {sorted(uses)}")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main(sys.argv[1], "--write" in sys.argv)
