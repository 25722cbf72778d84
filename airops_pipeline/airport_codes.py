"""Airports by their codes, past and present."""

import re
from functools import cache

import airportsdata

# The list of airports has only today's codes, and logs keep those of their day.
# Today's ICAO code, and the ICAO or IATA codes that the airport had before.
FORMER_CODES = {
    "FAOR": ("FAJS",),
    "HJJJ": ("HSSJ",),
    "HSSK": ("HSSS",),
    "EDDB": ("SXF",),
    "LUKK": ("KIV",),
    "OKKK": ("OKBK",),
    "SPJC": ("SPIM",),
    "UACC": ("TSE",),
    "UCFM": ("UAFM", "FRU"),
    "UCFO": ("UAFO",),
    "UZSB": ("UTSB",),
    "UZSS": ("UTSS",),
    "UZTT": ("UTTT",),
    "WAHS": ("WARS",),
}
ICAO_LENGTH = 4


@cache
def known_airports() -> dict[str, airportsdata.Airport]:
    """Position, time zone and IATA code by ICAO code, a former one too."""
    listed = airportsdata.load()
    former = {
        code: airport
        for airport in listed.values()
        for code in _other_codes(airport)
        if len(code) == ICAO_LENGTH
    }
    return former | listed


def codes_of(icao: str) -> list[str]:
    """Every code that names an airport: ICAO, IATA and local, old and new."""
    codes = [icao, *re.findall(r"^K([A-Z]{3})$", icao)]  # KORD is ORD, listed or not
    if airport := known_airports().get(icao):
        codes += [airport["icao"], airport["iata"], airport["lid"]]
        codes += [c for c in _other_codes(airport) if known_airports().get(c, airport) is airport]
    return list(dict.fromkeys(filter(None, codes)))


def _other_codes(airport: airportsdata.Airport) -> list[str]:
    codes = list(FORMER_CODES.get(airport["icao"], ()))
    # A renamed US airport keeps its IATA code for a time, and that is its old ICAO code less the K.
    if airport["icao"].startswith("K") and airport["iata"]:
        codes.append(f"K{airport['iata']}")
    return codes
