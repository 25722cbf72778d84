"""The report, and the commands of an ordinary morning, on a home that holds a year.

    python -m benchmarks.report_year [FOLDER]

Both models learn from the real files. The rest of the year repeats those files on later days, and
every day of it is scored. With a folder, the home stays there to be looked at.
"""

import sys
import tempfile
from pathlib import Path

from airops_pipeline.monitoring.inventory import inventory
from airops_pipeline.orchestration import local
from benchmarks.common import airops, print_table
from benchmarks.every_path import FEBRUARY_DAYS, QUERY, cell, real, repeat_flights, repeat_tracks

YEAR_DAYS = 365


def measure(root: Path) -> None:
    home = real(root)
    airops(root, "run")
    repeat_flights(root, -(-YEAR_DAYS // FEBRUARY_DAYS))
    repeat_tracks(root, YEAR_DAYS)
    if failure := local.run(home, "refresh").failure:
        raise SystemExit(failure)
    print(*inventory(home), sep="\n", end="\n\n")
    commands = {
        "`report`": ["report"],
        "`status`": ["status"],
        "`sql`": ["sql", QUERY],
        "`run --only tables`, nothing new": ["run", "--only", "tables"],
    }
    row = {name: cell(airops(root, *command)) for name, command in commands.items()}
    print_table([{"Page": f"{home.report.stat().st_size / 1e6:.1f} MB"} | row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(sys.argv[1] if sys.argv[1:] else folder))
