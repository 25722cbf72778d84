import io

import numpy as np
import pytest
from PIL import Image

from airops_pipeline.airspace import radar
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS


@pytest.mark.parametrize("meridian", [0, 180])
def test_an_aircraft_is_drawn_where_it_is(sky, meridian):
    sector = sky.sector(rings=[sky.ring(meridian - 1, -1, meridian + 1, 1)])
    flight = sky.flight("a", longitude=(meridian + 0.5 + 180) % 360 - 180, latitude=0.5)
    warehouse = sky.run([flight], [sector])
    (png,) = radar.pictures(warehouse.home, warehouse.read(COMPLEXITY_FACTORS))
    light = np.asarray(Image.open(io.BytesIO(png)).convert("L")) > 200
    # The sector's 120 NM and two margins of 30 fill the height; the aircraft is 30 NM north-east.
    step = radar.HEIGHT_PX // 6
    x, y = radar.WIDTH_PX // 2 + step, radar.HEIGHT_PX // 2 - step
    assert light[y - 2 : y + 3, x - 2 : x + 3].all()
    assert not light[y + step : y + 3 * step].any()
