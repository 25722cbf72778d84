"""Stage 6, for tracks: reports are put to their aircraft, and cleaned."""
