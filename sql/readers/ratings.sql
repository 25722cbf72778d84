-- Complexity ratings in our own columns.
-- kind: ratings
-- needs: sector, time | minute, level
-- may have: rater, trusted, date
SELECT * FROM source
