-- Airport weather from the Iowa Environmental Mesonet, in US or metric units, for any stations.
-- Its times are UTC unless another zone was chosen at download, which a METAR's own time reveals.
-- kind: weather
-- timezone: UTC
-- no value: M
-- needs: station, valid | valid_utc (time)
-- may have: tmpc (number), tmpf (number), dwpc (number), dwpf (number), mslp (number), alti (number)
-- may have: sknt (number), sped (number), vsby (number), p01m | p01i, wxcodes | presentwx, metar
-- survey: station
WITH observed AS (
    SELECT
        *,
        coalesce(tmpc, round((tmpf - 32) / 1.8, 2)) AS temperature_c,
        regexp_extract(metar, '\b(\d\d)([0-2]\d)([0-5]\d)Z\b', ['day', 'hour', 'minute']) AS stamp,
        list_filter(
            [valid::DATE, valid::DATE + 1, valid::DATE - 1], lambda day: strftime(day, '%d') = stamp['day']
        )[1] + try_cast(stamp['hour'] || ':' || stamp['minute'] AS TIME) AS metar_time,
        -- Weather in the vicinity (VC), of the recent past (RE) or blown from the ground is not falling here.
        regexp_replace(wxcodes, '\b(VC|RE|BL|DR)\w+', '', 'g') AS falling,
        p01m = 'T' OR try_cast(replace(p01m, ',', '.') AS DOUBLE) > 0 AS is_wet
    FROM source
    -- A file of one station is the weather of its folder, even if that is a neighbouring station.
    -- Not so within an archive or a workbook, which may hold a member for each station.
    WHERE is_here(station)
        OR (getvariable('member') = '' AND (SELECT count(DISTINCT station) FROM survey) = 1)
)

SELECT
    row,
    coalesce(timezone('UTC', metar_time), valid::TIMESTAMPTZ) AS time,
    temperature_c,
    coalesce(dwpc, round((dwpf - 32) / 1.8, 2)) AS dew_point_c,
    coalesce(mslp, round(alti * 33.8639, 1)) AS pressure_hpa,
    coalesce(sknt, round(sped * 0.868976, 2)) AS wind_kt,
    round(vsby * 1609.344) AS visibility_m,
    -- With no weather codes, precipitation at or below freezing is taken for snow.
    coalesce(regexp_matches(falling, 'SN|SG|PL'), is_wet AND temperature_c <= 0) AS snow,
    coalesce(regexp_matches(falling, 'RA|DZ'), is_wet AND temperature_c > 0) AS rain
FROM observed
