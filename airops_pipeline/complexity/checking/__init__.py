"""Ratings against the traffic and the volumes that were rated. No ML library loads here."""
