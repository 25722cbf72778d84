-- The OpenSky Network's state vectors as a table, in its database's names or its API's: metres and m/s.
-- kind: tracks
-- needs: time | timestamp | time_position (time), icao24, lat | latitude (number), lon | longitude (given)
-- needs one of: velocity (given) + baroaltitude | geoaltitude (given), velocity + lastposupdate (time), baroaltitude + lastposupdate
-- may have: callsign, vertrate | vertical_rate (given), heading | true_track | track (given), onground (flag)
SELECT
    row,
    time AS timestamp,
    icao24,
    callsign,
    lat AS latitude,
    lon AS longitude,
    baroaltitude AS altitude,
    'm' AS altitude_unit,
    velocity AS groundspeed,
    'm/s' AS groundspeed_unit,
    heading AS track,
    vertrate AS vertical_rate,
    'm/s' AS vertical_rate_unit,
    onground
FROM source
WHERE lat IS NOT NULL
    -- The network repeats the last position for 300 s after it has lost an aircraft.
    AND (onground OR coalesce(epoch(time) - epoch(lastposupdate), 0) <= stale_position_s())
