-- Every row of a Parquet file in its own types, with its number.
SELECT * EXCLUDE (file_row_number), file_row_number + 1 AS _airops_row
FROM read_parquet($path, file_row_number = true, binary_as_string = true, hive_partitioning = false)
