-- The filed or actual flight points of EUROCONTROL's R&D archive.
-- ECTRL ID numbers a flight. It is no transponder address, and with no callsign it stands in for one.
-- kind: tracks
-- timezone: UTC
-- date order: day-first
-- needs: ectrl_id, time_over (given), flight_level (given), latitude (given), longitude (given)
SELECT
    row,
    time_over AS timestamp,
    ectrl_id AS flight_id,
    ectrl_id AS callsign,
    latitude,
    longitude,
    flight_level AS altitude,
    'FL' AS altitude_unit
FROM source
