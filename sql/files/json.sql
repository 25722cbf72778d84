-- Every object of a JSON array or of JSON lines as text, with its number.
SELECT * RENAME (ordinality AS _airops_row)
FROM read_json(
    $path, columns = $columns, format = 'auto', records = true,
    compression = 'uncompressed', hive_partitioning = false
) WITH ORDINALITY
