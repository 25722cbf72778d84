from datetime import UTC, date, datetime

from airops_pipeline.ingest.recipes import tracks_until


def reports(minutes):
    rows = (f"2024-03-01 10:{m:02},AB1,{46 + m * m / 100},7,35000\n" for m in range(minutes))
    return {"tracks/a.csv": "timestamp,callsign,latitude,longitude,altitude\n" + "".join(rows)}


def test_tracks_until_a_moment_owe_nothing_to_later_reports(new_desk):
    whole, cut = new_desk().run(reports(9)), new_desk().run(reports(5))
    at = datetime(2024, 3, 1, 10, 4, tzinfo=UTC)
    assert not whole["tracks"].head(5).equals(cut["tracks"])
    assert tracks_until(whole.home, at.date(), at).equals(cut["tracks"])
    assert tracks_until(whole.home, at.date(), at.replace(hour=9)).is_empty()
    assert tracks_until(whole.home, date(2024, 2, 1), at).is_empty()
