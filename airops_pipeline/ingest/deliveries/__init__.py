"""Stage 1: the inbox's files are copied, numbered and read once each."""
