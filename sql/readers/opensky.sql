-- The OpenSky Network's state vectors as a table, in its database's names or its API's: metres and m/s.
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
    feet(baroaltitude) AS altitude,
    knots(velocity) AS groundspeed,
    heading AS track,
    feet(60 * vertrate) AS vertical_rate,
    onground
FROM source
WHERE lat IS NOT NULL
    -- The network repeats the last position for 300 s after it has lost an aircraft.
    AND (onground OR coalesce(epoch(time) - epoch(lastposupdate), 0) <= 15)
