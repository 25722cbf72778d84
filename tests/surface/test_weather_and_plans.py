import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from metar.Metar import Metar

from airops_pipeline.ingest.formats.reading import ReadTask, read_sheets
from airops_pipeline.ingest.rows import metar, wrong_units
from airops_pipeline.settings import Settings

QUANTITIES = ("temperature_c", "dew_point_c", "pressure_hpa", "wind_kt", "visibility_m")


@pytest.fixture
def read(tmp_path):
    """A file's rows, and the reasons for its empty cells."""

    def read(text, kind="weather", airport="KBOS", zone="UTC", settings=""):
        (tmp_path / "a.csv").write_text(text)
        (tmp_path / "airops.toml").write_text(settings)
        ingest = Settings.read(tmp_path / "airops.toml").ingest
        task = ReadTask(f"{kind}/{airport}/a.csv", kind, airport, zone, ingest)
        [batch] = [b for sheet in read_sheets(tmp_path / "a.csv", task) for b in sheet.batches()]
        assert batch.rows["reason"].count() == 0
        return batch.rows, batch.bad_cells["reason"].unique(maintain_order=True).to_list()

    return read


def hourly(month=7, **columns):
    frame = pl.DataFrame(columns, strict=False)
    times = [datetime(2024, month, 9, tzinfo=UTC) + timedelta(hours=n) for n in range(len(frame))]
    return frame.with_columns(time=pl.Series(times)).write_csv()


def test_a_quantity_comes_from_its_column_and_else_from_the_metar(read):
    rows, reasons = read("""station,valid,tmpf,dwpf,sknt,metar
BOS,2023-01-31 23:55,M,M,9,KBOS 312355Z AUTO 03010KT 1 1/2SM -RA OVC005 03/M01 A3000 RMK T00281006
BOS,2023-02-01 00:00,41,M,M,KBOS 010000Z 03005MPS //// // OVC005 04/ Q0998
""")
    assert rows.select(*QUANTITIES, "snow", "rain").rows() == [
        (2.8, -0.6, 1015.9, 9, 2414, False, True),
        (5, None, 998, 9.72, None, None, None),
    ]
    assert reasons == []


@pytest.mark.parametrize(
    ("codes", "snow", "rain"),
    [
        ("+TSGR", False, False),
        ("-SHGSRA", False, True),
        ("TSSN FZFG", True, False),
        ("-SHRASN", True, True),
        ("FZDZ PL", True, True),
        ("VCSH DRSN", False, False),
        ("+SN BLSN", True, False),
        ("UP", None, None),
    ],
)
def test_codes_mean_the_same_in_their_own_column_and_in_a_metar(read, codes, snow, rain):
    report = f"KBOS 090000Z 27009KT 0800 {codes} BKN003 01/M02 Q1009 RESN TEMPO 0500 SN"
    for column in ({"weather_codes": [codes]}, {"metar": [report]}):
        assert read(hourly(**column))[0].select("snow", "rain").row(0) == (snow, rain)


def test_only_without_codes_does_the_temperature_tell_snow_from_rain(read):
    report = "KBOS 090{}00Z AUTO 27009KT 2SM {}OVC003 M03/M04 A2992 RMK {}"
    reports = [
        report.format(0, "", "AO2"),
        report.format(1, "", "AO1"),
        report.format(2, "UP ", ""),
    ]
    rows, _ = read(hourly(metar=reports, precipitation=[0.3] * 3))
    assert rows["snow"].to_list() == [False, True, True]


def test_snow_ends_with_the_first_observation_that_has_no_code(read):
    rows, _ = read(hourly(1, weather_codes=["SN", None, None], wind_kt=[5, 5, None]))
    assert rows["snow"].to_list() == [True, False, None]


def test_a_metar_gives_its_own_time_unless_the_row_is_a_later_measurement(read):
    report = "METAR EDDM 312350Z 27009KT CAVOK 02/01 Q1009="
    rows, reasons = read(
        f"time,metar\n2024-01-31 23:52,{report}\n2024-02-01 01:20,Service unavailable",
        zone="Europe/Berlin",
    )
    assert rows["time"].dt.strftime("%d %H:%M").to_list() == ["31 23:50", "01 00:20"]
    assert reasons == ["metar is not a METAR"]
    rows, _ = read(f"time,wind_kt,metar\n2024-02-01 01:10,3,{report}", zone="Europe/Berlin")
    assert rows["time"].item() == datetime(2024, 2, 1, 0, 10, tzinfo=UTC)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_reading_by_sections_gives_what_the_library_makes_of_whole_reports():
    groups = [
        ["", "METAR", "SPECI"],
        ["KBOS"],
        ["010000Z", "312355Z"],
        ["", "AUTO", "COR"],
        ["", "00000KT", "VRB03KT", "27015G30KT 240V300", "12004MPS", "/////KT"],
        ["", "0050 R26/0400N", "9999", "CAVOK", "1 3/4SM", "M1/4SM", "4000 1200NE", "10SM"],
        ["", "-SN", "+TSRAGR BR", "VCSH", "//"],
        ["", "VV002", "FEW010 BKN025CB", "NCD"],
        ["", "M01/M02", "25/12", "07/"],
        ["", "Q1009", "A2950"],
        ["", "RESN", "NOSIG", "TEMPO 27025KT 0500 +SN", "RMK AO2 SLP990 T10111022", "RMK 10/12"],
    ]
    choose = random.Random(4).choice
    reports = [" ".join(filter(None, map(choose, groups))) for _ in range(1000)]
    whole = [metar._values(Metar(report, 1, 2001, strict=False)) for report in reports]
    assert metar.read_reports(pl.Series(reports)).rows() == whole


