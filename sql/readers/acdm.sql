-- A log in the names of Airport Collaborative Decision Making, whose times are UTC.
-- A row is a movement, a turn-round (in, then out) or a whole flight (out at ADEP, in at ADES).
-- kind: flights
-- timezone: UTC
-- needs one of: callsign | arcid | fltid | flight | flight_id | flight_number | flight_no, arr_callsign, dep_callsign
-- needs one of: aobt (time) + atot (time), aldt (time) + aibt (time)
-- may have: adep | origin, ades | destination, stand | gate | parking_stand, runway | rwy
-- may have: arr_runway | arr_rwy | arwy, dep_runway | dep_rwy | drwy, arr_stand, dep_stand
-- may have: aircraft_type | arctyp | actype, wake | wtc, airline, sid, route, deiced, airport, start_date
-- may have: sobt (time), sibt (time), tobt (time), tsat (time), eldt (time)
-- may have: exot (given), exit (given), direction | arr_dep | phase (word)
-- survey: coalesce(aldt <= aobt, sibt <= sobt) AS is_turn_round
WITH file AS (
    SELECT coalesce(sum(if(is_turn_round, row_count, -row_count)) > 0, false) AS of_turn_rounds
    FROM survey
    WHERE is_turn_round IS NOT NULL
),

halves AS (
    SELECT
        *,
        -- Where a row says which way it goes, its other times are those of a linked flight.
        coalesce(direction LIKE 'd%' OR direction IN ('out', 'outbound'), false) AS says_out,
        coalesce(direction LIKE 'a%' OR direction IN ('in', 'inbound'), false) AS says_in,
        coalesce(is_here(adep), says_out) AS from_here,
        coalesce(is_here(ades), says_in) AS to_here,
        adep IS NULL AND ades IS NULL AND NOT from_here AND NOT to_here AS is_unplaced,
        coalesce(aobt, atot, tsat, tobt) AS out_time,
        coalesce(aldt, aibt, eldt) AS in_time,
        coalesce(
            aldt > aobt, sibt > sobt, coalesce(in_time, sibt) > coalesce(out_time, sobt), false
        ) AS lands_later,
        -- Beside a movement, a schedule that may be the other airport's makes no second one.
        is_unplaced AND lands_later AND coalesce(out_time, in_time) IS NOT NULL AS is_one_end,
        coalesce(out_time, if(is_one_end, NULL, sobt)) IS NOT NULL AND NOT says_in AS has_out,
        coalesce(in_time, if(is_one_end, NULL, sibt)) IS NOT NULL AND NOT says_out AS has_in,
        coalesce(aldt > aobt, lands_later AND coalesce(out_time, in_time) IS NULL) AS is_whole_flight,
        -- A turn-round names where the aircraft came from and where it goes, and neither is here.
        -- Half of one looks like a flight between other airports, so the rest of the file decides.
        coalesce(aldt <= coalesce(aobt, tobt), false)
        OR (of_turn_rounds AND NOT (from_here OR to_here OR is_whole_flight))
        OR is_unplaced AS all_here,
        CASE WHEN is_whole_flight AND is_unplaced
            THEN 'it lands after it leaves, and no ADEP, ADES or direction says which end is here'
        END AS reason
    FROM source, file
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
    exot AS estimated_s,
    'min' AS estimated_s_unit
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
    exit AS estimated_s,
    'min' AS estimated_s_unit
FROM halves
WHERE has_in AND reason IS NULL AND (to_here OR all_here OR (ades IS NULL AND NOT from_here))
