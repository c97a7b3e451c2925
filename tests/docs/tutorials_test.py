"""Runs the commands of the tutorials, each page in a fresh copy of examples/, and checks what they print.

    tutorials_test.py BUILD_FOLDER [PAGE...]

In a `console` block, a line that begins with "$ " is a command, and its output must hold the lines below.
There "..." stands for any text, and a time, a size, an address or an id for any other.
A `text` block is not run: it needs a GPU.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NUMBER = r"0x[0-9a-f]+|\b[0-9a-f]{12}\b|\d[\d,.]* (?:[KM]?B|s)\b"


def steps_of(page: Path) -> list[tuple[str, list[str]]]:
    steps: list[tuple[str, list[str]]] = []
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for line in block.splitlines():
            if line.startswith("$ "):
                steps.append((line[2:], []))
            else:
                steps[-1][1].append(line)
    return steps


def is_among(wanted: str, output: str) -> bool:
    def plain(text: str) -> str:
        return re.sub(" +", " ", re.sub(NUMBER, "#", text))

    pattern = ".*".join(re.escape(part) for part in plain(wanted.strip()).split("..."))
    return re.search(f"^ ?{pattern} ?$", plain(output), re.MULTILINE) is not None


def follow(page: Path, build: Path) -> list[str]:
    """Returns what went wrong."""
    environment = os.environ | {
        "PATH": f"{build / 'bin'}:{os.environ['PATH']}",
        "OCL_ICD_VENDORS": "pocl.icd",
        "XDG_CACHE_HOME": str(build / "test-cache"),
    }
    steps = steps_of(page)
    faults = [] if steps else [f"{page.name} has no command"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(ROOT / "examples", Path(scratch) / "examples")
        shutil.copytree(ROOT / "traces", Path(scratch) / "traces")
        for command, lines in steps:
            ended = subprocess.run(
                ["bash", "-c", command],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            missing = [line for line in lines if not is_among(line, ended.stdout)]
            if missing or (not lines and ended.returncode != 0):
                faults.append(
                    f"{page.name}: $ {command}\n{ended.stdout}lacks {missing}, exit {ended.returncode}"
                )
    return faults


def main() -> int:
    pages = [Path(name) for name in sys.argv[2:]] or sorted((ROOT / "docs/tutorials").glob("*.md"))
    faults = [fault for page in pages for fault in follow(page, Path(sys.argv[1]).resolve())]
    print("\n\n".join(faults))
    return 1 if faults or not pages else 0


if __name__ == "__main__":
    sys.exit(main())
