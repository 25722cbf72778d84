from datetime import timedelta

import pytest

from airops_pipeline.complexity.checking.volumes import accept_sectors
from airops_pipeline.demo import inbox
from airops_pipeline.ingest.deliveries.inbox import forget
from airops_pipeline.orchestration import local
from airops_pipeline.report.page import write_report
from benchmarks.simulated import NEXT_DAY, copy_of

HOSTILE = "<img src=x onerror=console.error(1)>$\\x$"
FIGURES = {
    "Flow on the taxiways",
    "Flow over the day",
    "Additional taxi time over the day",
    "The worst stands",
    "Predicted against actual",
    "The model beside the baselines",
    "By direction and runway",
    "Error by hour",
    "Error night by night",
    "Coverage of the ranges",
    "Complexity level over time",
    "Entries over time",
    "Occupancy over time",
    "Confusion matrix",
    "Accuracy against the share removed",
    "Raters",
    "The most suspect ratings",
    "Files",
    "Rows that were not used",
    "Gaps",
}
# Data is clipped to the axes, as are only the grid lines of that colour besides.
DRAWN = "svg [clip-path] > *, path[clip-path]:not([style*='#e8ebee']), svg image, polyline, td, img"


@pytest.fixture(scope="module")
def home(trained, tmp_path_factory):
    """With a later day after a gap, and a sector, a rater and a row that look like markup."""
    home = copy_of(trained, tmp_path_factory.mktemp("report") / "home")
    inbox.add_airport_day(home, NEXT_DAY + timedelta(1))
    sectors, ratings = home.root / "simulated_sectors.geojson", next(home.inbox.glob("ratings/*"))
    sectors.write_text(sectors.read_text().replace("SIM_EAST", HOSTILE.replace("\\", "\\\\")))
    text = ratings.read_text().replace("SIM_EAST", HOSTILE).replace("simulated_1", HOSTILE)
    ratings.with_name("renamed.csv").write_text(f"{text}SIM_WEST,2026-01-05T09:00Z,7,{HOSTILE}\n")
    forget(home, ratings)
    accept_sectors(home)
    assert local.run(home).failure is None
    return home


@pytest.mark.parametrize("width", [1400, 380])
def test_in_a_browser(browser, home, width):
    page, complaints, requests = browser.new_page(viewport={"width": width, "height": 900}), [], []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(home.report.as_uri())

    assert complaints == []
    assert requests == [home.report.as_uri()]
    assert set(page.locator("figure h3").all_inner_texts()) >= FIGURES
    for figure in page.locator("figure").all():
        assert figure.locator(DRAWN).count(), f"{figure.locator('h3').inner_text()} is empty"
        assert figure.locator("svg, table, img").first.bounding_box()["height"] > 30
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert "SIMULATED" in page.locator(".simulated").inner_text()
    assert page.get_by_role("cell", name=HOSTILE).count() > 0
    assert "assumed to be the shortest path" in page.locator(".FlowMap").inner_text()

    def colours():
        return page.eval_on_selector_all(".link", "links => links.map(link => link.style.stroke)")

    assert len(set(colours())) > 3
    page.locator("input[type=range]").fill("1")
    assert len(set(colours())) == 1  # nothing moves at night


def test_an_empty_home_has_a_report_too(make_home):
    assert "has brought no rows yet" in write_report(make_home()).read_text()
