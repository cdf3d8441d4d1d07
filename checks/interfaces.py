"""Times each subcommand, and the C and Python interfaces, on an input and on ten times as much.

Usage: interfaces.py WARPSCHED [BENCHMARK...]

It rewrites the table of docs/interfaces.md. A benchmark is a program that prints rows of a name, a
unit, a count and CPU seconds, with tabs between them.
"""

import json
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from study import DOCS, record, render, timed

TRIES = 3
# A name, a unit, how many of those, and the command's arguments.
Case = tuple[str, str, int, str]

PROGRAM = "loop 6 { r1 = load a; store shared r1; barrier; r2 = load shared; r3 = sp r2 r3 }"
MAP = """scope = "tb"
clock = "clk"
[[event]]
event = "ready"
warps = "want"
[[event]]
event = "issue"
when = "grant"
warp = "onehot(grant)"
"""


def write(name: str, lines: Iterator[str] | list[str]) -> str:
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def kernel(blocks: int, behaviour: str) -> str:
    return f"[[kernel]]\nblocks = {blocks}\nthreads = 192\nshared = 2048\n{behaviour}"


def waveform(cycles: int, dice: random.Random) -> Iterator[str]:
    """An arbiter of 16 warps, beside a signal that the map does not read."""
    yield "$timescale 1ns $end $scope module tb $end $var wire 1 ! clk $end"
    yield "$var wire 16 a want $end $var wire 16 b grant $end $var wire 32 c data $end"
    yield "$upscope $end $enddefinitions $end"
    for cycle in range(cycles):
        want, data = dice.randrange(1, 1 << 16), dice.getrandbits(32)
        yield f"#{10 * cycle}\n0!\nb{want:b} a\nb{want & -want:b} b\nb{data:b} c"
        yield f"#{10 * cycle + 5}\n1!"


def cases(warpsched: Path, scale: int) -> Iterator[Case]:
    """Writes the inputs into the working folder."""
    dice, gpu = random.Random(scale), "--device a100 --set sms=12"
    blocks, kernels = 20_000 * scale, 2_000 * scale
    write("blocks.toml", [kernel(blocks, "block_cycles = 700")])
    write("kernels.toml", [kernel(2, f"block_cycles = {n + 1}") for n in range(kernels)])
    write("program.toml", [kernel(250 * scale, f"program = '{PROGRAM}'")])
    write("tensor.toml", [kernel(10 * scale, "program = 'loop 20 { r1 = tensor r1 }'")])
    write("partner.toml", [kernel(10 * scale, f"program = '{PROGRAM}'")])
    run = f"run program.toml {gpu} --events run.jsonl --json"
    instructions = json.loads(timed([warpsched, *run.split()])[0])["warp_instructions"]
    events = Path("run.jsonl").read_bytes().count(b"\n")

    yield "`run`", "instructions", instructions, f"run program.toml {gpu}"
    yield "`run --json`, a long scenario", "kernels", kernels, f"run kernels.toml {gpu} --json"
    yield "`run --events`", "events", events, f"run program.toml {gpu} --events /dev/null"
    for option in ("--report", "--perfetto"):
        yield f"`run {option}`", "blocks", blocks, f"run blocks.toml {gpu} {option} /dev/null"
    runs = 20 * scale
    yield "`sweep`", "runs", runs, f"sweep --seeds 1-{runs} --device fpga --output sweep.csv"
    yield "`cosim`", "cycles", 10_000 * scale, f"cosim --random-inputs 5 --cycles {10_000 * scale}"
    for level in ("legal", "policy", "exact"):
        yield f"`check`, `{level}`", "events", events, f"check run.jsonl {gpu} --level {level}"

    cycles = 20_000 * scale
    wave = f"{write('run.vcd', waveform(cycles, dice))} --map {write('map.toml', [MAP])}"
    arbiter = "--device generic --set schedulers=1 --set check.ready_latency=0"
    yield "`check`, a VCD file", "cycles", cycles, f"check {wave} {arbiter}"
    yield "`events`", "cycles", cycles, f"events {wave}"
    write("a.json", [timed([warpsched, *f"check {wave} {arbiter} --json".split()])[0]])
    yield "`coverage`", "reports", 200 * scale, "coverage" + " a.json" * 200 * scale
    yield "`stimulus`", "launches", 20_000 * scale, f"stimulus {gpu} -n {20_000 * scale}"

    rows = 20_000 * scale
    shapes = (f"8.6,{dice.randint(1, 1024)},{dice.randint(8, 128)}" for _ in range(rows))
    write("cases.csv", ["cc,threads,regs", *shapes])
    yield "`occupancy --batch`", "rows", rows, "occupancy --batch cases.csv"
    entry = (
        "ptxas info : Compiling entry function 'k{}' for 'sm_80'\nptxas info : Used 40 registers"
    )
    write("build.log", map(entry.format, range(kernels)))
    yield "`occupancy --ptxas`", "kernels", kernels, "occupancy --ptxas build.log --threads 128"
    yield "`plan`", "blocks", 20 * scale, "plan tensor.toml partner.toml -d a100 --set sms=1"
    yield "`export`", "instructions", instructions, "export program.toml {fresh}"

    if scale == 1:
        write("whole.toml", [timed([warpsched, "devices", "h100"])[0]])
        yield "`occupancy`", "", 1, "occupancy --device a100 --threads 96 --registers 56"
        yield "`devices`, a file of every key", "", 1, "devices whole.toml"
        yield "`completions`", "", 1, "completions bash"


def main(command: str, *benchmarks: str) -> None:
    warpsched = Path(command).resolve()
    times: dict[tuple[str, str], list[tuple[int, float]]] = defaultdict(list)
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for name, unit, count, words in cases(warpsched, scale):
                tries = (words.format(fresh=f"out{n}").split() for n in range(TRIES))
                times[name, unit].append((count, min(timed([warpsched, *w])[1] for w in tries)))
    for benchmark in benchmarks:
        program = [sys.executable] * benchmark.endswith(".py") + [benchmark]
        for line in timed([*program])[0].splitlines():
            name, unit, number, seconds = line.split("\t")
            times[name, unit].append((int(number), float(seconds)))

    table = [["Interface", "Input", "ms", "Ten times that, ms", "Growth", "Each second"]]
    for (name, unit), [(count, small), *larger] in times.items():
        row = [name, f"{count:,} {unit}" if unit else "", f"{1e3 * small:.1f}"]
        for many, large in larger:
            row += [
                f"{1e3 * large:.0f}",
                f"{large / small:.1f}x",
                f"{float(f'{many / large:.2g}'):,.0f}",
            ]
        table.append(row + [""] * (len(table[0]) - len(row)))
    print(render(table))
    record(DOCS / "interfaces.md", "times", table)


if __name__ == "__main__":
    main(*sys.argv[1:])
