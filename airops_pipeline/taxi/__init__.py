"""Taxi time: inputs, the network, training, baselines and the served model."""
