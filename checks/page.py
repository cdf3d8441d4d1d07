"""Opens the command's HTML pages in headless Chromium, and checks what they draw.

Usage: page.py WARPSCHED
"""

import html
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

NAME = 'k<"a", 1></script><img src=x onerror=alert(1)>'
SCENARIO = f"""[[kernel]]
name = '{NAME}'
blocks = 40
threads = 128
program = "loop 4 {{ r1 = load a; r2 = sp r1 }}"
"""
OVERLAP = [
    {"cycle": 0, "event": "launch", "kernel": 7, "blocks": 2, "threads": 32, "shared": 1024},
    {"cycle": 900, "event": "place", "kernel": 7, "block": 0, "sm": 2, "base": {"shared": 0}},
    {"cycle": 901, "event": "start", "sm": 2, "warp": 0},
    {"cycle": 950, "event": "place", "kernel": 7, "block": 1, "sm": 2, "base": {"shared": 512}},
]
# Runs after the page's own script: draws, zooms in, and leaves what it saw in the document.
PROBE = """<script>
const pixels = (id, colour) => {
  const canvas = $(id), data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const rgb = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  let count = 0;
  for (let at = 0; at < data.data.length; at += 4) count += rgb.every((v, i) => data.data[at + i] === v);
  return count;
};
draw();
const seen = {
  blocks: starts.length, blockPixels: pixels("blocks", PALETTE[0]), redPixels: pixels("blocks", BARRIER),
  inkedPixels: $("blocks").getContext("2d").getImageData(LEFT, 0, view.width, 500).data
    .filter((alpha, at) => at % 4 === 3 && alpha > 0).length,
  issues: warps.reduce((sum, warp) => sum + warp.issues.length, 0), sm: view.sm, span: view.to - view.from,
  warpKernels: warps.map((warp) => warp.lives[0]?.kernel?.id),
  keys: $("kernel-keys").textContent, images: document.images.length, summary: $("summary").textContent,
};
dispatchEvent(new KeyboardEvent("keydown", { key: "+" }));
document.documentElement.textContent = JSON.stringify({ ...seen, zoomed: view.to - view.from });
</script>"""


def browse(page: Path) -> Any:
    """What the probe sees in a page."""
    with page.open("a") as file:
        file.write(PROBE)
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--dump-dom", *(f"--disable-{x}" for x in quiet)]
    flags += [f"--user-data-dir={page.with_suffix('.profile')}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, page.as_uri()]
    document = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    found = re.search(r'<html lang="en">(\{.*\})</html>', document)
    if not found:
        sys.exit(f"the script of {page.name} failed")
    return json.loads(html.unescape(found[1]))


def main(warpsched: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def page(name: str, status: int, *words: str | Path) -> Any:
            file = scratch / f"{name}.html"
            command = [warpsched, *words, "--report", file]
            ran = subprocess.run(command, check=False, stdout=subprocess.DEVNULL)
            if ran.returncode != status:
                sys.exit(f"{name}: exit status {ran.returncode}")
            return browse(file)

        scenario, log, events = scratch / "s.toml", scratch / "bad.jsonl", scratch / "run.jsonl"
        scenario.write_text(SCENARIO)
        log.write_text("\n".join(map(json.dumps, OVERLAP)))
        run = page("run", 0, "run", scenario, "--device", "fpga", "--events", events)
        check = page("check", 1, "check", log, "--device", "fpga")
        large = page("large", 0, "run", "million-blocks", "--device", "h100")
        issues = events.read_text().count('"event":"issue","sm":0,')

    results = {
        "every block is drawn": run["blocks"] == 40 and run["blockPixels"] > 1000,
        "so are a million": large["blocks"] == 1_000_000 and large["inkedPixels"] > 100_000,
        "every issue of the SM is there": run["issues"] == issues > 0,
        "a kernel's name stays text": run["keys"] == NAME and run["images"] == 0,
        "the + key zooms in": run["zoomed"] == run["span"] / 2,
        "a violation is marked": check["redPixels"] > 0 == run["redPixels"],
        "a warp has its block's colour": check["warpKernels"] == [7],
        "its SM and its evidence are shown": check["sm"] == 2 and "overlap" in check["summary"],
    }
    failed = [name for name, holds in results.items() if not holds]
    print(*(f"FAILED: {name}\n" for name in failed), sep="", end="")
    print(f"page: {len(results) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
