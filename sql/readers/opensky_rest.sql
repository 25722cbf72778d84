-- Answers of the OpenSky Network's REST API as they come, one a file or one a line: metres and m/s.
-- A state is [icao24, callsign, country, time of position, last contact, longitude, latitude,
-- altitude, on ground, speed, track, vertical rate, ...]. A row's number is its place among those with a position.
-- kind: tracks
-- needs: time, states
SELECT
    row_number() OVER (ORDER BY source.row, place) AS row,
    state::TEXT AS record,
    state ->> 0 AS icao24,
    state ->> 1 AS callsign,
    state ->> 3 AS timestamp,
    state ->> 5 AS longitude,
    state ->> 6 AS latitude,
    feet((state ->> 7)::DOUBLE) AS altitude,
    state ->> 8 AS onground,
    knots((state ->> 9)::DOUBLE) AS groundspeed,
    state ->> 10 AS track,
    feet(60 * (state ->> 11)::DOUBLE) AS vertical_rate
FROM source, unnest(states::JSON::JSON[]) WITH ORDINALITY AS listed(state, place)
WHERE (state ->> 6) IS NOT NULL
