"""Workbooks are read as their users see them."""

import io
from datetime import datetime

import pytest
import xlsxwriter

FILE = "flights/LFPO/log.xlsx"
HEADINGS = ["callsign", "direction", "start_time", "end_time", "stand", "runway", "estimated_s"]


def workbook(edit, top=0, left=0):
    """Four departures with no stand, runway or estimate, and whatever `edit` adds."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(top, left, HEADINGS)
        for n in range(1, 5):
            times = [datetime.fromisoformat(f"2024-05-06 0{n}:{m}") for m in (10, 20)]
            sheet.write_row(top + n, left, [f"AFR{n}", "dep", *times])
        edit(book, sheet)
    return buffer.getvalue()


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_every_cell_of_a_merged_range_has_its_value(desk, top, left):
    def merge(book, sheet):
        sheet.merge_range(top + 1, left + 5, top + 3, left + 5, "24")
        sheet.merge_range(top + 4, left + 4, top + 4, left + 5, "06")

    desk.run({FILE: workbook(merge, top, left)})
    assert desk.rows("flight_log", "stand", "runway") == [(None, "24")] * 3 + [("06", "06")]


def test_merged_titles_footers_and_wide_headings_are_no_rows_or_columns(desk):
    def merge(book, sheet):
        sheet.merge_range(0, 0, 1, 6, "Movements of 6 May")
        sheet.merge_range(2, 6, 2, 7, "estimated_s")
        sheet.write(3, 8, "late")
        sheet.merge_range(8, 0, 8, 6, "Source: tower")

    desk.run({FILE: workbook(merge, top=2)})
    assert (desk.problems, desk.rejected, desk["flight_log"].height) == ({}, [], 4)


def test_durations_and_failed_formulas(desk):
    def fill(book, sheet):
        for row, shown in enumerate(["[h]:mm", "hh:mm:ss", "mm:ss"], 1):
            sheet.write(row, 6, 12 / 1440, book.add_format({"num_format": shown}))
        sheet.write_formula(4, 6, "=1/0", None, "#DIV/0!")
        sheet.write_formula(4, 4, "=#REF!", None, "#REF!")

    desk.run({FILE: workbook(fill)})
    assert desk.rows("flight_log", "estimated_s", "stand") == [(720, None)] * 3 + [(None, None)]
