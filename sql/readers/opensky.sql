-- The OpenSky Network's state vectors, from its database or its REST API: metres and m/s.
-- kind: tracks
-- needs: time | timestamp | time_position (time), icao24, lat | latitude (number), lon | longitude (number)
-- needs one of: velocity (number) + baroaltitude | geoaltitude (number), velocity + lastposupdate (time), baroaltitude + lastposupdate
-- may have: callsign, vertrate | vertical_rate (number), heading | true_track | track (number), onground (flag)
SELECT
    row,
    time AS timestamp,
    icao24,
    callsign,
    lat AS latitude,
    lon AS longitude,
    round(baroaltitude / 0.3048, 6) AS altitude,
    round(velocity * 3600 / 1852, 9) AS groundspeed,
    heading AS track,
    round(vertrate * 60 / 0.3048, 6) AS vertical_rate,
    onground
FROM source
WHERE lat IS NOT NULL
    -- The network repeats the last position for 300 s after it has lost an aircraft.
    AND (onground OR coalesce(epoch(time) - epoch(lastposupdate), 0) <= 15)
