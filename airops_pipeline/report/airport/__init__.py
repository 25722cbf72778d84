"""The chapters on an airport."""
