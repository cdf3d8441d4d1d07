"""CPU time of the model and the checker, on a run and on one ten times as long.

It prints rows for checks/interfaces.py.
"""

from collections import Counter
from time import process_time

import warpsched


def run(blocks: int, checker: warpsched.Checker | None) -> tuple[int, float]:
    """Every warp is always ready, and exits at its 20th issue. Gives the events and seconds."""
    model, start, events = warpsched.Model("fpga"), process_time(), 0
    takers = [model.input, checker.push] if checker else [model.input]
    issues: Counter[tuple[int, int]] = Counter()
    for take in takers:
        take(0, "launch", kernel=0, blocks=blocks, threads=128)
        for sm in range(4):
            take(0, "ready", sm=sm, warps=0xFFFF)
    for decision in model.step(1 << 30):
        events += 1
        if checker:
            checker.push(**decision)
        if decision["event"] == "issue":
            sm, warp = decision["sm"], decision["warp"]
            issues[sm, warp] += 1
            if issues[sm, warp] % 20 == 0:
                events += 1
                for take in takers:
                    take(decision["cycle"], "exit", sm=sm, warp=warp)
    if checker:
        checker.finish()
    return events, process_time() - start


if __name__ == "__main__":
    for blocks in (500, 5000):
        for name, checker in (("", None), (" and `legal` check", warpsched.Checker("fpga"))):
            print(f"Python, model{name}", "events", *run(blocks, checker), sep="\t")
