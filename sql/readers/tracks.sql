-- Position reports in our own columns, which are also those of the `traffic` library.
-- kind: tracks
-- needs: timestamp
-- needs one of: latitude + longitude, lat_lon, lon_lat
-- needs one of: icao24, callsign
-- may have: altitude | altitude_ft, groundspeed | groundspeed_kt, track | track_deg
-- may have: vertical_rate | vertical_rate_ft_min, onground, date, flight_id
-- may have: issued_at | issue_time | filed_at | filing_time
SELECT * FROM source
