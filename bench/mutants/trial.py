"""Runs one mutant: alone, under `explain`, and under `catch`."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .mutations import Mutant

OTHER_DRIVER = "/etc/OpenCL/vendors/rusticl.icd"
# Both say that a kernel leaves its buffer: a write just past its end, and any other bad access.
SAME_FINDING = {"out-of-bounds": "invalid-access"}


@dataclass
class Score:
    verdict: str
    reason: str
    is_placed: bool  # the finding has the right line or call
    failed: str  # the kind of the outcome
    confidence: str
    names_writer: bool  # the chain has the planted launch
    seconds: float


def causes_in(answer: dict[str, Any]) -> list[str]:
    kinds = [finding["kind"] for finding in answer["findings"] if finding.get("against") == "application"]
    return [SAME_FINDING.get(kind, kind) for kind in kinds]


class Trial:
    def __init__(self, mutant: Mutant, folder: Path, build: Path) -> None:
        self.mutant, self.folder, self.clrepro = mutant, folder, str(build / "bin/clrepro")
        driver = str(build / "apps/libfaulty.so") if mutant.fault else "pocl.icd"
        self.environment = (
            os.environ | {"OCL_ICD_VENDORS": driver, "RUSTICL_ENABLE": "llvmpipe"} | mutant.fault
        )
        self.command = [
            "sh",
            "-c",
            f"ulimit -c 0; ulimit -v {mutant.memory_limit or 'unlimited'}; exec ./app",
        ]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "app.c").write_text(mutant.program.text())
        subprocess.run(
            ["cc", "-g", "-w", "app.c", "-o", "app", "-lOpenCL", "-lpthread"], cwd=folder, check=True
        )

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, errors="replace"
        )

    def ask(self, name: str, *arguments: str) -> dict[str, Any]:
        answer = self.run(self.clrepro, arguments[0], "--json", *arguments[1:])
        (self.folder / f"{name}.txt").write_text(answer.stdout + answer.stderr)
        failed = {"verdict": "unknown", "findings": [], "outcome": {"kind": "none"}}
        return json.loads(answer.stdout or "{}") or failed | {"reason": f"exit {answer.returncode}"}

    def bare(self) -> tuple[int, str]:
        ran = self.run(*self.command)
        return ran.returncode, ran.stdout

    def explain(self) -> Score:
        flags = self.mutant.record_flags
        recorded = self.run(self.clrepro, "record", "-o", "app.cltrace", *flags, "--", *self.command)
        guilty = {int(call) for call in re.findall(r"guilty call (\d+)", recorded.stderr)}
        began = time.monotonic()
        answer = self.ask("explain", "explain", "app.cltrace", "--compare", OTHER_DRIVER)
        cause = answer["findings"][0] if answer["verdict"] != "unknown" else {}
        is_placed = cause.get("line") in self.mutant.lines or bool(guilty & set(cause.get("calls", [])))
        return Score(
            answer["verdict"],
            answer["reason"],
            is_placed,
            answer["outcome"]["kind"],
            answer.get("confidence", ""),
            any(step.get("call") in guilty for step in answer.get("chain", [])),
            time.monotonic() - began,
        )

    def catch(self, score: Score, flags: list[str]) -> str:
        """What is wrong with the ticket; empty if its small case has the original's finding and no other."""
        if self.mutant.side == "application" or score.failed == "ok":
            flags = [*flags, "--check"]
        elif score.failed == "wrong-result":
            flags = [*flags, "--reference", OTHER_DRIVER]
        caught = self.ask(
            "catch", "catch", "-o", "t.zip", "--compare", OTHER_DRIVER, *flags, "--", *self.command
        )
        if "verdict" not in caught:
            return "catch found no failure"
        if caught["verdict"] != self.mutant.side:
            return f"the ticket says {caught['verdict']}"
        small = self.ask("small", "explain", "t.zip", "--compare", OTHER_DRIVER)
        if small["verdict"] != self.mutant.side:
            return f"the small case is {small['verdict']}: {small['reason']}"
        before, after = causes_in(caught), causes_in(small)
        if not set(before[:1]) <= set(after) <= set(before):
            return f"the original has {before}, the small case {after}"
        return ""
