"""Kill a run at random moments of ingest, training and promotion, and see that nothing is lost.

    python -m benchmarks.soak_kills [--kills 50]

After each kill every table must read and both champions must load, and the next run must end with
the tables of a run that nobody disturbed.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
import uuid
from collections import Counter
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

# Each phase runs from a line of the run's progress to the next line that begins with the other.
PHASES = {
    "ingest": ("Reading", "Training"),
    "training": ("Training", "Registering"),
    "promotion": ("Registering", ("taxi-time", "sector-complexity")),
}


def progress(home: Home) -> subprocess.Popen[str]:
    return subprocess.Popen(
        command(home, "run"), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def said(line: str) -> str:
    return line.partition(" ")[2]


def phase_lengths(home: Home) -> dict[str, list[float]]:
    """Run undisturbed, and time each time that a phase comes round."""
    with progress(home) as run:
        lines = [(time.monotonic(), said(line)) for line in run.stderr]
    assert run.returncode == 0, lines
    lengths = {
        phase: [
            next(end for end, later in lines[at:] if later.startswith(closing)) - start
            for at, (start, text) in enumerate(lines)
            if text.startswith(opening)
        ]
        for phase, (opening, closing) in PHASES.items()
    }
    return lengths | {"ingest": lengths["ingest"][:1]}


def kill_during(home: Home, phase: str, turn: int, delay_s: float) -> bool:
    """Whether the run was still going when the signal came."""
    with progress(home) as run:
        openings = (line for line in run.stderr if said(line).startswith(PHASES[phase][0]))
        for _ in range(turn + 1):
            next(openings)
        time.sleep(delay_s)
        run.kill()
    return run.returncode != 0


def soak(trained: Home, folder: Path, kills: int, seed: int = 0) -> Counter[str]:
    """Count the kills that were survived, by phase. Any other raises."""
    before = copy_of(trained, folder / "before")
    inbox.add_airport_day(before, NEXT_DAY)
    inbox.add_airspace_day(before, NEXT_DAY)
    undisturbed = copy_of(before, folder / "undisturbed")
    lengths, expected = phase_lengths(undisturbed), all_tables(undisturbed)

    chance, survived = random.Random(seed), Counter[str]()
    while survived.total() < kills:
        phase = list(PHASES)[survived.total() % len(PHASES)]
        turn, length = chance.choice(list(enumerate(lengths[phase])))
        home = copy_of(before, folder / uuid.uuid4().hex)
        if kill_during(home, phase, turn, chance.uniform(0, length)):
            all_tables(home)
            AirOps(home.root).taxi_champion(CODE)
            AirOps(home.root).complexity_champion()
            succeed(home, "run")
            assert_same_tables(all_tables(home), expected)
            survived[phase] += 1
            print(f"Survived kill {survived.total()}, in {phase}.", flush=True)
        shutil.rmtree(home.root)
    return survived


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    with tempfile.TemporaryDirectory() as folder:
        trained = small_home(Path(folder, "trained"))
        succeed(trained, "run")
        survived = soak(trained, Path(folder), parser.parse_args().kills)
    print_table([{"Killed during": phase, "Survived": n} for phase, n in survived.items()])


if __name__ == "__main__":
    main()
