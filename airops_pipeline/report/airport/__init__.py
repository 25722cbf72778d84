"""The sections on an airport."""
