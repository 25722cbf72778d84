"""Watching the data and the models: faulty days, freshness, drift."""
