import re
import tempfile
import unittest
from itertools import islice
from pathlib import Path

import warpsched

LAUNCH = {"kernel": 7, "blocks": 5, "threads": 64, "shared": 512, "priority": -2, "after": [3]}


class Signal:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return int(self.value)


class Checking(unittest.TestCase):
    def test_the_model_passes_its_own_check(self):
        model, checker = warpsched.Model("fpga"), warpsched.Checker("fpga", "exact")
        model.input(0, "launch", **LAUNCH)
        checker.push(0, "launch", **LAUNCH)
        kinds = []
        for decision in model.step(10_000):
            checker.push(**decision)
            kinds.append(decision["event"])
            if decision["event"] == "start":
                for take in (model.input, checker.push):
                    take(decision["cycle"], "exit", sm=decision["sm"], warp=decision["warp"])
        self.assertEqual(
            (kinds.count("start"), kinds[-1], model.next_cycle()), (10, "finish", None)
        )
        self.assertEqual(checker.report()["verdict"], "running")
        self.assertEqual(checker.finish()["checks"]["cycle-exact"], len(kinds))
        self.assertTrue(str(checker).startswith("PASS"))

    def test_a_violation_names_its_rule_and_cycle(self):
        checker = warpsched.Checker("fpga")
        checker.push(0, "launch", **LAUNCH)
        checker.push(9, "finish", kernel=Signal(7))
        for call in (lambda: checker.advance(10), checker.finish):
            with self.assertRaisesRegex(warpsched.Violation, "Recent events") as raised:
                call()
            self.assertEqual((raised.exception.rule, raised.exception.cycle), ("early-finish", 9))
        self.assertEqual(checker.report()["violation"]["seen"]["kernel"], 7)

    def test_neither_an_empty_log_nor_a_gap_passes(self):
        self.assertRaisesRegex(warpsched.Violation, "empty-log", warpsched.Checker("fpga").finish)
        checker = warpsched.Checker("fpga")
        for seq in (0, 2):
            checker.push(0, "launch", kernel=seq, threads=1, seq=seq)
        self.assertRaises(warpsched.TraceGap, checker.finish)

    def test_no_pass_follows_a_malformed_event_that_was_caught(self):
        for line in (
            {"cycle": 1, "event": "isue"},
            {"cycle": 1, "event": "issue", "sm": 0},
            {"cycle": 1, "event": "issue", "sm": 0, "warp": Signal("X")},
            {"cycle": 1},
            None,
        ):
            checker = warpsched.Checker(
                "fpga", settings={"check.waive": ["unfinished", "empty-log"]}
            )
            checker.push(0, "launch", **LAUNCH)
            if line is None:
                self.assertEqual(checker.finish()["verdict"], "pass")
                continue
            self.assertRaises(ValueError, checker.push, **line)
            self.assertRaisesRegex(ValueError, "left out", checker.finish)
            self.assertEqual(checker.report()["verdict"], "incomplete")

    def test_settings_may_be_nested_or_dotted(self):
        for settings in ({"check": {"deadlines": {"place": 5}}}, {"check.deadlines.place": 5}):
            checker = warpsched.Checker("fpga", settings=settings)
            checker.push(0, "launch", **LAUNCH)
            self.assertRaisesRegex(warpsched.Violation, "place-deadline", checker.advance, 100)

    def test_bad_input_names_its_cause(self):
        checker, model = warpsched.Checker("fpga"), warpsched.Model("fpga")
        for cause, call in {
            "`fpga`": lambda: warpsched.Checker("fgpa"),
            "`policy`": lambda: warpsched.Checker("fpga", "polcy"),
            "`sms`": lambda: warpsched.Model("fpga", settings={"smss": 1}),
            "`issue`": lambda: checker.push(0, "isue"),
            "`warp`": lambda: checker.push(0, "issue", sm=0, wrap=1),
            "needs the field `sm`": lambda: model.input(0, "exit", warp=1),
            "`sm` cannot be -1": lambda: checker.push(0, "issue", sm=-1, warp=1),
            "`warp`: .*'X'": lambda: checker.push(0, "issue", sm=0, warp=Signal("X")),
            "`memory`|`cached`": lambda: warpsched.run(memory="cachd"),
            "at least one thread": lambda: warpsched.occupancy("v100", 0, 32),
        }.items():
            with self.subTest(cause):
                self.assertRaisesRegex(ValueError, cause, call)

    def test_the_model_refuses_and_piles_up_only_so_much(self):
        model = warpsched.Model("fpga")
        self.assertRaisesRegex(
            warpsched.Refused, "^unknown-warp", model.input, 0, "exit", sm=0, warp=0
        )
        model.input(0, "launch", **LAUNCH)
        model.input(0, "ready", sm=0, warps=2**64 - 1)
        self.assertRaisesRegex(ValueError, "wait for a step", model.input, 10**12, "reset")
        self.assertEqual(next(model.step(10**12))["event"], "place")


class Manual(unittest.TestCase):
    def test_its_examples_run(self):
        manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
        examples = re.findall("```python\n(.*?)```", manual, re.DOTALL)
        self.assertTrue(examples)
        exec("".join(examples), {})  # noqa: S102


class Asking(unittest.TestCase):
    def test_occupancy(self):
        answer = warpsched.occupancy("a100", 256, 40, "16KiB")
        self.assertEqual((answer["blocks_per_sm"], answer["limited_by"]), (6, ["registers"]))

    def test_run_takes_the_scenarios_device_and_the_settings(self):
        with tempfile.TemporaryDirectory(" with space") as folder:
            scenario = Path(folder, "a.toml")
            scenario.write_text(
                'device="fpga"\n[[kernel]]\nblocks=99\nthreads=32\nblock_cycles=999'
            )
            for settings, most in ((None, 4), ({"block_slots": 3}, 3)):
                kernel = warpsched.run(scenario, settings=settings)["kernels"][0]
                self.assertEqual((kernel["blocks"], kernel["max_blocks_per_sm"]), (99, most))

    def test_plan(self):
        answer = warpsched.plan("compute", "tensor", "rtx2080ti", fit_only=True)
        self.assertEqual((answer["device"], answer["timing"]), ("rtx2080ti", None))
        self.assertTrue(answer["plans"])

    def test_stimulus_follows_its_options(self):
        def launches(**options):
            return list(islice(warpsched.Stimulus("fpga", **options), 50))

        self.assertEqual(launches(seed=1), launches(seed=1))
        self.assertNotEqual(launches(seed=1), launches())
        singles = launches(single_blocks=True, ids=3)
        self.assertEqual({(v["blocks"], v["kernel"]) for v in singles}, {(1, 0), (1, 1), (1, 2)})
        self.assertRaisesRegex(ValueError, "`seed`", launches, sead=1)

    def test_admission(self):
        memory = warpsched.Admission([1000], policy="fifo")
        a, b, c = memory.connect(), memory.connect(), memory.connect()
        self.assertRaisesRegex(warpsched.Refused, "never fit", memory.reserve, 0, a, 1001)
        for client, timeout in ((a, None), (b, 30), (c, None)):
            memory.reserve(0, client, 700, timeout=timeout)
        self.assertEqual(memory.poll(0), [(a, 0, 700)])
        self.assertEqual(memory.poll(memory.next_deadline()), [(b, None, 0)])
        memory.disconnect(a)
        self.assertEqual((memory.poll(31), memory.available()), ([(c, 0, 700)], 300))
