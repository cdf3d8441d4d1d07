"""Runs the manual's commands and examples, each page in a folder of its own, and follows its links.

Usage: manual.py [PAGE...], with warpsched, Icarus Verilog and Verilator on PATH.

- In `sh` and `console` blocks, the commands in RUN are run, and must print the lines shown.
- A block that starts with a comment such as `# gpu.toml` is saved under that name.
- `toml`, `json` and `c` blocks are loaded or compiled. Rust's and Python's tests run their own.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# `warpsched sdk` builds for minutes; `make examples` and `make packages` run it.
RUN = re.compile(r"(warpsched (?!sdk)|iverilog |vvp |cat )")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run(command: str, folder: Path, shown: list[str], status: int = 0) -> Iterator[str]:
    """Yields what is wrong."""
    bash = ["bash", "-o", "pipefail", "-c", command]
    ran = subprocess.run(bash, cwd=folder, check=False, capture_output=True, text=True)
    printed = ran.stdout + ran.stderr
    missing = [line for line in shown if line.strip() != "..." and line not in printed]
    if missing or ran.returncode != status:
        yield f"`{command}` gave status {ran.returncode}, and lacks {missing}:\n{printed}"


def session(text: str, prompt: str) -> Iterator[tuple[str, list[str]]]:
    """Each command, and the lines shown after it."""
    for step in re.split(f"^{re.escape(prompt)}", text.replace("\\\n", ""), flags=re.MULTILINE):
        if step.strip():
            command, *shown = step.splitlines()
            yield command, shown


def examples(text: str, scratch: Path) -> Iterator[str]:
    folder = scratch
    for language, block in BLOCK.findall(text):
        named = re.match(r"# (\S+\.\w+)\n", block)
        name = named[1] if named else f"example.{language}"
        (folder / name).write_text(block)
        if language in ("sh", "console"):
            prompt = "$ " if language == "console" else ""
            for command, shown in session(block.replace("/tmp/", f"{scratch}/"), prompt):
                if command.startswith("cd "):
                    folder /= command[3:]
                elif RUN.match(command):
                    fails = any(line.startswith("FAIL") for line in shown)
                    yield from run(command, folder, shown, int(fails))
        elif language == "json":
            yield from run(f"warpsched check {name} --device generic", folder, ["PASS"])
        elif language == "c":
            (folder / name).write_text(f"#include <warpsched.h>\nvoid example(void) {{\n{block}}}")
            yield from run(f"cc -Werror -c {name} -I '{ROOT}/crates/capi/include'", folder, [])
        elif language == "toml" and "[[event]]" in block:
            # The map is read before the waveform.
            yield from run(f"warpsched events /dev/null --map {name}", folder, ["be a file"], 2)
        elif language == "toml" and "[dependencies]" not in block:
            yield from run(f"warpsched {'run' if '[[' in block else 'devices'} {name}", folder, [])


def references(page: Path) -> Iterator[str]:
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        target = page.parent / (path or page.name)
        if not target.exists():
            yield f"there is no {path}"
        elif anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            if anchor not in (re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings):
                yield f"there is no {path}#{anchor}"
    makefile = (ROOT / "Makefile").read_text()
    for goal in re.findall(r"(?:`|^|\$ )make ([a-z][\w-]*)", text, re.MULTILINE):
        if f"\n{goal}:" not in makefile and not goal.startswith("tools-"):
            yield f"there is no `make {goal}`"


def main(*names: str) -> int:
    pages = [Path(name) for name in names] or sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    faults = []
    for page in pages:
        with tempfile.TemporaryDirectory() as scratch:
            for folder in ("examples", "peers"):
                shutil.copytree(ROOT / folder, Path(scratch, folder))
            found = [*examples(page.read_text(), Path(scratch)), *references(page)]
        faults += [f"FAILED: {page.name}: {fault}" for fault in found]
    print(*faults, f"manual: {len(pages)} pages, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
