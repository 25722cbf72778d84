"""Stage 2: a file's bytes become tables of cells."""
