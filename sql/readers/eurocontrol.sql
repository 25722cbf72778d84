-- EUROCONTROL's airport movements: a row is one take-off or landing, at any of many airports.
-- kind: flights
-- timezone: UTC
-- needs: adep_mvt, ades_mvt, phase_mvt (word), mvt_time_utc_mvt (time), block_time_utc_mvt (time)
-- needs one of: callsign_flt, flight_mvt
-- may have: sched_time_utc_mvt, runway_mvt, stand_mvt, aircraft_type_mvt, mvt_id_mvt
-- may have: wk_tbl_cat_flt, aircraft_operator_flt
WITH phased AS (SELECT *, phase_mvt LIKE 'd%' OR phase_mvt LIKE 'out%' AS departs FROM source)

SELECT
    row,
    coalesce(callsign_flt, flight_mvt, mvt_id_mvt) AS callsign,
    phase_mvt AS direction,
    if(departs, block_time_utc_mvt, mvt_time_utc_mvt) AS start_time,
    if(departs, mvt_time_utc_mvt, block_time_utc_mvt) AS end_time,
    sched_time_utc_mvt AS scheduled_time,
    stand_mvt AS stand,
    runway_mvt AS runway,
    aircraft_type_mvt AS aircraft_type,
    wk_tbl_cat_flt AS wake,
    aircraft_operator_flt AS airline,
    adep_mvt AS origin,
    ades_mvt AS destination,
    if(departs, adep_mvt, ades_mvt) AS airport
FROM phased
