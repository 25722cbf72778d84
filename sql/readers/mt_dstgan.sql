-- The headings of table 1 of the MT-DSTGAN paper. They have no callsign, so type and gate stand in.
-- kind: flights
-- needs: departure_arrival, gate, runway, start_time, end_time
-- may have: aircraft_type, taxi_route, callsign
SELECT
    row,
    coalesce(callsign, concat_ws('/', aircraft_type, if(regexp_full_match(gate, '[1-9][\d., eE+]*'), bare_number(gate), gate))) AS callsign,
    departure_arrival AS direction,
    gate AS stand,
    runway,
    taxi_route AS route,
    aircraft_type,
    start_time,
    end_time
FROM source
