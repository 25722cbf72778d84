"""Complexity levels learned from noisy ratings, and the means to mend those ratings."""
