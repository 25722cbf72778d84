"""Kill a run at random moments of ingest, training and promotion, and see that nothing is lost.

    python -m benchmarks.soak_kills [--kills 50]

After each kill every table must read and both champions must load, and the next run must end with
the tables of a run that nobody disturbed.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from airops_pipeline.api import AirOps
from airops_pipeline.demo import inbox
from airops_pipeline.demo.layout import CODE
from airops_pipeline.home import Home
from benchmarks.common import print_table
from benchmarks.simulated import (
    NEXT_DAY,
    all_tables,
    assert_same_tables,
    command,
    copy_of,
    small_home,
    succeed,
)

HALVES = ("taxi", "complexity")
# Each phase runs from one line of the run's progress to another.
PHASES = {
    "ingest": ("Reading", "Training"),
    "training": ("Training", "Registering"),
    "promotion": ("Registering", ("taxi-time", "sector-complexity")),
}


def progress(home: Home, half: str) -> subprocess.Popen[str]:
    run = command(home, "run", "--only", half)
    return subprocess.Popen(run, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def said(line: str) -> str:
    return line.partition(" ")[2]


def phase_lengths(home: Home, half: str) -> dict[str, float]:
    """Run undisturbed, and time each phase."""
    with progress(home, half) as run:
        lines = [(time.monotonic(), said(line)) for line in run.stderr]
    assert run.returncode == 0, lines

    def first(opening: str | tuple[str, ...]) -> float:
        return next(moment for moment, text in lines if text.startswith(opening))

    return {phase: first(closing) - first(opening) for phase, (opening, closing) in PHASES.items()}


def kill_during(home: Home, half: str, phase: str, delay_s: float) -> bool:
    """Whether the run was still going when the signal came."""
    with progress(home, half) as run:
        next(line for line in run.stderr if said(line).startswith(PHASES[phase][0]))
        time.sleep(delay_s)
        run.kill()
    return run.returncode != 0


def soak(
    trained: Home,
    folder: Path,
    kills: int,
    halves: Sequence[str] = HALVES,
    phases: Sequence[str] = tuple(PHASES),
) -> Counter[tuple[str, str]]:
    """Count the kills that were survived, by half and phase. Any other raises."""
    before = copy_of(trained, folder / "before")
    inbox.add_airport_day(before, NEXT_DAY)
    inbox.add_airspace_day(before, NEXT_DAY)
    undisturbed = {half: copy_of(before, folder / half) for half in halves}
    lengths = {half: phase_lengths(home, half) for half, home in undisturbed.items()}

    chance, survived = random.Random(0), Counter[tuple[str, str]]()
    for half, phase in islice(zip(cycle(halves), cycle(phases)), kills):
        while True:
            home = copy_of(before, folder / uuid.uuid4().hex)
            if kill_during(home, half, phase, chance.uniform(0, lengths[half][phase])):
                break
        all_tables(home)
        AirOps(home.root).taxi_champion(CODE)
        AirOps(home.root).complexity_champion()
        succeed(home, "run", "--only", half)
        assert_same_tables(all_tables(home), all_tables(undisturbed[half]))
        shutil.rmtree(home.root)
        survived[half, phase] += 1
        print(f"Survived kill {survived.total()}: {half}, in {phase}.", file=sys.stderr)
    return survived


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    with tempfile.TemporaryDirectory() as folder:
        trained = small_home(Path(folder, "trained"))
        succeed(trained, "run")
        survived = soak(trained, Path(folder), parser.parse_args().kills)
    print_table([{"Killed during": p, **{h: survived[h, p] for h in HALVES}} for p in PHASES])


if __name__ == "__main__":
    main()
