-- A log in the names of Airport Collaborative Decision Making.
-- A row is a movement, a turn-round (in, then out) or a whole flight (out at ADEP, in at ADES).
-- kind: flights
-- needs one of: callsign | arcid | fltid | flight | flight_id | flight_number | flight_no, arr_callsign, dep_callsign
-- needs one of: aobt (time) + atot (time), aldt (time) + aibt (time)
-- may have: adep | origin, ades | destination, stand | gate | parking_stand, runway | rwy
-- may have: arr_runway | arr_rwy | arwy, dep_runway | dep_rwy | drwy, arr_stand, dep_stand
-- may have: aircraft_type | arctyp | actype, wake | wtc, airline, sid, route, deiced, airport, start_date
-- may have: sobt (time), sibt (time), tobt (time), tsat (time), eldt (time)
-- may have: exot (number), exit (number), direction | arr_dep | phase
WITH halves AS (
    SELECT
        *,
        -- Where a row says which way it goes, its other times are those of a linked flight.
        coalesce(upper(direction) LIKE 'D%', false) AS says_out,
        coalesce(upper(direction) LIKE 'A%', false) AS says_in,
        coalesce(aobt, atot, tsat, tobt) IS NOT NULL AND NOT says_in AS has_out,
        coalesce(aldt, aibt, eldt) IS NOT NULL AND NOT says_out AS has_in,
        coalesce(aldt > aobt, false) AS is_whole_flight,
        coalesce(is_here(adep), says_out) AS from_here,
        coalesce(is_here(ades), says_in) AS to_here,
        adep IS NULL AND ades IS NULL AND NOT from_here AND NOT to_here AS is_unplaced,
        -- A turn-round names where the aircraft came from and where it goes, and neither is here.
        coalesce(aldt <= coalesce(aobt, tobt), false) OR is_unplaced AS all_here,
        CASE WHEN is_whole_flight AND is_unplaced
            THEN 'it lands after it leaves, and no ADEP, ADES or direction says which end is here'
        END AS reason
    FROM source
)

SELECT
    row, reason, aircraft_type, wake, airline, route, airport, start_date, sid, deiced,
    coalesce(dep_callsign, callsign) AS callsign,
    'departure' AS direction,
    coalesce(dep_stand, stand) AS stand,
    coalesce(dep_runway, runway) AS runway,
    if(from_here, adep, NULL) AS origin,
    ades AS destination,
    aobt AS start_time,
    atot AS end_time,
    sobt AS scheduled_time,
    coalesce(tsat, tobt) AS target_time,
    exot * 60 AS estimated_s
FROM halves
WHERE has_out AND (from_here OR all_here OR (adep IS NULL AND NOT to_here))

UNION ALL BY NAME

SELECT
    row, reason, aircraft_type, wake, airline, route, airport, start_date,
    coalesce(arr_callsign, callsign) AS callsign,
    'arrival' AS direction,
    coalesce(arr_stand, stand) AS stand,
    coalesce(arr_runway, runway) AS runway,
    adep AS origin,
    if(to_here, ades, NULL) AS destination,
    aldt AS start_time,
    aibt AS end_time,
    sibt AS scheduled_time,
    eldt AS target_time,
    exit * 60 AS estimated_s
FROM halves
WHERE has_in AND reason IS NULL AND (to_here OR all_here OR (ades IS NULL AND NOT from_here))
