"""The chapters on the airspace."""
