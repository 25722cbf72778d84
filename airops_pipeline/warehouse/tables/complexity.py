"""Tables of the sector-complexity model."""
