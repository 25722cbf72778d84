"""A model's nights: what it would learn from, its training, and the tables that it fills."""
