-- The keys of the first objects of a JSON file, in the order in which they appear.
SELECT key
FROM (
    SELECT unnest(json_keys(json)) AS key, generate_subscripts(json_keys(json), 1) AS place
    FROM (
        FROM read_json_objects(
            $path, format = 'auto', compression = 'uncompressed', hive_partitioning = false
        )
        LIMIT 2048
    )
)
GROUP BY key
ORDER BY min(place), key
