-- Answers of the OpenSky Network's REST API as they come, one a file or one a line: metres and m/s.
-- A state is [icao24, callsign, country, time of position, last contact, longitude, latitude,
-- altitude, on ground, speed, track, vertical rate, ...]. A row's number is its place among all the states.
-- kind: tracks
-- needs: time, states
SELECT
    row_number() OVER (ORDER BY source.row, place) AS row,
    source.row AS source_row,
    state::TEXT AS record,
    state ->> 0 AS icao24,
    state ->> 1 AS callsign,
    coalesce(state ->> 3, state ->> 4, time) AS timestamp,
    state ->> 5 AS longitude,
    state ->> 6 AS latitude,
    state ->> 7 AS altitude,
    'm' AS altitude_unit,
    state ->> 8 AS onground,
    state ->> 9 AS groundspeed,
    'm/s' AS groundspeed_unit,
    state ->> 10 AS track,
    state ->> 11 AS vertical_rate,
    'm/s' AS vertical_rate_unit
FROM source, unnest(states::JSON::JSON[]) WITH ORDINALITY AS listed(state, place)
