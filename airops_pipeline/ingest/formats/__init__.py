"""Stage 3: a table's format is recognised, and its reader gives it our columns."""
