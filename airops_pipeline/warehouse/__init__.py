"""Table declarations, their Parquet partitions, and the DuckDB catalog over them."""
