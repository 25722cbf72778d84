"""The report: one HTML file that needs nothing else."""

import base64
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.report.airspace import airspace_section
from airops_pipeline.report.blocks import Section
from airops_pipeline.report.data import data_section
from airops_pipeline.report.status import status_of
from airops_pipeline.report.surface import surface_blocks
from airops_pipeline.report.taxi import accuracy_sentence, taxi_blocks
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.surface import FLIGHTS


def write_report(home: Home) -> Path:
    status, warehouse = status_of(home), Warehouse(home)
    airports = [
        Section(
            code,
            accuracy_sentence(warehouse, code),
            [*surface_blocks(home, code), *taxi_blocks(home, code)],
        )
        for code in home.airports()
        if warehouse.digests(FLIGHTS, code)
    ]
    sections = filter(None, [*airports, airspace_section(home), data_section(home, status.data)])

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    page = template.render(home=home, now=datetime.now(UTC), status=status, sections=list(sections))
    with replacing(home.report) as draft:
        draft.write_text(page, encoding="utf-8")
    return home.report
