"""Way 2: a cocotb test drives toy_gpu with the stimulus, and hands its events to the checker.

Usage: python cocotb_test.py BUILD_FOLDER [BUG]
"""

import random
import sys
from pathlib import Path
from typing import Any

import cocotb
import warpsched
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

HERE = Path(__file__).resolve().parent


def observe(checker: warpsched.Checker, cycle: int, dut: Any) -> None:
    if dut.req_valid.value and dut.req_ready.value:
        size = {"warps": dut.req_warps.value, "shared": dut.req_shared.value}
        checker.push(cycle, "launch", kernel=dut.req_tag.value, **size)
    if dut.place.value:
        checker.push(cycle, "place", kernel=dut.tag.value, sm=dut.place_sm.value)
    for number in range(2):
        sm = dut.g_sm[number].sm
        checker.push(cycle, "ready", sm=number, warps=sm.operands.value)
        if sm.start.value:
            checker.push(cycle, "start", sm=number, warp=sm.start_warp.value)
        for event in ("issue", "arrive", "exit"):
            if sm[event].value:
                checker.push(cycle, event, sm=number, warp=sm.issue_warp.value)
        if sm.released.value != 0:
            checker.push(cycle, "release", sm=number, warps=sm.released.value)
        if sm.retire.value:
            checker.push(cycle, "retire", kernel=sm.retire_tag.value)


@cocotb.test()
async def corner_cases(dut: Any) -> None:
    checker = warpsched.Checker(HERE / "device.toml", "policy")
    Clock(dut.clk, 2).start()
    dut.rst.value, dut.req_valid.value, dut.operands.value = 1, 0, 0
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0

    stimulus = warpsched.Stimulus(HERE / "device.toml", seed=1, single_blocks=True)
    block, cycle, sent, blocks = next(stimulus), 0, 0, 100
    while sent < blocks or not dut.idle.value or dut.req_valid.value:
        dut.req_valid.value, dut.req_tag.value = sent < blocks, block["kernel"]
        dut.req_warps.value, dut.req_shared.value = block["warps"], block["shared"]
        dut.req_length.value, dut.operands.value = block["cycles"] % 16, random.getrandbits(16)
        # At the edge, signals still have the values of the cycle that it ends.
        await RisingEdge(dut.clk)
        observe(checker, cycle, dut)
        if dut.req_valid.value and dut.req_ready.value:
            block, sent = next(stimulus), sent + 1
        cycle += 1
    checker.finish()
    print(checker)


def main(folder: str, bug: str = "0") -> None:
    runner = get_runner("icarus")
    sources = [HERE / "toy_sm.sv", HERE / "toy_gpu.sv"]
    top: dict[str, Any] = {"hdl_toplevel": "toy_gpu", "build_dir": folder}
    runner.build(
        sources=sources, timescale=("1ns", "1ns"), parameters={"Bug": bug}, always=True, **top
    )
    tests, failures = get_results(runner.test(test_module="cocotb_test", seed=1, **top))
    sys.exit(failures > 0 or tests == 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
