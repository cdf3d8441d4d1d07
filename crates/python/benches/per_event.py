"""CPU time per event of the model and the checker, on a run and on one ten times as long."""

from collections import Counter
from time import process_time

import warpsched


def run(blocks: int, checker: warpsched.Checker | None) -> tuple[int, float]:
    """Every warp is always ready, and exits at its 20th issue. Gives the events and ns for each."""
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
    return events, 1e9 * (process_time() - start) / events


if __name__ == "__main__":
    for blocks in (500, 5000):
        events, alone = run(blocks, None)
        _, legal = run(blocks, warpsched.Checker("fpga"))
        print(
            f"Python, {events:6} events: model {alone:.0f} ns, legal check {legal - alone:.0f} ns"
        )
