-- What every reader may call, besides DuckDB's own functions.

-- How far to go from one time of day to another by the shorter way round the clock.
CREATE MACRO shorter_way(start, stop) AS
    to_seconds(((epoch(stop) - epoch(start)) % 86400 + 86400 + 43200) % 86400 - 43200);

CREATE MACRO step_to(clock, moment) AS
    moment + shorter_way(moment::TIMESTAMP - date_trunc('day', moment::TIMESTAMP), clock);

-- The moment nearest to `anchor` at which the local clock showed `clock`.
-- The second step makes up for a clock change within the first.
CREATE MACRO nearest(clock, anchor) AS
    list_transform([step_to(clock, anchor)], lambda closer: step_to(clock, closer))[1];

-- Whether an ICAO or IATA code names the airport of the file's folder.
CREATE MACRO is_here(code) AS
    list_contains(getvariable('codes'), upper(rtrim(code, '.')));

-- Rounded, so that a value which was converted to metres comes back exactly as it was.
CREATE MACRO feet(metres) AS round(metres / 0.3048, 6);
CREATE MACRO knots(metres_per_second) AS round(metres_per_second * 3600 / 1852, 9);

-- A flight's number as text: 0006 is 6, and a spreadsheet's 1,511 or 1511.0 is 1511.
CREATE MACRO bare_number(written) AS
    regexp_replace(regexp_replace(written, '[.,]0{1,2}$', ''), '^0+\B|[., ]', '', 'g');
