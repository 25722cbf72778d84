-- OpenSky's live states under the headings of pyopensky, which leaves them in metres and m/s.
-- The `traffic` library writes the same headings in feet and knots, so the values decide: a
-- transponder counts in steps of 25 ft, which is 7.62 m, and no airliner passes 16,000 m or 350 m/s.
-- kind: tracks
-- timezone: UTC
-- needs: icao24, last_position (time), latitude (number), longitude (number), altitude (number), groundspeed (number)
-- needs one of: origin_country, position_source
-- may have: timestamp (time), callsign, track (given), vertical_rate (given), onground (given)
-- survey: is_multiple(altitude, 7.62) AS has_metric_steps, is_multiple(altitude, 25) AS has_steps_of_feet
-- survey: altitude > 16000 OR groundspeed > 350 AS is_beyond_metric
WITH file AS (
    SELECT coalesce(sum(row_count * (
        coalesce(has_steps_of_feet OR is_beyond_metric, false)::INTEGER - coalesce(has_metric_steps, false)::INTEGER
    )) <= 0, true) AS is_metric
    FROM survey
)

SELECT
    row,
    coalesce(last_position, timestamp) AS timestamp,
    icao24, callsign, latitude, longitude, altitude, groundspeed, track, vertical_rate, onground,
    if(is_metric, 'm', 'ft') AS altitude_unit,
    if(is_metric, 'm/s', 'kt') AS groundspeed_unit,
    if(is_metric, 'm/s', 'ft/min') AS vertical_rate_unit
FROM source, file
