"""Sectors, snapshots of their traffic, complexity factors and capacity counts."""
