"""The sections on the airspace."""
