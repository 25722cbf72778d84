"""Commands that show what is in a home."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airops_pipeline.cli.options import HomeOption, open_home, out
from airops_pipeline.errors import AirOpsError

if TYPE_CHECKING:
    from airops_pipeline.home import Home

ROWS_ON_SCREEN = 60


def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. SHOW TABLES lists the tables.")],
    out_file: Annotated[
        Path | None, typer.Option("--out", help="A .csv, .parquet, .json or .xlsx file.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Query the warehouse: a table on a terminal, CSV in a pipe. Times are UTC."""
    import duckdb

    from airops_pipeline.cli.export import export
    from airops_pipeline.warehouse import catalog

    opened = open_home(home)
    try:
        with catalog.connect(opened, query) as database:
            rows = database.sql(query)
            if rows is None:
                raise AirOpsError(
                    "This statement gives no rows, and `airops sql` keeps no changes. "
                    "To store a table of your own, open warehouse.duckdb in a DuckDB client."
                )
            if out_file:
                export(rows, out_file, opened)
            elif sys.stdout.isatty():
                rows.show(max_rows=ROWS_ON_SCREEN, max_width=out.width)
            else:
                with tempfile.TemporaryDirectory() as folder:
                    rows.write_csv(str(spool := Path(folder, "rows.csv")))
                    with spool.open("rb") as text:
                        shutil.copyfileobj(text, sys.stdout.buffer)
    except duckdb.Error as error:
        raise AirOpsError(str(error)) from None


def status(home: HomeOption = None) -> None:
    """What is fresh, what was rejected, which models serve, and what needs attention."""
    show_status(open_home(home))


def report(home: HomeOption = None) -> None:
    """Write the HTML report from the tables as they are, and print where it is."""
    from airops_pipeline.report.page import write_report

    out.print(str(write_report(open_home(home))))


def show_status(home: "Home") -> None:
    from airops_pipeline.report.status import status_of

    now = status_of(home)
    sections = {
        "Data": [str(stock) for stock in now.data] or [f"None yet. Put files in {home.inbox}."],
        "Models": [line for model in now.models for line in model.lines()] or ["None yet."],
        "Last run": [now.last_run],
        "Needs attention": now.attention or ["Nothing."],
    }
    if home.settings.simulated:
        out.print("SIMULATED data: these figures prove no accuracy.", style="bold yellow")
    for title, lines in sections.items():
        out.print(title, style="bold")
        out.print("\n".join(f"  {line}" for line in lines))
    if home.report.exists():
        out.print(f"Report: {home.report}")
