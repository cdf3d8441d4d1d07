"""Install groups of the tools in versions.txt into .tools/<group>, without root.

Usage: python3 tools/install.py GROUP...
"""

import fcntl
import shutil
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = (HERE.parent / ".tools").resolve()


def listed(group: str) -> tuple[str, list[str]]:
    """The source of a group, which is pip, conda, cargo or apt, and its requirements."""
    rows = [line.split() for line in (HERE / "versions.txt").read_text().splitlines()]
    rows = [row for row in rows if row[:1] == [group]]
    if not rows:
        sys.exit(f"tools/versions.txt has no group {group!r}")
    return rows[0][1], [row[2] for row in rows]


def install(group: str) -> Path:
    """Install a group unless it is up to date, and return its folder."""
    source, requirements = listed(group)
    prefix = TOOLS / group
    # Both kinds of environment hold their own path, so a moved one is installed again.
    receipt, wanted = prefix / "receipt.txt", "\n".join([str(prefix), *requirements])
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{group}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if receipt.exists() and receipt.read_text() == wanted:
            return prefix
        print(f"installing {' '.join(requirements)} into .tools/{group}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        command: list[str | Path]
        if source == "pip":
            venv.create(prefix, with_pip=True, symlinks=True)
            command = [prefix / "bin/python", "-m", "pip", "install", "--quiet"]
        elif source == "cargo":
            # These only drive other builds, so a quick build beats a quick binary.
            quick = ["--debug", "--config", "profile.dev.debug=false"]
            command = ["cargo", "install", "--quiet", "--locked", *quick, "--root", prefix]
        elif source == "apt":
            command = [HERE / "unpack_apt.sh", prefix]
        else:
            command = [install("installer") / "bin/python", HERE / "conda_forge.py", prefix]
        if subprocess.run([*map(str, command), *requirements], check=False).returncode:
            sys.exit(f"could not install the {group} tools")
        receipt.write_text(wanted)
    return prefix


if __name__ == "__main__":
    for name in sys.argv[1:]:
        install(name)
