"""The fuel that aircraft burn while they taxi, from OpenAP's engine data.

OpenAP (Sun, Hoekstra and Ellerbroek, 2020) is under the LGPL 3, and its data under the GPL 3.
Importing it takes a second, which is all that a page may take, so its installed data files are read
instead. A test holds every figure equal to that of `openap.prop`.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import polars as pl
import yaml

CO2_PER_FUEL = 3.16  # kg for each kg, as in OpenAP
# The type that stands for each wake class: ICAO's four, then the six of RECAT-EU.
TYPE_OF_WAKE = {"L": "C550", "M": "A320", "H": "A333", "J": "A388"}
TYPE_OF_WAKE |= {"A": "A388", "B": "B77W", "C": "B763", "D": "A320", "E": "E190", "F": "C550"}
WAKE_WORDS = {"LIGHT": "L", "MEDIUM": "M", "HEAVY": "H", "SUPER": "J"}
COMMONEST_TYPE = "A320"  # for a flight with neither type nor wake class


def with_idle_fuel_flow(flights: pl.DataFrame) -> pl.DataFrame:
    """Add `idle_kg_s`, of all engines, and `fuel_basis`: type, wake class or assumed."""
    kind, wake = (pl.col(name).str.to_uppercase() for name in ("aircraft_type", "wake"))
    files = _aircraft_files()
    candidates = {
        "type": pl.when(kind.is_in(list(files))).then(kind),
        "wake class": wake.replace(WAKE_WORDS).replace_strict(TYPE_OF_WAKE, default=None),
        "assumed": pl.lit(COMMONEST_TYPE),
    }
    bases = (pl.when(one.is_not_null()).then(pl.lit(basis)) for basis, one in candidates.items())
    types = flights.with_columns(pl.coalesce(candidates.values()).alias("type"))["type"]
    flows = {name: idle_kg_s(name) for name in types.unique()}
    return flights.with_columns(
        idle_kg_s=types.replace_strict(flows).cast(pl.Float64),
        fuel_basis=pl.coalesce(bases),
    )


@cache
def idle_kg_s(aircraft_type: str) -> float:
    """With all of the type's default engines at idle."""
    engine = yaml.safe_load(_aircraft_files()[aircraft_type].read_bytes())["engine"]
    matching = _engines().filter(pl.col("name").str.starts_with(engine["default"].upper()))
    return float(engine["number"] * matching["ff_idl"][0])


@cache
def _data() -> Path:
    return Path(str(distribution("openap").locate_file("openap/data")))


@cache
def _aircraft_files() -> dict[str, Path]:
    """By ICAO type, with those for which OpenAP names a similar one."""
    files = {file.stem.upper(): file for file in _data().glob("aircraft/*.yml")}
    similar = pl.read_csv(_data() / "aircraft/_synonym.csv").rows()
    return {name.upper(): files[other.upper()] for name, other in similar} | files


@cache
def _engines() -> pl.DataFrame:
    engines = pl.read_csv(_data() / "engine/engines.csv", infer_schema=False)
    return engines.select(pl.col("name").str.to_uppercase(), pl.col("ff_idl").cast(float))
