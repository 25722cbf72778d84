"""Tables of the taxi-time model."""
