"""The assets, by group. Each imports its code when it runs, so definitions load quickly."""
