"""Commands that make a home and bring it up to date."""

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airops_pipeline.cli.options import DEMO_FOLDER, HomeOption, open_home, out
from airops_pipeline.errors import AirOpsError

if TYPE_CHECKING:
    from airops_pipeline.home import Home


class Only(StrEnum):
    TABLES = "tables"
    TAXI = "taxi"
    COMPLEXITY = "complexity"


def init(home: HomeOption = None) -> None:
    """Write a commented airops.toml and an empty inbox. Nothing is overwritten."""
    from airops_pipeline.home import Home

    new = Home(home or Path())
    for kind in ("flights", "weather", "tracks", "ratings"):
        (new.inbox / kind).mkdir(parents=True, exist_ok=True)
    if new.settings_file.exists():
        out.print(f"{new.settings_file} is there already, and was left as it is.")
    else:
        new.settings_file.write_bytes(Path(__file__).with_name("airops.toml").read_bytes())
        out.print(f"Wrote {new.settings_file}.")
    out.print(f"Put a flight log in {new.inbox / 'flights' / 'ICAO'}, under its airport's code.")
    out.print(f"Next: {_command('run', new)}")


def demo(home: HomeOption = None) -> None:
    """Fill a home with a simulated airport and sectors, run everything, and show the results."""
    from airops_pipeline.cli.results import show_status
    from airops_pipeline.demo.inbox import fill

    simulated = fill(home or DEMO_FOLDER)
    bring_up_to_date(simulated)
    show_status(simulated)
    out.print(f"Next: {_command('up', simulated)}")


def run(
    only: Annotated[
        Only | None, typer.Option(help="tables trains nothing; the others include their tables.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Bring the tables, the models and the report up to date."""
    bring_up_to_date(open_home(home), only)


def forget(
    file: Annotated[str, typer.Argument(help="A file that is or was in the inbox.")],
    delivery: Annotated[
        int | None, typer.Option(help="Only this version of it, by its number in `deliveries`.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Withdraw every row that a wrong file brought, and refresh the tables."""
    from airops_pipeline.ingest.deliveries import inbox

    opened = open_home(home)
    out.print(f"Forgot {inbox.forget(opened, file, delivery)} version(s) of {file}.")
    bring_up_to_date(opened, "refresh")


def _command(name: str, home: "Home") -> str:
    return shlex.join(["airops", name, "--home", os.path.relpath(home.root)])


def bring_up_to_date(home: "Home", only: str | None = None) -> None:
    from airops_pipeline.orchestration import local
    from airops_pipeline.report.status import status_of

    result = local.run(home, only)
    status = status_of(home)
    out.print("\n".join(map(str, status.data)) or f"No rows yet. Put files in {home.inbox}.")
    for problem in status.attention:
        if problem not in (result.failure or ""):
            out.print(f"Note: {problem}", style="yellow")
    if result.failure:
        raise AirOpsError(f"The run was not clean.\n{result.failure}")
    out.print(f"Up to date: {result.recomputed_parts} partitions recomputed.")
