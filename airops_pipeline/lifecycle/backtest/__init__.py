"""Replaying the nightly training and promotion of an airport's taxi-time model over past days."""