def test_an_impossible_value_costs_only_its_cell(read):
    rows, reasons = read(hourly(temperature_c=[20, 99.9, 99.9, 22], wind_kt=[-999, 4, 5, 6]))
    assert rows.select("temperature_c", "wind_kt").rows() == [
        (20, None),
        (None, 4),
        (None, 5),
        (22, 6),
    ]
    assert reasons == ["wind_kt is outside 0 to 250", "temperature_c is outside -90 to 60"]
    rows, _ = read(hourly(temperature_c=[20, 75, 21, 88, 22, 99, 20]))  # a faulty sensor
    assert rows["temperature_c"].count() == 4


@pytest.mark.parametrize(
    ("month", "columns", "first_row"),
    [
        (7, {"temperature_c": [50, 59, 68, 77], "dew_point_c": [32, 33, 30, 31]}, (10, 0)),
        (1, {"temperature_c": [23, 31, 33, 35], "dew_point_c": [14, 15, 16, 17]}, (-5, -10)),
        (4, {"temperature_c": [50, 48, 46, 44], "dew_point_c": [41, 40, 39, 38]}, (10, 5)),
        (4, {"temperature_c": [10, 11, 12, 13], "dew_point_c": [32, 33, 34, 30]}, (10, 0)),
        (3, {"temperature_c": [32, 30, 28], "snow": [True] * 3}, (0, True)),
        (7, {"temperature_c": [293.15, 290, -999, 291]}, (20,)),
        (7, {"pressure_hpa": [101300, 101250]}, (1013,)),
        (7, {"pressure_hpa": [30, 29.92]}, (1015.917,)),
        (7, {"pressure_hpa": [750, 762]}, (999.915,)),
        (7, {"visibility_m": [10, 0.8, 35, 70, 4]}, (10_000,)),
    ],
)
def test_a_wrong_unit_is_named_and_its_cure_works(read, month, columns, first_row):
    text = hourly(month, **columns)
    rows, reasons = read(text)
    assert reasons
    assert all(rows[reason.split()[0]].count() == 0 for reason in reasons)
    rows, _ = read(text, settings=rules(reasons, "weather/KBOS/a.csv"))
    assert rows.select(*columns).row(0) == pytest.approx(first_row)


def rules(reasons, file):
    return "\n".join(wrong_units.cure(reason, file).partition("\n")[2] for reason in reasons)


@pytest.mark.parametrize(
    ("airport", "month", "columns"),
    [
        ("OKKK", 7, {"temperature_c": [46, 49, 51, 52], "dew_point_c": [-2, 0, 3, 5]}),
        ("OMDB", 8, {"temperature_c": [36, 38, 39, 41], "dew_point_c": [30, 31, 32, 33]}),
        ("YSSY", 1, {"temperature_c": [31, 35, 40, 43]}),
        ("UEEE", 1, {"temperature_c": [-45, -50, -55], "dew_point_c": [-49, -54, -60]}),
        ("SLLP", 7, {"pressure_hpa": [628, 629, 630]}),
        ("SKBO", 7, {"pressure_hpa": [751, 752, 753]}),
        ("VIDP", 1, {"visibility_m": [0, 0, 10, 25, 30, 50, 100, 600, 2000]}),
    ],
)
def test_extreme_weather_is_no_wrong_unit(read, airport, month, columns):
    rows, reasons = read(hourly(month, **columns), airport=airport)
    assert (rows.select(*columns).to_dict(as_series=False), reasons) == (columns, [])


def log(minutes=12, **columns):
    start = datetime(2024, 3, 31, 5, tzinfo=UTC)
    flight = {"direction": pl.lit("dep"), "start_time": start, "callsign": pl.row_index()}
    frame = pl.DataFrame(columns, strict=False)
    return frame.with_columns(**flight, end_time=start + timedelta(minutes=minutes)).write_csv()


def test_an_impossible_estimate_costs_only_its_cell(read):
    rows, reasons = read(
        log(estimated_s=[600, 85_800, 87_000, -600, 0, 12, 40_000, 7200]), "flights"
    )
    assert rows["estimated_s"].to_list() == [600, *[None] * 6, 7200]
    assert len(reasons) == 3
    rows, reasons = read(log(minutes=1, estimated_s=[40, 45, 50]), "flights")
    assert (rows["estimated_s"].to_list(), reasons) == ([40, 45, 50], [])
    _, reasons = read(log(estimated_s=[86_000, 87_000, 87_100]), "flights")
    assert reasons == ["estimated_s is wrapped round a day"]


@pytest.mark.parametrize(
    ("given", "stated"),
    [([12, 12, 12], None), ([12, 8, 75], None), ([720_000, 6e5], None), ([720, 600], "min")],
)
def test_estimates_in_another_unit_are_named_and_the_cure_works(read, given, stated):
    settings = f'[[ingest.files]]\nunits.estimated_s = "{stated}"\n' if stated else ""
    rows, reasons = read(log(estimated_s=given), "flights", settings=settings)
    assert (rows.height, rows["estimated_s"].count()) == (len(given), 0)
    settings += rules(reasons, "flights/KBOS/a.csv")
    rows, reasons = read(log(estimated_s=given), "flights", settings=settings)
    assert (rows["estimated_s"][0], reasons) == (720, [])


@pytest.mark.parametrize("column", ["scheduled_time", "target_time"])
def test_a_planned_time_that_cannot_be_the_flights_costs_only_its_cell(read, column):
    times = ["2023-03-31 07:00", "2025-03-31 07:00", "2024-03-31 02:30", "2024-03-29 07:00"]
    rows, reasons = read(log(**{column: times}), "flights", zone="Europe/Oslo")
    assert rows[column].to_list() == [None, None, None, datetime(2024, 3, 29, 6, tzinfo=UTC)]
    assert len(reasons) == 3
