"""Scores `explain` and the ticket on mutants whose bug is known, and prints a Markdown table."""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from .computed import computed_mutants
from .mutations import Mutant, driver_mutants, host_mutants, kernel_mutants
from .shapes import SHAPES
from .trial import Score, Trial

HOST_BUGS_A_SHAPE = 6
DRIVER_BUGS_A_SHAPE = 6
COMPUTED_BUGS_A_SHAPE = 15


def trials_of(shape: str, seed: int, folder: Path, build: Path) -> Iterator[Trial]:
    dice = Random(f"{shape} {seed}")
    healthy = next(make for make in SHAPES if make.__name__ == shape)(64 * dice.randint(2, 6))
    numbers = itertools.count()

    def trial(mutant: Mutant) -> Trial:
        return Trial(mutant, folder / f"{shape}-{next(numbers)}", build)

    control = trial(Mutant("healthy", healthy, "unknown"))
    right = control.bare()
    assert right[0] == 0, f"{shape} fails without a bug"
    yield control
    yield from map(trial, kernel_mutants(healthy))
    yield from map(trial, itertools.islice(host_mutants(healthy, dice), HOST_BUGS_A_SHAPE))
    harmful = (one for one in map(trial, driver_mutants(healthy, dice)) if one.bare() != right)
    yield from itertools.islice(harmful, DRIVER_BUGS_A_SHAPE)
    yield from map(trial, computed_mutants(healthy, dice, COMPUTED_BUGS_A_SHAPE))


def label(trial: Trial) -> str:
    return f"{trial.folder.name}, {trial.mutant.name}"


def explained(trial: Trial) -> Score:
    score, side = trial.explain(), trial.mutant.side
    if score.verdict != side:
        print(f"{label(trial)}: {score.verdict}: {score.reason}", file=sys.stderr)
    elif side == "application" and not score.is_placed:
        print(f"{label(trial)}: in another place: {score.reason}", file=sys.stderr)
    elif trial.mutant.has_chain and not score.names_writer:
        print(f"{label(trial)}: the chain lacks the planted launch", file=sys.stderr)
    return score


def caught(trial: Trial, score: Score, flags: list[str]) -> bool:
    flaw = trial.catch(score, flags)
    if flaw:
        print(f"{label(trial)}: {flaw}", file=sys.stderr)
    return not flaw


def print_row(name: str, results: list[tuple[Trial, Score]]) -> int:
    """Returns the number of wrong verdicts."""
    right = sum(score.verdict == trial.mutant.side for trial, score in results)
    wrong = sum(score.verdict not in (trial.mutant.side, "unknown") for trial, score in results)
    own = [score for trial, score in results if trial.mutant.side == "application"]
    placed = sum(score.is_placed and score.verdict == "application" for score in own)
    share = f"{right} ({right / max(len(results), 1):.0%})"
    placed_share = f"{placed} ({placed / len(own):.0%})" if own else ""
    print(f"| {name} | {len(results)} | {share} | {wrong} | {placed_share} |")
    return wrong


def print_confidence(results: list[tuple[Trial, Score]]) -> None:
    print()
    for confidence in ("proven", "likely"):
        hits = [score.verdict == one.mutant.side for one, score in results if score.confidence == confidence]
        print(f"Of {len(hits)} {confidence} verdicts, {hits.count(False)} are wrong.")
    chains = [score.names_writer for trial, score in results if trial.mutant.has_chain]
    print(f"Of {len(chains)} bugs in computed data, {sum(chains)} have their launch in the chain.")
    print(f"The median explanation takes {statistics.median(score.seconds for _, score in results):.1f} s.")


def main() -> int:
    names = [make.__name__ for make in SHAPES]
    parser = argparse.ArgumentParser("bench/verdicts", description=__doc__)
    parser.add_argument("shapes", nargs="*", default=names, help=f"default: {' '.join(names)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--tickets", type=int, default=40, help="of the decided mutants, how many to minimize"
    )
    parser.add_argument("--time-limit", help="for each of those")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--keep", type=Path, help="an absolute folder for the programs, traces and answers")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = options.keep or Path(scratch)
        trials = [
            one for name in options.shapes for one in trials_of(name, options.seed, folder, options.build)
        ]
        results = list(zip(trials, pool.map(explained, trials), strict=True))
        mutants = [result for result in results if result[0].mutant.side != "unknown"]
        print("| Bug in | Programs | Right verdict | Wrong | Right line or call |\n|---|---|---|---|---|")
        wrong = 0
        for side, name in (
            ("application", "the application"),
            ("driver", "the driver"),
            ("unknown", "neither"),
        ):
            wrong += print_row(name, [result for result in results if result[0].mutant.side == side])
        print_row("all mutants", mutants)
        print_confidence(results)
        sys.stdout.flush()

        decided = [(trial, score) for trial, score in mutants if score.verdict == trial.mutant.side]
        chosen = Random(options.seed).sample(decided, min(options.tickets, len(decided)))
        flags = ["-j", "1", *(["--time-limit", options.time_limit] if options.time_limit else [])]
        kept = sum(pool.map(lambda result: caught(result[0], result[1], flags), chosen))
        print(f"\nOf {len(chosen)} tickets, {kept} have a small case with the same finding and no other.")
    return 1 if wrong or kept < len(chosen) else 0


sys.exit(main())
