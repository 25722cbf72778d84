"""The airport surface: layouts, the link graph, routes, movements from tracks, and flows."""
