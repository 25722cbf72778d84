"""Checks of the ratings."""

from airops_pipeline.monitoring.checks.check import Check

CHECKS: tuple[Check, ...] = ()
