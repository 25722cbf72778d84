-- EUROCONTROL's SO6: a row is a straight segment of a flight, and there are no headings.
-- Dates are yymmdd, times hhmmss in UTC, and positions minutes of arc.
-- A segment gives its begin, and its end too unless another segment of the file begins there.
-- kind: tracks
-- timezone: UTC
-- fields: segment, origin, destination, aircraft_type, begin_time (number), end_time (number)
-- fields: begin_level (number), end_level (number), status, callsign, begin_date (number), end_date (number)
-- fields: begin_latitude (number), begin_longitude (number), end_latitude (number), end_longitude (number)
-- fields: flight_id (number), sequence, length, parity
-- needs: begin_date, begin_time, begin_latitude, begin_longitude, end_date, end_time, end_latitude, end_longitude
-- survey: hash(flight_id, callsign, begin_date, begin_time, begin_latitude, begin_longitude) AS place
WITH ends AS (
    SELECT
        row, flight_id, callsign, 0 AS side, begin_date AS day, begin_time AS clock,
        begin_latitude AS latitude, begin_longitude AS longitude, begin_level AS level
    FROM source

    UNION ALL

    SELECT row, flight_id, callsign, 1, end_date, end_time, end_latitude, end_longitude, end_level
    FROM source
    ANTI JOIN survey ON place = hash(flight_id, callsign, end_date, end_time, end_latitude, end_longitude)
),

timed AS (
    SELECT
        *,
        try_strptime(printf('%06.0f %06.0f', day, if(clock = 240000, 0, clock)), '%y%m%d %H%M%S')
        + to_days((clock = 240000)::INTEGER) AS timestamp
    FROM ends
)

SELECT
    row,
    timestamp,
    printf('%.0f', flight_id) AS flight_id,
    callsign,
    latitude / 60 AS latitude,
    longitude / 60 AS longitude,
    level AS altitude,
    'FL' AS altitude_unit,
    if(timestamp IS NULL AND day + clock IS NOT NULL, 'the date and time are not yymmdd and hhmmss', NULL) AS reason
FROM timed
ORDER BY row, side
