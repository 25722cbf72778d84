-- A flight log in our own columns.
-- kind: flights
-- needs: callsign, direction, start_time, end_time
-- may have: stand, runway, route, aircraft_type, wake, airline, origin, destination, sid
-- may have: scheduled_time, target_time, deiced, estimated_s, start_date, airport
SELECT * FROM source
