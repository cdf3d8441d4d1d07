"""Build the FPGA top for an ECP5, and hold its figures to the targets and to docs/fpga.md.

Usage: measure.py [DESIGN...], by default all. `make fpga` runs this; flow.py says what it needs.
"""

import re
import sys
from pathlib import Path

import flow

DOCS = Path("docs/fpga.md")
PINS = Path("rtl-ref/fpga/example.lpf")
TARGET_LUTS, TARGET_MHZ, PART_LUTS = 12_000, 90, 24_288
# How far each column may be from the docs. Any edit moves the placement, and the clock with it.
TOLERANCES = {"LUTs": 0.03, "flip-flops": 0.03, "MHz": 0.05}

TENANTS = {"Tenants": 2}
# Pairs count their resource in its own units, not in granules.
REGISTER_PAIRS = {"Sharing": 1, "PoolGranules": 8192}
MEMORY_PAIRS = {"Sharing": 2, "SharedGranules": 16384}
# The first is mapped for its clock, placed and routed. The others are mapped for area, and packed.
ROUTED = "routed"
DESIGNS = {
    ROUTED: {},
    "plain": {},
    "tenants": TENANTS,
    "register-pairs": REGISTER_PAIRS,
    "memory-pairs": MEMORY_PAIRS,
    "tenants-and-register-pairs": TENANTS | REGISTER_PAIRS,
    "tenants-and-memory-pairs": TENANTS | MEMORY_PAIRS,
}


def measure(design: str) -> dict[str, float]:
    is_routed = design == ROUTED
    mapping = flow.FOR_CLOCK if is_routed else flow.FOR_AREA
    folder = flow.synthesize(design, DESIGNS[design], mapping)
    report = flow.nextpnr(folder, PINS, "--timing-allow-fail" if is_routed else "--pack-only")
    figures = {
        "LUTs": report["utilization"]["TRELLIS_COMB"]["used"],
        "flip-flops": report["utilization"]["TRELLIS_FF"]["used"],
    }
    if is_routed:
        (clock,) = report["fmax"].values()
        figures["MHz"] = clock["achieved"]
    return figures


def complaints(design: str, figures: dict[str, float]) -> list[str]:
    """What is wrong with a design's figures, which are the first cells of its row in the docs."""
    found = []
    most = TARGET_LUTS if design == ROUTED else PART_LUTS
    if figures["LUTs"] > most:
        found.append(f"`{design}` has more than {most:,} LUTs")
    if design == ROUTED and figures["MHz"] < TARGET_MHZ:
        found.append(f"`{design}` is below {TARGET_MHZ} MHz; see {flow.OUT / design}/nextpnr.log")
    cells = r" ([\d,]+) \|" * len(figures)
    row = re.search(rf"^\| `{design}` \|{cells}", DOCS.read_text(), re.MULTILINE)
    if not row:
        return [*found, f"{DOCS} has no row for `{design}`"]
    for (name, value), cell in zip(figures.items(), row.groups(), strict=True):
        claim = float(cell.replace(",", ""))
        if abs(value - claim) > TOLERANCES[name] * claim:
            found.append(f"{DOCS} gives `{design}` {cell} {name}, and it has {value:,.0f}")
    return found


def main() -> None:
    designs = sys.argv[1:] or list(DESIGNS)
    if not set(designs) <= set(DESIGNS):
        sys.exit(f"the designs are {', '.join(DESIGNS)}")
    failures = []
    for design in designs:
        figures = measure(design)
        cells = (f"{value:8,.0f} {name}" for name, value in figures.items())
        print(f"{design:26}", *cells, flush=True)
        failures += complaints(design, figures)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
