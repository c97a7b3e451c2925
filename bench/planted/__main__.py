"""Scores `explain` on bugs that are planted in the CUDA programs of programs/. It needs a GPU.

A comment `plant KIND: OLD => NEW` changes the next line of code. The answer has the right line if it names
that one, or with `@ TEXT` behind the comment, the first line of code that has this text.
"""

import argparse
import dataclasses
import json
import pathlib
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

PLANT = re.compile(r"\s*(?://|#) plant (\w+): (.*?) =>(?: (.*?))??(?: @ (.*))?$")


@dataclasses.dataclass
class Case:
    program: pathlib.Path
    kind: str
    lines: list[str]
    right_lines: set[int]
    name: str


@dataclasses.dataclass
class Score:
    is_blamed: bool
    is_wrong: bool
    has_line: bool


def cases_in(program: pathlib.Path) -> list[Case]:
    lines = program.read_text().split("\n")
    code = [number for number, line in enumerate(lines) if not PLANT.match(line)]
    cases = [Case(program, "healthy", lines, set(), program.stem)]
    for number, line in enumerate(lines):
        if not (plant := PLANT.match(line)):
            continue
        kind, old, new, symptom = plant.groups()
        target = next(later for later in code if later > number)
        if old not in lines[target]:
            sys.exit(f"{program}:{number + 1}: the next line lacks `{old}`")
        changed = [*lines[:target], lines[target].replace(old, new or "", 1), *lines[target + 1 :]]
        right = {target, next(other for other in code if symptom in lines[other]) if symptom else target}
        cases.append(Case(program, kind, changed, {one + 1 for one in right}, f"{program.stem}:{number + 1}"))
    return cases


def lines_named_by(answer: dict[str, Any], file: str) -> set[int]:
    """Those of the cause, of its call, and of the chain."""
    told = [one for one in answer.get("findings", []) if one["text"] in answer["reason"]]
    places = [answer.get("caller"), answer["outcome"].get("caller")]
    places += [step.get("caller") for step in answer.get("chain", [])]
    places += [
        {"file": one.get("file"), "line": one.get(key)} for one in told for key in ("line", "other_line")
    ]
    return {place["line"] for place in places if place and place["file"] == file and place["line"]}


def answer_for(case: Case, seed: int, clrepro: str, folder: pathlib.Path) -> dict[str, Any]:
    def run(*command: str) -> str:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300).stdout

    file = case.program.name
    (folder / file).write_text("\n".join(case.lines))
    if file.endswith(".cu"):
        run("nvcc", "-arch=native", "-lineinfo", "-g", file, "-o", "program")
    command = ["./program"] if file.endswith(".cu") else [sys.executable, file]
    run(clrepro, "record", "--check", "--callers", "-o", "trace.cltrace", "--", *command, str(seed))
    question = ["replay", "--nan"] if case.kind == "nan" else ["explain"]
    answer: dict[str, Any] = json.loads(
        run(clrepro, *question, "--json", "trace.cltrace") or '{"outcome": {}}'
    )
    return answer


def score(case: Case, seed: int, clrepro: str) -> Score:
    with tempfile.TemporaryDirectory() as folder:
        answer = answer_for(case, seed, clrepro, pathlib.Path(folder))
    verdict = answer.get("verdict", "unknown")
    is_wrong = verdict == "driver" or (verdict == "application" and case.kind == "healthy")
    named = lines_named_by(answer, case.program.name)
    has_line = bool(named & case.right_lines)
    mark = "WRONG" if is_wrong else "ok" if has_line or case.kind == "healthy" else "missed"
    reason = answer.get("reason") or answer["outcome"].get("summary")
    judged = f"{verdict} {answer.get('confidence', '')}"
    print(f"{mark:6} {case.name:14} {case.kind:9} {judged} {sorted(named)}: {reason}", flush=True)
    return Score(verdict == "application", is_wrong, has_line)


def main() -> int:
    here = pathlib.Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clrepro", default=str(here.parent.parent / "build/bin/clrepro"))
    parser.add_argument("--seed", type=int, default=1, help="chooses the sizes, and where a bad value lies")
    parser.add_argument("--jobs", type=int, default=8)
    parser.add_argument("--only", default="", help="a regular expression for `KIND PROGRAM:LINE`")
    options = parser.parse_args()
    cases = [case for program in sorted((here / "programs").iterdir()) for case in cases_in(program)]
    cases = [case for case in cases if re.search(options.only, f"{case.kind} {case.name}")]
    # Those that kill a kernel run one at a time.
    with ThreadPoolExecutor(options.jobs) as quiet, ThreadPoolExecutor(1) as fatal:
        pools = [fatal if case.kind == "fatal" else quiet for case in cases]
        pending = [
            pools[i].submit(score, case, options.seed + i, options.clrepro) for i, case in enumerate(cases)
        ]
    scores = [one.result() for one in pending]
    bugs = sum(case.kind != "healthy" for case in cases)
    wrong = sum(one.is_wrong for one in scores)
    blamed, with_line = sum(one.is_blamed for one in scores), sum(one.has_line for one in scores)
    print(f"{bugs} planted bugs and {len(cases) - bugs} healthy programs: {wrong} wrong verdicts,", end=" ")
    print(f"{blamed} blamed, {with_line} with the right line")
    return 1 if wrong else 0


sys.exit(main())
