"""The assets. Each reads, calls a plain function, and reports what it did."""
