"""Small simulated homes, and comparing them. The soak runs and the pipeline's tests share this."""

import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import duckdb
import polars as pl
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from airops_pipeline.cli.main import app
from airops_pipeline.demo import inbox
from airops_pipeline.home import Home
from airops_pipeline.warehouse.tables import TABLES
from benchmarks.common import AIROPS

DAYS = 5
NEXT_DAY = inbox.FIRST_DAY + timedelta(DAYS)
QUICK_TRAINING = "\n[forecast]\nscored_moments = 0\n[taxi]\nmax_epochs = 2\n"
# These say when and in which order things happened, and not what came of them.
BOOKKEEPING = ("received_at", "version", "model_version")


def small_home(root: Path, settings: str = "", days: int = DAYS) -> Home:
    inbox.fill(root, days)
    with (root / "airops.toml").open("a") as file:
        file.write(QUICK_TRAINING + settings)
    return Home(root)


def tiny_home(root: Path, settings: str = "") -> Home:
    """One day with too few flights for a network, and some dozens of ratings."""
    home = small_home(root, settings, days=1)
    thin_out(home, "flights/*/*.csv", 3)
    thin_out(home, "ratings/*.csv", 10)
    log = next(home.inbox.glob("flights/*/*.csv"))
    shutil.copyfile(log, log.with_name("sent_twice.csv"))
    return home


def thin_out(home: Home, pattern: str, every: int) -> None:
    for file in home.inbox.glob(pattern):
        heading, *rows = file.read_text().splitlines(keepends=True)
        file.write_text("".join([heading, *rows[::every]]))


def copy_of(home: Home, root: Path) -> Home:
    return Home(shutil.copytree(home.root, root))


def command(home: Home, *arguments: object) -> list[str]:
    return [AIROPS, *map(str, arguments), "--home", str(home.root)]


def succeed(home: Home, *arguments: object) -> str:
    """Run a command that must succeed, and return all that it printed."""
    done = subprocess.run(command(home, *arguments), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def call(home: Home, *arguments: object) -> str:
    """The same within this process, which saves seconds of imports. An error is raised."""
    done = CliRunner().invoke(app, command(home, *arguments)[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def all_tables(home: Home) -> dict[str, pl.DataFrame]:
    """Every table as an analyst's DuckDB client sees it."""
    with duckdb.connect(home.catalog, read_only=True) as database:
        return {name: database.table(name).pl().drop(BOOKKEEPING, strict=False) for name in TABLES}


def assert_same_tables(found: dict[str, pl.DataFrame], expected: dict[str, pl.DataFrame]) -> None:
    for name, rows in expected.items():
        key = [column for column in TABLES[name].key if column in rows.columns]
        try:
            assert_frame_equal(found[name].sort(key), rows.sort(key), rel_tol=1e-4, abs_tol=1e-6)
        except AssertionError as difference:
            raise AssertionError(f"{name}: {difference}") from None
