"""Dagster: assets, checks, jobs, the schedule and the sensors, around plain functions."""
