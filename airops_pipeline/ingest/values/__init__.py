"""Stage 4: cells become texts, numbers and times."""
